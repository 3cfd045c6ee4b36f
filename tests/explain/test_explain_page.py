"""The page of `mt explain` in a browser, at a phone's width."""

import json
import re

import pytest
from scripted_search import script

MARKUP = "</script></title><script>window.ran=1</script><img src=x onerror=window.ran=1>"
LONG = "My mother and my father will go to the airport on Saturday with Tom and Mary, and the dog runs fast"


@pytest.fixture
def explained(mt, toy_run, tmp_path, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800}, locale="en-US")
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))  # a blocked request is reported here
    page.on("request", lambda request: requests.append(request.url))

    def open_page(*arguments):
        outcome = mt("explain", *arguments, "--model", toy_run, "--html", tmp_path / "page.html", "--json")
        assert outcome.status == 0, outcome.err
        page.goto((tmp_path / "page.html").as_uri())
        return page, json.loads(outcome.out)

    yield open_page
    assert not errors and len(requests) == 1
    assert page.evaluate("window.ran") is None and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.close()


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_one_selection_moves_the_map_and_every_stage(explained, mt, toy_run):
    page, result = explained("Is that your book?")
    for kind, name, layer, head in [
        ("decoder_attention", "decoder", 0, 1),
        ("decoder_cross", "cross", 0, 3),
        ("encoder_attention", "encoder", 1, 2),
    ]:
        page.click(f"#kinds [value={kind}]")
        page.select_option("#layer", index=layer)
        page.click(f"#heads [value='{head}']")
        expected = [weight for row in result["attention"][name][layer][head] for weight in row]
        shown = page.eval_on_selector_all("#weights td", "cells => cells.map(cell => +cell.title.split(': ').pop())")
        assert shown == pytest.approx(expected, abs=1e-4)
        assert list(map(float, texts(page, f"#{kind}-softmax td"))) == pytest.approx(expected, abs=1e-3)
        assert texts(page, "#weights th") == texts(page, f"#{kind}-softmax th")

    page.click("#weights tr:nth-child(4) th")  # the third token
    assert page.input_value("#head") == "2" and page.input_value("#token") == "2"
    opened = mt("explain", "Is that your book?", "--model", toy_run, "--layer", 2, "--head", 3, "--json")
    for stage, sample in zip(json.loads(opened.out)["stages"], texts(page, ".stage samp"), strict=True):
        shown = [float(value.replace("−∞", "-inf")) for value in sample.split()[:4]]
        assert shown == pytest.approx([float("-inf" if v is None else v) for v in stage["values"][2][:4]], abs=1e-3)


def test_a_decoder_row_has_one_name_everywhere(explained):
    page, result = explained("The dog runs fast", "--target", "狗跑得快")
    tokens = result["target_tokens"]
    names = [f"{read} → {predicted}" for read, predicted in zip(tokens, [*tokens[1:], "</s>"], strict=True)]
    for table in ("#weights", "#decoder_cross-softmax", "#look_ahead", ".candidates"):
        assert texts(page, f"{table} tr + tr th") == names


def test_the_winner_is_accounted_for_in_both_languages(explained, monkeypatch):
    script(monkeypatch, {"他很老。": 0.999, "他<thing0>岁。": 0.001})
    page, _ = explained("He is {age} years old.")
    table = page.locator(".hypotheses")
    heads = ["Log-probability", "Length", "Score", "Weight", "Expected chrF"]
    assert table.locator("th").all_inner_texts()[2:] == heads
    _, text, total, length, score, *_ = table.locator(".chosen td").all_inner_texts()
    assert (text, total) == ("他 <thing0> 岁。", "-6.908")  # ln 0.001
    assert float(score) == pytest.approx(-6.908 / int(length), abs=1e-3)
    assert page.locator(".tree g.chosen").count() == int(length) + 1
    english = page.inner_text("main")
    assert "length penalty 1. <thing0> = {age}" in english and "misplaced: {age}). Hypothesis 2 wins" in english
    assert "束搜索" not in english

    page.click("#languages [value=zh]")
    assert "警告：模型没有见过这些词：years, old" in page.inner_text("main")
    shown = "cells => cells.map(cell => cell.innerText).join(' ')"
    prose = page.eval_on_selector_all("h2, nav, p:visible, dl, label, button, .hypotheses, .plot, summary b", shown)
    terms = {"English", "token", "UTF", "softmax", "sin", "pos", "chrF", "MBR", "memory", "decoding", "length_penalty"}
    own = {"years", "old", "age", "thing"}
    assert set(re.findall("[A-Za-z_]{3,}", prose)) <= terms | own


def test_a_long_sentence_keeps_its_numbers_and_can_be_found_around(explained):
    page, result = explained(LONG, "--target", "我的妈妈和爸爸星期六会和汤姆还有玛丽一起去机场，狗跑得很快")
    source, target = len(result["source_ids"]), len(result["target_ids"])
    assert min(source, target) > 14
    assert f"any warnings are about the model's own, “{result['text']}”" in page.inner_text("main")
    assert page.locator(".candidates tr:first-child th").all_inner_texts()[-2:] == ["Rank 5", "Taken"]
    percentages = [100 * weight for row in result["attention"]["cross"][0][0] for weight in row]
    assert list(map(int, texts(page, "#weights td"))) == pytest.approx(percentages, abs=0.51)
    assert page.locator("#decoder_cross-softmax td").count() == target * source
    assert texts(page, "#look_ahead td") == ["−∞" if j > i else "0" for i in range(target) for j in range(target)]
    assert texts(page, "#padding small") == ["0"] * source + ["−∞"] * 2
    last = page.locator("#padding span").last.bounding_box()
    assert last["x"] + last["width"] <= 390
    assert texts(page, ".axis.down span")[:2] == ["0", "4"] and "Position" in page.inner_text(".plot")
    targets = page.eval_on_selector_all("nav a", "all => all.map(a => document.querySelector(a.hash).innerText)")
    assert targets == page.locator("nav a").all_inner_texts() == page.locator("h2").all_inner_texts()


def test_markup_in_a_sentence_stays_text(explained):
    page, _ = explained(f"The dog runs {MARKUP}", "--target", MARKUP)
    assert page.inner_text("h1").count(MARKUP) == 2
