"""Lines, sentences and the checks on each output."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from stand_ins import saying, sentences_given

from mt_cli import Translator
from mt_cli.translate import translator as translator_module
from mt_cli.translate.checks import MESSAGES, Code
from mt_cli.translate.translator import with_decoding


def test_blank_lines_stay(mt, toy_run):
    first, *middle, last = mt("translate", "--model", toy_run, stdin=b"He runs.\n\n  \nShe reads.\n").out.split("\n")[
        :-1
    ]
    assert [line.strip() for line in middle] == ["", ""] and not first.isascii() and not last.isascii()


def test_output_is_utf8_in_any_locale_and_a_closed_pipe_is_quiet(toy_run, tmp_path):
    (tmp_path / "lines").write_text("The dog runs fast\n" * 100_000)
    with (tmp_path / "lines").open() as lines:
        process = subprocess.Popen(
            [sys.executable, "-m", "mt_cli", "translate", "--model", toy_run],
            stdin=lines,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        )
    assert process.stdout.readline().decode() == "狗跑得快\n"
    process.stdout.close()
    assert process.stderr.read() == b"" and process.wait() in (0, 1)


@pytest.mark.parametrize("engine", ["ct2", "torch"])
def test_a_neighbour_changes_nothing(toy_run, engine):
    translator = Translator.load(toy_run, engine)
    alone, beside = translator.translate(["Go."]), translator.translate(["the dog and " * 17 + "I run", "Go."])
    assert alone[0].text == beside[1].text


def test_a_paragraph_is_split_and_joined_with_no_spaces(toy_bundle):
    translator, sentences = saying(toy_bundle, "Dr. Wu 好 $3.50。"), ["Dr. Wu paid $3.50.", "Dr. Wu had $3.50."]
    assert translator.translate([" ".join(sentences)])[0].text == "Dr. Wu 好 $3.50。" * 2
    assert sentences_given(translator) == sentences


def test_line_breaks_and_indentation_stay(toy_bundle):
    assert saying(toy_bundle, "好。").translate(["  He ran.\n\n\tShe left.\n"])[0].text == "  好。\n\n\t好。\n"


def test_a_line_past_the_limit_is_split_and_not_cut(toy_bundle):
    words = ["dog " + "".join("abcdefghij"[int(digit)] for digit in str(number)) for number in range(900)]
    translator = saying(toy_bundle, "好")
    translator.translate([" ".join(words)])
    assert max(map(len, translator.engine.sources)) <= toy_bundle.config.model.max_length
    assert " ".join(sentences_given(translator)).lower() == " ".join(words)


@pytest.mark.parametrize("text", ["THE DOG RUNS FAST", "The Dog Runs Fast", "the dog runs fast"])
def test_letter_case_changes_nothing(toy_run, text):
    assert Translator.load(toy_run).translate([text])[0].text == "狗跑得快"


def test_a_lone_word_gets_one_translation(toy_run):
    result = Translator.load(toy_run).translate(["Chair"])[0]
    assert result.text and MESSAGES[Code.LOOP] not in result.warnings and "。" not in result.text


def warnings_for(bundle, source, output):
    translator = saying(with_decoding(bundle, {"rerank": False}), output)
    checks = translator.translate([source])[0].checks
    return [check.message for check in checks if check.code not in (Code.UNKNOWN_WORDS, Code.DROPPED_WORDS)]


@pytest.mark.parametrize(
    ("output", "changed"),
    [
        ("订单770041花了300万。", None),
        ("订单770041花了三百万。", None),
        ("订单770041花了3,000,000。", None),
        ("订单77041花了300万。", "770041"),
        ("订单770041花了3万。", "3 million"),
    ],
)
def test_changed_numbers_are_flagged(toy_bundle, output, changed):
    found = warnings_for(toy_bundle, "The order 770041 cost 3 million.", output)
    assert len(found) == bool(changed) and all(
        w.startswith("a number may have changed: ") and changed in w for w in found
    )


LONG = "The teacher and the students are reading a new book at school today."


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        (LONG, "老师和学生在看书看书看书看书看书。", [MESSAGES[Code.LOOP]]),
        (LONG, "老师和", [MESSAGES[Code.TOO_SHORT]]),
        (LONG, LONG, [MESSAGES[Code.UNTRANSLATED]]),
        ("Thank you.", "谢谢。", []),
        ("Have a look.", "看看。", []),
    ],
)
def test_bad_outputs_are_flagged_and_good_ones_are_not(toy_bundle, source, output, expected):
    assert warnings_for(toy_bundle, source, output) == expected


def test_a_hypothesis_that_passes_is_preferred(toy_bundle):
    result = saying(toy_bundle, "我有4本书。", "我有三本书。").translate(["I have 3 books."])[0]
    assert result.text == "我有三本书。" and not any(check.code == Code.NUMBERS for check in result.checks)


def test_the_n_best_are_different_texts(toy_bundle):
    result = saying(toy_bundle, "他跑了。", "他跑了。", "他跑过。").translate(["He ran."], nbest=2)[0]
    assert [alternative.text for alternative in result.nbest] == ["他跑了。", "他跑过。"]


@pytest.mark.parametrize("source", ["He is “Tom”.", 'He is "Tom".'])
def test_quotation_marks_come_out_in_one_style(toy_bundle, source):
    assert saying(toy_bundle, '他是 "Tom" 吧。').translate([source])[0].text == "他是“Tom”吧。"


def test_a_lone_word_that_the_model_never_saw_is_left_with_a_warning(toy_bundle):
    [result] = saying(toy_bundle, "油").translate(["Tamil"])
    assert result.text == "Tamil" and "never saw: Tamil" in result.warnings[0]


def test_a_copied_acronym_keeps_its_capitals(toy_bundle):
    assert saying(toy_bundle, "我喜欢 cats。").translate(["I like CATS."])[0].text == "我喜欢 CATS。"


def test_json_has_a_code_and_a_detail_for_each_warning(mt, toy_run):
    result = json.loads(mt("translate", "--model", toy_run, "--json", "Tamil").out)
    assert result["warnings"] == ["words that the model never saw: Tamil"]
    assert result["checks"] == [{"code": "unknown_words", "detail": "Tamil"}]


def test_every_code_has_a_message_and_is_documented():
    docs = (Path(__file__).parents[2] / "docs/translating.md").read_text("utf-8")
    assert all(code in MESSAGES and f"| `{code}` |" in docs for code in Code)


@pytest.mark.parametrize(("cache_bytes", "decoded"), [(1 << 20, 2), (1500, 3), (1, 4)])
def test_a_stream_reuses_translations_within_its_memory_limit(toy_bundle, monkeypatch, cache_bytes, decoded):
    monkeypatch.setattr(translator_module, "CACHE_BYTES", cache_bytes)
    monkeypatch.setattr(translator_module, "_estimated_bytes", lambda result: 1000)
    translator, chunks = saying(toy_bundle, "好。"), [["He ran.", "She left.", "He ran."], ["He ran.", "She left."]]
    results = translator_module.translate_stream(translator, chunks, None, 1)
    assert [[result.source for result in chunk] for chunk in results] == chunks
    assert len(translator.engine.sources) == decoded
