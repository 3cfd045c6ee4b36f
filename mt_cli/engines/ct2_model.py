"""Writes a model's weights in CTranslate2's format. With rotary positions, that needs no torch."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mt_cli.config import ModelConfig
from mt_cli.engines import output_limit
from mt_cli.text.vocabulary import Vocabulary

# `specs` works without torch, but imports it if it can, which takes seconds. A module that is None cannot be imported.
sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
try:
    from ctranslate2 import specs
finally:
    if not sys.modules["torch"]:
        del sys.modules["torch"]

ACTIVATIONS = {"relu": specs.Activation.RELU, "gelu": specs.Activation.GELU, "swish": specs.Activation.SWISH}
LARGEST_INT8 = 64  # CPUs without VNNI add two products in 16 bits, which larger weights would overflow

type Array = NDArray[np.float32]


def write_ct2(
    weights: Mapping[str, Array], config: ModelConfig, vocabulary: Vocabulary, folder: Path, compute_type: str
) -> None:
    """`weights` has the names of `Transformer.state_dict`."""
    options = {
        "num_heads": config.heads,
        "pre_norm": config.norm_first,
        "activation": ACTIVATIONS[config.activation],
        "rotary_dim": 0 if config.positions == "rotary" else None,  # 0: all of a head's columns
    }
    encoder = specs.TransformerEncoderSpec(config.encoder_layers, **options)
    decoder = specs.TransformerDecoderSpec(config.decoder_layers, **options)
    filler = _Filler(weights, compute_type == "int8")

    target_table = weights.get("own_target_embedding", weights["source_embedding"])[: len(vocabulary.target)]
    filler.matrix(encoder.embeddings[0], weights["source_embedding"])
    filler.matrix(decoder.embeddings, target_table)
    filler.matrix(decoder.projection, weights.get("own_output_weight", target_table))
    if config.bias:
        decoder.projection.bias = weights["output_bias"]
    if config.positions == "rotary":
        del encoder.position_encodings  # or it would add its own sinusoid
    else:  # our table: its built-in one is not the paper's
        encoder.position_encodings.encodings = decoder.position_encodings.encodings = _sinusoid_table(config)
    for name, stack in (("encoder", encoder), ("decoder", decoder)):
        if config.norm_first:
            filler.norm(stack.layer_norm, f"{name}_norm")
        for number, layer in enumerate(stack.layer):
            filler.layer(layer, f"{name}.{number}", has_cross_attention=stack is decoder)

    spec = specs.TransformerSpec(encoder, decoder)
    spec.config.layer_norm_epsilon = config.norm_epsilon
    spec.config.decoder_start_token = vocabulary.target.pieces[vocabulary.target.start]
    spec.register_source_vocabulary(vocabulary.source.pieces)
    spec.register_target_vocabulary(vocabulary.target.pieces)
    spec.validate()
    spec.optimize()  # stores equal tables once
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))


def _sinusoid_table(config: ModelConfig) -> Array:
    import torch

    from mt_cli.model.positions import sinusoid

    return sinusoid(torch.arange(output_limit(config.max_length)), config.width).numpy()


class _Filler:
    """Puts weights, by their names, into the parts of a spec."""

    def __init__(self, weights: Mapping[str, Array], in_int8: bool) -> None:
        self._weights, self._in_int8 = weights, in_int8

    def layer(self, spec: Any, name: str, has_cross_attention: bool) -> None:
        self.norm(spec.self_attention.layer_norm, f"{name}.around_self_attention.norm")
        self.linear(spec.self_attention.linear[0], f"{name}.self_attention", "query", "key", "value")
        self.linear(spec.self_attention.linear[1], f"{name}.self_attention", "output")
        if has_cross_attention:
            self.norm(spec.attention.layer_norm, f"{name}.around_cross_attention.norm")
            self.linear(spec.attention.linear[0], f"{name}.cross_attention", "query")
            self.linear(spec.attention.linear[1], f"{name}.cross_attention", "key", "value")
            self.linear(spec.attention.linear[2], f"{name}.cross_attention", "output")
        self.norm(spec.ffn.layer_norm, f"{name}.around_feed_forward.norm")
        self.linear(spec.ffn.linear_0, f"{name}.feed_forward", "expand")
        self.linear(spec.ffn.linear_1, f"{name}.feed_forward", "contract")

    def linear(self, spec: Any, module: str, *fused: str) -> None:
        self.matrix(spec, np.concatenate([self._weights[f"{module}.{part}.weight"] for part in fused]))
        if f"{module}.{fused[0]}.bias" in self._weights:
            spec.bias = np.concatenate([self._weights[f"{module}.{part}.bias"] for part in fused])

    def matrix(self, spec: Any, weight: Array) -> None:
        spec.weight = weight
        if self._in_int8:
            largest = np.abs(weight).max(axis=1)
            spec.weight_scale = LARGEST_INT8 / np.where(largest > 1e-30, largest, 1)  # [rows]
            spec.weight = np.rint(weight * spec.weight_scale[:, None]).astype(np.int8)

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma = self._weights[f"{name}.weight"]
        spec.beta = self._weights.get(f"{name}.bias", np.zeros_like(spec.gamma))
