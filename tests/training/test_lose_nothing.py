"""Training never costs the user a good model or a file, and its advice works when followed."""

import errno
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from unittest import mock

import pytest
import torch
from conftest import TOY
from tiny import TINY_RUN, before_step, records

from mt_cli import Translator
from mt_cli.bundle import Bundle
from mt_cli.engines import ct2_model
from mt_cli.training import data
from mt_cli.training.step import TrainStep


def interrupt(_):
    os.kill(os.getpid(), signal.SIGINT)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def good_run(toy_run, tmp_path):
    """In the folder that `train` writes to."""
    return shutil.copytree(toy_run, tmp_path / "run")


@pytest.mark.parametrize("again", [(), ("--overwrite",)])
def test_the_old_model_stays_until_an_interrupted_overwrite_is_resumed_and_finishes(mt, train, good_run, again):
    before = contents(good_run)
    with before_step(2, interrupt):
        assert train("--steps=6", "--overwrite").status == 130
    assert contents(good_run).items() >= before.items()
    assert mt("translate", "--model", good_run, "The dog runs fast") == (0, "狗跑得快\n", "")

    assert "Resuming at step 2" in train("--steps=6", *again).err
    assert Bundle.load(good_run).config.model.width == 16
    assert contents(good_run).keys() == before.keys() - {"model/mt-confidence.json"}  # too few dev pairs to fit one


@pytest.mark.parametrize(
    ("first", "damaged", "resumes"),
    [
        (["--overwrite"], None, True),
        ([], None, False),
        (["--overwrite", "--set=model.dropout=0.25"], None, False),
        (["--overwrite"], "checkpoint.pt", False),
        (["--overwrite"], "model/pieces.json", False),
        (["--overwrite"], "model/model.safetensors", False),
        (["--overwrite"], "data/dev.jsonl", False),
    ],
)
def test_overwrite_resumes_only_a_sound_run_that_the_same_command_began(train, tmp_path, first, damaged, resumes):
    with before_step(2, interrupt):
        train("--steps=6", *first)
    if damaged:
        (tmp_path / "run" / damaged).write_text("?")
    again = train("--steps=6", "--overwrite")
    assert again.status == 0 and ("Resuming" in again.err) == resumes


def test_a_full_disk_in_an_overwrite_leaves_the_old_model(mt, train, good_run):
    with ExitStack() as stack:
        full_disk = mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device"))
        with before_step(2, lambda _: stack.enter_context(full_disk)):
            assert train("--steps=6", "--overwrite").status == 1
    assert mt("translate", "--model", good_run, "The dog runs fast") == (0, "狗跑得快\n", "")


def states_during(command, folder, scratch):
    """Copies of `folder` as a kill would leave it, before each rename or removal that `command` makes in it."""
    states = []

    def watched(operation):
        def run(path, *arguments, **options):
            if os.fspath(path).startswith(str(folder)):
                states.append(shutil.copytree(folder, scratch / str(len(states))))
            return operation(path, *arguments, **options)

        return run

    with mock.patch.multiple(os, **{name: watched(getattr(os, name)) for name in ("rename", "replace", "unlink")}):
        assert command().status == 0
    return states


def test_at_every_moment_of_an_overwrite_the_model_is_the_old_or_the_finished_new_one(train, tmp_path):
    run, command = tmp_path / "run", ("--steps=2", "--seed=2")
    train("--steps=2")
    old = Translator.load(run, "ct2").translate(["Go."], beam=1)
    states = states_during(lambda: train(*command, "--overwrite"), run, tmp_path / "states")
    new = Translator.load(run, "ct2").translate(["Go."], beam=1)

    found = [Translator.load(state / "model", "ct2").translate(["Go."], beam=1) for state in states]
    switch = found.index(new)
    assert old != new and switch > 10 and found == [old] * switch + [new] * (len(found) - switch)
    for state in states[switch - 1], states[switch + 12], states[-10]:  # the same command then tidies up
        assert "already finished" in train(*command, out=state).err
        assert contents(state).keys() == contents(run).keys()


def test_at_every_moment_of_replacing_an_export_it_opens(mt, train, tmp_path):
    train("--steps=2")
    command = ("export", "--model", tmp_path / "run", "--output", tmp_path / "export", "--overwrite")
    mt(*command)
    states = states_during(lambda: mt(*command), tmp_path / "export", tmp_path / "states")
    assert {Translator.load(state, "ct2").engine.name for state in states} == {"ct2"}


def test_only_files_that_mt_wrote_are_removed(mt, train, tmp_path):
    run, exporting = tmp_path / "run", ("export", "--model", tmp_path / "run", "--output", tmp_path / "export")
    train("--steps=2")
    mt(*exporting)
    names = ("model/terms.csv", "model/ct2/notes.txt", "tensorboard/plot.png", "data/more.tsv", ".notes.partial")
    mine = [*(run / name for name in names), tmp_path / "export/ct2/notes.txt"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert train("--steps=3", "--overwrite").status == 0
    assert mt("export", "--model", run).status == mt(*exporting, "--overwrite").status == 0
    assert [path.read_text() for path in mine] == ["mine"] * len(mine)
    mine[1].write_text("edited")
    assert Translator.load(run).engine.name == "ct2"


@pytest.mark.parametrize("record", ['{"experiment": 7, "config": {}}', "[]", "step: 7", ""])
@pytest.mark.parametrize("options", [(), ("--overwrite",)])
def test_another_tools_folder_is_not_a_run(train, tmp_path, record, options):
    (tmp_path / "run/model").mkdir(parents=True)
    (tmp_path / "run/run.json").write_text(record)
    (tmp_path / "run/model/model.json").write_text('{"format": "layers-model"}')
    before = contents(tmp_path / "run")
    refused = train("--steps=2", *options)
    assert refused.status == 1 and "not a run" in refused.err and "--overwrite" not in refused.err
    assert contents(tmp_path / "run") == before


def test_another_tools_model_is_not_an_export(mt, toy_run, tmp_path):
    for name in ("model.json", "README.md"):
        (tmp_path / name).write_text("{}")
    assert "other files" in mt("export", "--model", toy_run, "--output", tmp_path, "--overwrite").err
    assert contents(tmp_path) == {"model.json": b"{}", "README.md": b"{}"}


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 50)], ids=["missing", "cut"])
def test_the_advice_on_a_damaged_record_works(train, good_run, damage):
    damage(good_run / "run.json")
    assert "--overwrite" in train("--steps=2").err
    assert train("--steps=2", "--overwrite").status == 0


def test_the_default_model_is_the_newest_finished_run(mt, train, toy_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with before_step(2, interrupt):
        train("--steps=6", out="runs/new")
    (text := tmp_path / "text.txt").write_text("The dog runs fast\n")
    assert "runs/new is unfinished" in mt("translate", "Go.").err
    assert mt("translate", "--input", text, "--in-place").status == 1 and text.read_text() == "The dog runs fast\n"

    for path in shutil.copytree(toy_run, tmp_path / "runs/old").rglob("*"):
        os.utime(path, (0, 0))
    (tmp_path / "runs/other/model").mkdir(parents=True)
    (tmp_path / "runs/other/model/model.safetensors").write_text("another tool's")
    assert "runs/old" in mt("translate", "--input", text, "--in-place").err
    assert text.read_text("utf-8") == "狗跑得快\n"
    assert "runs/new is unfinished" in mt("translate", "--model", "runs/new", "Go.").err


def test_the_advice_on_running_out_of_memory_works(train):
    with ExitStack() as stack:
        no_memory = mock.patch.object(TrainStep, "backward", side_effect=torch.OutOfMemoryError("out of memory"))
        with before_step(5, lambda _: stack.enter_context(no_memory)):
            stopped = train("--steps=20")
    smaller = "--set=train.batch_tokens=32", "--set=train.accumulate=4"
    resumed = train("--steps=20", *smaller)
    assert resumed.status == 0 and "Resuming at step 4" in resumed.err
    assert tuple(f"--set={setting}" for setting in re.findall(r"--set (\S+)", stopped.err)) == smaller
    assert "already finished" in train("--steps=20", *smaller).err


@pytest.mark.parametrize(
    "fault",
    [
        mock.patch.dict(ct2_model.ACTIVATIONS, dict.fromkeys(ct2_model.ACTIVATIONS, ct2_model.specs.Activation.Tanh)),
        mock.patch("ctranslate2.Translator", side_effect=RuntimeError("unsupported CPU")),
    ],
    ids=["differs", "refused"],
)
def test_a_run_whose_export_fails_finishes_on_torch(train, tmp_path, fault):
    with fault:
        outcome = train("--steps=30")
    assert outcome.status == 0 and "export was discarded" in outcome.err
    assert "already finished" in train("--steps=30").err
    assert Translator.load(tmp_path / "run").engine.name == "torch"


@pytest.fixture
def slow_down_preparing(tmp_path, monkeypatch, clock):
    def slowed(action):
        def slow(*arguments):
            clock[0] += 100
            return action(*arguments)

        return slow

    def slow_down():
        monkeypatch.setenv("MT_CACHE", str(tmp_path / "empty"))
        for owner, name in ((data, "prepare_corpus"), (data.CachedCorpus, "_write_tokens")):
            monkeypatch.setattr(owner, name, slowed(getattr(owner, name)))

    return slow_down


def test_training_gets_half_of_the_budget_however_long_preparing_takes(train, tmp_path, slow_down_preparing):
    slow_down_preparing()
    assert "will end 180 s late" in train("--time=40s").err
    assert 17 <= records(tmp_path / "run")[-1]["step"] < 20  # a step takes a second


def test_a_default_budget_starts_when_the_data_are_ready(train, tmp_path, slow_down_preparing):
    slow_down_preparing()
    with mock.patch("mt_cli.training.few_pairs.FEW", 0):  # few pairs would get a budget in steps
        assert " late" not in train("--set=train.patience=100", "--set=train.batch_tokens=64").err
    assert 27 <= records(tmp_path / "run")[-1]["step"] < 30  # the shortest default budget is 30 s


def test_preparing_the_data_again_does_not_eat_a_resumed_runs_time(train, tmp_path, slow_down_preparing):
    with before_step(5, interrupt):
        train("--time=20s")
    slow_down_preparing()
    assert train("--time=20s").status == 0
    assert 17 <= records(tmp_path / "run")[-1]["step"] < 20


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_resumed_run_keeps_its_test_set_whatever_the_corpus_would_now_give(mt, small_corpus, tmp_path, encoding):
    (corpus := tmp_path / "small.tsv").write_text(small_corpus.read_text("utf-8"), encoding)
    command = "train", "--data", corpus, "--out", tmp_path / "run", "--steps=4", "--encoding", encoding, *TINY_RUN
    with before_step(2, interrupt):
        mt(*command)
    test = tmp_path / "run/data/test.jsonl"
    held_out = {
        json.loads(line)["source"] for line in (test.read_text() + test.with_stem("dev").read_text()).splitlines()
    }
    pairs = (line.split("\t") for line in small_corpus.read_text("utf-8").splitlines())
    source, target = next(pair for pair in pairs if pair[0] not in held_out)
    test.write_text(json.dumps({"source": source, "target": target, "file": "small.tsv", "line": 1}) + "\n")
    assert mt(*command).status == 0
    assert json.loads(test.read_bytes())["source"] == source
    assert source in (tmp_path / "run/data/dropped.tsv").read_text("utf-8")


def test_a_pair_that_is_too_long_is_dropped_and_listed(mt, small_corpus, tmp_path):
    lines = small_corpus.read_text("utf-8").splitlines()
    dev = ("--dev", TOY / "dev.tsv", "--test", TOY / "test.tsv")
    lines.insert(40, "The dog runs, " * 150 + "\t" + "狗在跑，" * 150)
    (corpus := tmp_path / "mine.tsv").write_text("\n".join(lines), "utf-8")
    outcome = mt("train", "--data", corpus, *dev, "--out", tmp_path / "run", "--steps=2", *TINY_RUN)
    assert "Read 121 pairs; dropped 1 (too long 1)" in outcome.err and "120 train" in outcome.err
    [_, row] = (tmp_path / "run/data/dropped.tsv").read_text("utf-8").splitlines()
    assert row.split("\t") == ["too_long", str(corpus), "41", *lines[40].replace(" \t", "\t").split("\t")]
    assert json.loads(mt("data", "check", corpus, "--json").out)["dropped"] == {"too_long": 1}


def test_the_model_card_says_what_the_word_list_reveals(mt, toy_run, tmp_path):
    mt("export", "--model", toy_run, "--output", tmp_path)
    assert "whether a word or a name occurred" in (tmp_path / "README.md").read_text("utf-8")


def test_names_that_are_not_utf_8(mt, small_corpus, tmp_path, monkeypatch):
    """The bytes of 语料 and 模型 in GBK, as a zh_CN.GBK locale or an unpacked Windows zip gives them."""
    monkeypatch.chdir(tmp_path)
    corpus, model = (os.fsdecode(name.encode("gbk")) for name in ("语料.tsv", "模型"))
    try:
        shutil.copy(small_corpus, corpus)
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert mt("train", "--data", corpus, "--out", model, "--steps=2", *TINY_RUN).status == 0
    assert "already finished" in mt("train", "--data", corpus, "--out", model, "--steps=2", *TINY_RUN).err
    assert mt("train", "--data", corpus, "--from", model, "--steps=2").status == 0
    assert mt("export", "--model", model, "--output", model + "2").status == 0
    for engine in ("ct2", "torch"):
        assert mt("translate", "--model", model + "2", "--engine", engine, "Go.").status == 0
    assert mt("eval", "--model", model, "--json", "--html", "page.html").status == 0


def test_ctrl_c_with_several_processes_saves_and_exits_cleanly(small_corpus, tmp_path):
    options = ["--data", small_corpus, "--out", tmp_path / "run", *TINY_RUN, "--steps=100000", "--processes=2"]
    with subprocess.Popen([sys.executable, "-m", "mt_cli", "train", *options], stderr=subprocess.PIPE) as process:
        metrics = tmp_path / "run/metrics.jsonl"
        while process.poll() is None and not (metrics.exists() and metrics.stat().st_size):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 130 and "2 x cpu" in said and "Traceback" not in said
    assert said.splitlines()[-1].startswith("Stopped and saved")
