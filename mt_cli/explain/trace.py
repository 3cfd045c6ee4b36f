"""What went into and came out of each of the model's modules. The hooks last for one forward pass."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from mt_cli.model.attention import MultiHeadAttention, attention_weights
from mt_cli.model.tokens import padded
from mt_cli.model.transformer import Transformer


class Call(NamedTuple):
    inputs: tuple[Any, ...]
    output: Tensor


class Attended(NamedTuple):
    query: Tensor  # [1, H, Q, E]
    key: Tensor  # [1, H, K, E]
    value: Tensor
    mask: Tensor  # [1, 1, Q, K]

    @property
    def weights(self) -> Tensor:  # [1, H, Q, K]
        return attention_weights(self.query, self.key, self.mask)


class Trace:
    @torch.inference_mode()
    def __init__(self, model: Transformer, source: Sequence[int], target: Sequence[int]) -> None:
        """`target` begins with the start symbol. Thanks to the look-ahead mask, one pass equals the search's steps."""
        self.model = model
        self.source, self.target = padded([source]), padded([target])
        self.calls: dict[nn.Module, Call] = {}

        def remember(module: nn.Module, inputs: tuple[Any, ...], output: Tensor) -> None:
            self.calls[module] = Call(inputs, output)

        with ExitStack() as hooks:
            for module in model.modules():
                hooks.enter_context(module.register_forward_hook(remember))
            self.logits = model.logits(model(self.source, self.target))  # [1, T, V]

    def attended(self, attention: MultiHeadAttention) -> Attended:
        return Attended(*self.calls[attention.attend].inputs)

    def attentions(self) -> dict[str, list[Attended]]:
        """The three attentions, each by layer."""
        encoder: list[Any] = list(self.model.encoder)
        decoder: list[Any] = list(self.model.decoder)
        return {
            "encoder": [self.attended(layer.self_attention) for layer in encoder],
            "decoder": [self.attended(layer.self_attention) for layer in decoder],
            "cross": [self.attended(layer.cross_attention) for layer in decoder],
        }
