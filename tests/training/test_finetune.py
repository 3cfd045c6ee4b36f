"""`mt train --from`."""

import json
import os
import shutil
import signal
from unittest import mock

import pytest
from conftest import TOY
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from tiny import TINY_RUN, before_step
from torch.testing import assert_close

from mt_cli.bundle import Bundle
from mt_cli.corpus.pair import Pair
from mt_cli.evaluation.analysis import seen_in_training
from mt_cli.text.growth import grown
from mt_cli.training.loop import Loop
from mt_cli.training.step import TrainStep, Validation, Validator

LINES = (TOY / "train.tsv").read_text("utf-8").splitlines()
LONG_ENOUGH = "--steps=250", "--set=train.validations=1", "--set=train.batch_tokens=256"  # for BLEU to mean something


@pytest.fixture(scope="module")
def start(mt, small_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("start") / "start"
    assert mt("train", "--data", small_corpus, "--out", folder, *TINY_RUN, *LONG_ENOUGH).status == 0
    return folder


@pytest.fixture
def tune(mt, start, tmp_path):
    """The new domain says "Kindly" where Chinese has a formula, which is quick to learn and lifts BLEU at once."""
    corpus = tmp_path / "mine.tsv"
    corpus.write_text(
        "".join(f"Kindly {line.replace(chr(9), chr(9) + '我的朋友们，')}\n" for line in LINES[200:320]), "utf-8"
    )

    def run(*options, out=tmp_path / "run", model=start, data=corpus):
        return mt("train", "--from", model, "--data", data, "--out", out, "--set=train.batch_tokens=256", *options)

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def weights(run):
    return load_file(run / "model/model.safetensors")


def test_ten_steps_are_ten_updates_and_the_summary_has_the_scores_that_eval_gives(mt, tune, start, tmp_path):
    before, run = contents(start), tmp_path / "run"
    with mock.patch.object(TrainStep, "update", autospec=True, side_effect=TrainStep.update) as update:
        outcome = tune("--steps=10", "--set=train.learning_rate=0.05", "--set=train.warmup_steps=1")
    assert outcome.status == 0 and update.call_count == 10
    assert contents(start) == before

    def bleu(model, dev_of):
        pairs = map(json.loads, (dev_of / "data/dev.jsonl").read_text("utf-8").splitlines())
        (test := tmp_path / "dev.tsv").write_text("".join(f"{p['source']}\t{p['target']}\n" for p in pairs), "utf-8")
        return json.loads(mt("eval", "--model", model, "--test", test, "--beam=1", "--engine=torch", "--json").out)[
            "bleu"
        ]

    for label, dev_of in (("New", run), ("Old", start)):
        assert f"{label} data: dev BLEU {bleu(start, dev_of):.2f} before, {bleu(run, dev_of):.2f} after" in outcome.err

    old, new = Bundle.load(start), Bundle.load(run)
    assert (
        new.vocabulary.target.pieces[: len(old.vocabulary.target)] == old.vocabulary.target.pieces
        and new.config.model.width == 16
    )
    assert old.vocabulary.words.unknown("Kindly") and not new.vocabulary.words.unknown(
        f"Kindly {LINES[0]}".split("\t")[0]
    )
    old_pairs = [Pair(*line.split("\t"), "", 0) for line in LINES[:120]]
    assert sum(seen_in_training(new, old_pairs)) >= sum(seen_in_training(old, old_pairs)) > 0


def test_if_no_step_beats_the_start_its_weights_are_kept(tune, start, tmp_path):
    def ruin(learner, rate_factor):
        learner.optimizer.weights.zero_()

    with mock.patch.object(TrainStep, "update", ruin):
        assert "No step beat the starting model" in tune("--steps=4").err
    assert_close(weights(tmp_path / "run"), weights(start), atol=0, rtol=0)
    assert Bundle.load(tmp_path / "run").vocabulary.target.pieces == Bundle.load(start).vocabulary.target.pieces
    assert "kindly" not in Bundle.load(tmp_path / "run").vocabulary.words


def test_it_resumes_to_the_same_end_but_not_from_another_model(tune, toy_run, tmp_path):
    options = "--steps=12", "--set=train.learning_rate=0.05", "--set=train.warmup_steps=1"  # enough to beat the start
    alone = tune(*options, out=tmp_path / "alone")
    step = Loop._step

    def interrupted(loop):
        if loop.progress.step == 4:
            os.kill(os.getpid(), signal.SIGINT)
        step(loop)

    with mock.patch.object(Loop, "_step", interrupted):
        assert tune(*options).status == 130
    assert "the starting model differs" in tune(*options, model=toy_run).err
    resumed = tune(*options)
    assert "Resuming at step 5" in resumed.err
    assert_close(weights(tmp_path / "run"), weights(tmp_path / "alone"), atol=0, rtol=0)
    (gain,) = (line for line in alone.err.splitlines() if line.startswith("New data"))
    assert gain in resumed.err and gain in tune(*options).err


@pytest.mark.parametrize(("model", "out"), [("a", "a"), ("a/model", "a"), ("a", "link"), ("a", "a/model/ct2/new")])
def test_the_starting_model_is_never_the_output(tune, start, tmp_path, model, out):
    before = contents(shutil.copytree(start, tmp_path / "a"))
    (tmp_path / "link").symlink_to(tmp_path / "a")
    outcome = tune("--steps=2", "--overwrite", model=tmp_path / model, out=tmp_path / out)
    assert outcome.status == 1 and "Give another --out" in outcome.err
    assert contents(tmp_path / "a") == before


@pytest.mark.parametrize("setting", ["model.width=32", "tokenizer.shared=false", "data.direction=zh-en"])
def test_the_shape_and_the_direction_cannot_change(tune, setting):
    outcome = tune("--set", setting)
    assert outcome.status == 1 and setting.partition("=")[0] in outcome.err and "cannot change" in outcome.err


def test_only_a_vocabulary_that_fits_badly_is_warned_of(tune, small_corpus, tmp_path):
    assert "fits the new data badly" not in tune("--steps=1", "--set=model.width=16", data=small_corpus).err
    rare = tmp_path / "rare.tsv"
    lines = (f"{line.split(chr(9))[0]}\t{chr(0x9C80 + n)}鲸鲨鳄鳗鲈。\n" for n, line in enumerate(LINES[:40]))
    rare.write_text("".join(lines), "utf-8")
    assert "of the Chinese tokens are bytes" in tune("--steps=1", "--overwrite", data=rare).err


def test_dev_pairs_that_the_start_was_trained_on_get_a_warning(tune, tmp_path):
    (tmp_path / "dev.tsv").write_text("\n".join(LINES[:20]), "utf-8")
    assert "of the 20 dev pairs" in tune("--steps=1", "--dev", tmp_path / "dev.tsv").err


def test_a_grown_vocabulary_spells_new_words_shorter_and_any_text_exactly(toy_bundle):
    old = toy_bundle.vocabulary
    new = grown(old, ["Restart the kubelet container."] * 10, ["重启 kubelet 容器。"] * 10)
    assert {"▁kubelet", "容器", "重启"} <= set(new.target.pieces) and new.speller is new.target
    assert new.target.encode(LINES[0].split("\t")[1]) == old.target.encode(LINES[0].split("\t")[1])

    @given(st.text("重启容器狗 kubeltRr▁。é", max_size=20))
    def check(text):
        assert all(side.decode(side.encode(text)) == text for side in (new.source, new.target))

    check()


def test_growing_keeps_each_old_pieces_embedding_and_starts_a_new_one_from_its_parts(tune, start, tmp_path):
    seen = []
    with before_step(
        1, lambda loop: seen.append((loop._bundle.vocabulary.source, loop._train_step.model.source_embedding.clone()))
    ):
        tune("--steps=1")
    [(new, table)], old, old_table = seen, Bundle.load(start).vocabulary.source, weights(start)["source_embedding"]
    assert_close(table[[new.ids[piece] for piece in old.pieces]], old_table, atol=0, rtol=0)
    assert_close(table[new.ids["▁Kindly"]], old_table[old.encode("Kindly")].mean(0))


def test_old_pairs_are_rehearsed_and_an_export_has_none_so_it_is_held_near_its_start(mt, tune, start, tmp_path):
    def old_share(model, out, *options):
        sources = []

        def backward(step, batches, *more):
            sources.extend(batch.source for batch in batches)
            return real(step, batches, *more)

        real = TrainStep.backward
        with mock.patch.object(TrainStep, "backward", backward):
            assert tune("--steps=8", "--set=train.augment=false", *options, model=model, out=tmp_path / out).status == 0
        vocabulary = Bundle.load(tmp_path / out).vocabulary.source
        texts = [vocabulary.decode(ids) for ids, *_ in sources]
        return 1 - sum(text.count("Kindly") for text in texts) / sum(
            int((ids == vocabulary.end).sum()) for ids, *_ in sources
        )

    mt("export", "--model", start, "--output", tmp_path / "export")
    assert not any(LINES[5].split("\t")[0].encode() in content for content in contents(tmp_path / "export").values())
    frozen = "--set=train.grow_vocabulary=false"
    assert 0.35 < old_share(start, "a", frozen) < 0.65 and old_share(tmp_path / "export", "b", frozen) == 0
    assert Bundle.load(tmp_path / "a").config.train.anchor == 0 < Bundle.load(tmp_path / "b").config.train.anchor
    assert "none of its old" in tune("--steps=1", "--set=train.rehearsal=0.5", model=tmp_path / "export").err


def test_old_pairs_in_the_other_script_are_not_rehearsed(tune, tmp_path):
    assert tune("--steps=1", "--set=data.script=traditional").status == 0
    assert Bundle.load(tmp_path / "run").config.train.rehearsal == 0


def test_a_run_that_went_back_to_its_start_resumes_after_a_stop_in_its_export(tune, start, tmp_path):
    with mock.patch.object(TrainStep, "update", lambda step, rate: step.optimizer.weights.zero_()):
        with mock.patch("mt_cli.training.train.export_or_warn", side_effect=KeyboardInterrupt):
            assert tune("--steps=1").status == 130
        assert tune("--steps=1").status == 0
    assert weights(tmp_path / "run")["source_embedding"].equal(weights(start)["source_embedding"])


def test_a_handful_of_dev_pairs_choose_by_their_loss(tune):
    scores = iter([(4.9, 10.0), (2.9, 5.0)])
    with mock.patch.object(Validator, "__call__", lambda self, *_: Validation(*next(scores), [""] * len(self.dev))):
        assert "Kept step 2" in tune("--steps=2", "--set=train.validations=1").err
