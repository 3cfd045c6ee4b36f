"""Starting, resuming and refusing runs, and the faults that must not lose one."""

import errno
import json
import os
import signal
import socket
import subprocess
import sys
from unittest import mock

import pytest
import torch
from filelock import FileLock
from tiny import TINY_RUN, before_step, records, weights
from torch.testing import assert_close

from mt_cli.training.loop import Loop
from mt_cli.training.step import Objective, TrainStep, Validation, Validator


def outcome_of(run):
    finished = json.loads((run / "run.json").read_bytes())["finished"]
    return {key: value for key, value in finished.items() if "seconds" not in key and "bytes" not in key}


@pytest.mark.parametrize(
    ("number", "precision", "workers"), [(signal.SIGINT, "float32", 1), (signal.SIGTERM, "bfloat16", 3)]
)
def test_a_signal_saves_and_the_resumed_run_ends_as_one_left_alone(
    train, tmp_path, monkeypatch, number, precision, workers
):
    monkeypatch.setattr("mt_cli.training.workers.worker_count", lambda *_: workers)
    options = (
        "--set=model.dropout=0.2",
        "--steps=20",
        "--set=train.validations=4",
        "--set=train.subword_dropout=0.2",
        f"--set=train.precision={precision}",
    )
    assert train(*options, out="alone").status == 0
    with before_step(7, lambda _: os.kill(os.getpid(), number)):
        stopped = train(*options)
    assert stopped.status == 128 + number and "saved at step 7" in stopped.err
    assert "Resuming at step 7" in train(*options).err

    assert_close(weights(tmp_path / "run"), weights(tmp_path / "alone"), atol=0, rtol=0)
    assert outcome_of(tmp_path / "run") == outcome_of(tmp_path / "alone")
    assert not (tmp_path / "run/checkpoint.pt").exists()


def test_a_kill_in_mid_save_resumes_from_the_save_before(train, small_corpus, tmp_path):
    killer = (
        "import os, pathlib, runpy; replace, saves = pathlib.Path.replace, []\n"
        "def die_at_third(self, target):\n"
        "    saves.extend([target] * (target.name == 'checkpoint.pt'))\n"
        "    return os.kill(os.getpid(), 9) if len(saves) == 3 else replace(self, target)\n"
        "pathlib.Path.replace = die_at_third; runpy.run_module('mt_cli')"
    )
    options = ["train", "--data", small_corpus, "--out", tmp_path / "run", *TINY_RUN, "--steps=20"]
    assert subprocess.run([sys.executable, "-c", killer, *options], capture_output=True).returncode == -9
    assert list((tmp_path / "run").glob(".*checkpoint*"))

    assert "Resuming at step 4" in train("--steps=20").err
    train("--steps=20", out="alone")
    assert_close(weights(tmp_path / "run"), weights(tmp_path / "alone"), atol=0, rtol=0)
    assert [r["loss"] for r in records(tmp_path / "run")] == [r["loss"] for r in records(tmp_path / "alone")]
    assert not list((tmp_path / "run").glob(".*checkpoint*"))


def test_a_resumed_run_keeps_its_vocabulary_whatever_the_corpus_would_now_give(train, tmp_path):
    with before_step(3, lambda _: os.kill(os.getpid(), signal.SIGINT)):
        train("--steps=6")
    with mock.patch("mt_cli.training.data.CachedCorpus.vocabulary", side_effect=AssertionError):
        assert train("--steps=6").status == 0


def test_a_timed_run_resumes_with_the_time_that_it_has_left(train, tmp_path, clock):
    with before_step(12, lambda _: os.kill(os.getpid(), signal.SIGINT)):
        train("--time=30s")
    clock[0] += 5000
    assert train("--time=30s").status == 0
    last = records(tmp_path / "run")[-1]
    assert 27 <= last["step"] == last["seconds"] < 30


def test_a_finished_run_says_so_and_other_settings_are_refused(train, tmp_path):
    train("--steps=4")
    before = (tmp_path / "run/model/model.safetensors").read_bytes()
    again = train("--steps=4", "--seed=1")  # the default, spelled out
    assert again.status == 0 and "already finished" in again.err
    for options, said in (
        ("--steps=4 --seed=2", "it has --seed 1, and this command has --seed 2"),
        ("--steps=3", "it has --steps 4, and this command has --steps 3"),
        ("--time=120", "(it has --steps 4, and this command has --time 2m)"),
        ("--steps=4 --set=model.bias=yes", "it has model.bias=false, and this command has model.bias=true"),
    ):
        refused = train(*options.split())
        assert refused.status == 1 and said in refused.err and "--overwrite" in refused.err
    assert train("--steps=4", "--dev", tmp_path / "missing.tsv", "--overwrite").status == 1
    assert (tmp_path / "run/model/model.safetensors").read_bytes() == before
    assert train("--steps=4", "--seed=2", "--overwrite").status == 0
    assert (tmp_path / "run/model/model.safetensors").read_bytes() != before


def test_changed_data_are_noticed_and_unchanged_data_come_from_the_cache(mt, small_corpus, tmp_path):
    corpus = tmp_path / "mine.tsv"
    corpus.write_bytes(small_corpus.read_bytes())
    command = ("train", "--data", corpus, "--out", tmp_path / "run", "--steps=2", *TINY_RUN)
    mt(*command)
    builders = dict.fromkeys(("prepare_corpus", "learn_vocabulary", "tokenize"), mock.Mock(side_effect=AssertionError))
    with mock.patch.multiple("mt_cli.training.data", **builders):
        assert mt(*command, "--overwrite").status == 0
    corpus.write_bytes(small_corpus.read_bytes() + "A new line.\t新的一行。\n".encode())
    assert "the data differ" in mt(*command).err
    assert "121 pairs" in mt(*command, "--overwrite").err


def test_a_folder_that_is_not_a_run_is_never_written(train, tmp_path):
    (tmp_path / "run/data").mkdir(parents=True)
    (tmp_path / "run/data/precious.tsv").write_text("mine")
    refused = train("--steps=2", "--overwrite")
    assert refused.status == 1 and "not a run" in refused.err
    assert [path.name for path in (tmp_path / "run").rglob("*")] == ["data", "precious.tsv"]


def test_overwriting_keeps_the_users_own_files(train, tmp_path):
    train("--steps=2")
    (tmp_path / "run/data/precious.tsv").write_text("mine")
    assert train("--steps=2", "--overwrite").status == 0
    assert (tmp_path / "run/data/precious.tsv").read_text() == "mine"


def test_two_runs_cannot_write_one_folder(train, tmp_path):
    with FileLock(tmp_path / "run/.lock"):
        refused = train("--steps=2", "--overwrite")
    assert refused.status == 1 and "Another mt train" in refused.err


def poisoned(steps):
    forward, calls = Objective.forward, []

    def maybe_nan(objective, batch):
        calls.extend([batch] * objective.training)
        return forward(objective, batch) * (torch.nan if objective.training and len(calls) in steps else 1)

    return mock.patch.object(Objective, "forward", maybe_nan)


def test_one_nan_is_skipped(train, tmp_path):
    with poisoned({5}):
        outcome = train("--steps=10")
    assert outcome.status == 0 and "skipped" in outcome.err
    assert all(weight.isfinite().all() for weight in weights(tmp_path / "run").values())


def test_repeated_nans_stop_the_run_and_keep_the_last_good_checkpoint(train, tmp_path):
    with poisoned(range(12, 101)):
        outcome = train("--steps=100")
    assert outcome.status == 1 and "train.learning_rate" in outcome.err
    assert "Resuming at step 10" in train("--steps=100").err
    assert outcome_of(tmp_path / "run")["best_loss"] < 10


@pytest.mark.parametrize("message", ["CUDA out of memory", "DefaultCPUAllocator: not enough memory"])
def test_out_of_memory_splits_the_batch_and_learns_the_same(train, tmp_path, message):
    forward = Objective.forward

    def small_memory(objective, batch):
        if objective.training and batch.target_tokens > 60:
            raise RuntimeError(message)
        return forward(objective, batch)

    with mock.patch.object(Objective, "forward", small_memory):
        assert "out of memory" in train("--steps=4", "--set=model.dropout=0").err
    train("--steps=4", "--set=model.dropout=0", out="roomy")
    assert_close(weights(tmp_path / "run"), weights(tmp_path / "roomy"), atol=1e-4, rtol=0)


def test_a_failed_save_names_the_path_and_keeps_the_one_before(train, tmp_path):
    full_disk = mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device"))
    try:
        with before_step(5, lambda _: full_disk.start()):
            outcome = train("--steps=20")
    finally:
        full_disk.stop()
    assert outcome.status == 1 and f"{tmp_path / 'run/checkpoint.pt'}: No space left" in outcome.err
    assert "Resuming at step 4" in train("--steps=20").err


def test_a_huge_line_and_a_blank_reference_in_the_dev_set(train, tmp_path):
    dev = tmp_path / "dev.tsv"
    dev.write_text(f"A zebra.\t一匹斑马。\nNothing here.\t\n{'q z ' * 1500}\t{'很长' * 1500}\n", "utf-8")
    assert train("--steps=3", "--dev", dev).status == 0
    assert records(tmp_path / "run", "dev_loss")[-1]["dev_loss"] > 0


def test_early_stopping_keeps_the_best_model(train, tmp_path):
    scores, seen = iter([(3, 10), (2, 30), (2.5, 20), (2.2, 25)]), []

    def scripted(validator, model, workers):
        seen.append({name: weight.clone() for name, weight in model.state_dict().items()})
        return Validation(*next(scores), [""] * len(validator.dev))

    with mock.patch.object(Validator, "__call__", scripted):
        outcome = train("--steps=20", "--set=train.validations=10", "--set=train.patience=2")
    assert "Stopped early" in outcome.err
    assert (outcome_of(tmp_path / "run")["step"], outcome_of(tmp_path / "run")["best_step"]) == (8, 4)
    assert_close(weights(tmp_path / "run"), seen[1], atol=0, rtol=0)


def test_metrics_count_real_target_tokens(train, tmp_path):
    backward, counts = TrainStep.backward, []

    def counting(learner, batches, *rest):
        counts.append(sum(int((batch.labels >= 0).sum()) for batch in batches))
        return backward(learner, batches, *rest)

    with mock.patch.object(TrainStep, "backward", counting):
        train("--steps=10", "--set=train.accumulate=3")
    assert [r["target_tokens"] for r in records(tmp_path / "run")] == [sum(counts[:n]) for n in range(1, 11)]
    assert min(counts) > 2 * 128


def test_a_failing_compiler_costs_one_line(train):
    with mock.patch("torch.compile", lambda *_, **__: mock.Mock(side_effect=RuntimeError("no compiler"))):
        outcome = train("--steps=2", "--set=train.compile=true")
    assert outcome.status == 0 and outcome.err.count("torch.compile does not work") == 1


@pytest.mark.parametrize(
    ("pairs", "hanzi", "size", "said"), [(30, 4, 32000, "is too small"), (60, 15, 500, "characters")]
)
def test_the_vocabulary_adapts_to_the_corpus(mt, tmp_path, pairs, hanzi, size, said):
    corpus = tmp_path / "odd.tsv"
    lines = (
        f"This is the sentence with the number {n}.\t{''.join(chr(0x4E00 + n * hanzi + i) for i in range(hanzi))}\n"
        for n in range(pairs)
    )
    corpus.write_text("".join(lines), "utf-8")
    settings = (f"--set=tokenizer.vocabulary_size={size}", "--set=data.clean=false")
    outcome = mt("train", "--data", corpus, "--out", tmp_path / "run", "--steps=2", *TINY_RUN, *settings)
    assert outcome.status == 0 and f"{said} for tokenizer.vocabulary_size={size}" in outcome.err


def test_the_paper_config_trains_and_its_loss_falls(small_corpus, tmp_path):
    """At full size, with a shorter warm-up. Validating and exporting 45M weights would only add time."""
    from mt_cli.config.loading import load_settings
    from mt_cli.training.train import train

    options = {"data.train": [small_corpus], "train.steps": 12, "train.batch_tokens": 64, "train.warmup_steps": 40}
    with (
        mock.patch.multiple(Loop, _save=lambda _: None, _validate=lambda loop, _: loop.progress),
        before_step(12, lambda _: os.kill(os.getpid(), signal.SIGINT)),
    ):
        train(load_settings("paper.yaml", [], options), tmp_path / "run", False)
    losses = [record["loss"] for record in records(tmp_path / "run")]
    assert max(losses[-3:]) < losses[0] - 0.3


def test_two_processes_resume_and_give_the_update_of_one(train, mt, small_corpus, tmp_path):
    options = ("--steps=6", "--set=model.dropout=0", "--set=train.accumulate=2")
    train(*options, out="alone")
    with before_step(2, lambda _: os.kill(os.getpid(), signal.SIGINT)):
        train(*options)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = ["-m", "mt_cli", "train", "--data", small_corpus, "--out", tmp_path / "run", *TINY_RUN, *options]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    result = subprocess.run(
        [*launcher, f"--master-port={port}", *command], capture_output=True, text=True, env=loopback, timeout=120
    )

    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Resuming at step 2") == result.stderr.count("2 x cpu") == 1
    assert_close(weights(tmp_path / "run"), weights(tmp_path / "alone"), atol=1e-4, rtol=0)
    assert [r["loss"] for r in records(tmp_path / "run")] == pytest.approx(
        [r["loss"] for r in records(tmp_path / "alone")]
    )
    assert mt("export", "--model", tmp_path / "run", "--output", tmp_path / "exported").status == 0


def test_a_run_inside_its_corpus_folder_is_no_part_of_the_corpus(mt, small_corpus, tmp_path):
    (tmp_path / "mine.tsv").write_bytes(small_corpus.read_bytes())
    command = ("train", "--data", tmp_path, "--out", tmp_path / "runs/mine", "--steps=2", *TINY_RUN)
    mt(*command)
    assert "already finished" in mt(*command).err


def test_a_pipe_is_refused_as_a_corpus(mt, tmp_path):
    os.mkfifo(tmp_path / "pairs.tsv")
    assert "is a pipe" in mt("train", "--data", tmp_path / "pairs.tsv", "--out", tmp_path / "run").err
