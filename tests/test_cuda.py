"""What only a real CUDA GPU can show. These tests skip without one."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tiny import END, FORMS, START, before_step, records, tiny_model
from torch.testing import assert_close

from mt_cli.config import DecodingConfig, TrainConfig
from mt_cli.engines.torch import TorchEngine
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
def test_steps_are_those_of_the_cpu(form):
    config, rng = TrainConfig(anchor=0.01, adam_epsilon=1e-4), np.random.default_rng(0)
    cpu, gpu = (
        TrainStep(tiny_model(form, dropout=0).to(device), config, torch.float32, DistContext(), START)
        for device in ("cpu", "cuda")
    )
    for number in range(12):
        batches = [random_batch(rng, sampled=number % 2), random_batch(rng)]
        tokens = sum(batch.target_tokens for batch in batches)
        assert_close(gpu.backward(batches, tokens).cpu(), cpu.backward(batches, tokens), rtol=1e-3, atol=0)
        for step in (cpu, gpu):
            step.update(1 - number / 12)
    assert_close(gpu.optimizer.weights.cpu(), cpu.optimizer.weights, rtol=0, atol=2e-3)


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
