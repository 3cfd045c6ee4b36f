"""Engines take token ids and give hypotheses. No tensor leaves this package, and no text enters it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Protocol

from mt_cli.config import DecodingConfig


class Hypothesis(NamedTuple):
    ids: list[int]  # with no start or end symbol
    score: float  # the summed log-probability over length^penalty, the end symbol counted


class Engine(Protocol):
    name: str

    def search(self, sources: Sequence[list[int]], decoding: DecodingConfig, nbest: int) -> list[list[Hypothesis]]:
        """Up to `nbest` hypotheses for each source (closed by the end symbol), the best first."""


class ScoringEngine(Engine, Protocol):
    def score(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[float]:
        """The log-probability of each target, which has no end symbol, and then of its end."""


class Sampling(NamedTuple):
    temperature: float = 1.0  # below 1, likely tokens become likelier still
    top_k: int = 0  # draw only among so many of the likeliest tokens; 0 is all
    seed: int | None = None  # None: a new one each time


def search_in_batches(
    engine: Engine, sources: Sequence[list[int]], decoding: DecodingConfig, nbest: int
) -> Iterator[dict[int, list[Hypothesis]]]:
    """The results of `search`, by index. An engine with `batches` goes on decoding while the caller uses each one."""
    if hasattr(engine, "batches"):
        yield from engine.batches(sources, decoding, nbest)
    else:
        yield dict(enumerate(engine.search(sources, decoding, nbest)))


def in_order(batches: Iterable[dict[int, list[Hypothesis]]]) -> list[list[Hypothesis]]:
    results = {index: one for batch in batches for index, one in batch.items()}
    return [results[index] for index in range(len(results))]


def output_limit(source_length: int) -> int:
    """The most tokens that a translation may have.

    It rises in steps so that a whole batch has one limit, and no result depends on its neighbours.
    """
    return 8 + 2 * max(16, 1 << (source_length - 1).bit_length())


def batches_by_length(sources: Sequence[list[int]], max_tokens: int) -> Iterator[tuple[list[int], int]]:
    """Indices of sources of like length, and their output limit. The longest go first, so workers end together."""
    order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
    for limit, group in groupby(order, key=lambda index: output_limit(len(sources[index]))):
        indices = list(group)
        start = 0
        while start < len(indices):
            size = max(1, max_tokens // len(sources[indices[start]]))
            yield indices[start : start + size], limit
            start += size


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores
