"""The encoder-decoder. The paper's form and the tuned default are two sets of values for this one class."""

import math

import torch
from torch import Tensor, nn

from mt_cli.config import ModelConfig
from mt_cli.model import masks
from mt_cli.model.attention import Context
from mt_cli.model.cache import DecoderCache
from mt_cli.model.fast.kernels import Dropout, Linear, linear
from mt_cli.model.layers import DecoderLayer, EncoderLayer, layer_norm
from mt_cli.model.masks import Tokens
from mt_cli.model.positions import rotation, sinusoid


class Transformer(nn.Module):
    def __init__(self, config: ModelConfig, source_size: int, target_size: int, shared: bool) -> None:
        """With `shared`, the target vocabulary is the first `target_size` pieces of the source's."""
        super().__init__()
        self.config = config
        self.target_size = target_size

        def table(size: int) -> nn.Parameter:
            return nn.Parameter(torch.randn(size, config.width) * 0.5 / math.sqrt(config.width))

        self.source_embedding = table(source_size)
        self.own_target_embedding = None if shared else table(target_size)
        self.dropout = Dropout(config.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        # Layers that normalise first leave their last sum unnormalised.
        self.encoder_norm = layer_norm(config) if config.norm_first else nn.Identity()
        self.decoder_norm = layer_norm(config) if config.norm_first else nn.Identity()
        self.own_output_weight = None if config.tie_output else table(target_size)
        self.output_bias = nn.Parameter(torch.zeros(target_size)) if config.bias else None

    @property
    def target_embedding(self) -> Tensor:  # [V, D]
        return self.target_table[: self.target_size]

    @property
    def output_weight(self) -> Tensor:  # [V, D]
        return self.output_table[: self.target_size]

    # For looking up rows: the gradient of a slice would cost a copy of the whole table.
    @property
    def target_table(self) -> Tensor:
        return self.source_embedding if self.own_target_embedding is None else self.own_target_embedding

    @property
    def output_table(self) -> Tensor:
        return self.target_table if self.own_output_weight is None else self.own_output_weight

    def forward(self, source: Tokens, target: Tokens) -> Tensor:
        """The decoder's output [B, T, D], for a target that begins with the start symbol."""
        return self.decode(target, source, self.encode(source))

    def encode(self, source: Tokens) -> Tensor:
        x = self.embed(source, self.source_embedding)  # [B, S, D]
        self_context = Context(source, source, masks.padding_mask(source, source, x.dtype), self._rotation(source))
        for layer in self.encoder:
            x = layer(x, self_context)
        return self.encoder_norm(x)

    def decode(self, target: Tokens, source: Tokens, memory: Tensor, cache: DecoderCache | None = None) -> Tensor:
        """With a cache, `target` is only the newest token of each hypothesis: the rest is remembered."""
        x = self.embed(target, self.target_table)  # [B, T, D]
        self_mask = masks.causal_mask(target, x.dtype) if cache is None else masks.beam_ancestors(cache.grow(), x.dtype)
        self_context = Context(target, target, self_mask, self._rotation(target), cache)
        cross_context = Context(target, source, masks.padding_mask(target, source, x.dtype), None, cache)
        for layer in self.decoder:
            x = layer(x, self_context, memory, cross_context)
        return self.decoder_norm(x)

    def logits(self, decoded: Tensor) -> Tensor:
        """A score for each token that may come next, [B, T, V]. Their softmax is the probabilities."""
        return linear(decoded, self.output_weight, self.output_bias)

    def embed(self, tokens: Tokens, table: Tensor) -> Tensor:
        x = nn.functional.embedding(tokens.ids, table) * math.sqrt(self.config.width)
        if self.config.positions == "sinusoid":
            x = x + sinusoid(tokens.positions, self.config.width).to(x.dtype)
        return self.dropout(x)

    def layer_matrices(self) -> list[nn.Parameter]:
        """The weights of attention and feed-forward layers, and not embeddings, norms and biases."""
        return [module.weight for module in self.modules() if isinstance(module, Linear)]

    def _rotation(self, tokens: Tokens) -> Tensor | None:
        if self.config.positions != "rotary":
            return None
        return rotation(tokens.positions, self.config.width // self.config.heads)
