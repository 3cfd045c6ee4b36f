"""A batch of sentences, as the model sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass
class Tokens:
    ids: Tensor  # [B, L]
    positions: Tensor  # [B, L] or [1, L]: each token's place in its sentence
    sentences: Tensor  # [B, L]: which of a row's sentences a slot belongs to, from 1; 0 is padding

    def heads_first(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2)  # [B, L, H, E] to [B, H, L, E]

    def heads_last(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2)


def padded(sentences: Sequence[Sequence[int]], device: torch.device | None = None) -> Tokens:
    """One sentence a row. The masks hide the padding, so its id does not matter."""
    length = max(map(len, sentences))
    ids = torch.tensor([[*ids, *[0] * (length - len(ids))] for ids in sentences], device=device)
    positions = torch.arange(length, device=device)[None]
    lengths = torch.tensor([len(ids) for ids in sentences], device=device)
    return Tokens(ids, positions, (positions < lengths[:, None]).long())
