"""Records which source words a model saw in training, and how each was usually capitalised."""

import re
import zlib
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

# A word of an alphabetic script, or one Chinese character.
LATIN = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"  # for a character class
WORD = re.compile(rf"[{LATIN}]+|[\u3400-\u9fff]")

# A word's record has 32 bits: 29 mark its capital letters, and 3 say in which of these forms it was seen.
_CASED_LETTERS = 29
_SEEN_AS = {1 << 29: str.lower, 1 << 30: str.capitalize, 1 << 31: str.upper}
_FIRST_WORD_WEIGHT = 0.01  # a sentence's first word has a capital whatever it is
_CURLY, _STRAIGHT = "’“", "'\""


class KnownWords:
    """Words are stored as sorted checksums, which load fast. This is not private: anyone can test for a word."""

    def __init__(self, stored: bytes) -> None:
        self.stored = stored
        numbers = memoryview(stored).cast("I")
        self._checksums, self._records = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]

    def __bool__(self) -> bool:
        """False for a model whose corpus is not known."""
        return bool(self.stored)

    def __contains__(self, word: str) -> bool:
        return self._record(word) is not None

    def unknown(self, text: str) -> list[str]:
        return [word for word in dict.fromkeys(WORD.findall(text)) if word not in self] if self else []

    def usual_form(self, word: str) -> str | None:
        """The word as it was most often written in mid-sentence: door, Tom, JavaScript."""
        if (record := self._record(word)) is None:
            return None
        return "".join(
            letter.upper() if index < _CASED_LETTERS and record >> index & 1 else letter
            for index, letter in enumerate(word.lower())
        )

    def saw_exactly(self, word: str) -> bool:
        record = self._record(word) or 0
        return any(record & bit and form(word) == word for bit, form in _SEEN_AS.items())

    @property
    def prefers_curly_quotes(self) -> bool:
        return _CURLY in self

    def joined(self, newer: KnownWords) -> KnownWords:
        """Merge two sets of words. A word that is in both takes its usual form from `newer`."""
        records = dict(zip(self._checksums, self._records, strict=True))
        for checksum, record in zip(newer._checksums, newer._records, strict=True):
            records[checksum] = record | records.get(checksum, 0) & sum(_SEEN_AS)
        return _stored(records)

    def _record(self, word: str) -> int | None:
        checksum = _checksum(word)
        index = bisect_left(self._checksums, checksum)
        return self._records[index] if index < len(self._checksums) and self._checksums[index] == checksum else None


class WordCounter:
    def __init__(self) -> None:
        self._inside: Counter[str] = Counter()
        self._first: Counter[str] = Counter()
        self._curly_lead = 0

    def add(self, sentences: Sequence[str]) -> None:
        text = " ".join(sentences)
        self._curly_lead += sum(map(text.count, _CURLY)) - sum(map(text.count, _STRAIGHT))
        first = Counter(sentence.partition(" ")[0] for sentence in sentences)
        inside = Counter(text.split(" "))
        inside.subtract(first)
        for totals, counts in ((self._inside, inside), (self._first, first)):
            by_count: dict[int, list[str]] = {}  # one regex search per count is much faster than one per token
            for token, count in counts.items():
                by_count.setdefault(count, []).append(token)
            for count, tokens in by_count.items():
                for word, times in Counter(WORD.findall(" ".join(tokens))).items():
                    totals[word] += count * times

    def known_words(self) -> KnownWords:
        weights = {word: count + _FIRST_WORD_WEIGHT * self._first[word] for word, count in self._inside.items()}
        records = {_checksum(_CURLY): 0} if self._curly_lead > 0 else {}
        for word in sorted(weights, key=lambda word: (-weights[word], word.swapcase())):
            checksum = _checksum(word)
            if checksum not in records:
                capitals = () if word.islower() else enumerate(word[:_CASED_LETTERS])
                records[checksum] = sum(letter.isupper() << index for index, letter in capitals)
            for bit, form in _SEEN_AS.items():
                if form(word) == word:
                    records[checksum] |= bit
        return _stored(records)


def _checksum(word: str) -> int:
    return zlib.crc32(word.lower().encode())


def _stored(records: dict[int, int]) -> KnownWords:
    checksums = sorted(records)
    return KnownWords(array("I", [*checksums, *map(records.__getitem__, checksums)]).tobytes())
