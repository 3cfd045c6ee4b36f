"""A sentence pair, the key that says when two sentences count as the same, and temporary storage for pairs."""

import marshal
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from io import BufferedRandom
from itertools import islice
from typing import Any, NamedTuple

from mt_cli.text.sentences import split_sentences

_SPOOL_BATCH = 2048
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_ASCII_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())


class Pair(NamedTuple):
    source: str
    target: str
    file: str = ""
    line: int = 0  # the row or record, in a format that has no lines
    rejected: str = ""  # why the reader found it unfit to use, such as "unapproved"
    script: str | None = None  # "simplified" or "traditional", where the file says which its Chinese is
    context: str = ""  # a PO context or a key, which tells translations of the same source apart
    plural: str = ""  # a PO message's other English form, which has the same translation

    def swapped(self) -> Pair:
        return Pair(self.target, self.source, *self[2:])

    def in_pieces(self, pieces: Iterable[tuple[str, str]]) -> Iterator[Pair]:
        """A pair for each piece, from the same place. A piece with an empty side has no translation."""
        for source, target in pieces:
            yield self._replace(source=source, target=target, rejected="" if source and target else "unaligned")


def overlap_key(text: str) -> str:
    """Equal for sentences that differ only in case, spacing, punctuation or character width."""
    if text.isascii():  # the same result, several times faster
        key = text.encode().translate(None, _ASCII_NOT_ALPHANUMERIC).decode().lower()
    else:
        key = unicodedata.normalize("NFKC", _NOT_ALPHANUMERIC.sub("", text)).casefold()
    return key or text.strip()


def overlap_keys(pairs: Iterable[tuple[str, str]], from_chinese: bool) -> set[str]:
    """The keys of both sides of these pairs, and of each sentence in them."""
    languages = ("zh", "en") if from_chinese else ("en", "zh")
    sides = (side for pair in pairs for side in zip(pair, languages, strict=True))
    return {overlap_key(part) for text, language in sides for part in (text, *split_sentences(text, language))}


def key_hash(key: str) -> int:
    """Return a 63-bit hash that can be stored, because unlike `hash` it is the same in every process."""
    encoded = key.encode(errors="replace")
    return zlib.crc32(encoded) << 31 ^ zlib.crc32(encoded[::-1])


def spool_pairs(pairs: Iterator[Pair], file: BufferedRandom) -> int:
    """Append `pairs` to a temporary file, so that they need not fit in memory. Return how many there were."""
    count = 0
    while batch := list(islice(pairs, _SPOOL_BATCH)):
        marshal.dump(marshal.dumps(list(zip(*batch, strict=True))), file)  # as one string, for a fast read
        count += len(batch)
    return count


def spooled_columns(file: BufferedRandom) -> Iterator[list[tuple[Any, ...]]]:
    """Read the pairs back in batches, each with one column for each field of `Pair`."""
    file.seek(0)
    while file.peek(1):
        yield marshal.loads(marshal.load(file))


def spooled_pairs(file: BufferedRandom) -> Iterator[Pair]:
    return (pair for columns in spooled_columns(file) for pair in map(Pair, *columns, strict=True))
