import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from mt_cli.config import TrainConfig
from mt_cli.training.optim import Optimizer, advance, orthogonalise, rate_factor
from mt_cli.training.workers import Workers


def parameters():
    torch.manual_seed(0)
    return [nn.Parameter(torch.randn(shape)) for shape in ((6, 4), (4, 4), (6, 4))], [nn.Parameter(torch.randn(5))]


def update(optimizer, gradients, rate):
    optimizer.gradient.copy_(torch.cat([gradient.flatten() for gradient in gradients]))
    optimizer.update(rate, Workers(2))


def test_adamw_with_clipping_equals_torchs():
    matrices, others = parameters()
    twins = dict(zip([*matrices, *others], copy.deepcopy([*matrices, *others]), strict=True))
    config = TrainConfig(optimizer="adamw", learning_rate=0.01, weight_decay=0.1, clip_norm=2)
    ours = Optimizer(matrices, others, config, torch.float32)
    groups = [{"params": [twins[p] for p in matrices]}, {"params": [twins[others[0]]], "weight_decay": 0}]
    theirs = torch.optim.AdamW(groups, lr=0.005, betas=config.betas, eps=config.adam_epsilon, weight_decay=0.1)
    for scale in (1, 0.01, 3, 0.1):
        gradients = [scale * torch.randn_like(parameter) for parameter in ours.parameters]
        for parameter, gradient in zip(ours.parameters, gradients, strict=True):
            twins[parameter].grad = gradient.clone()
        nn.utils.clip_grad_norm_(twins.values(), 2)
        theirs.step()
        update(ours, gradients, 0.5)
    assert_close(list(twins), list(twins.values()))


@pytest.mark.parametrize("shape", [(3, 32, 128), (3, 128, 32)])
def test_orthogonalising_keeps_singular_vectors_and_evens_the_values(shape):
    torch.manual_seed(0)
    u, _, vh = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    result = u.mT @ orthogonalise(u * torch.logspace(-3, -4, 32) @ vh) @ vh.mT
    values = result.diagonal(dim1=1, dim2=2)
    assert_close(result, torch.diag_embed(values), atol=1e-3, rtol=0)
    assert values.min() > 0.6 and values.max() < 1.3


def test_muon_moves_each_matrix_against_its_own_gradient():
    matrices, others = parameters()
    optimizer = Optimizer(matrices, others, TrainConfig(weight_decay=0, muon_learning_rate=0.01), torch.float32)
    before = [parameter.detach().clone() for parameter in optimizer.parameters]
    gradients = [torch.randn_like(parameter) for parameter in optimizer.parameters]
    update(optimizer, gradients, 1)
    for old, new, gradient in list(zip(before, optimizer.parameters, gradients, strict=True))[:3]:
        assert_close(old - new, 0.01 * 0.2 * max(old.shape) ** 0.5 * orthogonalise(gradient[None])[0])


@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
def test_a_bad_gradient_changes_nothing(poison):
    optimizer = Optimizer(*parameters(), TrainConfig(), torch.float32)
    gradients = [torch.randn_like(parameter) for parameter in optimizer.parameters]
    update(optimizer, gradients, 1)
    expected = copy.deepcopy(optimizer.state()) | {"skipped_in_a_row": torch.tensor(1.0)}
    gradients[1][0, 0] = poison
    update(optimizer, gradients, 1)
    assert_close(optimizer.state(), expected, atol=0, rtol=0)


def test_the_linear_schedule_warms_up_and_ends_at_zero():
    config = TrainConfig(warmup_steps=10)
    assert [rate_factor(config, *point) for point in ((5, 0), (10, 0), (99, 1))] == [0.5, 1, 0]
    assert rate_factor(config, 99, 0.9) == pytest.approx(2 * rate_factor(config, 99, 0.95))


def test_timed_progress_is_the_share_of_the_time():
    progress = 0
    for second in range(1, 11):
        progress = advance(progress, 1, 10 - second)
        assert progress == pytest.approx(second / 10)


def test_an_anchor_pulls_the_weights_back_by_its_share():
    optimizer = Optimizer(*parameters(), TrainConfig(anchor=0.25, weight_decay=0), torch.float32)
    start = optimizer.weights.clone()
    optimizer.weights.add_(1)
    optimizer.update(1.0, Workers())
    assert_close(optimizer.weights, start + 0.75)
