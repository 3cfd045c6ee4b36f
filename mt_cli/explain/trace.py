"""Records each module's inputs and output in one forward pass, and lists them as stages with formulas."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from mt_cli.model.attention import MultiHeadAttention, attention_weights
from mt_cli.model.layers import AddAndNorm, FeedForward
from mt_cli.model.masks import Tokens, pad_batch
from mt_cli.model.positions import angles, sinusoid
from mt_cli.model.transformer import Transformer

SECTION_OF_ATTENTION = {"encoder": "encoder_attention", "decoder": "decoder_attention", "cross": "decoder_cross"}


class Call(NamedTuple):
    inputs: tuple[Any, ...]
    output: Tensor


class AttentionInputs(NamedTuple):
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
        self.source, self.target = pad_batch([source]), pad_batch([target])
        self.calls: dict[nn.Module, Call] = {}

        def record(module: nn.Module, inputs: tuple[Any, ...], output: Tensor) -> None:
            self.calls[module] = Call(inputs, output)

        with ExitStack() as hooks:
            for module in model.modules():
                hooks.enter_context(module.register_forward_hook(record))
            self.logits = model.logits(model(self.source, self.target))  # [1, T, V]

    def attention_inputs(self, attention: MultiHeadAttention) -> AttentionInputs:
        return AttentionInputs(*self.calls[attention.attend].inputs)

    def attentions(self) -> dict[str, list[AttentionInputs]]:
        """The three attentions, each by layer."""
        encoder: list[Any] = list(self.model.encoder)
        decoder: list[Any] = list(self.model.decoder)
        return {
            "encoder": [self.attention_inputs(layer.self_attention) for layer in encoder],
            "decoder": [self.attention_inputs(layer.self_attention) for layer in decoder],
            "cross": [self.attention_inputs(layer.cross_attention) for layer in decoder],
        }


class Stage(NamedTuple):
    name: str
    formula: str
    tensor: Tensor  # [1, L, columns], or [1, H, L, columns]
    of_source: bool = False  # in the decoder, but with a row for each source token

    @property
    def is_by_key(self) -> bool:
        """Whether it has a column for each of an attention's keys."""
        return self.name in ("scores", "mask", "softmax")

    def matrix(self, head: int) -> Tensor:
        """[L, columns]. A mask, or a key that the heads share, is the same for each of them."""
        whole = self.tensor[0]
        return whole if whole.dim() == 2 else whole[min(head, len(whole) - 1)]


class Section(NamedTuple):
    name: str
    layer: int | None  # from 0
    stages: list[Stage]

    @property
    def in_encoder(self) -> bool:
        return self.name.startswith("encoder")


@torch.inference_mode()
def walk(trace: Trace, layer: int) -> list[Section]:
    """List the stages of the forward pass through `layer`, or through the last layer of a shallower stack."""
    model, stages = trace.model, _Stages(trace)
    in_encoder, in_decoder = (min(layer, len(stack) - 1) for stack in (model.encoder, model.decoder))
    encoder: Any = model.encoder[in_encoder]
    decoder: Any = model.decoder[in_decoder]
    sections = [
        ("encoder_input", None, stages.embed(trace.source, model.source_embedding, model.encoder[0])),
        ("encoder_attention", in_encoder, stages.attention(encoder.self_attention, encoder.around_self_attention)),
        ("encoder_feed_forward", in_encoder, stages.feed_forward(encoder.feed_forward, encoder.around_feed_forward)),
        ("encoder_output", None, stages.memory()),
        ("decoder_input", None, stages.embed(trace.target, model.target_embedding, model.decoder[0])),
        ("decoder_attention", in_decoder, stages.attention(decoder.self_attention, decoder.around_self_attention)),
        ("decoder_cross", in_decoder, stages.attention(decoder.cross_attention, decoder.around_cross_attention, True)),
        ("decoder_feed_forward", in_decoder, stages.feed_forward(decoder.feed_forward, decoder.around_feed_forward)),
        ("decoder_output", None, stages.output()),
    ]
    return [Section(name, index, list(found)) for name, index, found in sections]


class _Stages:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._calls, self._config = trace, trace.calls, trace.model.config
        self._x = "n" if self._config.norm_first else "x"  # what a sub-layer reads
        self._bias = " + b" if self._config.bias else ""

    def embed(self, tokens: Tokens, table: Tensor, first_layer: nn.Module) -> Iterator[Stage]:
        width, x = self._config.width, self._calls[first_layer].inputs[0]
        if self._config.positions != "sinusoid":
            yield Stage("embedding", f"x = table[id] * sqrt({width})", x)
            head_width = width // self._config.heads
            yield Stage("angles", f"a = pos / 10000^(2i/{head_width})", angles(tokens.positions, head_width))
            return
        yield Stage("embedding", f"e = table[id] * sqrt({width})", table[tokens.ids] * math.sqrt(width))
        yield Stage("sinusoid", "P = sin, cos(pos/10000^(2i/d))", sinusoid(tokens.positions, width))
        yield Stage("input", "x = e + P", x)

    def attention(self, attention: MultiHeadAttention, around: AddAndNorm, cross: bool = False) -> Iterator[Stage]:
        query, key, value, mask = attention_inputs = self._trace.attention_inputs(attention)
        keys_from, bias, head_width = "memory" if cross else self._x, self._bias, query.size(-1)
        rotated = self._config.positions == "rotary" and not cross
        placed = "rotate({}, a)" if rotated else "{}"
        yield from self._norm(around)
        yield Stage("rotated_query" if rotated else "query", "Q = " + placed.format(f"{self._x} Wq{bias}"), query)
        yield Stage("rotated_key" if rotated else "key", "K = " + placed.format(f"{keys_from} Wk{bias}"), key, cross)
        yield Stage("value", f"V = {keys_from} Wv{bias}", value, cross)
        yield Stage("scores", f"S = Q K^T / sqrt({head_width})", query @ key.mT / math.sqrt(head_width))
        yield Stage("mask", "M = {0, -inf}", (mask == 0).float().log())
        yield Stage("softmax", "A = softmax(S + M)", attention_inputs.weights)
        yield Stage("gathered", "head = A V", self._calls[attention.attend].output)
        yield Stage("joined", f"y = concat(heads) Wo{bias}", self._calls[attention].output)
        yield self._add(around)

    def feed_forward(self, feed_forward: FeedForward, around: AddAndNorm) -> Iterator[Stage]:
        (inside,), output = self._calls[feed_forward.contract]
        yield from self._norm(around)
        yield Stage("expand", f"h = {self._config.activation}({self._x} W1{self._bias})", inside)
        yield Stage("contract", f"y = h W2{self._bias}", output)
        yield self._add(around)

    def memory(self) -> Iterator[Stage]:
        yield Stage("memory", f"memory = {self._last()}", self._calls[self._trace.model.encoder_norm].output)

    def output(self) -> Iterator[Stage]:
        logits, matrix = self._trace.logits, "table^T" if self._config.tie_output else "W"
        logits = logits.sort(descending=True).values  # the vocabulary's first columns would show nothing
        yield Stage("logits", f"z = {self._last()} {matrix}{self._bias}", logits)
        yield Stage("probabilities", "p = softmax(z)", logits.softmax(dim=-1))

    def _last(self) -> str:
        return "LayerNorm(x)" if self._config.norm_first else "x"

    def _norm(self, around: AddAndNorm) -> Iterator[Stage]:
        if around.norm_first:
            yield Stage("norm", "n = LayerNorm(x)", self._calls[around.norm].output)

    def _add(self, around: AddAndNorm) -> Stage:
        name, formula = ("add", "x = x + y") if around.norm_first else ("add_and_norm", "x = LayerNorm(x + y)")
        return Stage(name, formula, self._calls[around].output)
