"""A corpus as token ids, in memory-mapped files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mt_cli.bundle import Vocabulary

Ints = NDArray[np.int64]

IDS, LENGTHS = "ids.bin", "lengths.bin"
STORED = np.dtype("<i4")


@dataclass(frozen=True)
class Sentences:
    """Sentences end to end, each closed by the end symbol."""

    ids: Ints
    lengths: Ints

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def positions(self) -> Ints:
        """Each token's place in its sentence."""
        return np.arange(len(self.ids)) - np.repeat(self.starts, self.lengths)

    def take(self, indices: Ints) -> "Sentences":
        return _gather(self.ids, self.starts[indices], self.lengths[indices])


def _gather(ids: NDArray[np.integer], starts: Ints, lengths: NDArray[np.integer]) -> Sentences:
    shifts = starts - (np.cumsum(lengths) - lengths)
    taken = ids[np.repeat(shifts, lengths) + np.arange(lengths.sum())]
    return Sentences(np.asarray(taken, np.int64), np.asarray(lengths, np.int64))


class TokenizedPairs:
    def __init__(self, ids: NDArray[np.int32], lengths: NDArray[np.int32]) -> None:
        self._ids = ids  # source, target, source, ...
        self.lengths = lengths.reshape(-1, 2)  # [pairs, source and target]
        self._starts = (np.cumsum(lengths, dtype=np.int64) - lengths).reshape(-1, 2)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def target_tokens(self) -> int:
        return int(self.lengths[:, 1].sum())

    def take(self, pairs: Ints) -> tuple[Sentences, Sentences]:
        source, target = (_gather(self._ids, self._starts[pairs, side], self.lengths[pairs, side]) for side in (0, 1))
        return source, target

    @classmethod
    def open(cls, folder: Path) -> "TokenizedPairs":
        lengths = np.fromfile(folder / LENGTHS, STORED)
        return cls(np.memmap(folder / IDS, STORED, "r") if len(lengths) else lengths, lengths)


def tokenize(
    sources: Sequence[str], targets: Sequence[str], vocabulary: Vocabulary, max_length: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The ids and lengths of the pairs that fit the model."""
    sentences = []
    for source, target in zip(
        vocabulary.source.encode_all(sources), vocabulary.target.encode_all(targets), strict=True
    ):
        if len(source) < max_length and len(target) < max_length:
            source.append(vocabulary.source.end)
            target.append(vocabulary.target.end)
            sentences += (source, target)
    return np.fromiter(chain.from_iterable(sentences), STORED), np.fromiter(map(len, sentences), STORED)


def write_tokens(
    blocks: Iterable[tuple[list[str], list[str]]], vocabulary: Vocabulary, max_length: int, folder: Path
) -> None:
    with (folder / IDS).open("wb") as ids_file, (folder / LENGTHS).open("wb") as lengths_file:
        for sources, targets in blocks:
            ids, lengths = tokenize(sources, targets, vocabulary, max_length)
            ids_file.write(ids.tobytes())
            lengths_file.write(lengths.tobytes())
