import subprocess
import sys

import pytest

from mt_cli.config import Config
from mt_cli.config.loading import SHIPPED_CONFIGS, build_config, flatten, load_settings, parse_duration, run_name
from mt_cli.errors import UserError


def from_file(folder, text, *assignments, encoding="utf-8", **options):
    (folder / "mine.yaml").write_bytes(text.encode(encoding))
    return build_config(load_settings(str(folder / "mine.yaml"), assignments, options))


@pytest.mark.parametrize("path", sorted(SHIPPED_CONFIGS.glob("*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid_and_found_from_anywhere(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert build_config(load_settings(path.name, [], {})).name == path.stem


def test_every_setting_is_documented():
    manual = (SHIPPED_CONFIGS.parent / "docs/settings.md").read_text("utf-8")
    assert [key for key in flatten(Config()) if f"`{key}`" not in manual] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_mean_what_people_mean(tmp_path, encoding):
    text = (
        "name: no\r\ndecoding:\r\ntrain:\r\n  learning_rate: 1e-3\r\n  steps: 10_000\r\nmodel: {bias: Yes, dropout: .2}"
    )
    config = from_file(tmp_path, text, encoding=encoding)
    assert (config.name, config.train.learning_rate, config.train.steps) == ("no", 0.001, 10000)
    assert (config.model.bias, config.model.dropout) == (True, 0.2)


def test_options_beat_assignments_which_beat_the_file(tmp_path):
    text = "train: {seed: 2, patience: 2, steps: 9}"
    train = from_file(tmp_path, text, "train.seed=3", "train.patience=3", "train.time=2m", **{"train.seed": 4}).train
    assert (train.seed, train.patience, train.time, train.steps) == (4, 3, 120, None)


def test_paths_are_relative_to_the_config(tmp_path):
    data = from_file(tmp_path, "data: {train: [a.tsv, 'https://example.org/b.tsv'], dev: sub/c.tsv}").data
    assert data.train == (str(tmp_path / "a.tsv"), "https://example.org/b.tsv")
    assert data.dev == (str(tmp_path / "sub/c.tsv"),)


def test_the_working_folder_comes_before_the_shipped_configs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base.yaml").write_text("train: {seed: 77}")
    assert build_config(load_settings("base.yaml", [], {})).train.seed == 77


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("model: {widht: 64}", "Did you mean `model.width`?"),
        ("modle: {width: 64}", "Did you mean `model.width`?"),
        ("dropout: 0.1", "Did you mean `model.dropout`?"),
        ("model: {d_model: 64}", "Did you mean `model.width`?"),
        ("nhead: 8", "Did you mean `model.heads`?"),
        ("train: {lr: 0.1}", "Did you mean `train.learning_rate`?"),
        ("model: {dim_feedforward: 64}", "Did you mean `model.feed_forward`?"),
        ("model: {N: 6}", "`model.encoder_layers` and `model.decoder_layers`?"),
        ("train: {batchSize: 32}", "`train.batch_tokens`? It counts tokens"),
        ("colour: red", "`colour`. `mt settings` lists"),
        ("train: {steps: many}", "it must be a whole number."),
        ("model:\n  width: 64\n  width: 32", "line 3: `width` is given twice"),
        ("model: {width: wide}", "model.width (given: 'wide')"),
        ("model: {width: 100, heads: 8}", "multiple of twice the heads"),
        ("model: {dropout: 1.5}", "model.dropout"),
        ("train: {learning_rate: nan}", "train.learning_rate"),
        ("train: {optimizer: sgd}", "Choose from: adamw, muon"),
        ("train: {time: soon}", "like 90s"),
        ("train: {time: 1m, steps: 5}", "not both"),
        ("model:\n  width：64", "ASCII colon"),
        ("model:\n\u3000width: 64", "full-width space"),
        ("model: [", "line 1"),
        ("- a", "key: value"),
        ("name: ../../elsewhere", "name"),
    ],
)
def test_a_bad_config_names_the_fix(tmp_path, text, said):
    with pytest.raises(UserError) as error:
        from_file(tmp_path, text)
    assert said in str(error.value)


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("5m", 300), ("1h30m", 5400), ("2.5 Min", 150)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mt_cli", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "translate" in result.stdout and "typer" in imported
    assert not imported & {"torch", "numpy", "ctranslate2", "sacrebleu"}


def test_other_data_replace_the_whole_toy_corpus():
    config = build_config(load_settings("base.yaml", [], {"data.train": ["mine.tsv"]}))
    assert (config.data.dev, config.data.test, config.note) == ((), (), "")


@pytest.mark.parametrize(
    ("config", "given", "folder"),
    [
        ("base.yaml", {"train.seed": 1}, "base"),
        ("base.yaml", {"train.seed": 2}, "base-seed2"),
        ("base.yaml", {"train.seed": 2, "name": "mine"}, "mine"),
        (None, {"train.seed": 0, "data.train": ["我的 (1).tsv"]}, "我的_1_-seed0"),
    ],
)
def test_another_seed_gets_a_folder_of_its_own(config, given, folder):
    settings = load_settings(config, [], given)
    assert run_name(settings) == build_config(settings).name == folder
