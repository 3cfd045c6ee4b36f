"""The paper's form against known values, and against torch's own layers."""

import math

import pytest
import torch
from tiny import config_of, tiny_model
from torch import nn
from torch.testing import assert_close

from mt_cli.config.loading import build_config, load_settings
from mt_cli.model.attention import ScaledDotProduct, attention_weights
from mt_cli.model.masks import pad_batch
from mt_cli.model.positions import rotate, rotation, sinusoid
from mt_cli.model.transformer import Transformer
from mt_cli.training.optim import rate_factor


def matrix(text):
    return torch.tensor([list(map(float, row.split())) for row in text.split(";")], dtype=torch.float64)


X = matrix("8.4 4.1 9.7 1 5.5 2.2; 3 6.5 5 8 2 4; 2 7.1 9.8 0 0 0; 6.5 0 0 0 0 0; 3.2 7 2.2 0 0 0; 2.1 5.3 9.9 3 0 0")
WQ = matrix("""1.764 .4 .979 2.241; 1.868 -.977 .95 -.151; .411 -.103 .411 .144;
               1.454 .761 .122 .444; -.348 -.277 .046 -.932; .534 -1.259 -.152 -.708""")
WK = matrix(""".654 -.305 -.103 -.466; -.362 -.916 -1.496 .377; .914 -.361 .128 -.206;
               -.249 -.199 .637 -.367; -.307 .888 .451 .056; .634 .493 -.463 .907""")
WV = matrix("""-.31 -.836 -.425 -.123; .42 -.343 -.389 -1.138; -.226 .679 -.579 -.252;
               -.152 .374 -.693 .192; .247 1.657 .119 .363; -.738 -.277 -.818 -.043""")


def test_sinusoid_values():
    expected = matrix("0 1 0 1; .8415 .5403 .01 .9999; .9093 -.4161 .02 .9998; .1411 -.99 .03 .9996")
    assert_close(sinusoid(torch.arange(4), 4).double(), expected, atol=1e-4, rtol=0)


def test_one_head_values():
    def attend(x):
        return ScaledDotProduct()(x @ WQ, x @ WK, x @ WV, torch.zeros(6, 6, dtype=torch.float64))

    assert_close((X @ WQ)[:1], matrix("27.178 -5.177 16.146 13.362"), atol=1e-3, rtol=0)
    assert_close(attend(X), matrix("-3.491 7.036 -12.619 -6.049").expand(6, 4), atol=2e-3, rtol=0)
    expected = matrix("""-.1924 .3141 -1.037 -.6793; -.1977 .349 -1.0518 -.6873; -.1772 .2798 -1.0136 -.6872;
                         -.1621 .2096 -.9812 -.6816; -.1733 .2712 -1.0102 -.6912; -.1832 .2831 -1.0154 -.6781""")
    assert_close(attend(X / 10), expected, atol=1e-4, rtol=0)


def test_rotary_positions_turn_each_pair_by_its_angle():
    turned = rotate(torch.tensor([[[1.0, 0.0, 0.0, 2.0]]]), rotation(torch.tensor([3]), 4))
    assert_close(turned[0, 0], torch.tensor([math.cos(3), math.sin(3), -2 * math.sin(0.03), 2 * math.cos(0.03)]))


@pytest.mark.parametrize(("batch", "source", "target", "sizes"), [(1, 4, 4, (10000, 8000)), (2, 10, 8, (30000, 30000))])
@torch.no_grad()
def test_paper_shapes(batch, source, target, sizes):
    model = Transformer(config_of("paper").model, *sizes, shared=False).eval()
    seen = {}
    for name, module in {
        "self": model.encoder[0].self_attention.attend,
        "cross": model.decoder[5].cross_attention.attend,
        "inside": model.encoder[0].feed_forward.contract,
    }.items():
        module.register_forward_pre_hook(lambda _, inputs, name=name: seen.update({name: inputs}))
    sources, targets = pad_batch([[5] * source] * batch), pad_batch([[6] * target] * batch)

    memory = model.encode(sources)
    decoded = model.decode(targets, sources, memory)
    probabilities = model.logits(decoded).softmax(-1)

    assert len(model.encoder) == len(model.decoder) == 6
    assert model.embed(sources, model.source_embedding).shape == memory.shape == (batch, source, 512)
    assert [tensor.shape for tensor in seen["self"][:3]] == [(batch, 8, source, 64)] * 3
    query, key, _, mask = seen["cross"]
    assert attention_weights(query, key, mask).shape == (batch, 8, target, source)
    assert seen["inside"][0].shape == (batch, source, 2048)
    assert decoded.shape == (batch, target, 512)
    assert probabilities.shape == (batch, target, sizes[1])
    assert_close(probabilities.sum(-1), torch.ones(batch, target))


def torch_layer(ours):
    """torch's layer of the same kind, holding our weights."""
    decodes = hasattr(ours, "cross_attention")
    kind = nn.TransformerDecoderLayer if decodes else nn.TransformerEncoderLayer
    theirs = kind(16, 2, 24, dropout=0.0, layer_norm_eps=1e-6, batch_first=True)
    weights = {}
    attentions = {"self_attn": ours.self_attention} | ({"multihead_attn": ours.cross_attention} if decodes else {})
    norms = [module for module in ours.modules() if isinstance(module, nn.LayerNorm)]
    for part in ("weight", "bias"):
        for name, attention in attentions.items():
            projections = (attention.query, attention.key, attention.value)
            weights[f"{name}.in_proj_{part}"] = torch.cat([getattr(linear, part) for linear in projections])
            weights[f"{name}.out_proj.{part}"] = getattr(attention.output, part)
        weights[f"linear1.{part}"] = getattr(ours.feed_forward.expand, part)
        weights[f"linear2.{part}"] = getattr(ours.feed_forward.contract, part)
        weights |= {f"norm{number}.{part}": getattr(norm, part) for number, norm in enumerate(norms, start=1)}
    theirs.load_state_dict(weights)
    return theirs


def test_paper_form_equals_torch_layers():
    model = tiny_model("paper")
    source, target = pad_batch([[4, 5, 6, 7, 8], [9, 10]]), pad_batch([[2, 11], [2, 12, 13, 14]])
    source_padding, target_padding = source.segment_ids == 0, target.segment_ids == 0

    memory = model.source_embedding[source.ids] * 4 + sinusoid(torch.arange(5), 16)
    for layer in model.encoder:
        memory = torch_layer(layer)(memory, src_key_padding_mask=source_padding)
    x = model.target_embedding[target.ids] * 4 + sinusoid(torch.arange(4), 16)
    for layer in model.decoder:
        x = torch_layer(layer)(x, memory, torch.ones(4, 4).triu(1).bool(), None, target_padding, source_padding)
    expected = x @ model.own_output_weight.T + model.output_bias

    assert_close(model.logits(model(source, target))[~target_padding], expected[~target_padding])


@pytest.mark.parametrize(("name", "shape"), [("paper", (512, 8, 2048, 6, 6)), ("tutorial", (128, 8, 512, 4, 4))])
def test_reference_configs(name, shape):
    config = build_config(load_settings(name, [], {}))
    model, train = config.model, config.train
    assert (model.width, model.heads, model.feed_forward, model.encoder_layers, model.decoder_layers) == shape
    assert (model.dropout, model.norm_epsilon, model.activation, model.norm_first) == (0.1, 1e-6, "relu", False)
    assert (train.optimizer, train.betas, train.adam_epsilon, train.label_smoothing) == (
        "adamw",
        (0.9, 0.98),
        1e-9,
        0.1,
    )


def test_the_papers_learning_rate():
    train = build_config(load_settings("paper", [], {})).train
    for step in (1, 4000, 16000):
        papers = 512**-0.5 * min(step**-0.5, step * 4000**-1.5)
        assert train.learning_rate * rate_factor(train, step, 0.5) == pytest.approx(papers, rel=1e-3)
