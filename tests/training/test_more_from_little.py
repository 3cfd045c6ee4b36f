"""Longer training, corpus weights, `--mono`, provenance, and the Python functions."""

import hashlib
import json
import os
import signal
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from conftest import TOY
from tiny import SHAPE, TINY_RUN, before_step, records, weights
from torch.testing import assert_close

import mt_cli
from mt_cli.bundle import Bundle
from mt_cli.training.batches import epoch_batches
from mt_cli.training.data import fingerprint, prepared_corpus
from mt_cli.training.step import TrainStep
from mt_cli.training.train import _without_folders

LINES = (TOY / "train.tsv").read_text("utf-8").splitlines()


def interrupt(loop):
    os.kill(os.getpid(), signal.SIGINT)


def test_a_larger_budget_goes_on_from_the_finished_model_and_can_be_resumed(train, tmp_path):
    run = tmp_path / "run"
    train("--steps=20")
    first, seen = weights(run), []
    with (
        before_step(21, lambda loop: seen.append(loop._train_step.model.source_embedding.clone())),
        before_step(30, interrupt),
    ):
        assert "longer" in train("--steps=60").err
    assert_close(seen[0], first["source_embedding"], atol=0, rtol=0)
    assert_close(weights(run), first, atol=0, rtol=0)  # the finished model stays in use
    assert "Resuming at step 30" in train("--steps=60").err and "already finished" in train("--steps=60").err
    losses = {record["step"]: record["loss"] for record in records(run)}
    assert losses[60] < losses[20] and Bundle.load(run).config.train.steps == 60
    assert train("--steps=40").status == train("--steps=80", "--seed=2").status == 1


def test_training_longer_keeps_the_better_model(train, tmp_path, monkeypatch):
    chooses = "--set=train.patience=4"  # else a run of so few pairs keeps its last model
    train("--steps=20", chooses)
    first = weights(tmp_path / "run")
    monkeypatch.setattr(TrainStep, "update", lambda step, rate: step.optimizer.weights.zero_())
    assert "Kept step 20" in train("--steps=24", chooses).err
    assert_close(weights(tmp_path / "run"), first, atol=0, rtol=0)


def test_new_data_for_a_finished_run_gets_the_advice_to_fine_tune(train):
    train("--steps=2")
    assert "--from" in train("--steps=4", "--data", TOY / "dev.tsv").err


def test_a_corpus_counts_as_often_as_its_weight(train, small_corpus, tmp_path):
    (other := tmp_path / "other.tsv").write_text("".join(f"Kindly {line}\n" for line in LINES[200:400]), "utf-8")
    assert train("--steps=1", "--data", other, "--set=data.weights=[1]").status == 1
    assert train("--steps=1", "--data", other, "--set=data.weights=[3,0.5]").status == 0
    bundle = Bundle.load(tmp_path / "run")
    config = bundle.config
    data = prepared_corpus(config.data, fingerprint(config.data), 256, None).tokenized(bundle.vocabulary, config)
    times = Counter(
        np.concatenate([batch for epoch in range(20) for batch in epoch_batches(data.pairs, 128, 1, epoch)])
    )
    counts = {True: [], False: []}
    for index in range(len(data.pairs)):
        counts["Kindly" in bundle.vocabulary.source.decode(data.pairs.take([index])[0].ids)].append(times[index] / 20)
    assert set(counts[False]) == {3} and np.mean(counts[True]) == pytest.approx(0.5, abs=0.05)


@pytest.fixture
def mono(tmp_path):
    """A folder with all of the small corpus's Chinese, held-out sentences too, and more."""
    chinese = [line.split("\t")[1] for line in LINES[:300]]
    (folder := tmp_path / "mono").mkdir()
    (folder / "a.txt").write_bytes("\n".join(["English only.", *chinese[:200]]).encode("gb18030"))
    (folder / "b.md").write_text("# 鲸鱼\n\n```\n代码里的话\n```\n\n" + "\n\n".join(chinese[200:]), "utf-8")
    return folder


def test_mono_resumes_at_each_stage_and_never_sees_held_out_sentences(train, mono, tmp_path):
    (more := tmp_path / "more.tsv").write_text("\n".join(LINES[1000:1500]), "utf-8")
    command, run = ("--steps=300", "--mono", mono, "--data", more), tmp_path / "run"
    with before_step(10, interrupt):
        assert train(*command).status == 130
    with before_step(100, interrupt):
        second = train(*command)
    assert second.status == 130 and "Resuming at step 10" in second.err and "Stage 3" in second.err
    third = train(*command)
    assert third.status == 0 and "Resuming at step 100" in third.err and "Stage" not in third.err

    targets = {line.split("\t")[1] for line in (run / "data/back-translated.tsv").read_text("utf-8").splitlines()}
    held_out = {pair.target for split in ("dev", "test") for pair in Bundle.load(run).held_out(split)}
    assert len(targets) > 20 and targets.isdisjoint({*held_out, "English only.", "代码里的话"})
    assert targets & {line.split("\t")[1] for line in LINES[200:300]} and not (run / ".mono").exists()


def test_mono_runs_all_its_stages_in_two_processes(small_corpus, mono, tmp_path):
    (more := tmp_path / "more.tsv").write_text("\n".join(LINES[1000:1500]), "utf-8")
    options = "--data", small_corpus, "--data", more, "--mono", mono, "--out", tmp_path / "run", *TINY_RUN
    command = [sys.executable, "-m", "mt_cli", "train", *options, "--steps=100", "--processes=2"]
    command.append("--set=data.held_out=0")  # then nothing else makes the reverse run's folder
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert [result.stderr.count(said) for said in ("Stage 1", "Stage 2", "Stage 3", "2 x cpu")] == [1, 1, 1, 2]
    assert (tmp_path / "run/data/back-translated.tsv").exists() and not (tmp_path / "run/.mono").exists()


def test_mono_in_the_wrong_language_is_refused(train, tmp_path):
    (tmp_path / "english.txt").write_text("The dog runs.\n")
    assert "no Chinese sentences" in train("--steps=5", "--mono", tmp_path / "english.txt").err


def test_the_card_says_how_the_run_was_made_but_not_where(mt, train, small_corpus, tmp_path):
    train("--steps=2", "--seed=7", f"--set=data.dev=[{TOY / 'dev.tsv'}]")
    mt("export", "--model", tmp_path / "run", "--output", tmp_path / "export")
    card = (tmp_path / "export/README.md").read_text("utf-8")
    for fact in (
        hashlib.sha256(small_corpus.read_bytes()).hexdigest(),
        torch.__version__,
        "seed 7",
        "mt train --data small.tsv",
    ):
        assert fact in card
    assert not any(str(folder) in card for folder in (tmp_path, small_corpus.parent, TOY))


def test_python_trains_and_evaluates_as_the_commands_do(mt, small_corpus, tmp_path):
    settings = {f"model.{key}": value for key, value in SHAPE.items()} | {"train.batch_tokens": 256}
    result = mt_cli.train(small_corpus, out=tmp_path / "run", steps=40, settings=settings)
    assert (result.folder, result.steps) == (tmp_path / "run", 40)
    assert result.dev_bleu == records(result.folder, "dev_bleu")[-1]["dev_bleu"]
    assert mt_cli.train(small_corpus, out=tmp_path / "run", steps=40, settings=settings) == result
    scores, printed = mt_cli.evaluate(result), json.loads(mt("eval", "--model", result.folder, "--json").out)
    assert (scores.bleu, scores.chrf, scores.signatures) == (printed["bleu"], printed["chrf"], printed["signatures"])
    with pytest.raises(mt_cli.UserError, match="Did you mean"):
        mt_cli.train(small_corpus, settings={"model.widht": 8})


def test_a_still_larger_budget_does_not_delete_an_interrupted_longer_run(train):
    train("--steps=2")
    with before_step(5, interrupt):
        train("--steps=8")
    assert "unfinished run" in train("--steps=9").err and "Resuming at step 5" in train("--steps=8").err


def test_mono_with_too_few_pairs_for_a_reverse_model_is_refused(train, mono):
    assert "needs over 500 pairs" in train("--steps=5", "--mono", mono).err


def test_mono_in_a_named_encoding_resumes_from_a_folder_that_holds_the_run(mt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pairs.tsv").write_text("\n".join(LINES[:600]), "utf-16")
    (tmp_path / "chinese.txt").write_text("\n".join(line.split("\t")[1] for line in LINES[600:620]), "utf-16")
    command = "train", "--data=pairs.tsv", "--mono=.", "--encoding=utf-16", "--steps=5", *TINY_RUN
    with before_step(3, interrupt):
        assert mt(*command).status == 130
    assert "Resuming at step 3" in mt(*command).err


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("/x/Acme, Inc/p.tsv", "p.tsv"),
        ("--data=C:\\Acme=1\\p.tsv", "--data=p.tsv"),
        ('--set=data.dev=["/Acme, Inc/a.tsv", b/c.tsv]', "'--set=data.dev=[a.tsv,c.tsv]'"),
        ("https://user:secret@example.com/p.tsv?key=secret", "p.tsv"),
        ("--time=5m", "--time=5m"),
    ],
)
def test_a_recorded_command_has_no_folder_and_no_secret(typed, kept):
    assert _without_folders([typed]) == kept
