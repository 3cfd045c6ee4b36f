"""What only a real CUDA GPU can show. These tests skip without one."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from tiny import END, FORMS, START, before_step, records, tiny_model
from torch.testing import assert_close

from mt_cli.config import DecodingConfig, TrainConfig
from mt_cli.engines.torch import TorchEngine
from mt_cli.model.fast import graphs
from mt_cli.model.fast.loss import Candidates
from mt_cli.model.fast.packing import Sentences, pack
from mt_cli.training.distributed import DistContext
from mt_cli.training.step import TrainStep

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
ON_GPU = "--set=train.device=cuda"


@pytest.fixture(autouse=True)
def full_float32():
    torch.backends.cuda.matmul.fp32_precision = "ieee"


def random_batch(rng, sampled=False):
    lengths = rng.integers(2, 12, rng.choice([4, 12]))
    source, target = (Sentences(rng.integers(4, 16, lengths.sum()), lengths) for _ in range(2))
    return pack(source, target, START, Candidates(np.arange(16), np.ones(16, np.float32)) if sampled else None)


@pytest.mark.parametrize("form", FORMS)
def test_replayed_steps_are_those_of_the_cpu(form):
    """Batches, their sizes and the rate all change from step to step, so nothing may be frozen into a graph."""
    config, rng = TrainConfig(anchor=0.01, adam_epsilon=1e-4), np.random.default_rng(0)
    cpu, gpu = (
        TrainStep(tiny_model(form, dropout=0).to(device), config, torch.float32, DistContext(), START)
        for device in ("cpu", "cuda")
    )
    with mock.patch.object(
        torch.cuda.CUDAGraph, "replay", autospec=True, side_effect=torch.cuda.CUDAGraph.replay
    ) as replay:
        for number in range(24):
            batches = [random_batch(rng, sampled=number % 2), random_batch(rng)]
            tokens = sum(batch.target_tokens for batch in batches)
            assert_close(gpu.backward(batches, tokens).cpu(), cpu.backward(batches, tokens), rtol=1e-3, atol=0)
            for step in (cpu, gpu):
                step.update(1 - number / 24)
    assert replay.call_count > 40
    assert_close(gpu.optimizer.weights.cpu(), cpu.optimizer.weights, rtol=0, atol=2e-3)


def test_dropout_in_a_graph_follows_the_seed():
    step = TrainStep(tiny_model("tuned", dropout=0.3).cuda(), TrainConfig(), torch.float32, DistContext(), START)
    batch, losses = random_batch(np.random.default_rng(0)), []
    for seed in (1, 2, 3, 1):  # the first is not replayed
        torch.manual_seed(seed)
        losses.append(float(step.backward([batch], 1)))
    assert len(set(losses[:3])) == 3 and losses[3] == pytest.approx(losses[0], rel=1e-5)


def test_running_out_of_memory_while_recording_leaves_the_gpu_usable():
    sizes = iter([1, 2**40, 1, 1])
    graphed = graphs.Graphed(lambda x: x + x.new_ones(next(sizes)), torch.device("cuda"))
    graphed(torch.ones(1).cuda())
    with pytest.raises(torch.OutOfMemoryError):
        graphed(torch.ones(1).cuda())
    assert [float(graphed(torch.full((1,), value).cuda())) for value in (2.0, 3.0)] == [3, 4]


@pytest.mark.parametrize("form", FORMS)
def test_search_finds_what_it_does_on_the_cpu(form):
    target = SimpleNamespace(start=START, end=END, never_written=[0, 1, START])
    sources = [[4, 5, END], [6, END], [7, 8, 9, 10, END]]
    cpu, gpu = (
        TorchEngine(tiny_model(form).to(device), target).search(sources, DecodingConfig(beam=3), 3)
        for device in ("cpu", "cuda")
    )
    assert gpu == [[(ids, pytest.approx(score, abs=1e-4)) for ids, score in found] for found in cpu]


@pytest.mark.parametrize("setting", ["precision=float32", "precision=bfloat16", "precision=float16", "compile=true"])
def test_a_stopped_run_resumes_and_learns_as_one_on_the_cpu_does(train, tmp_path, setting):
    options = "--steps=60", ON_GPU, f"--set=train.{setting}"
    with before_step(30, lambda loop: setattr(loop, "_signal", 2)):
        assert train(*options, out="gpu").status == 130
    assert train(*options, out="gpu").status == train("--steps=60", out="cpu").status == 0
    gpu, cpu = (records(tmp_path / name)[-1] for name in ("gpu", "cpu"))
    assert gpu["step"] == 60 and gpu["loss"] == pytest.approx(cpu["loss"], abs=0.15)
