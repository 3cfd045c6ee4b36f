"""What must not change a result: later tokens, padding, neighbours, the cache, packing and the fast kernels."""

import runpy
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import END, FORMS, START, TARGET_SIZE, tiny_model
from torch.testing import assert_close

from mt_cli.model import masks
from mt_cli.model.cache import DecoderCache
from mt_cli.model.fast import kernels
from mt_cli.model.fast.packing import Sentences, pack
from mt_cli.model.masks import Tokens, pad_batch
from mt_cli.training.step import Objective

MODELS = {form: tiny_model(form) for form in FORMS}
both_forms = pytest.mark.parametrize("model", MODELS.values(), ids=FORMS)
sentence = st.lists(st.integers(4, TARGET_SIZE - 1), min_size=1, max_size=40)
pairs = st.lists(st.tuples(sentence, sentence), min_size=1, max_size=6)


def logits(model, sources, targets):
    return model.logits(model(pad_batch(sources), pad_batch(targets)))


@given(st.lists(st.integers(1, 6), min_size=1, max_size=3))
def test_a_position_sees_itself_and_the_past_only(lengths):
    mask = masks.causal_mask(pad_batch([[5] * length for length in lengths]), torch.float32)
    for row, length in enumerate(lengths):
        for i in range(length):
            assert (mask[row, 0, i].softmax(0) > 0).tolist() == [j <= i for j in range(max(lengths))]


@both_forms
def test_a_later_token_changes_nothing_before_it(model):
    one, other = (logits(model, [[4, 5, 6]], [[START, 7, token, 9]])[0] for token in (8, 12))
    assert_close(one[:2], other[:2])
    assert not torch.allclose(one[3], other[3])


@both_forms
@given(pairs, st.integers(0, TARGET_SIZE - 1))
def test_padding_and_neighbours_change_nothing(model, pairs, padding_id):
    source, target = map(pad_batch, zip(*pairs, strict=True))
    for tokens in (source, target):
        tokens.ids[tokens.segment_ids == 0] = padding_id
    together = model.logits(model(source, target))[0, : len(pairs[0][1])]
    assert_close(together, logits(model, [pairs[0][0]], [pairs[0][1]])[0], atol=1e-4, rtol=1e-4)


@both_forms
@torch.no_grad()
def test_cached_steps_equal_the_full_forward_through_reordering(model):
    random = torch.Generator().manual_seed(0)
    sources, beam = [[4, 5, 6, 7], [8, 9], [10, 11, 12]], 3
    source = pad_batch(sources)
    memory, cache = model.encode(source), DecoderCache(3, beam)
    history = torch.full((3, beam, 1), START)
    for position in range(20):  # past the cache's first capacity
        newest = Tokens(history[:, :, -1], torch.tensor([[position]]), torch.ones_like(history[:, :, 0]))
        stepped = model.logits(model.decode(newest, source, memory, cache)).flatten(0, 1)
        full = logits(model, [ids for ids in sources for _ in range(beam)], history.flatten(0, 1).tolist())
        assert_close(stepped, full[:, -1], atol=1e-4, rtol=1e-4)

        parents = torch.randint(beam, (len(sources), beam), generator=random)
        cache.reorder(parents)
        history = history[torch.arange(len(sources))[:, None], parents]
        history = torch.cat((history, torch.randint(4, TARGET_SIZE, (len(sources), beam, 1), generator=random)), 2)
        if position == 5:
            rows = torch.tensor([2, 0])
            cache.keep(rows)
            sources, history = [sources[2], sources[0]], history[rows]
            source = pad_batch(sources)


@both_forms
@given(pairs, st.sampled_from([0.0, 0.1]))
def test_packed_fused_loss_and_gradients_equal_the_plain_ones(model, pairs, smoothing):
    sources, targets = [[*ids, END] for ids, _ in pairs], [[*ids, END] for _, ids in pairs]
    plain = sum(
        torch.nn.functional.cross_entropy(
            logits(model, [source], [[START, *target[:-1]]])[0],
            torch.tensor(target),
            label_smoothing=smoothing,
            reduction="sum",
        )
        for source, target in zip(sources, targets, strict=True)
    )
    sides = (Sentences(np.concatenate(side), np.array([len(ids) for ids in side])) for side in (sources, targets))
    packed = Objective(model, smoothing)(pack(*sides, START))

    assert_close(packed, plain, atol=1e-3, rtol=1e-5)
    found, expected = (torch.autograd.grad(loss / 7, list(model.parameters())) for loss in (packed, plain))
    assert_close(found, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("inputs", "outputs"), [(128, 256), (256, 128)])
def test_a_large_linear_layer_equals_torchs(inputs, outputs, monkeypatch):
    """On oneDNN, whatever the CPU. It is a private operator of torch, so this also fails if torch changes that."""
    if not torch.backends.mkldnn.is_available():
        pytest.skip("this torch has no oneDNN")
    assert kernels.HAS_ONEDNN_LINEAR
    monkeypatch.setattr(kernels, "_USE_ONEDNN", True)
    monkeypatch.setattr(
        torch.ops.mkldnn, "_linear_pointwise", spy := mock.Mock(wraps=torch.ops.mkldnn._linear_pointwise)
    )
    x, weight, bias = (
        torch.randn(shape, requires_grad=True) for shape in ((4, 64, inputs), (outputs, inputs), outputs)
    )
    gradient = torch.randn(4, 64, outputs)
    results = [linear(x, weight, bias) for linear in (kernels.linear, torch.nn.functional.linear)]
    found, expected = ((y, *torch.autograd.grad(y, (x, weight, bias), gradient)) for y in results)
    assert_close(found, expected, atol=1e-3, rtol=1e-3)
    assert spy.call_count == 3  # the product and its two gradients
    kernels.linear(x, weight, None).relu_()


def test_linear_layers_still_work_if_torch_drops_its_private_operator(monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": "AMD", "avx512_f": True})
    x, weight = torch.randn(256, 128), torch.randn(256, 128)
    assert_close(runpy.run_path(kernels.__file__)["linear"](x, weight, None), x @ weight.T)


def test_dropout_drops_its_share_anew_each_time_and_only_in_training():
    dropout, ones = kernels.Dropout(0.25), torch.ones(300, 300)
    first, second = dropout(ones), dropout(ones)
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.25**2, abs=0.01)
    assert dropout.eval()(ones) is ones
