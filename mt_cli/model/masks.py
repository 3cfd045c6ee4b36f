"""A batch of sentences, and its attention masks. A mask is [B, 1, Q, K], and is added to the scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

MASKED = -1e9  # its softmax weight is exactly 0; unlike -inf, a padding row that sees nothing gives no NaN


@dataclass
class Tokens:
    ids: Tensor  # [B, L]
    positions: Tensor  # [B, L] or [1, L]: each token's place in its sentence
    segment_ids: Tensor  # [B, L]: which of a row's sentences a slot belongs to, from 1; 0 is padding

    def heads_first(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2)  # [B, L, H, E] to [B, H, L, E]

    def heads_last(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2)


def pad_batch(sentences: Sequence[Sequence[int]], device: torch.device | None = None) -> Tokens:
    """One sentence a row. The masks hide the padding, so its id does not matter."""
    length = max(map(len, sentences))
    ids = torch.tensor([[*ids, *[0] * (length - len(ids))] for ids in sentences], device=device)
    positions = torch.arange(length, device=device)[None]
    lengths = torch.tensor([len(ids) for ids in sentences], device=device)
    return Tokens(ids, positions, (positions < lengths[:, None]).long())


def padding_mask(queries: Tokens, keys: Tokens, dtype: torch.dtype) -> Tensor:
    """A token sees its own sentence: not padding, and not a neighbour packed into the same row."""
    return _additive(_same_sentence(queries, keys), dtype)


def causal_mask(target: Tokens, dtype: torch.dtype) -> Tensor:
    """As `padding_mask`, and position i does not see position j > i."""
    return _additive(_same_sentence(target, target).tril(), dtype)


def beam_ancestors(ancestors: Tensor, dtype: torch.dtype) -> Tensor:
    """In search, a hypothesis sees the cached tokens that it descends from, and not its rivals'."""
    return _additive(ancestors, dtype)


def _same_sentence(queries: Tokens, keys: Tokens) -> Tensor:
    return queries.segment_ids[:, :, None] == keys.segment_ids[:, None, :]


def _additive(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return (~visible).to(dtype).mul_(max(MASKED, torch.finfo(dtype).min / 2))[:, None]  # float16 ends at 65,504
