"""Notices when one of two paired files has slipped against the other, though their line counts agree."""

import math
import statistics
from collections.abc import Iterator
from itertools import islice

from mt_cli.console import warn
from mt_cli.corpus.pair import Pair
from mt_cli.errors import UserError

_WINDOW = 100
_SHORTEST_WINDOW = 15
_FEWEST_QUESTIONS = 5
_SHIFTS = (1, -1, 2, -2, 3, -3)
_CLEAR_CORRELATION = 0.6
_STANDARD_ERRORS = 3.0
_TOLERATED_SHARE = 0.02  # of windows: a large crawled corpus has a few bad stretches


def checked_for_slips(pairs: Iterator[Pair]) -> Iterator[Pair]:
    """Long sentences have long translations. If that holds only for a nearby line, a file has slipped."""
    windows = 0
    slipped: list[Pair] = []
    while window := list(islice(pairs, _WINDOW)):
        windows += 1
        if len(window) >= _SHORTEST_WINDOW and _has_slipped(window):
            slipped.append(window[0])
        yield from window
    if slipped:
        first = slipped[0]
        message = (
            f"{first.file}: the files seem to have slipped by a line between lines "
            f"{max(1, first.line - _WINDOW):,} and {first.line + _WINDOW:,}. "
            "Look there for a missing or split line"
        )
        if len(slipped) > _TOLERATED_SHARE * windows:
            raise UserError(f"{message}, or add --set data.clean=false.")
        warn(f"{message}.")


def _has_slipped(window: list[Pair]) -> bool:
    sources, targets = [pair.source for pair in window], [pair.target for pair in window]
    lengths = [[math.log1p(len(text.encode())) for text in side] for side in (sources, targets)]
    if _correlation(*lengths) > _CLEAR_CORRELATION:
        return False
    # In a corpus sorted by length, only the question marks give a slip away.
    questions = [[float("?" in text or "？" in text) for text in side] for side in (sources, targets)]
    has_questions = min(map(sum, questions)) >= _FEWEST_QUESTIONS
    return _fits_better_shifted(*lengths) or (has_questions and _fits_better_shifted(*questions))


def _fits_better_shifted(sources: list[float], targets: list[float]) -> bool:
    aligned = _correlation(sources, targets)
    shifted = max(_correlation(sources[max(shift, 0) :], targets[max(-shift, 0) :]) for shift in _SHIFTS)
    gain = (math.atanh(shifted) - math.atanh(aligned)) * math.sqrt((len(sources) - 3) / 2)  # Fisher's z
    return shifted > _CLEAR_CORRELATION and gain > _STANDARD_ERRORS


def _correlation(first: list[float], second: list[float]) -> float:
    size = min(len(first), len(second))
    if len(set(first[:size])) == 1 or len(set(second[:size])) == 1:
        return 0.0
    return max(-0.999, min(0.999, statistics.correlation(first[:size], second[:size])))
