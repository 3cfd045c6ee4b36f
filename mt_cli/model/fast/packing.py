"""Training with no padding.

All of a batch's tokens lie end to end, as [N, D], so norms and linear layers never meet padding. Only attention
needs rows. For it the tokens are gathered into a grid whose rows hold several sentences each, and the masks keep
these apart. The gather takes the place of the transpose that splitting into heads needs anyway.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mt_cli.model.fast.loss import IGNORED, Candidates
from mt_cli.model.masks import Tokens

Ints = NDArray[np.int64]
PackedSide = tuple[Ints, Ints, Ints, Ints, Ints]  # the fields of `PackedTokens`, as numpy arrays

# Matrix kernels are compiled for each new shape, so sizes are rounded up to keep the shapes few.
TOKEN_MULTIPLE, ROW_MULTIPLE = 32, 2
LENGTH_MULTIPLE = 32  # a softmax over part of a vector register is several times slower
COARSE_SIZES = 8  # in each doubling, for Apple's MPS, which keeps a graph for every shape that it has seen


@dataclass
class PackedTokens(Tokens):
    """`ids` and `positions` are [N]; `segment_ids` is the grid, [rows, L].

    The grid's padding slots point at a filler token, and filler tokens at a padding slot. The loss ignores
    fillers, so both have zero gradient, and each gather's backward pass is simply the other gather.
    """

    token_in_slot: Tensor  # [rows, L]
    slot_of_token: Tensor  # [N], as row * L + column
    _gathers: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict, kw_only=True)

    def heads_first(self, x: Tensor) -> Tensor:
        to_grid, to_tokens = self._indices(heads=x.size(1))
        return _Gather.apply(x, to_grid, to_tokens)  # [N, H, E] to [rows, H, L, E]

    def heads_last(self, x: Tensor) -> Tensor:
        to_grid, to_tokens = self._indices(heads=x.size(1))
        return _Gather.apply(x, to_tokens, to_grid)

    def _indices(self, heads: int) -> tuple[Tensor, Tensor]:
        if heads not in self._gathers:
            length = self.segment_ids.size(1)
            head = torch.arange(heads, device=self.ids.device)
            row, column = self.slot_of_token[:, None] // length, self.slot_of_token[:, None] % length
            self._gathers[heads] = (
                self.token_in_slot[:, None, :] * heads + head[:, None],  # [rows, H, L]
                (row * heads + head) * length + column,  # [N, H]
            )
        return self._gathers[heads]


def _gather(x: Tensor, index: Tensor) -> Tensor:
    return x.flatten(0, -2).index_select(0, index.flatten()).view(*index.shape, -1)


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor, inverse: Tensor) -> Tensor:
        ctx.save_for_backward(inverse)
        return _gather(x, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _gather(gradient, *ctx.saved_tensors), None, None


@dataclass(frozen=True)
class Sentences:
    """Sentences end to end, each closed by the end symbol."""

    ids: Ints
    lengths: Ints

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def positions(self) -> Ints:
        """Each token's place in its sentence."""
        return np.arange(len(self.ids)) - np.repeat(self.starts, self.lengths)

    def take(self, indices: Ints) -> Sentences:
        return gather_sentences(self.ids, self.starts[indices], self.lengths[indices])


def gather_sentences(ids: NDArray[np.integer], starts: Ints, lengths: NDArray[np.integer]) -> Sentences:
    shifts = starts - (np.cumsum(lengths) - lengths)
    taken = ids[np.repeat(shifts, lengths) + np.arange(lengths.sum())]
    return Sentences(np.asarray(taken, np.int64), np.asarray(lengths, np.int64))


class Batch(NamedTuple):
    source: PackedSide
    target: PackedSide  # the start symbol, then the target
    labels: Ints  # the target, then the end symbol; with candidates, as indices into these
    target_tokens: int
    candidates: Candidates | None


def pack(
    source: Sentences, target: Sentences, start_id: int, candidates: Candidates | None = None, coarse: bool = False
) -> Batch:
    lengths = np.stack((source.lengths, target.lengths), axis=1)  # [pairs, 2]
    row_length = _round_up(int(lengths.max()), LENGTH_MULTIPLE, coarse)
    places = _fill_rows(lengths, row_length)
    rows = places[:, 0]
    grid = (_round_up(int(rows.max()) + 2, ROW_MULTIPLE, coarse), row_length)  # the last row is all padding

    # At least one filler token, for the grid's padding to point at.
    source_size, target_size = (_round_up(len(side.ids) + 1, TOKEN_MULTIPLE, coarse) for side in (source, target))

    shifted = np.roll(target.ids, 1)
    shifted[target.starts] = start_id
    return Batch(
        _pack_side(source, rows * row_length + places[:, 1], grid, source_size),
        _pack_side(Sentences(shifted, target.lengths), rows * row_length + places[:, 2], grid, target_size),
        _with_fillers(candidates.rows.searchsorted(target.ids) if candidates else target.ids, IGNORED, target_size),
        len(target.ids),
        candidates,
    )


def _fill_rows(lengths: Ints, capacity: int) -> Ints:
    """Each pair's row, source column and target column. A row takes the longest left, then the shortest."""
    order = np.argsort(-lengths.sum(axis=1), kind="stable").tolist()
    sizes = lengths.tolist()
    places = [(0, 0, 0)] * len(order)
    longest, shortest = 0, len(order) - 1
    row = source_used = target_used = 0

    def fits(pair: int) -> bool:
        return bool(source_used + sizes[pair][0] <= capacity and target_used + sizes[pair][1] <= capacity)

    while longest <= shortest:
        if fits(pair := order[longest]):
            longest += 1
        elif fits(pair := order[shortest]):
            shortest -= 1
        else:
            row, source_used, target_used = row + 1, 0, 0
            continue
        places[pair] = (row, source_used, target_used)
        source_used, target_used = source_used + sizes[pair][0], target_used + sizes[pair][1]
    return np.array(places)


def _pack_side(side: Sentences, first_slots: Ints, grid: tuple[int, int], size: int) -> PackedSide:
    positions = side.positions
    slots = np.repeat(first_slots, side.lengths) + positions
    first_filler, last_slot = len(slots), grid[0] * grid[1] - 1
    sentences, token_in_slot = np.zeros(grid, np.int64), np.full(grid, first_filler)
    sentences.flat[slots] = np.repeat(np.arange(len(side.lengths)) + 1, side.lengths)
    token_in_slot.flat[slots] = np.arange(len(slots))
    ids, positions = _with_fillers(side.ids, 0, size), _with_fillers(positions, 0, size)
    return ids, positions, sentences, token_in_slot, _with_fillers(slots, last_slot, size)


def _with_fillers(values: Ints, filler: int, size: int) -> Ints:
    return np.append(values, [filler] * (size - len(values)))


def _round_up(number: int, multiple: int, coarse: bool) -> int:
    if coarse:
        multiple = max(multiple, 2 ** (number.bit_length() - 1) // COARSE_SIZES)
    return -(-number // multiple) * multiple
