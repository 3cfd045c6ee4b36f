"""Train, translate and score as the README does, and the mistakes that people make on the way."""

import json
import os
import shutil

import pytest
from sacrebleu import corpus_bleu

from mt_cli import Translator


@pytest.mark.parametrize("engine", ["ct2", "torch"])
@pytest.mark.parametrize("beam", [1, 5])
def test_the_toy_model_composes_a_sentence_that_it_never_saw(mt, toy_run, engine, beam):
    assert mt("translate", "The dog runs fast", "--model", toy_run, "--engine", engine, "--beam", beam) == (
        0,
        "狗跑得快\n",
        "",
    )


def test_python_gives_one_result_a_text(toy_run):
    results = Translator.load(toy_run).translate(["The dog runs fast", "", "The dog runs fast"])
    assert [result.text for result in results] == ["狗跑得快", "", "狗跑得快"]


def test_unseen_words_are_named_with_the_way_to_a_real_model(mt, toy_run):
    outcome = mt("translate", "The dog studies quantum physics", "--model", toy_run)
    assert "never saw: quantum, physics\n" in outcome.err and "mt train --data" in outcome.err
    assert outcome.out.count("\n") == 1


def test_nbest_as_json(mt, toy_run):
    result = json.loads(mt("translate", "The dog runs fast", "--model", toy_run, "--nbest=3", "--json").out)
    assert (result["source"], result["text"], result["warnings"]) == ("The dog runs fast", "狗跑得快", [])
    scores = [alternative["score"] for alternative in result["nbest"]]
    assert len(scores) == 3 and scores == sorted(scores, reverse=True) and scores[0] == result["score"] < 0


def test_the_newest_run_is_the_default_unless_one_is_named(mt, toy_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("old", "new"):
        shutil.copytree(toy_run, f"runs/{name}")
    for path in (tmp_path / "runs/old").rglob("*"):
        os.utime(path, (0, 0))
    outcome = mt("eval", "--bleu")
    assert "runs/new, the newest of 2" in outcome.err and float(outcome.out.split()[1]) > 90
    monkeypatch.setenv("MT_MODEL", "runs/old")
    assert "runs/old" in mt("eval", "--bleu").err


def test_the_other_direction(mt, train, small_corpus, tmp_path):
    assert train("--steps=1000", "--set=train.validations=1", "--set=data.direction=zh-en").status == 0
    english, chinese = zip(*(line.split("\t") for line in small_corpus.read_text("utf-8").splitlines()), strict=True)
    translations = mt("translate", "--model", tmp_path / "run", *chinese).out.splitlines()
    assert corpus_bleu(translations, [english]).score > 20
    assert "tok:13a" in mt("eval", "--model", tmp_path / "run", "--bleu").out


def assert_short_error(outcome, *said):
    assert outcome.status == 1 and outcome.out == "" and outcome.err.count("\n") <= 2
    assert all(part in outcome.err for part in said), outcome.err


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("translate Hello", "mt train --config base.yaml"),
        ("eval --bleu", "mt train --config base.yaml"),
        ("translate Hello --model nowhere", "No model in nowhere"),
        ("train", "--data"),
        ("train --data missing.tsv", "missing.tsv"),
        ("train --config missing.yaml", "base.yaml"),
        ("train --config base.yaml --set model.widht=3", "model.width"),
        ("train --config base.yaml --set model.width", "section.key=value"),
        ("train --config base.yaml --steps 0", "train.steps"),
        ("train --config base.yaml --time 0", "train.time"),
        ("train --config base.yaml --time 1m --steps 3", "not both"),
    ],
)
def test_a_mistake_gets_a_short_error_and_leaves_nothing(mt, tmp_path, monkeypatch, command, said):
    monkeypatch.chdir(tmp_path)
    assert_short_error(mt(*command.split()), said)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["model.json", "model.safetensors", "source.spm", "pieces.json", "words.bin"])
@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 101)], ids=["missing", "cut"])
def test_a_damaged_model_is_named(mt, toy_run, tmp_path, name, damage):
    run = shutil.copytree(toy_run, tmp_path / "run")
    damage(run / "model" / name)
    assert_short_error(mt("translate", "--model", run, "Hello"), name, "--overwrite")


def test_a_model_from_a_newer_release_asks_for_an_upgrade(mt, toy_run, tmp_path):
    run = shutil.copytree(toy_run, tmp_path / "run")
    (run / "model/model.json").write_text('{"format_version": 999}')
    assert_short_error(mt("translate", "--model", run, "Hello"), "Upgrade mt")
