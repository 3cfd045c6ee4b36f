"""Normalises each pair, drops those that are not fit to train on, and counts both."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

from mt_cli.config import DataConfig
from mt_cli.corpus.alignment import AlignmentCheck
from mt_cli.corpus.long_pairs import with_long_pairs_split
from mt_cli.corpus.moses import detokenise
from mt_cli.corpus.pair import Pair, overlap_key
from mt_cli.corpus.reading import read_pairs
from mt_cli.corpus.records import Audit
from mt_cli.errors import UserError
from mt_cli.io.console import progress_bar
from mt_cli.text.chinese import HANZI, LATIN, convert_script, join_words, widen_punctuation

# Colour codes and control characters. Not joiners or direction marks: emoji and Arabic need those.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\ufeff]")
_OTHER_ALPHABET = re.compile("[\u0400-\u04ff\u0600-\u06ff\u0900-\u0e7f\u3041-\u30fa\uac00-\ud7af]")

_MIN_PAIRS_TO_JUDGE_A_FILE = 10
_PAIRS_BEFORE_A_BAR = 50_000
# A file with many of these was still read correctly, so they never stop training while other pairs are left.
_EXPECTED_DROPS = ("duplicate", "unapproved", "untranslated", "unaligned", "other_script")
_ADVICE = {  # for the reasons that data.clean=false does not turn off
    "empty": "Fill or delete those rows",
    "untranslated": "Give a file that has been translated",
    "unapproved": "Approve the translations that are right, and export the file again",
    "unaligned": "Give documents that translate each other",
    "unreadable": "Export the file again",
    "too_long": "Split the text into sentences, or raise model.max_length",
}


class MostlyDroppedError(UserError):
    """Too much of a file is unfit to use."""


class CleanPair(NamedTuple):
    source: str
    target: str
    source_key: str
    target_key: str
    changes: list[str]
    original: Pair


class CorpusFilter:
    def __init__(
        self, data: DataConfig, on_drop: Callable[[str, Pair], object], max_length: int, counts_words: bool = False
    ) -> None:
        """`counts_words` drops long pairs here. It is for when they will not be tokenised, which is the exact test."""
        self._data, self._max_length, self._counts_words = data, max_length, counts_words
        self._on_drop = on_drop
        self._read_by_file: Counter[str] = Counter()
        self._dropped: Counter[tuple[str, str]] = Counter()  # by file and reason
        self._altered: Counter[str] = Counter()
        self._alignment = AlignmentCheck(data.from_chinese)

    def clean_pairs(self, references: Iterable[list[Pair]] = (), scratch: Path | None = None) -> Iterator[CleanPair]:
        """`references` are only checked for misalignment. `scratch` is a folder with room for a copy of the corpus."""
        pairs = _with_progress(read_pairs(self._data.train, self._data), "Reading")
        pieces: Iterable[tuple[Pair, bool]] = zip(pairs, repeat(False))
        if self._data.clean:
            pairs = _with_progress(self._alignment.marked(pairs, references, scratch), "Cleaning")
            pieces = with_long_pairs_split(pairs, self._max_length, self._data.from_chinese)
        seen: set[int] = set()  # hashes, so that memory does not grow with the length of the sentences
        for pair, was_split in pieces:
            self._read_by_file[pair.file] += 1
            clean = normalise(pair, self._data)
            reason = self._drop_reason(clean)
            if reason is None and self._data.clean:
                fingerprint = hash((clean.source, clean.target))
                reason = "duplicate" if fingerprint in seen else None
                seen.add(fingerprint)
            if reason:
                self.drop(reason, pair)
                continue
            if was_split:
                clean.changes.append("split")
            for change in clean.changes:
                self._altered[change] += 1
            yield clean

    def drop(self, reason: str, pair: Pair) -> None:
        self._dropped[pair.file, reason] += 1
        self._on_drop(reason, pair)

    def audit(self) -> Audit:
        dropped: Counter[str] = Counter()
        for (_, reason), count in self._dropped.items():
            dropped[reason] += count
        read = self._read_by_file.total()
        return Audit(read, read - dropped.total(), dict(dropped.most_common()), dict(self._altered.most_common()))

    def check_losses(self) -> None:
        """Stop if much of a file is misaligned, or most was dropped: it was misread, or is not what the user thinks."""
        if not self._read_by_file:
            raise UserError(f"No pairs in {', '.join(self._data.train)}. Each needs English and Chinese text.")
        if problem := self._alignment.conclude():
            raise MostlyDroppedError(f"{problem}, or add --set data.clean=false to use the file as it is.")
        faults: dict[str, Counter[str]] = {}
        nothing_is_left = self.audit().kept == 0
        for (file, reason), count in self._dropped.items():
            if nothing_is_left or reason not in _EXPECTED_DROPS:
                faults.setdefault(file, Counter())[reason] = count
        for file, reasons in faults.items():
            read = self._read_by_file[file]
            if nothing_is_left or (read >= _MIN_PAIRS_TO_JUDGE_A_FILE and reasons.total() > read / 2):
                reason = reasons.most_common(1)[0][0]
                advice = _ADVICE.get(reason, "Leave it out, or --set data.clean=false")
                raise MostlyDroppedError(
                    f"{file}: cleaning drops {reasons.total():,} of its {read:,} pairs, most as "
                    f"{reason.replace('_', ' ')}. `mt data check` shows examples. {advice}."
                )

    def _drop_reason(self, pair: CleanPair) -> str | None:
        if pair.original.rejected:
            return pair.original.rejected
        if not pair.source or not pair.target:
            return "empty"
        if self._counts_words and max(pair.source.count(" "), pair.target.count(" ")) + 1 >= self._max_length:
            return "too_long"  # each word takes a token at least
        if not self._data.clean:
            return None
        if pair.source_key == pair.target_key:
            return "copied"
        english, chinese = (pair.target, pair.source) if self._data.from_chinese else (pair.source, pair.target)
        return _content_fault(english, chinese)


def normalise(pair: Pair, data: DataConfig) -> CleanPair:
    """Return the pair as training sees it. With `data.clean` off, only its whitespace changes."""
    source, target = on_one_line(pair.source), on_one_line(pair.target)
    changes: list[str] = []
    if data.clean:
        sides = (target, source) if data.from_chinese else (source, target)
        english, chinese = detokenise(*sides)
        fixed_chinese, changes = normalise_chinese(chinese, data)
        if (english, chinese) != sides:
            changes.insert(0, "tokenisation")
        source, target = (fixed_chinese, english) if data.from_chinese else (english, fixed_chinese)
    return CleanPair(source, target, overlap_key(source), overlap_key(target), changes, pair)


def on_one_line(text: str) -> str:
    """Replace tabs, line breaks and runs of spaces with single spaces, and remove control characters."""
    if text.isprintable():  # false for every space but the plain one
        return " ".join(text.split()) if "  " in text else text.strip()
    return " ".join(_INVISIBLE.sub("", text).split())


def normalise_chinese(text: str, data: DataConfig) -> tuple[str, list[str]]:
    """Return the text with its script, punctuation and spaces normalised, and the kinds of change made."""
    changes = []
    if data.script != "keep" and (converted := convert_script(text, data.script)) != text:
        text = converted
        changes.append("script")
    if (widened := widen_punctuation(text)) != text:
        text = widened
        changes.append("punctuation")
    if (joined := join_words(text)) != text:
        text = joined
        changes.append("spaces")
    return text, changes


def _content_fault(english: str, chinese: str) -> str | None:
    if ("\ufffd" in english) != ("\ufffd" in chinese) or "\ufffd\ufffd" in chinese:  # one on each side is meant
        return "garbled"
    if not _is_english(english, chinese) or not _is_chinese(chinese, english):
        return "wrong_language"
    # In UTF-8 a sentence and its translation are about equally long. The margins spare idioms and acronyms.
    english_size, chinese_size = len(english), len(chinese.encode())
    if english_size > 4 * chinese_size + 8 or chinese_size > 4 * english_size + 32:
        return "length_mismatch"
    return None


def _is_english(text: str, translation: str) -> bool:
    if text.isascii():
        return True
    foreign = len(HANZI.findall(text)) + _count_foreign_letters(text, translation)
    return not foreign or 2 * foreign < len(LATIN.findall(text))  # a quoted Chinese word is fine


def _is_chinese(text: str, translation: str) -> bool:
    if _OTHER_ALPHABET.search(text):
        return len(HANZI.findall(text)) > 1.5 * _count_foreign_letters(text, translation)
    return bool(HANZI.search(text))


def _count_foreign_letters(text: str, translation: str) -> int:
    """Count letters of other alphabets. Those on both sides are a name or a quotation, and do not count."""
    shared = set(translation)
    return sum(letter not in shared for letter in _OTHER_ALPHABET.findall(text))


def _with_progress(pairs: Iterator[Pair], title: str) -> Iterator[Pair]:
    """Show a progress bar once the corpus proves large. A small one is read in less time than tqdm takes to import."""
    for count, pair in enumerate(pairs, 1):
        yield pair
        if count == _PAIRS_BEFORE_A_BAR:
            yield from progress_bar(iterable=pairs, desc=title, unit=" pairs", initial=count, unit_scale=True)
