import copy
import json
import shutil
import subprocess
import sys
from unittest import mock

import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny import FORMS, ROOT, config_of, tiny_model
from torch.testing import assert_close

from mt_cli import Translator
from mt_cli.bundle import Bundle, ExportRecord
from mt_cli.bundle.weights import as_arrays
from mt_cli.config import DecodingConfig
from mt_cli.engines import ct2_model
from mt_cli.engines.ct2 import Ct2Engine
from mt_cli.engines.torch import TorchEngine

TEXTS = ["The dog runs fast", "Where is his watch?", "Go.", "She has three cats, and he does not like tea. " * 3]


@pytest.fixture
def run(toy_run, tmp_path):
    return shutil.copytree(toy_run, tmp_path / "run")


@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize(
    ("form", "changes"),
    [*((form, {}) for form in FORMS), ("paper", {"activation": "swish"}), ("tuned", {"activation": "gelu"})],
)
def test_both_engines_agree_on_random_models(toy_run, tmp_path, form, changes, beam):
    vocabulary = Bundle.load(toy_run).vocabulary
    model = tiny_model(form, len(vocabulary.source), len(vocabulary.target), **changes)
    ct2_model.write_ct2(as_arrays(model), model.config, vocabulary, tmp_path, "float32")
    sources = [[*vocabulary.source.encode(text), vocabulary.source.end] for text in TEXTS]
    engines = TorchEngine(model, vocabulary.target), Ct2Engine(tmp_path, vocabulary, "float32")
    expected, found = (engine.search(sources, DecodingConfig(beam, 0.8), beam) for engine in engines)
    assert found == [[(ids, pytest.approx(score, abs=1e-3)) for ids, score in each] for each in expected]


@pytest.mark.parametrize("form", FORMS)
def test_both_engines_give_the_same_text_after_training(mt, train, tmp_path, form):
    config = config_of(form)
    settings = {f"model.{key}": getattr(config.model, key) for key in ("norm_first", "positions", "bias", "tie_output")}
    settings |= {"tokenizer.shared": config.tokenizer.shared, "decoding.int8": False}
    assert train("--steps=80", *(f"--set={key}={value}" for key, value in settings.items())).status == 0
    expected, found = (Translator.load(tmp_path / "run", name).translate(TEXTS, nbest=3) for name in ("torch", "ct2"))
    for ours, theirs in zip(expected, found, strict=True):
        assert list(theirs.nbest) == [(text, pytest.approx(score, abs=1e-3)) for text, score in ours.nbest]


def test_exporting_leaves_the_torch_model_unchanged(toy_run, tmp_path):
    vocabulary = Bundle.load(toy_run).vocabulary
    model = tiny_model("paper", len(vocabulary.source), len(vocabulary.target))
    before = copy.deepcopy(model.state_dict())
    ct2_model.write_ct2(as_arrays(model), model.config, vocabulary, tmp_path, "int8")
    assert_close(model.state_dict(), before, atol=0, rtol=0)


def test_an_export_that_differs_fails_and_says_so(mt, run):
    shutil.rmtree(run / "model/ct2")
    with mock.patch.dict(ct2_model.ACTIVATIONS, dict.fromkeys(ct2_model.ACTIVATIONS, ct2_model.specs.Activation.Tanh)):
        outcome = mt("export", "--model", run)
    assert outcome.status == 1 and "differs from the model" in outcome.err
    assert not (run / "model/ct2").exists()


@pytest.mark.parametrize(("largest", "chosen"), [(ct2_model.LARGEST_INT8, "int8"), (1, "float32")])
def test_int8_is_used_only_if_it_costs_little(mt, run, largest, chosen):
    with mock.patch.object(ct2_model, "LARGEST_INT8", largest):
        mt("export", "--model", run)
    assert ExportRecord.current(run / "model").compute_type == chosen


def retrain(run):
    path = run / "model/model.safetensors"
    save_file({name: weight + 1e-4 * torch.randn_like(weight) for name, weight in load_file(path).items()}, path)


@pytest.mark.parametrize(
    "spoil",
    [
        retrain,
        lambda run: shutil.rmtree(run / "model/ct2"),
        lambda run: (run / "model/ct2/model.bin").write_bytes(b"x"),
    ],
    ids=["stale", "missing", "damaged"],
)
def test_a_bad_export_is_never_used_silently(mt, run, spoil):
    spoil(run)
    outcome = mt("translate", "--model", run, "The dog runs fast")
    assert outcome.out == "狗跑得快\n" and "torch is used" in outcome.err
    refused = mt("translate", "--model", run, "--engine=ct2", "Go.")
    assert refused.status == 1 and "mt export" in refused.err
    mt("export", "--model", run)
    assert Translator.load(run).engine.name == "ct2"


def test_an_export_stands_alone_with_its_card(mt, run, tmp_path):
    score = json.loads(mt("eval", "--model", run, "--json").out)
    assert mt("export", "--model", run, "--output", tmp_path / "export").status == 0
    moved = (tmp_path / "export").rename(tmp_path / "moved")
    training_file = Bundle.load(run).config.data.train[0]
    shutil.rmtree(run)

    for engine in ("ct2", "torch"):
        assert mt("translate", "--model", moved, "--engine", engine, "The dog runs fast")[:2] == (0, "狗跑得快\n")
    card = (moved / "README.md").read_text("utf-8")
    assert f"BLEU {score['bleu']:.2f}" in card and "tok:zh" in card and "4,000 train" in card and "width:" in card
    assert not any(training_file.encode() in path.read_bytes() for path in moved.rglob("*") if path.is_file())
    assert "--test" in mt("eval", "--model", moved).err

    manual = (ROOT / "docs/export.md").read_text("utf-8")
    example = manual.split("```python\n")[1].split("```")[0].replace("my-model", str(moved))
    assert (
        subprocess.run([sys.executable, "-X", "utf8", "-c", example], capture_output=True).stdout.decode()
        == "狗跑得快\n"
    )


def test_an_export_replaces_nothing_unasked(mt, run, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/README.md").write_text("mine")
    for folder in (tmp_path / "mine", run, run / "model"):
        assert mt("export", "--model", run, "--output", folder, "--overwrite").status == 1
    assert (tmp_path / "mine/README.md").read_text() == "mine"
    command = ("export", "--model", run, "--output", tmp_path / "new")
    assert [mt(*command).status, mt(*command).status, mt(*command, "--overwrite").status] == [0, 1, 0]


def test_translating_and_scoring_never_import_torch(toy_run):
    program = (
        "import sys; from mt_cli.cli.main import app\n"
        "for command in (['translate', 'Go.'], ['eval']):\n"
        "    app([*command, '--model', sys.argv[1]], standalone_mode=False)\n"
        "assert 'ctranslate2' in sys.modules and 'torch' not in sys.modules"
    )
    result = subprocess.run([sys.executable, "-X", "utf8", "-c", program, toy_run], capture_output=True)
    assert result.returncode == 0, result.stderr


def test_ctranslate2_leaves_torch_its_threads(toy_run):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        Translator.load(toy_run, "ct2").translate(["Go."])
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


def test_an_export_does_not_take_the_users_files_for_a_runs(mt, run, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/test.jsonl").write_text('{"en": "Go.", "zh": "走。"}', "utf-8")
    mt("export", "--model", run, "--output", tmp_path / "model")
    assert "no held-out test set" in mt("eval", "--model", tmp_path / "model").err
    (run / "data/test.jsonl").write_text('{"source": "Go')
    assert "test.jsonl is damaged" in mt("eval", "--model", run).err
