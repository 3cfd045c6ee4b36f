"""Laying a batch out for `model.packing`: tokens end to end, and their places in attention's grid."""

from typing import NamedTuple

import numpy as np

from mt_cli.dataset.candidates import Candidates
from mt_cli.dataset.tokens import Ints, Sentences

IGNORED = -1  # the label of a filler token

# Matrix kernels are compiled for each new shape, so sizes are rounded up to keep the shapes few.
TOKEN_MULTIPLE, ROW_MULTIPLE = 32, 2
LENGTH_MULTIPLE = 32  # a softmax over part of a vector register is several times slower


class PackedSide(NamedTuple):
    """The fields of `model.packing.PackedTokens`."""

    ids: Ints
    positions: Ints
    sentences: Ints
    token_in_slot: Ints
    slot_of_token: Ints


class Batch(NamedTuple):
    source: PackedSide
    target: PackedSide  # the start symbol, then the target
    labels: Ints  # the target, then the end symbol; with candidates, as places among these
    target_tokens: int
    candidates: Candidates | None


def pack(source: Sentences, target: Sentences, start_id: int, candidates: Candidates | None = None) -> Batch:
    lengths = np.stack((source.lengths, target.lengths), axis=1)  # [pairs, 2]
    row_length = _round_up(int(lengths.max()), LENGTH_MULTIPLE)
    places = _fill_rows(lengths, row_length)
    rows = places[:, 0]
    grid = (_round_up(int(rows.max()) + 2, ROW_MULTIPLE), row_length)  # the last row is all padding

    shifted = np.roll(target.ids, 1)
    shifted[target.starts] = start_id
    return Batch(
        _pack_side(source, rows * row_length + places[:, 1], grid),
        _pack_side(Sentences(shifted, target.lengths), rows * row_length + places[:, 2], grid),
        _with_fillers(candidates.pieces.searchsorted(target.ids) if candidates else target.ids, IGNORED),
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


def _pack_side(side: Sentences, first_slots: Ints, grid: tuple[int, int]) -> PackedSide:
    positions = side.positions
    slots = np.repeat(first_slots, side.lengths) + positions
    first_filler, last_slot = len(slots), grid[0] * grid[1] - 1
    sentences, token_in_slot = np.zeros(grid, np.int64), np.full(grid, first_filler)
    sentences.flat[slots] = np.repeat(np.arange(len(side.lengths)) + 1, side.lengths)
    token_in_slot.flat[slots] = np.arange(len(slots))
    return PackedSide(
        _with_fillers(side.ids, 0),
        _with_fillers(positions, 0),
        sentences,
        token_in_slot,
        _with_fillers(slots, last_slot),
    )


def _with_fillers(values: Ints, filler: int) -> Ints:
    """At least one, for the grid's padding to point at."""
    return np.append(values, [filler] * (_round_up(len(values) + 1, TOKEN_MULTIPLE) - len(values)))


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
