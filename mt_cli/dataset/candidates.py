"""A speed trick: a sampled softmax.

In a small model the output layer is half of a step, and most of its pieces are no label in the batch. So a step scores
the batch's own labels and a random few of the other pieces, each of which stands for several.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MULTIPLE = 256  # keeps the shapes of the matrix products few
OTHERS_SHARE = 0.1  # at least this share of the other pieces is drawn
WORTHWHILE_SHARE = 0.7  # of the vocabulary


class Candidates(NamedTuple):
    pieces: NDArray[np.int64]  # ascending
    stands_for: NDArray[np.float32]  # how many pieces each one stands for; the sum is the vocabulary's size


def draw_candidates(labels: NDArray[np.integer], size: int, random: np.random.Generator) -> Candidates | None:
    """None if scoring the whole vocabulary costs little more."""
    stands_for = np.zeros(size, np.float32)
    stands_for[labels] = 1
    others = np.flatnonzero(stands_for == 0)
    own = size - len(others)
    total = MULTIPLE * int(np.ceil((own + OTHERS_SHARE * len(others)) / MULTIPLE))
    if total > WORTHWHILE_SHARE * size:
        return None
    stands_for[random.choice(others, total - own, replace=False)] = len(others) / (total - own)
    pieces = np.flatnonzero(stands_for)
    return Candidates(pieces, stands_for[pieces])
