"""Several references, several runs, pooled models, samples, and the scores of given pairs."""

import json
import math
import statistics
import subprocess
import sys
from collections import Counter
from random import Random
from types import SimpleNamespace

import pytest
import torch
from conftest import TOY
from stand_ins import saying
from tiny import TINY_RUN

from mt_cli import Sampling, Translator
from mt_cli.bundle import Bundle, ExportRecord
from mt_cli.bundle.weights import load_model
from mt_cli.engines.torch import SamplingStepper
from mt_cli.model.masks import pad_batch

ROWS = [line.split("\t") for line in (TOY / "test.tsv").read_text("utf-8").splitlines()[:40]]


def written(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


@pytest.fixture(scope="module")
def weak(mt, small_corpus, tmp_path_factory):
    """A model that is unsure of everything, in float32, with another vocabulary than the toy model's."""
    folder = tmp_path_factory.mktemp("weak") / "weak"
    assert (
        mt(
            "train", "--data", small_corpus, "--out", folder, *TINY_RUN, "--steps=60", "--set=decoding.int8=false"
        ).status
        == 0
    )
    return folder


def test_two_references_score_as_the_sacrebleu_command_does(mt, tmp_path):
    first, second = [row[1] for row in ROWS], [f"其实{row[1][1:]}" for row in ROWS]
    hyp = written(tmp_path / "hyp", [f"其实{text[1:-2]}吧" for text in first])
    references = written(tmp_path / "a", first), written(tmp_path / "b", second)
    command = [
        sys.executable,
        "-X",
        "utf8",
        "-m",
        "sacrebleu",
        *references,
        "-i",
        hyp,
        "-tok",
        "zh",
        "-m",
        "bleu",
        "chrf",
        "-w",
        "4",
    ]
    expected = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    one = written(tmp_path / "one.tsv", map("\t".join, ROWS))
    both = written(tmp_path / "both.tsv", ("\t".join([*row, other]) for row, other in zip(ROWS, second, strict=True)))
    for options in (["--test", one, "--ref", references[1]], ["--test", both]):
        found = json.loads(mt("eval", "--hyp", hyp, "--json", *options).out)
        assert [found["bleu"], found["chrf"]] == pytest.approx([score["score"] for score in expected], abs=1e-4)
        assert found["signatures"]["bleu"] == expected[0]["signature"] and found["sentences"] == len(ROWS)
    assert "3 lines" in mt("eval", "--hyp", hyp, "--test", one, "--ref", written(tmp_path / "short", "abc")).err


def test_several_runs_give_their_mean_and_spread(mt, toy_run, weak, tmp_path):
    test = "--test", written(tmp_path / "test.tsv", map("\t".join, ROWS))
    each = [json.loads(mt("eval", "--model", model, "--json", *test).out)["bleu"] for model in (toy_run, weak)]
    found = json.loads(mt("eval", "--model", toy_run, "--model", weak, "--json", *test).out)
    assert (found["bleu"], found["spread"]["bleu"]["std"]) == pytest.approx(
        (statistics.mean(each), statistics.stdev(each))
    )
    assert "different test sets" in mt("eval", "--model", toy_run, "--model", weak).err
    assert json.loads(mt("eval", "--model", weak, "--model", toy_run, "--pool", "--json", *test).out)["bleu"] > 90


def test_pooled_models_choose_what_they_agree_on(toy_bundle):
    first, *others = (
        (toy_bundle, saying(toy_bundle, text).engine) for text in ("他有书。", "狗跑得快。", "狗跑得很快。")
    )
    assert Translator(*first, others=others).translate(["It goes."])[0].text.startswith("狗跑得")


@pytest.mark.parametrize("engine", ["torch", "ct2"])
def test_a_pairs_score_is_its_teacher_forced_log_probability(mt, weak, tmp_path, engine):
    rows = [*ROWS[:6], ["Go " * 300, "走。"]]
    outcome = mt(
        "score", written(tmp_path / "pairs.tsv", map("\t".join, rows)), "--model", weak, "--engine", engine, "--json"
    )
    *scores, too_long = (json.loads(line)["score"] for line in outcome.out.splitlines())
    bundle = Bundle.load(weak)
    model, source, target = load_model(bundle), bundle.vocabulary.source, bundle.vocabulary.target
    for (english, chinese), score in zip(rows[:-1], scores, strict=True):
        ids = target.encode(chinese)
        logits = model.logits(
            model(pad_batch([[*source.encode(english), source.end]]), pad_batch([[target.start, *ids]]))
        )
        loss = torch.nn.functional.cross_entropy(logits[0], torch.tensor([*ids, target.end]), reduction="sum")
        assert score == pytest.approx(-loss.item(), abs=1e-3)
    assert too_long is None and "no score" in outcome.err


@pytest.mark.parametrize(("temperature", "top_k", "expected"), [(1, 0, [0.1, 0.6, 0, 0.3]), (0.5, 2, [0, 0.8, 0, 0.2])])
def test_tokens_are_drawn_by_their_tempered_probabilities(temperature, top_k, expected):
    scores = torch.tensor([0.1, 0.6, 0, 0.3]).log().expand(3000, 1, 4)
    stepper = SamplingStepper(SimpleNamespace(step=lambda _: scores), Sampling(temperature, top_k), [Random(1)] * 3000)
    best = stepper.step(None).max(dim=2)
    counts = Counter(best.indices.flatten().tolist())
    assert [counts[token] / 3000 for token in range(4)] == pytest.approx(expected, abs=0.03)
    assert best.values.max() == pytest.approx(math.log(0.6))  # a score stays the model's own


def test_a_seed_repeats_a_sample_whatever_its_neighbours(mt, weak):
    def sampled(*options):
        return mt("translate", "--model", weak, "--sample", *options).out.splitlines()

    texts = [row[0] for row in ROWS[:8]]
    first = sampled("--seed=1", *texts)
    assert sampled("--seed=1", *texts[:2:-1]) == first[:2:-1] and sampled("--seed=2", *texts) != first != sampled(
        *texts
    )
    assert sampled("--top-k=1", *texts) == mt("translate", "--model", weak, "--beam=1", *texts).out.splitlines()
    assert len(set(sampled("--seed=1", "--nbest=3", texts[0])[0].split("\t"))) == 3
    assert mt("translate", "--model", weak, "--seed=1", "Go.").status == 1 and not sampled("--temperature=0", "Go.")


def test_scores_are_exact_and_need_no_torch_though_the_export_is_int8(mt, toy_run, tmp_path):
    assert ExportRecord.current(toy_run / "model").compute_type == "int8"
    command = "score", written(tmp_path / "pairs.tsv", map("\t".join, ROWS)), "--model", toy_run
    own = subprocess.run([sys.executable, "-X", "importtime", "-m", "mt_cli", *command], capture_output=True, text=True)
    exact = list(map(float, mt(*command, "--engine=torch").out.split()))
    assert list(map(float, own.stdout.split())) == pytest.approx(exact, abs=2e-4)
    assert "ctranslate2" in own.stderr and "torch._C" not in own.stderr


def test_a_pool_is_warned_of_test_pairs_that_any_of_its_models_was_trained_on(mt, toy_run, weak, tmp_path):
    test = written(tmp_path / "test.tsv", (TOY / "train.tsv").read_text("utf-8").splitlines()[500:520])
    alone, pooled = (
        mt("eval", "--model", weak, *more, "--test", test).err for more in ([], ["--model", toy_run, "--pool"])
    )
    assert "warning" not in alone and "20 " in pooled.partition("warning")[2]
