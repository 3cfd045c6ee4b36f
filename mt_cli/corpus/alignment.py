"""Finds stretches of a file in which the English of each row belongs with the Chinese of another.

Rows that match poorly are only suspects, since idioms or another domain match poorly too. A stretch is misaligned
when one offset clearly fits it, and better than its own rows do. It then grows in both directions to find its edges.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mt_cli.corpus.matching import BLOCK, Matcher, Rows, Scores, offset_cost
from mt_cli.corpus.pair import Pair, spool_pairs, spooled_columns, spooled_pairs
from mt_cli.io.console import warn

_WINDOW = 20  # rows that are judged together
_NEAR = np.array([offset for offset in range(-64, 65) if offset])  # farther offsets are proposed by lengths
_NEIGHBOURS = np.array([offset for offset in range(-8, 9) if offset])
_CHUNK = 8192  # rows that are scored at once
# These are log odds.
_CLEAR_FIT = 12.0
_CLEAR_GAIN = 20.0
_PAST_THE_EDGE = 30.0
_DOUBTFUL = 3.0

_MOST_TOLERATED = 0.2  # of a file's pairs
_MOST_WARNINGS = 5


class Stretch(NamedTuple):
    rows: range
    example: tuple[int, ...] = ()  # an English row and the row that has its Chinese, if that was found


class AlignmentCheck:
    def __init__(self, from_chinese: bool) -> None:
        self._from_chinese = from_chinese
        self._warnings: list[str] = []
        self._problem: str | None = None

    def marked(self, pairs: Iterable[Pair], references: Iterable[list[Pair]], folder: Path | None) -> Iterator[Pair]:
        """`pairs`, with the misaligned ones rejected. They wait in a temporary file in `folder` meanwhile.

        This comes before cleaning, since a dropped row may hold the translation of another. Given dev and test sets
        are checked with the same lexicon, and are not yielded.
        """
        with tempfile.TemporaryFile(dir=folder) as spool:
            files: list[range] = []  # the rows of each file, numbered from 0 through all the files
            for index, dataset in enumerate([pairs, *references]):
                for _, group in groupby(dataset, attrgetter("file")):
                    start = files[-1].stop if files else 0
                    files.append(range(start, start + spool_pairs(group, spool)))
                if index == 0:
                    training_files = len(files)

            def texts() -> Iterator[tuple[Sequence[str], Sequence[str]]]:
                for sources, targets, *_ in spooled_columns(spool):
                    yield (targets, sources) if self._from_chinese else (sources, targets)

            matcher = Matcher(texts, files) if any(len(file) >= _WINDOW for file in files) else None
            spooled = spooled_pairs(spool)
            for index, file in enumerate(files):
                is_training = index < training_files
                rows: Iterator[Pair] = islice(spooled, len(file))
                if matcher and (stretches := _merged(_search(matcher, file) + _unmatched_end(matcher, file))):
                    rows = self._mark(rows, file, stretches, is_training)
                yield from (pair for pair in rows if is_training)

    def conclude(self) -> str | None:
        """Return the reason to stop training, if there is one. Otherwise, warn about each misaligned stretch."""
        if not self._problem:
            for warning in self._warnings[:_MOST_WARNINGS]:
                warn(warning)
            if more := self._warnings[_MOST_WARNINGS:]:
                warn(f"Misaligned stretches not shown: {len(more):,}. `mt data check --dropped` lists the pairs.")
        return self._problem

    def _mark(self, pairs: Iterable[Pair], file: range, stretches: list[Stretch], is_training: bool) -> Iterator[Pair]:
        is_misaligned = bytearray(len(file))
        lines: dict[int, int] = {}  # of the rows that the messages name
        for rows, example in stretches:
            is_misaligned[rows.start - file.start : rows.stop - file.start] = b"\1" * len(rows)
            lines |= dict.fromkeys([rows[0], rows[-1], *example], 0)
        for row, pair, misaligned in zip(file, pairs, is_misaligned, strict=True):
            if row in lines:
                lines[row] = pair.line
            yield pair._replace(rejected="misaligned") if misaligned and not pair.rejected else pair

        places = []
        for rows, example in stretches:
            place = f"{pair.file}: the pairs are misaligned from line {lines[rows[0]]:,} to line {lines[rows[-1]]:,}."
            if example:
                english, chinese = (lines[row] for row in example)
                place += f" For example, the English of line {english:,} belongs with the Chinese of line {chinese:,}."
            places.append(place)
        if (count := sum(is_misaligned)) > _MOST_TOLERATED * len(file):
            self._problem = self._problem or (
                f"{places[0]} In all, {count:,} of its {len(file):,} pairs are misaligned. Look for a missing or "
                "extra line where that starts"
            )
        outcome = "They are dropped." if is_training else "They stay in the set, so scores will be too low."
        self._warnings += [f"{place} {outcome}" for place in places]


def warn_if_misaligned(references: list[Pair], from_chinese: bool, effect: str = "the scores mean nothing") -> None:
    check = AlignmentCheck(from_chinese)
    list(check.marked((), [references], None))
    if problem := check.conclude():
        warn(f"{problem}: {effect} until that is fixed.")


def _search(matcher: Matcher, file: range) -> list[Stretch]:
    """Find the misaligned stretches of one file. Rows are numbered from 0 through the whole corpus."""
    found = []
    searched = np.zeros(len(file), bool)
    attempts = 20 + len(file) // 4000  # a file that gives no signal is suspect throughout
    rows = file.start + np.flatnonzero(matcher.has_text[file.start : file.stop])
    for start in _suspects(matcher, rows, file):
        window = rows[start : start + _WINDOW]
        if searched[window[_WINDOW // 2] - file.start]:
            continue
        searched[window - file.start] = True
        if stretch := _stretch_around(matcher, window, file):
            found.append(stretch)
            searched[stretch.rows.start - file.start : stretch.rows.stop - file.start] = True
        elif not (attempts := attempts - 1):
            break
    return found


def _unmatched_end(matcher: Matcher, file: range) -> list[Stretch]:
    """Near the end of a file, a shift leaves no translations to find, so a clear mismatch is evidence enough."""
    last = file[: -len(file) // 20 : -1]
    count, gain = _grow(matcher, last, len(file), file)  # at this offset, no row has a translation
    rows = range(file.stop - count, file.stop)
    if count < len(last) and gain > _CLEAR_GAIN + 1.5 * count and _fit(matcher, np.array(rows), 0, file) < 2.5:
        return [Stretch(rows)]
    return []


def _suspects(matcher: Matcher, rows: Rows, file: range) -> list[int]:
    """Find the windows whose rows match their own translations little better than their neighbours', worst first."""
    if len(rows) < _WINDOW:
        return []
    margins = []
    for start in range(0, len(rows), _CHUNK):
        chunk = rows[start : start + _CHUNK, None]
        scores = matcher.score(chunk, chunk + np.array([0, -2, 2]), file)  # (rows, 3)
        margins.append(scores[:, 0] - scores[:, 1:].mean(axis=1))
    means = np.convolve(np.concatenate(margins), np.full(_WINDOW, 1 / _WINDOW, np.float32), "valid")[::2]
    starts = np.flatnonzero(means < 2.5)
    return list(2 * starts[np.argsort(means[starts], kind="stable")])


def _stretch_around(matcher: Matcher, window: Rows, file: range) -> Stretch | None:
    middle = int(window[_WINDOW // 2])
    block = range(max(file.start, middle - BLOCK // 2), min(file.stop, middle + BLOCK // 2))
    far = matcher.offset_by_lengths(block, file)
    offsets = np.append(_NEAR, far) if far else _NEAR
    # Rows that are missing on one side leave the other side's rows unmatched, so look from both.
    own, other = np.broadcast_arrays(window, window + offsets[:, None])  # (offsets, window)
    english, chinese = np.stack([own, 2 * own - other]), np.stack([other, own])  # (2, offsets, window)
    fits = matcher.score(english, chinese, file).sum(axis=-1) - offset_cost(offsets)
    from_chinese, best = np.unravel_index(fits.argmax(), fits.shape)
    offset = int(offsets[best])

    # The window may overhang the stretch, so grow from the place where the offset gains most.
    seed = int(window[np.convolve(_gains(matcher, window, offset, file), np.ones(7), "same").argmax()])
    before, gain_before = _grow(matcher, range(seed - 1, file.start - 1, -1), offset, file)
    after, gain_after = _grow(matcher, range(seed, file.stop), offset, file)
    rows = range(seed - before, seed + after)
    if gain_before + gain_after < _CLEAR_GAIN:
        return None
    # The offset may drift, so try few rows as well as many.
    for reach in (_WINDOW, 2 * BLOCK):
        tested = np.arange(max(rows.start, seed - reach), min(rows.stop, seed + reach))
        english_rows = tested - offset * from_chinese
        fit, own_fit = _fit(matcher, english_rows, offset, file), _fit(matcher, tested, 0, file)
        if fit**2 / 2 > _CLEAR_FIT + offset_cost(offsets)[best] and fit > 2 * own_fit:
            clear = matcher.score(english_rows, english_rows + offset, file) - matcher.score(
                english_rows, english_rows, file
            )
            example = int(english_rows[clear.argmax()])
            return Stretch(rows, (example, example + offset))
    return None


def _gains(matcher: Matcher, rows: Rows, offset: int, file: range) -> Scores:
    """The log odds that each row is misaligned: its English is at the offset, or its Chinese is, or neither."""
    own, ahead, behind = (
        matcher.score(rows - up, rows + down, file) for up, down in [(0, 0), (0, offset), (offset, 0)]
    )
    gains: Scores = np.log((np.exp(ahead) + np.exp(behind) + 1) / 3) - own
    return gains


def _grow(matcher: Matcher, path: range, offset: int, file: range) -> tuple[int, float]:
    """How many rows along `path` are misaligned, with any doubtful ones at the edge, and the log odds of that."""
    totals = np.zeros(1)  # the gain of the first 0, 1, 2... rows
    while part := path[len(totals) - 1 : len(totals) + min(len(totals), 4 * _CHUNK) + BLOCK]:
        gains = _gains(matcher, np.arange(part.start, part.stop, part.step), offset, file)
        totals = np.append(totals, totals[-1] + gains.cumsum(dtype=float))
        if len(past := np.flatnonzero(totals < np.maximum.accumulate(totals) - _PAST_THE_EDGE)):
            totals = totals[: past[0]]
            break
    return int(np.flatnonzero(totals > totals.max() - _DOUBTFUL)[-1]), float(totals.max())


def _fit(matcher: Matcher, english: Rows, offset: int, file: range) -> float:
    """A z-score of how the Chinese at the offset ranks among its neighbours, which share its topic and length."""
    scores = matcher.score(english, english + offset, file)[:, None]
    others = matcher.score(english[:, None], (english + offset)[:, None] + _NEIGHBOURS, file)  # (rows, neighbours)
    ranks = (np.sign(scores - others) * (scores * others != 0)).mean(axis=1)  # by chance, uniform from -1 to 1
    return max(0.0, float(ranks.sum() / np.sqrt((np.count_nonzero(scores) or 1) / 3)))


def _merged(stretches: list[Stretch]) -> list[Stretch]:
    merged: list[Stretch] = []
    for stretch in sorted(stretches, key=lambda stretch: stretch.rows.start):
        if merged and stretch.rows.start <= (last := merged[-1].rows).stop + _WINDOW // 2:
            rows = range(last.start, max(last.stop, stretch.rows.stop))
            merged[-1] = Stretch(rows, merged[-1].example or stretch.example)
        else:
            merged.append(stretch)
    return merged
