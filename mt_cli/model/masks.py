"""All masks. Each is [B, 1, Q, K] and is added to the scores: 0 where a query may see a key."""

import torch
from torch import Tensor

from mt_cli.model.tokens import Tokens

HIDDEN = -1e9  # its softmax weight is exactly 0; unlike -inf, a padding row that sees nothing gives no NaN


def padding(queries: Tokens, keys: Tokens, dtype: torch.dtype) -> Tensor:
    """A token sees its own sentence: not padding, and not a neighbour packed into the same row."""
    return _additive(_same_sentence(queries, keys), dtype)


def look_ahead(target: Tokens, dtype: torch.dtype) -> Tensor:
    """As `padding`, and position i does not see position j > i."""
    return _additive(_same_sentence(target, target).tril(), dtype)


def lineage(ancestors: Tensor, dtype: torch.dtype) -> Tensor:
    """In search, a hypothesis sees the cached tokens that it descends from, and not its rivals'."""
    return _additive(ancestors, dtype)


def _same_sentence(queries: Tokens, keys: Tokens) -> Tensor:
    return queries.sentences[:, :, None] == keys.sentences[:, None, :]


def _additive(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return (~visible).to(dtype).mul_(HIDDEN)[:, None]
