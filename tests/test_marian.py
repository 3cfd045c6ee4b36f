"""Marian models, against `transformers`."""

import json
import os
import shutil
import subprocess
import sys
from copy import deepcopy
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from huggingface_hub import errors
from tiny_marian import PAIRS, contents, write_marian
from torch.testing import assert_close

from mt_cli import Translator
from mt_cli.bundle import ExportRecord
from mt_cli.bundle.weights import load_model
from mt_cli.config import DecodingConfig
from mt_cli.engines import output_limit
from mt_cli.engines.ct2_model import write_ct2
from mt_cli.model.masks import pad_batch
from mt_cli.translate.loading import open_engine, open_model

TEXTS = [source for source, _ in PAIRS[:4]] + ["Ｆull  width, naïve 🙂 zebras!"]
FORMS = {
    "opus": {},
    "unscaled": {"scale_embedding": False, "activation_function": "gelu", "decoder_layers": 1, "languages": []},
    "untied": {"tie_word_embeddings": False, "activation_function": "relu"},
    "two vocabularies": {"separate": True},
}


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marian") / "opus"
    write_marian(folder)
    return folder


@pytest.fixture(autouse=True)
def first_request():
    with mock.patch("huggingface_hub.get_hf_file_metadata") as request:
        yield request


@pytest.fixture
def copy(marian, tmp_path):
    return shutil.copytree(marian, tmp_path / "copy")


def refusal(outcome):
    assert outcome.status == 1 and not outcome.out and len(outcome.err.splitlines()) == 1
    return outcome.err


@pytest.mark.parametrize("form", FORMS)
@torch.no_grad()
def test_ids_logits_and_greedy_output_equal_those_of_transformers(form, tmp_path):
    model, tokenizer = write_marian(tmp_path / "m", **FORMS[form])
    bundle = open_model(tmp_path / "m")
    source, target = bundle.vocabulary.source, bundle.vocabulary.target
    lead = "" if form == "unscaled" else ">>cmn_Hans<< "
    given = tokenizer([lead + text for text in TEXTS], text_target=[pair[1] + "，𠮷" for pair in PAIRS[:5]])
    assert [[*source.encode(text), source.end] for text in TEXTS] == given.input_ids
    assert [[*target.encode(pair[1] + "，𠮷"), target.end] for pair in PAIRS[:5]] == given.labels

    ours, expected = load_model(bundle), []
    for ids, labels in zip(given.input_ids, given.labels, strict=True):
        logits = model(torch.tensor([ids]), labels=torch.tensor([labels])).logits
        found = ours.logits(ours(pad_batch([ids]), pad_batch([[target.start, *labels[:-1]]])))
        assert_close(found, logits, atol=1e-4, rtol=0)
        options = {"max_new_tokens": output_limit(len(ids)), "min_new_tokens": 1}
        output = model.generate(torch.tensor([ids]), suppress_tokens=[1, len(target) - 1], **options)
        expected.append([token for token in output[0, 1:].tolist() if token])
    for engine in ("torch", "ct2"):
        found = open_engine(bundle, engine).search(given.input_ids, DecodingConfig(beam=1), 1)
        assert [best.ids for (best,) in found] == expected


def test_a_text_may_name_its_language_and_chinese_gets_its_wide_marks_back(marian):
    vocabulary = open_model(marian).vocabulary
    source, target = vocabulary.source, vocabulary.target
    assert source.encode(">>cmn_Hant<< The dog") == [source.ids[">>cmn_Hant<<"], *source.encode("The dog")[1:]]
    assert source.encode("") == []
    question = next(chinese for _, chinese in PAIRS if chinese.endswith("？"))
    assert target.decode(target.encode(question)) == question


@pytest.mark.parametrize("names", [("zho", "eng"), (None, None)])
def test_the_direction_comes_from_the_model(names, tmp_path):
    write_marian(tmp_path / "m", languages=[], sides=(1, 0), names=names)
    assert open_model(tmp_path / "m").config.data.from_chinese


def test_every_command_takes_it_and_its_folder_is_never_written(mt, marian, small_corpus, tmp_path):
    before, run = contents(marian), tmp_path / "run"
    (test := tmp_path / "test.tsv").write_text("".join(f"{en}\t{zh}\n" for en, zh in PAIRS[:5]), "utf-8")
    for command in (
        ("translate", "The dog runs", "--model", marian),
        ("explain", "The dog runs", "--model", marian),
        ("export", "--model", marian, "--output", tmp_path / "plain"),
        ("train", "--from", marian, "--data", small_corpus, "--steps=8", "--out", run, "--set=train.learning_rate=.02"),
        ("export", "--model", run, "--output", tmp_path / "tuned"),
        ("eval", "--model", tmp_path / "tuned", "--against", marian, "--test", test),
    ):
        outcome = mt(*command)
        assert outcome.status == 0, outcome.err
    assert contents(marian) == before
    assert not any(str(marian.parent).encode() in content for content in contents(tmp_path / "tuned").values())

    start, tuned = (load_model(open_model(folder)).source_embedding for folder in (marian, tmp_path / "tuned"))
    assert not torch.equal(start, tuned) and not tuned[-1].any()
    assert ExportRecord.current(tmp_path / "tuned")


def test_once_converted_it_opens_without_torch(marian):
    open_model(marian)
    code = "import sys, mt_cli; mt_cli.Translator.load(sys.argv[1]).translate(['Hi']); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, marian], check=True)


def test_changed_weights_are_converted_again_and_a_pickle_may_hold_only_weights(mt, copy, tmp_path):
    old = open_model(copy).folder
    model, _ = write_marian(tmp_path / "other")
    model.final_logits_bias += 1
    (copy / "model.safetensors").unlink()
    torch.save(model.state_dict(), copy / "pytorch_model.bin")
    assert_close(load_model(open_model(copy)).output_bias, model.final_logits_bias[0])
    assert not old.exists()

    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": MakesAFolder()}, copy / "pytorch_model.bin")
    assert "more than weights" in refusal(mt("translate", "Hi", "--model", copy))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("file", "change", "said"),
    [
        ("config.json", {"model_type": "t5"}, "another kind (t5)"),
        ("config.json", {"encoder_layers": 3}, "model.encoder.layers.2"),
        ("config.json", {"activation_function": "mish"}, "mish"),
        ("tokenizer_config.json", {"target_lang": "de"}, "translates eng to de"),
        ("vocab.json", b"{", "vocab.json cannot be read"),
        ("source.spm", b"junk", "source.spm is damaged"),
        ("model.safetensors", b"version https://git-lfs", "model.safetensors is damaged"),
        ("target.spm", None, "no target.spm"),
    ],
)
def test_an_unusable_model_gets_one_line_that_names_the_cause(mt, copy, file, change, said):
    if isinstance(change, dict):
        change = json.dumps(json.loads((copy / file).read_bytes()) | change).encode()
    (copy / file).write_bytes(change) if change else (copy / file).unlink()
    assert said in refusal(mt("translate", "Hi", "--model", copy))


def answer(kind, status):
    response = SimpleNamespace(status_code=status, headers={}, request=None)
    return kind("no", response=response)


def test_a_name_is_downloaded_once_and_then_needs_no_network(marian):
    def fetch(name, file, revision):
        if not (marian / file).exists():
            raise answer(errors.RemoteEntryNotFoundError, 404)
        return marian / file

    with mock.patch("huggingface_hub.hf_hub_download", fetch):
        first = Translator.load("Some-Lab/opus-mt-en-zh").translate(TEXTS)
    with mock.patch("huggingface_hub.hf_hub_download", side_effect=AssertionError):
        assert Translator.load("Some-Lab/opus-mt-en-zh").translate(TEXTS) == first
    assert first == Translator.load(marian).translate(TEXTS)


def test_a_model_in_the_hubs_cache_opens_offline(marian, tmp_path, monkeypatch):
    cached, commit = tmp_path / "models--Some-Lab--offline", "0" * 40
    shutil.copytree(marian, cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert Translator.load("Some-Lab/offline").translate(TEXTS) == Translator.load(marian).translate(TEXTS)


def wrapped(cause):
    error = errors.LocalEntryNotFoundError("not in the cache")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (wrapped(ConnectionError("No route")), "(No route). Check the network"),
        (answer(errors.RepositoryNotFoundError, 401), "no public model of that name"),
        (wrapped(answer(errors.HfHubHTTPError, 403)), "refused Some-Lab/unknown (HTTP 403)"),
    ],
)
def test_a_failed_download_names_the_cause(mt, error, said):
    with mock.patch("huggingface_hub.hf_hub_download", side_effect=error):
        assert said in refusal(mt("translate", "Hi", "--model", "Some-Lab/unknown"))


def test_with_no_network_nothing_is_tried_again(mt, first_request):
    first_request.side_effect = ConnectionError("No route")
    with mock.patch("huggingface_hub.hf_hub_download") as fetch:
        assert "Check the network" in refusal(mt("translate", "Hi", "--model", "Some-Lab/unknown"))
    assert not fetch.called


@pytest.mark.parametrize("path", ["runs/bsae", "rusn/base", "mine/bsae", "./Lab/model", "a/b/c", "base"])
def test_a_mistyped_path_is_not_sent_to_the_hub(mt, path, tmp_path, monkeypatch, first_request):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    with mock.patch("huggingface_hub.hf_hub_download") as fetch:
        assert "No model in" in refusal(mt("translate", "Hi", "--model", path))
    assert not fetch.called and not first_request.called


def test_spans_and_terms_come_through_a_model_that_knows_no_symbols(mt, marian, tmp_path):
    (glossary := tmp_path / "terms.tsv").write_text("pod\t容器组\n", "utf-8")
    spans = ["https://example.org/red-apple?id=7", "{name}", "<b>", "%d", "</b>", "👩‍💻"]
    text = "See {} now. Hi {}, {}{}{} files left {}".format(*spans)
    outcome = mt("translate", text, "Restart the pod.", "Use a tripod.", "--model", marian, "--glossary", glossary)
    marked, term, no_term = outcome.out.splitlines()
    assert [marked.count(span) for span in spans] == [1] * len(spans) and marked.index("<b>") < marked.index("</b>")
    assert "容器组" in term and "容器组" not in no_term


def test_every_part_of_a_long_text_leads_with_the_language_token(marian):
    translator = Translator.load(marian)
    with mock.patch.object(translator.engine, "batches", wraps=translator.engine.batches) as search:
        translator.translate(["The dog runs. " + "the big dog and " * 100], beam=1)
    sources = [ids for call in search.call_args_list for ids in call.args[0]]
    language = translator.bundle.vocabulary.source.ids[">>cmn_Hans<<"]
    assert len(sources) > 2 and all(ids[0] == language and language not in ids[1:] for ids in sources)


@pytest.mark.parametrize(("harmed", "chosen"), [(False, "int8"), (True, "float32")])
def test_with_no_dev_set_a_wide_model_gets_int8_unless_that_harms_it(copy, harmed, chosen):
    def write(weights, config, vocabulary, folder, compute_type):
        weights = deepcopy(weights)
        if harmed and compute_type == "int8":
            weights["output_bias"][5] = 100
        write_ct2(weights, config, vocabulary, folder, compute_type)

    # Rounding alone moves a random model of width 16 by a few tenths.
    with mock.patch.multiple("mt_cli.export", MIN_WIDTH_WITHOUT_DEV=16, MAX_INT8_LOSS_RISE=1, write_ct2=write):
        assert ExportRecord.current(open_model(copy).folder).compute_type == chosen
