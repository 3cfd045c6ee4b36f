"""What a learner tries first: a few typed pairs, and the tutorial's model on a small budget."""

import time
from unittest import mock

import pytest
from conftest import TOY
from tiny import before_step, records

from mt_cli.config.loading import build_config, load_settings
from mt_cli.training.step import Validation, Validator

NOAM = "--set=train.schedule=inverse_sqrt", "--set=train.warmup_steps=4000", "--set=train.muon_learning_rate=0.01"


def test_thirty_pairs_are_all_learned_and_are_said_to_be_too_few(mt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (TOY / "train.tsv").read_text("utf-8").splitlines()[:30]
    (tmp_path / "mine.tsv").write_text("\n".join(lines), "utf-8")
    outcome = mt("train", "--data", "mine.tsv", "--set=train.precision=float32")
    assert "30 pairs are too few to generalise from" in outcome.err
    assert "dev BLEU" not in outcome.err and "mt eval" not in outcome.err
    page = (tmp_path / "runs/mine/report.html").read_text("utf-8")
    assert "too few pairs to choose" in page and "training-set BLEU" in page and "best on the dev set" not in page

    sources, targets = zip(*(line.split("\t") for line in lines), strict=True)
    assert tuple(mt("translate", *sources).out.splitlines()) == targets
    assert f"--model runs/mine '{sources[0]}'" in outcome.err
    assert "already finished" in mt("train", "--data", "mine.tsv", "--set=train.precision=float32").err
    assert "--test" in mt("eval").err

    tuned = mt("train", "--data", "mine.tsv", "--from", "runs/mine", "--steps=2", "--seed=2")
    assert tuned.status == 0 and (tmp_path / "runs/mine-seed2/model").is_dir()


def test_a_handful_of_dev_pairs_neither_choose_the_model_nor_stop_the_run(train):
    scores = iter((step, 20 - step) for step in range(10))  # each is worse than the one before
    with mock.patch.object(Validator, "__call__", lambda self, *_: Validation(*next(scores), [""] * len(self.dev))):
        outcome = train("--steps=10", "--set=train.validations=10")
    assert "Kept step 10" in outcome.err and "(best)" not in outcome.err and "too few" in outcome.err


@pytest.mark.parametrize("budget", ["--steps=20", "--time=21s"])
def test_a_warm_up_fits_its_budget_and_a_log_shows_progress(train, tmp_path, clock, budget):
    with before_step(10, lambda _: time.sleep(0.11)):  # tqdm redraws at most ten times a second
        outcome = train(budget, *NOAM)
    rates = {record["step"]: record["learning_rate"] for record in records(tmp_path / "run")}
    peak = max(rates, key=rates.get)
    assert 9 <= peak <= 12 and rates[peak] == pytest.approx(0.01, rel=0.1)
    assert outcome.err.count("warm-up was shortened from 4,000 steps") == 1
    assert "% done, " in outcome.err and "\r" not in outcome.err


def test_the_tutorials_warm_up_is_a_small_part_of_its_run():
    train = build_config(load_settings("tutorial.yaml", [], {})).train
    assert train.warmup_steps <= train.steps / 4
