"""What other devices and platforms need, as far as a Linux CPU can show it."""

import time
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from tiny import END, FORMS, START, TARGET_SIZE, records, tiny_model
from torch.testing import assert_close

from mt_cli import Translator
from mt_cli.config import DecodingConfig, TrainConfig
from mt_cli.engines import ct2
from mt_cli.engines.torch import TorchEngine
from mt_cli.errors import UserError
from mt_cli.hardware import choose_device, choose_precision
from mt_cli.model.fast.loss import Candidates
from mt_cli.model.fast.packing import Sentences, pack
from mt_cli.model.positions import rotate, rotation
from mt_cli.training.distributed import DistContext
from mt_cli.training.step import Objective, TrainStep


def sentences(lengths):
    return Sentences(np.arange(sum(lengths)) % 9 + 4, np.array(lengths))


def test_a_card_with_no_kernels_gives_the_cpu_unless_it_was_asked_for(capsys):
    no_kernel = RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for...")
    with mock.patch("torch.cuda.is_available", return_value=True), mock.patch("torch.ones", side_effect=no_kernel):
        assert choose_device("auto").type == "cpu" and "no kernel image" in capsys.readouterr().err
        with pytest.raises(UserError, match="no kernel image"):
            choose_device("cuda")


@pytest.mark.parametrize(("capability", "dtype"), [(6, torch.float32), (7, torch.float16), (8, torch.bfloat16)])
def test_each_generation_of_cards_gets_its_precision(capability, dtype):
    cuda = {"is_bf16_supported": lambda **_: capability >= 8, "get_device_capability": lambda: (capability, 5)}
    with mock.patch.multiple(torch.cuda, **cuda), mock.patch.object(torch.backends.cuda, "matmul") as matmul:
        assert choose_precision("auto", torch.device("cuda")) == dtype and matmul.fp32_precision == "tf32"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_whole_step_stays_on_its_device_and_never_waits_for_it(form, dtype):
    """The meta device has no values to read back, and refuses to mix its tensors with the CPU's."""
    model, side = tiny_model(form).to("meta"), sentences([3, 7, 5])
    with mock.patch("mt_cli.training.step._freeze_if_zero"):  # it reads one row, once
        step = TrainStep(model, TrainConfig(), dtype, DistContext(), START)
    candidates = Candidates(np.arange(16), np.ones(16, np.float32))
    loss = step.backward([pack(side, side, START), pack(side, side, START, candidates)], 30)
    step.update(1.0)
    assert loss.is_meta and all(tensor.is_meta for tensor in step.optimizer.state().values())


@pytest.mark.parametrize("form", FORMS)
def test_a_search_makes_every_tensor_on_the_models_device(form):
    target = SimpleNamespace(start=START, end=END, never_written=[0, 1, START])
    engine, sources = TorchEngine(tiny_model(form), target), [[4, 5, END], [6, END], [7, 8, 9, 10, END]]
    expected = engine.search(sources, DecodingConfig(beam=3), 3)
    with torch.device("meta"):  # any tensor that is made with no device lands here, and has no values
        assert engine.search(sources, DecodingConfig(beam=3), 3) == expected


def test_the_rotation_of_gpus_is_that_of_the_cpu():
    x, angles = torch.randn(5, 2, 8), rotation(torch.arange(5), 8)
    with mock.patch("torch.compiler.is_compiling", return_value=True), mock.patch("torch.view_as_complex", None):
        real_valued = rotate(x, angles)
    assert_close(real_valued, rotate(x, angles))


def test_float16_keeps_small_gradients_and_recovers_from_an_overflow():
    side = sentences([3, 7, 5])
    exact, half = (
        TrainStep(tiny_model("tuned", dropout=0), TrainConfig(), dtype, DistContext(), START)
        for dtype in (torch.float32, torch.float16)
    )
    for step in (exact, half):
        step.backward([pack(side, side, START)], 10**7)  # unscaled, most of this gradient is below float16's range
    error = half.optimizer.gradient / half.optimizer.loss_scale - exact.optimizer.gradient
    assert error.norm() < 0.02 * exact.optimizer.gradient.norm()

    before, skipped = half.optimizer.weights.clone(), []
    half.optimizer.loss_scale.fill_(2**22)
    while half.optimizer.weights.equal(before) and len(skipped) < 10:
        half.backward([pack(side, side, START)], 15)
        half.update(1.0)
        skipped.append(int(half.optimizer.skipped_in_a_row))
    assert skipped[0] == 1 and skipped[-1] == 0 and half.optimizer.weights.isfinite().all()


def test_a_run_in_float16_learns_as_one_in_float32_does(train, tmp_path):
    for precision in ("float32", "float16"):
        assert train("--steps=30", f"--set=train.precision={precision}", out=precision).status == 0
    exact, half = (records(tmp_path / precision)[-1]["loss"] for precision in ("float32", "float16"))
    assert half == pytest.approx(exact, abs=0.05)


def test_coarse_batches_have_few_shapes_and_the_same_loss():
    sides = [sentences([9] * count) for count in range(230, 450, 4)]
    fine, coarse = ({len(pack(side, side, START, coarse=coarse).labels) for side in sides} for coarse in (False, True))
    assert len(coarse) <= 8 < len(fine) / 4
    objective = Objective(tiny_model("tuned", target_size=TARGET_SIZE), 0.1)
    assert_close(*(objective(pack(sides[0], sides[0], START, coarse=coarse)) for coarse in (False, True)))


@pytest.mark.parametrize("works", [True, False])
def test_ctranslate2_takes_a_gpu_only_if_it_can_translate_there(toy_run, monkeypatch, capsys, works):
    real, devices = ct2.ctranslate2.Translator, []

    def translator(folder, device, **options):
        devices.append(device)
        if device == "cuda" and not works:
            return mock.Mock(translate_batch=mock.Mock(side_effect=RuntimeError("Library libcublas is not found")))
        return real(folder, "cpu", **options)

    monkeypatch.setattr(ct2.ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ct2.ctranslate2, "Translator", translator)
    assert Translator.load(toy_run).translate(["The dog runs fast"])[0].text == "狗跑得快"
    assert devices == (["cuda"] if works else ["cuda", "cpu"]) and ("libcublas" in capsys.readouterr().err) != works


def test_where_openmp_runtimes_clash_ctranslate2_never_runs_beside_torch(train, tmp_path, monkeypatch):
    monkeypatch.setattr(ct2, "OPENMP_CLASHES", True)
    monkeypatch.setattr(ct2.ctranslate2, "Translator", None)
    assert "Exported to" in train("--steps=3").err
    ours, theirs = (Translator.load(tmp_path / "run", name).translate(["Go."], beam=1) for name in ("torch", "ct2"))
    assert theirs[0].score == pytest.approx(ours[0].score, abs=0.1)
    with pytest.raises(RuntimeError, match="model"):
        ct2.open_ct2(tmp_path, Translator.load(tmp_path / "run", "torch").bundle.vocabulary, "float32")


def test_a_clock_that_ticks_as_slowly_as_windows_does_not_stop_a_run(train, monkeypatch):
    for name in ("monotonic", "time"):
        monkeypatch.setattr(time, name, mock.Mock(return_value=getattr(time, name)()))
    assert train("--steps=12").status == 0
