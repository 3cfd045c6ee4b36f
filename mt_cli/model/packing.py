"""A speed trick: training with no padding.

All of a batch's tokens lie end to end, as [N, D], so norms and linear layers never meet padding. Only attention
needs rows. For it the tokens are gathered into a grid whose rows hold several sentences each, and the masks keep
these apart. The gather takes the place of the transpose that splitting into heads needs anyway.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from mt_cli.model.tokens import Tokens


@dataclass
class PackedTokens(Tokens):
    """`ids` and `positions` are [N]; `sentences` is the grid, [rows, L].

    The grid's padding slots point at a filler token, and filler tokens at a padding slot. The loss ignores
    fillers, so both have zero gradient, and each gather's backward pass is simply the other gather.
    """

    token_in_slot: Tensor  # [rows, L]
    slot_of_token: Tensor  # [N], as row * L + column
    _gathers: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def heads_first(self, x: Tensor) -> Tensor:
        to_grid, to_tokens = self._indices(heads=x.size(1))
        return _Gather.apply(x, to_grid, to_tokens)  # [N, H, E] to [rows, H, L, E]

    def heads_last(self, x: Tensor) -> Tensor:
        to_grid, to_tokens = self._indices(heads=x.size(1))
        return _Gather.apply(x, to_tokens, to_grid)

    def _indices(self, heads: int) -> tuple[Tensor, Tensor]:
        if heads not in self._gathers:
            length = self.sentences.size(1)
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
