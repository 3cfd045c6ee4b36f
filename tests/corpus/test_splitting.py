"""`prepare_corpus`: what is held out, and what training may not share with it."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from mt_cli.config import DataConfig
from mt_cli.corpus.pair import overlap_key
from mt_cli.corpus.records import load_audit, read_held_out
from mt_cli.corpus.split import ORIGINS_FILE, prepare_corpus
from mt_cli.errors import UserError

TATOEBA = Path(__file__).parents[3] / "shared/data/tatoeba/train.tsv"


def corpus(count, chinese="这是第{}个问题"):
    return [(f"This is question {number}", chinese.format(number)) for number in range(count)]


@pytest.fixture
def prepare(tmp_path):
    def run(train, dev=None, test=None, **options):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        for name, pairs in {"train": train, "dev": dev, "test": test}.items():
            if pairs is not None:
                (tmp_path / f"{name}.tsv").write_bytes("".join(f"{a}\t{b}\n" for a, b in pairs).encode())
                options[name] = (str(tmp_path / f"{name}.tsv"),)
        audit = prepare_corpus(DataConfig(**options), folder)
        assert audit == load_audit(folder)
        assert audit.read == len(train) == audit.kept + sum(audit.dropped.values())
        rows = [tuple(line.split("\t")) for line in (folder / "train.tsv").read_text("utf-8").splitlines()]
        sets = [[pair[:2] for pair in read_held_out(folder / f"{name}.jsonl")] for name in ("dev", "test")]
        assert [audit.train, audit.dev, audit.test] == list(map(len, [rows, *sets]))
        return audit, rows, *sets, folder

    return run


@pytest.mark.parametrize(("count", "held_out"), [(1, 0), (30, 0), (100, 0), (101, 5), (400, 20), (21_000, 1000)])
def test_sizes(prepare, count, held_out):
    _, train, dev, test, _ = prepare(corpus(count))
    assert (len(dev), len(test)) == (held_out, held_out)
    assert sorted(train + dev + test) == sorted(corpus(count))


def test_no_side_is_shared_even_when_every_sentence_has_variants(prepare):
    pairs = corpus(100) + [(f"{en.upper()}!", f"另{zh}") for en, zh in corpus(100)]
    pairs += [(f"So {en}", f"{zh}。") for en, zh in corpus(100)]
    audit, *sets, _ = prepare(pairs)
    for side in (0, 1):
        keys = [{pair[side].lower().rstrip("!。") for pair in pairs} for pairs in sets]
        assert sum(map(len, keys)) == len(set().union(*keys))
    assert audit.dropped["overlap"] > 0


def test_the_order_of_lines_does_not_change_the_split(prepare):
    pairs = corpus(300) + corpus(150, "這是第{}個問題")
    first = prepare(pairs)[2:4]
    random.Random(0).shuffle(pairs)
    assert prepare(pairs)[2:4] == first


def test_another_process_and_locale_give_the_same_split_without_torch(prepare, tmp_path):
    *_, folder = prepare(corpus(200))
    (tmp_path / "again").mkdir()
    program = (
        "import sys, pathlib; from mt_cli.corpus.split import *; from mt_cli.config import DataConfig;"
        "prepare_corpus(DataConfig(train=(sys.argv[1],)), pathlib.Path(sys.argv[2]));"
        "assert 'torch' not in sys.modules"
    )
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONHASHSEED": "5"}
    command = [sys.executable, "-c", program, tmp_path / "train.tsv", tmp_path / "again"]
    subprocess.run(command, env=os.environ | ascii_locale, check=True)
    for name in ("train.tsv", "dev.jsonl", "test.jsonl"):
        assert (tmp_path / "again" / name).read_bytes() == (folder / name).read_bytes()


def test_overlap_with_given_sets_leaves_training_and_references_are_untouched(prepare):
    dev, test = [("A quick car", " 這輛車 很快."), *corpus(30, "另一个{}")[20:]], [("close the lid", "盖上")]
    pairs = [("Close the lid.", "关上盖子。"), ("The car is fast", "这辆车很快"), *corpus(20)]
    audit, train, *held_out, folder = prepare(pairs, dev, test)
    assert (audit.dropped, train, held_out) == ({"overlap": 2}, corpus(20), [dev, test])
    assert "\t1\tClose the lid.\t" in (folder / "dropped.tsv").read_text("utf-8")


def test_a_blank_reference_is_left_out_with_a_warning(prepare, capsys):
    assert prepare(corpus(30), dev=[("Yes", "是"), ("No", " ")])[2] == [("Yes", "是")]
    assert "dev.tsv, line 2" in capsys.readouterr().err


def test_a_mixed_corpus_holds_out_only_pairs_that_needed_no_fixing(prepare):
    _, _, dev, test, _ = prepare(corpus(200) + corpus(400, "這是第{}個問題")[200:])
    assert set(dev + test) <= set(corpus(200))


@pytest.mark.parametrize("form", ["這是第{}個問題", "这 是 第{}个 问题"])
def test_a_corpus_that_is_all_fixed_is_scored_in_the_form_that_is_trained(prepare, form):
    _, train, dev, test, _ = prepare(corpus(120, form))
    assert sorted(train + dev + test) == sorted(corpus(120))


def test_references_in_the_other_script_are_refused(prepare):
    with pytest.raises(UserError, match=r"data\.script=traditional"):
        prepare(corpus(30), dev=[("A fast car", "這輛車很快")])


def test_without_cleaning_only_empty_pairs_go(prepare):
    pairs = [*corpus(30, "這 是{}."), ("Same", "Same"), ("Blank", "")]
    audit, train, dev, test, _ = prepare(pairs, clean=False)
    assert (audit.dropped, sorted(train + dev + test)) == ({"empty": 1}, sorted(pairs[:-1]))


def test_the_user_may_say_how_many_are_held_out(prepare):
    assert list(map(len, prepare(corpus(30), held_out=3)[1:4])) == [24, 3, 3]
    assert list(map(len, prepare(corpus(300), held_out=0)[1:4])) == [300, 0, 0]


@pytest.mark.parametrize(("pairs", "cause"), [([], "No pairs"), (corpus(2), "too few")])
def test_too_little_is_refused(prepare, pairs, cause):
    with pytest.raises(UserError, match=cause):
        prepare(pairs, held_out=1)


def test_the_dropped_list_holds_no_formula(prepare):
    *_, folder = prepare([*corpus(30), ("=SUM(A1)", "=SUM(A1)")])
    assert (folder / "dropped.tsv").read_text("utf-8").endswith("\t31\t'=SUM(A1)\t'=SUM(A1)\n")


def test_the_overlap_key_ignores_case_punctuation_and_width():
    assert overlap_key("Don't go, Tom!") == overlap_key("don’t go ｔom") != overlap_key("Do go, Tom!")
    assert overlap_key("?") != overlap_key("!")


@pytest.mark.skipif(not TATOEBA.is_file(), reason="the real corpus is not here")
def test_a_clean_real_corpus_loses_almost_nothing(tmp_path):
    audit = prepare_corpus(DataConfig(train=(str(TATOEBA),)), tmp_path)
    assert audit.kept > 0.98 * audit.read


def test_each_training_row_has_its_file_and_line(prepare, tmp_path):
    pairs = [("", "空"), *corpus(100)]
    _, train, _, _, folder = prepare(pairs)
    origins = [json.loads(line) for line in (folder / ORIGINS_FILE).read_bytes().splitlines()]
    assert origins == [[str(tmp_path / "train.tsv"), pairs.index(pair) + 1] for pair in train]
