"""Which words a model met in training."""

import re
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterable

# A word of an alphabetic script, or one Chinese character.
WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏ]+|[\u3400-\u9fff]")


def _checksum(word: str) -> int:
    return zlib.crc32(word.lower().encode())


class KnownWords:
    """Sorted checksums: they load at once, and an exported model does not list its private corpus's words."""

    def __init__(self, stored: bytes) -> None:
        self.stored = stored
        self._checksums = memoryview(stored).cast("I")

    @classmethod
    def of(cls, words: Iterable[str]) -> "KnownWords":
        return cls(array("I", sorted(set(map(_checksum, words)))).tobytes())

    def __contains__(self, word: str) -> bool:
        checksum = _checksum(word)
        index = bisect_left(self._checksums, checksum)
        return index < len(self._checksums) and self._checksums[index] == checksum

    def unknown(self, text: str) -> list[str]:
        return [word for word in dict.fromkeys(WORD.findall(text)) if word not in self]
