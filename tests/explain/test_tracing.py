"""What is explained is what the model did."""

import json
import math
from itertools import pairwise

import msgspec
import pytest
import torch
from rich.cells import cell_len

from mt_cli.bundle import Bundle
from mt_cli.bundle.weights import new_model
from mt_cli.config import ModelConfig
from mt_cli.engines.torch import TorchEngine
from mt_cli.explain.explanation import LoadedModel, explain, load_trained, search_tree
from mt_cli.explain.terminal import heat_map
from mt_cli.explain.trace import walk
from mt_cli.explain.wording import TEXTS
from mt_cli.translate.translator import Translator

SENTENCE = "Will he go to the airport on Saturday?"
SMALL = {"width": 16, "heads": 2, "feed_forward": 24, "encoder_layers": 2, "decoder_layers": 2}
FORMS = {
    "default": {},
    "paper": {"norm_first": False, "positions": "sinusoid", "bias": True, "tie_output": False},
    "variant": {"activation": "swish"},
}


@pytest.fixture(scope="module", params=["trained", *FORMS])
def loaded(request, toy_run):
    if request.param == "trained":
        return load_trained(toy_run)
    toy = Bundle.load(toy_run)
    form = msgspec.convert(SMALL | FORMS[request.param], ModelConfig)
    bundle = Bundle(toy.folder, msgspec.structs.replace(toy.config, model=form), toy.vocabulary)
    torch.manual_seed(0)
    return LoadedModel(bundle, new_model(bundle).eval(), trained=True)  # so that its search is not cut short


@pytest.fixture(scope="module")
def explanation(loaded):
    return explain(loaded, SENTENCE)


def test_the_stages_follow_from_each_other(explanation):
    for layer in range(2):
        for section in walk(explanation.trace, layer):
            assert all(stage.name in TEXTS for stage in section.stages)
            stage = {stage.name.removeprefix("rotated_"): stage.tensor for stage in section.stages}
            if "input" in stage:
                torch.testing.assert_close(stage["embedding"] + stage["sinusoid"], stage["input"])
            if "softmax" in stage:
                torch.testing.assert_close((stage["scores"] + stage["mask"]).softmax(-1), stage["softmax"])
                # `gathered` is what the hook saw come out of the model's attention.
                torch.testing.assert_close(stage["softmax"] @ stage["value"], stage["gathered"])
                inputs = (stage[name] for name in ("query", "key", "value", "mask"))
                by_torch = torch.nn.functional.scaled_dot_product_attention(*inputs, enable_gqa=True)
                torch.testing.assert_close(by_torch, stage["gathered"], atol=1e-4, rtol=1e-4)


def test_later_positions_have_no_weight(explanation):
    for layer in explanation.trace.attentions()["decoder"]:
        assert not layer.weights.triu(1).any()
        torch.testing.assert_close(layer.weights.sum(-1), torch.ones(layer.weights.shape[:-1]))


def test_the_traced_tokens_spell_what_translate_prints(mt, toy_run):
    result = json.loads(mt("explain", SENTENCE, "--model", toy_run, "--json").out)
    printed = mt("translate", SENTENCE, "--model", toy_run, "--engine", "torch").out.strip()
    assert "".join(result["target_tokens"][1:]) == result["text"] == printed


@pytest.mark.parametrize("beam", [1, 4])
def test_the_translation_is_the_torch_engines_own(loaded, beam):
    engine = TorchEngine(loaded.model, loaded.bundle.vocabulary.target)
    [expected] = Translator(loaded.bundle, engine).translate([SENTENCE], beam)
    explanation = explain(loaded, SENTENCE, beam)
    assert explanation.translation == expected
    assert explanation.search.finished[explanation.chosen] == pytest.approx(expected.score)


def test_the_beams_totals_are_the_teacher_forced_ones(explanation):
    """The search never writes some symbols, nor the end symbol first, and shares out their probability."""
    tokenizer = explanation.loaded.bundle.vocabulary.target
    logits = explanation.trace.logits[0].clone()
    logits[:, tokenizer.never_written] = logits[0, tokenizer.end] = -math.inf
    expected = logits.log_softmax(-1)[range(len(logits)), explanation.chosen].cumsum(0)
    tree = search_tree(explanation)
    assert [node.total for step in tree[1:] for node in step if node.chosen] == pytest.approx(expected, abs=1e-2)
    for before, step in pairwise(tree):
        assert all(node.total <= before[node.parent].total + 1e-4 for node in step)


def test_tracing_leaves_no_hook(explanation):
    assert not any(module._forward_hooks for module in explanation.loaded.model.modules())


def test_the_untrained_paper_form_has_the_papers_shapes_and_says_so(mt):
    arguments = ("explain", "The dog runs fast", "--config", "paper.yaml", "--target", "狗跑得快", "--beam", 1)
    result = json.loads(mt(*arguments, "--json").out)
    stages = {(stage["section"], stage["name"]): stage for stage in result["stages"]}
    source, target = len(result["source_ids"]), len(result["target_ids"])
    assert not result["trained"] and "".join(result["target_tokens"]) == "<s>狗跑得快"
    assert stages["encoder_attention", "query"]["shape"] == [1, 8, source, 64]
    assert stages["encoder_feed_forward", "expand"]["shape"] == [1, source, 2048]
    assert stages["decoder_cross", "softmax"]["shape"] == [1, 8, target, source]
    assert stages["encoder_input", "sinusoid"]["values"][1][:2] == pytest.approx([0.8415, 0.5403], abs=1e-4)
    printed = mt("explain", "The dog", "--config", "tutorial.yaml").out
    assert "untrained" in printed and printed.count("\n") <= 100


def test_the_default_fits_two_screens_and_options_open_more(mt, toy_run):
    arguments = ("explain", "The dog runs fast", "--model", toy_run)
    lines = mt(*arguments).out.splitlines()
    assert len(lines) <= 100 and max(map(cell_len, lines)) <= 90
    assert "Decoder self-attention in % of each row, layer 1, head 2" in mt(*arguments, "--layer", 1, "--head", 2).out


def test_heat_map_columns_line_up_under_chinese():
    lines = heat_map([[0.9, 0.1, 0.0], [0.1, 0.9, 1.0]], ["dog", "快"], ["狗", "跑得快", "</s>"], room=80)
    assert [line.plain for line in lines] == [
        "       狗 跑得快 </s>",
        "  dog  90     10     ",
        "   快  10     90  100",
    ]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([" "], "nothing for the model"),
        (["dog " * 300], "at most 1,000"),
        (["The quiz " + "quiz " * 190], "Give one sentence"),
        (["dog\udcff"], "UTF-8"),
        (["The dog", "--layer", 99], "no layer 99"),
        (["The dog", "--head", 99], "no head 99"),
        (["The dog", "--beam", 0], "beam"),
        (["The dog", "--target", "鼹" * 900], "shorter"),
        (["The dog", "--config", "paper.yaml"], "not both"),
    ],
)
def test_bad_input_is_refused(mt, toy_run, arguments, said):
    outcome = mt("explain", "--model", toy_run, *arguments)
    assert (outcome.status, outcome.out) == (1, "")
    assert said in outcome.err
