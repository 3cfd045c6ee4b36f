"""Runs that released versions wrote. Never write one again: add a folder for each new format.

Each holds an interrupted run, its corpus, and what its model said of a sentence at the time.
"""

import json
import shutil
from pathlib import Path

import pytest

from mt_cli import Translator


@pytest.fixture(params=sorted(Path(__file__).parent.parent.glob("stored/*")), ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_its_model_says_the_same_on_both_engines(mt, stored):
    expected = json.loads((stored / "translation.json").read_bytes())
    assert mt("export", "--model", stored / "run", "--output", stored / "export").status == 0
    for model, engine in (("run", "torch"), ("export", "ct2")):
        [result] = Translator.load(stored / model, engine).translate([expected["source"]], beam=1)
        assert result.text == expected["text"] and result.score == pytest.approx(expected["score"], abs=1e-3)


def test_it_resumes(mt, stored):
    outcome = mt("train", "--config", stored / "train.yaml", "--out", stored / "run")
    assert outcome.status == 0 and "Resuming at step" in outcome.err


def test_a_stored_memory_answers_without_its_original_file():
    [result] = Translator.load(Path(__file__).parent.parent / "stored/format-3/run", "torch").translate(
        ["Thanks a lot."]
    )
    assert (result.text, result.kind) == ("多谢。", "exact")
