"""`mt score`: how likely a model finds given pairs."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from mt_cli.bundle import Bundle
from mt_cli.corpus.pair import Pair
from mt_cli.engines import ScoringEngine

PAIRS_AT_ONCE = 4096


class ScoredPair(NamedTuple):
    source: str
    target: str
    score: float | None  # the log-probability of the target and its end symbol. None if it is too long for the model
    tokens: int
    file: str
    line: int


def score_pairs(bundle: Bundle, engine: ScoringEngine, pairs: Iterable[Pair]) -> Iterator[ScoredPair]:
    """The text is tokenised as it is given, with none of the pipeline's changes."""
    source, target, remaining = bundle.vocabulary.source, bundle.vocabulary.target, iter(pairs)
    while batch := list(islice(remaining, PAIRS_AT_ONCE)):
        sources = [[*ids, source.end] for ids in source.encode_all([pair.source for pair in batch])]
        targets = target.encode_all([pair.target for pair in batch])
        fitting = [
            at
            for at, ids in enumerate(targets)
            if max(len(sources[at]), len(ids) + 1) <= bundle.config.model.max_length
        ]
        scores = dict(
            zip(fitting, engine.score([sources[at] for at in fitting], [targets[at] for at in fitting]), strict=True)
        )
        for at, pair in enumerate(batch):
            yield ScoredPair(pair.source, pair.target, scores.get(at), len(targets[at]) + 1, pair.file, pair.line)
