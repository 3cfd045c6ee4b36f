"""An explanation accounts for the translation that won."""

import math
import re
from string import Formatter

import pytest
from sacrebleu import CHRF
from scripted_search import script

from mt_cli.explain import explanation as explaining
from mt_cli.explain.explanation import Focus, explain, load_trained
from mt_cli.explain.terminal import as_lines
from mt_cli.explain.wording import CHINESE_CHECKS, PHRASES, TEXTS, TITLES
from mt_cli.translate.checks import MESSAGES
from mt_cli.translate.loading import open_memory
from mt_cli.translate.translator import with_decoding


@pytest.fixture(scope="module")
def toy(toy_run):
    return load_trained(toy_run)


def notes(explanation):
    return [" ".join(note.english for note in attempt.notes) for attempt in explanation.attempts]


def chosen(attempt):
    return [one.text for one in attempt.finished if one.chosen]


def test_a_win_by_agreement_has_figures_that_can_be_checked(toy, monkeypatch):
    chances = {"一只大狗": 0.4, "狗跑得快": 0.25, "狗跑得很快": 0.2, "狗跑得真快": 0.15}
    script(monkeypatch, chances)
    explanation = explain(
        toy, "dog"
    )  # no hypothesis leaves it out, so only the scores set the weights, so only the scores set the weights
    [attempt] = explanation.attempts
    finished, chrf = attempt.finished, CHRF(char_order=2)
    scores = [math.log(chances[one.text]) / len(one.ids) for one in finished]
    weights = [math.exp(5 * score) / sum(math.exp(5 * other) for other in scores) for score in scores]
    expected = [
        sum(w * chrf.sentence_score(one.text, [other.text]).score for w, other in zip(weights, finished, strict=True))
        for one in finished
    ]
    assert [one.total for one in finished] == pytest.approx([math.log(chances[one.text]) for one in finished], abs=1e-4)
    assert [one.score for one in finished] == pytest.approx(scores, abs=1e-4)
    assert [one.weight for one in finished] == pytest.approx(weights, abs=1e-4)
    assert [one.expected_chrf for one in finished] == pytest.approx(expected, abs=1e-2)
    winner = expected.index(max(expected))
    assert winner > 0 and chosen(attempt) == [finished[winner].text] == [explanation.translation.text]
    assert f"Hypothesis {winner + 1} wins, though hypothesis 1 has a better score" in notes(explanation)[0]
    assert f"{expected[winner]:.2f} against {expected[0]:.2f}" in notes(explanation)[0]


def test_a_hypothesis_that_loses_a_number_is_passed_over(toy, monkeypatch):
    script(monkeypatch, {"他很老。": 0.999, "他45岁。": 0.001})
    explanation = explain(toy, "He is 45 years old.")
    [attempt] = explanation.attempts
    assert chosen(attempt) == ["他45岁。"]
    assert "fails a check (lost: 45). Hypothesis 2 wins" in notes(explanation)[0]
    assert "（丢失：45）" in attempt.notes[0].chinese
    printed = " ".join(" ".join(map(str, as_lines(explanation, Focus(), 80))).split())
    assert "*他45岁。" in printed and notes(explanation)[0] in printed


def test_each_search_on_the_way_to_a_placeholder_is_shown(toy, monkeypatch):
    script(monkeypatch, {"他很老。": 1}, {"他很老。": 1}, {"他<number0>岁。": 0.9, "他很老。": 0.1})
    explanation = explain(toy, "He is 45 years old.")
    first, second, third = notes(explanation)
    assert "run again with a beam of 12" in first and "still lost 45" in second
    last = explanation.attempts[-1]
    assert last.placeholders == {"<number0>": "45"} and chosen(last) == ["他 <number0> 岁。"]
    assert explanation.search is last.search and f"reads “{explanation.translation.text}”" in third


@pytest.mark.parametrize(
    ("source", "searches", "said"),
    [
        ("The dog runs", [{"狗跑": 0.9, "猫": 0.1}], ["the best score and the highest expected chrF"]),
        ("The dog runs", [{"狗跑": 1}], ["only one hypothesis"]),
        ("The dog runs", [{" ": 1}], ["the source is kept"]),
        ("The dog likes Kowalczyk", [{"狗喜欢Kowalczik": 1}], ["corrected from the source"]),
        ("The dog likes books", [{"狗喜欢喜欢书": 1}], ["doubled word"]),
        ("The dog likes {name}", [{"狗喜欢": 1}], ["no proper place to {name}", "nothing better"]),
        (
            "The <b>dog</b> runs",
            [{"狗跑": 1}, {"狗跑": 1}, {"狗": 1}, {"<thing0>跑": 1}],
            ["run again", "translated by themselves", "only one", "reads “<b>狗</b>"],
        ),
        (
            'He said "the dog runs".',
            [{"他说狗跑。": 1}, {"他说<pair0>狗跑</pair0>。": 1}],
            ["lost quotation marks", "placeholders filled in"],
        ),
    ],
)
def test_every_search_says_what_came_of_it(toy, monkeypatch, source, searches, said):
    script(monkeypatch, *searches)
    for note, expected in zip(notes(explain(toy, source)), said, strict=True):
        assert expected in note


def test_without_reranking_the_score_decides(toy, monkeypatch):
    script(monkeypatch, {"他很老。": 0.999, "他45岁。": 0.001})
    explanation = explain(toy._replace(bundle=with_decoding(toy.bundle, {"rerank": False})), "He is 45 years old.")
    assert chosen(explanation.attempts[0]) == ["他很老。"] and "score alone" in notes(explanation)[0]
    assert all(one.expected_chrf is None for one in explanation.attempts[0].finished)


def test_the_memory_is_part_of_the_account(toy, monkeypatch, tmp_path):
    approved = tmp_path / "approved.tsv"
    approved.write_text("The dog runs fast to room 12 today.\t今天犬飞奔到12号房间。\n", "utf-8")
    monkeypatch.setattr(explaining, "open_memory", lambda bundle, _: open_memory(bundle, approved))
    script(monkeypatch, {"狗明天跑去12。": 0.4, "猫明天在12号。": 0.3, "明天他有12本书。": 0.3})
    for room in (12, 13):  # the memory itself puts in another number
        [notice] = explain(toy, f"The dog runs fast to room {room} today.").notices()
        assert "room 12 today." in notice.english
        assert f"gives “今天犬飞奔到{room}号房间。” and does not run the model" in notice.english
    near = explain(toy, "The dog runs fast to room 12 tomorrow.")
    assert near.translation.text.replace(" ", "") == "明天犬飞奔到12号房间。" and not chosen(near.attempts[0])
    assert "approved.tsv" in notes(near)[0] and "an edit of the match" in notes(near)[0]


def test_everything_has_its_chinese():
    assert set(CHINESE_CHECKS) == set(MESSAGES)
    for english, chinese in [*TITLES.values(), *TEXTS.values(), *PHRASES.values()]:
        fields = [{field for _, field, _, _ in Formatter().parse(text) if field} for text in (english, chinese)]
        assert re.search("[\u4e00-\u9fff]", chinese) and fields[0] == fields[1]
