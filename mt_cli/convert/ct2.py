"""Our Transformer as a CTranslate2 model."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2 import specs
from numpy.typing import NDArray
from torch import Tensor, nn

from mt_cli.bundle import Vocabulary
from mt_cli.engines.engine import output_limit
from mt_cli.model.kernels import Linear
from mt_cli.model.positions import sinusoid
from mt_cli.model.transformer import Transformer

ACTIVATIONS = {"relu": specs.Activation.RELU, "gelu": specs.Activation.GELU, "swish": specs.Activation.SWISH}


def write_ct2(model: Transformer, vocabulary: Vocabulary, folder: Path, compute_type: str) -> None:
    config = model.config
    form = {
        "num_heads": config.heads,
        "pre_norm": config.norm_first,
        "activation": ACTIVATIONS[config.activation],
        "rotary_dim": 0 if config.positions == "rotary" else None,  # 0: all of a head's columns
    }
    encoder = specs.TransformerEncoderSpec(config.encoder_layers, **form)
    decoder = specs.TransformerDecoderSpec(config.decoder_layers, **form)

    encoder.embeddings[0].weight = _array(model.source_embedding)
    decoder.embeddings.weight = _array(model.target_embedding)
    decoder.projection.weight = _array(model.output_weight)
    if model.output_bias is not None:
        decoder.projection.bias = _array(model.output_bias)
    if config.positions == "rotary":
        del encoder.position_encodings  # or it would add its own sinusoid
    else:  # our table: its built-in one is not the paper's
        table = sinusoid(torch.arange(output_limit(config.max_length)), config.width)
        encoder.position_encodings.encodings = decoder.position_encodings.encodings = _array(table)
    if config.norm_first:
        _set_norm(encoder.layer_norm, model.encoder_norm)
        _set_norm(decoder.layer_norm, model.decoder_norm)
    for spec, layer in zip([*encoder.layer, *decoder.layer], [*model.encoder, *model.decoder], strict=True):
        _set_layer(spec, layer)

    whole = specs.TransformerSpec(encoder, decoder)
    whole.config.layer_norm_epsilon = config.norm_epsilon
    whole.config.decoder_start_token = vocabulary.target.pieces[vocabulary.target.start]
    whole.register_source_vocabulary(vocabulary.source.pieces)
    whole.register_target_vocabulary(vocabulary.target.pieces)
    whole.validate()
    whole.optimize(quantization=compute_type)
    folder.mkdir(parents=True, exist_ok=True)
    whole.save(str(folder))


def _set_layer(spec: Any, layer: Any) -> None:
    attention = layer.self_attention
    _set_norm(spec.self_attention.layer_norm, layer.around_self_attention.norm)
    _set_linear(spec.self_attention.linear[0], attention.query, attention.key, attention.value)
    _set_linear(spec.self_attention.linear[1], attention.output)
    if attention := getattr(layer, "cross_attention", None):
        _set_norm(spec.attention.layer_norm, layer.around_cross_attention.norm)
        _set_linear(spec.attention.linear[0], attention.query)
        _set_linear(spec.attention.linear[1], attention.key, attention.value)
        _set_linear(spec.attention.linear[2], attention.output)
    _set_norm(spec.ffn.layer_norm, layer.around_feed_forward.norm)
    _set_linear(spec.ffn.linear_0, layer.feed_forward.expand)
    _set_linear(spec.ffn.linear_1, layer.feed_forward.contract)


def _set_linear(spec: Any, *fused: Linear) -> None:
    spec.weight = _array(torch.cat([linear.weight for linear in fused]))
    if biases := [linear.bias for linear in fused if linear.bias is not None]:
        spec.bias = _array(torch.cat([*biases]))


def _set_norm(spec: Any, norm: nn.Module) -> None:
    assert isinstance(norm, nn.LayerNorm)
    spec.gamma = _array(norm.weight)
    spec.beta = np.zeros_like(spec.gamma) if norm.bias is None else _array(norm.bias)


def _array(tensor: Tensor) -> NDArray[np.float32]:
    """A copy: int8 conversion scales its input in place."""
    return tensor.detach().cpu().numpy().copy()
