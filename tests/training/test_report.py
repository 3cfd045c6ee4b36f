"""report.html says how the run ended and which step was kept, and accounts for every pair."""

import os
import re
import signal
from unittest import mock

import pytest
from conftest import TOY
from lxml import html
from tiny import TINY_RUN, before_step

from mt_cli.training.step import TrainStep, Validation, Validator

LINES = (TOY / "train.tsv").read_text("utf-8").splitlines(keepends=True)


@pytest.fixture(autouse=True)
def no_export():
    with mock.patch("mt_cli.training.train.export_or_warn"), mock.patch("mt_cli.training.train.calibrate"):
        yield


def scoring(*bleus):
    """The validations get these scores in turn."""
    scores = iter(bleus)
    return mock.patch.object(Validator, "__call__", lambda self, *_: Validation(2, next(scores), [""] * len(self.dev)))


def report(run):
    return html.parse(run / "report.html").getroot()


def ending(run):
    """What comes first after the title."""
    return " ".join(report(run).xpath("//h1/following-sibling::*")[0].text_content().split())


def rows(run, table):
    return [[cell.text for cell in row] for row in report(run).get_element_by_id(table)[1:]]


def marked_steps(run):
    """Each chart's mark, read off its own axis."""
    for chart in report(run).find_class("chart"):
        first, *_, last = chart.xpath("text[@text-anchor='middle']")
        [mark] = chart.find_class("best")
        left, right = float(first.get("x")), float(last.get("x"))
        yield round((float(mark.get("x1")) - left) / (right - left) * float(last.text))


def test_an_interrupted_run_says_so_until_it_has_finished(train, tmp_path):
    run = tmp_path / "run"
    with before_step(2, lambda _: os.kill(os.getpid(), signal.SIGINT)):
        train("--steps=8", "--set=train.validations=1")
    assert re.match("Interrupted at step 2 .*25% done.*No step was scored", ending(run))
    with before_step(3, lambda _: pytest.fail("a stale report") if (run / "report.html").exists() else None):
        train("--steps=8", "--set=train.validations=1")
    assert ending(run).startswith("Finished at step 8")
    assert not report(run).find_class("best"), "with so few pairs, the last step is kept and none is the best"


def test_an_early_stop_and_the_best_step_are_shown(train, tmp_path):
    with scoring(10, 30, 20, 25):
        train("--steps=20", "--set=train.validations=10", "--set=train.patience=2")
    assert re.match("Stopped early at step 8 2 validations in a row.* of step 4,", ending(tmp_path / "run"))
    assert list(marked_steps(tmp_path / "run")) == [4] * 4


def test_a_run_that_diverges_or_fails_has_a_report(train, tmp_path):
    with before_step(4, lambda loop: loop._train_step.optimizer.weights.fill_(float("nan"))):
        outcome = train("--steps=6", "--set=train.validations=2")
    assert outcome.status == 1 and "report.html" in outcome.err
    assert re.match("Diverged at step 4 .*train.learning_rate.* of step 3,", ending(tmp_path / "run"))

    with mock.patch.object(TrainStep, "backward", side_effect=MemoryError):
        train("--steps=6", "--overwrite")
    assert re.match("Failed at step 0 Out of memory.*still the one in use", ending(tmp_path / "run/.replacement"))


def test_a_fine_tune_shows_before_and_after_even_if_step_0_is_best(mt, train, tmp_path):
    (tmp_path / "new.tsv").write_text("".join(LINES[200:320]), "utf-8")
    tune = ("train", "--from", tmp_path / "run", "--data", tmp_path / "new.tsv", "--steps=2")
    train("--steps=1")
    with scoring(30, 20):
        mt(*tune, "--set=train.validations=1", "--out", tmp_path / "worse")
    assert "The best is step 0" in ending(tmp_path / "worse") and set(marked_steps(tmp_path / "worse")) == {0}
    assert "30.00dev BLEU, step 0" in report(tmp_path / "worse").text_content()

    with scoring(30, 42), mock.patch("mt_cli.training.finetune._bleu", side_effect=[50, 47.5]):
        mt(*tune, "--set=train.validations=1", "--out", tmp_path / "better")
    assert rows(tmp_path / "better", "tuning") == [
        ["New data", "30.00", "42.00", "+12.00"],
        ["Old data", "50.00", "47.50", "-2.50"],
    ]


def test_the_pairs_add_up_and_each_reason_has_examples(mt, tmp_path):
    (tmp_path / "pairs.tsv").write_text("".join([*LINES[:300], *LINES[:5], "- The end\t- The end\n"]), "utf-8")
    mt("train", "--data", tmp_path / "pairs.tsv", "--out", tmp_path / "run", "--steps=1", *TINY_RUN)
    *parts, total = rows(tmp_path / "run", "pairs")
    assert total[:2] == ["Read", "306"] and sum(int(count) for _, count, _ in parts) == 306
    examples = {
        group[0].text: [[line.text_content() for line in example] for example in group[1:]]
        for group in report(tmp_path / "run").get_element_by_id("dropped")
    }
    assert examples["Copied"] == [[f"{tmp_path / 'pairs.tsv'}, line 306", "- The end", "- The end"]]
    assert [sides for _, *sides in examples["Duplicate"]] == [line.strip().split("\t") for line in LINES[:3]]
