"""Some pairs without their full stop, as headings, interface strings and hasty messages come."""

import numpy as np

from mt_cli.bundle import Vocabulary
from mt_cli.dataset.tokens import Ints, Sentences

SHARE = 0.08
MARKS = ".。?？!！"


class FinalMarkDropout:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._is_mark = [np.isin(side.pieces, list(MARKS)) for side in (vocabulary.source, vocabulary.target)]

    def __call__(
        self, source: Sentences, target: Sentences, random: np.random.Generator
    ) -> tuple[Sentences, Sentences]:
        chosen = random.random(len(source.lengths)) < SHARE
        for side, is_mark in zip((source, target), self._is_mark, strict=True):
            chosen &= (side.lengths > 2) & is_mark[side.ids[_last_places(side)]]
        source, target = (
            Sentences(np.delete(side.ids, _last_places(side)[chosen]), side.lengths - chosen)
            for side in (source, target)
        )
        return source, target


def _last_places(sentences: Sentences) -> Ints:
    return np.cumsum(sentences.lengths) - 2  # before the end symbol
