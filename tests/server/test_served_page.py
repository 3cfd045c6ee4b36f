"""The page and the OpenAPI docs, in Chromium, and the page in Firefox too."""

import re

import pytest
from firefox import open_firefox
from playwright.sync_api import expect
from serving_support import DOG, HeldEngine

from mt_cli import Translator

pytest_plugins = ["serving_fixtures"]

expect.set_options(timeout=30_000)

CAT = "The cat sleeps."
DROP = """([name, content]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([content], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture
def page(browser):
    """At a phone's width. Fails on a script error or on a request to anywhere else, which is also stopped."""
    with browser.new_context(viewport={"width": 390, "height": 800}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        context.route(
            lambda url: not url.startswith("http://127.0.0.1:"),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        yield page
    assert faults == []


def test_typing_and_dropping(page, start, translator):
    page.goto(str(start(translator, api_key="key").base_url))
    page.get_by_label("English").fill(DOG)
    expect(page.get_by_role("alert")).to_contain_text("needs an API key")
    page.get_by_label("API key").fill("key")
    [result] = translator.translate([DOG], nbest=4)
    expect(page.locator("#translation")).to_have_text(result.text)
    expect(page.locator("#alternatives p")).to_have_text([other.text for other in result.nbest[1:]])

    markup = "The zyzzyva runs <img src=x onerror=fail()> fast."
    page.get_by_label("English").fill(markup)
    expect(page.locator("#warnings")).to_contain_text("zyzzyva")
    expect(page.locator("#note code").first).to_have_text("mt train --config tatoeba.yaml")
    expect(page.locator("#translation")).to_have_text(translator.translate([markup], nbest=4)[0].text)

    with page.expect_download() as download:
        page.evaluate(DROP, ["说明.md", f"- {DOG}\n"])
    assert download.value.suggested_filename == "说明.zh.md"
    assert download.value.path().read_text("utf-8") == f"- {result.text}\n"

    page.locator("#file").set_input_files({"name": "<img src=x>.odt", "mimeType": "text/plain", "buffer": b"PK"})
    expect(page.locator("#files")).to_contain_text("<img src=x>.odtThat file format is not supported")
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_pending_answer_cannot_be_copied_and_a_hang_times_out(page, client, translator):
    dog, cat = (result.text for result in translator.translate([DOG, CAT], nbest=4))
    page.clock.install()
    page.add_init_script("delete Navigator.prototype.clipboard")  # as over plain HTTP
    page.goto(str(client.base_url))
    page.get_by_label("English").fill(DOG)
    page.get_by_role("button", name="Copy").click()
    page.get_by_label("English").fill("")
    page.keyboard.press("ControlOrMeta+V")
    expect(page.get_by_label("English")).to_have_value(dog)

    page.get_by_label("English").fill(DOG)
    expect(page.locator("#copy")).to_be_enabled()
    page.route("**/translate", lambda route: None, times=1)
    with page.expect_request("**/translate"):
        page.get_by_label("English").fill(CAT)
    expect(page.locator("#copy")).to_be_disabled()
    expect(page.get_by_text("Translating…")).to_be_visible()
    page.clock.fast_forward(11_000)
    expect(page.get_by_role("alert")).to_contain_text("taking too long")
    expect(page.locator("#translation")).to_be_empty()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#translation")).to_have_text(cat)


def test_an_error_ends_with_the_outage(page, client, translator):
    page.clock.install()
    page.goto(str(client.base_url))
    page.route("**/translate", lambda route: route.abort(), times=1)
    page.get_by_label("English").fill(DOG)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.clock.fast_forward(3000)
    expect(page.locator("#translation")).to_have_text(translator.translate([DOG], nbest=4)[0].text)
    expect(page.locator("#failure")).to_be_empty()


def test_a_key_that_is_wanted_later_gets_a_box_and_survives_with_the_text(page, client, start, translator):
    url, text = str(start(translator, api_key="key").base_url), translator.translate([DOG], nbest=4)[0].text
    page.route(f"{url}/", lambda route: route.fulfill(content_type="text/html", body=client.get("/").text), times=1)
    page.goto(url)  # it was opened before the server had a key
    expect(page.get_by_label("API key")).to_be_hidden()
    page.get_by_label("English").fill(DOG)
    page.get_by_label("API key").fill("kee")
    expect(page.get_by_role("alert")).to_contain_text("key is wrong")
    page.get_by_label("API key").fill("key")
    for leave_and_return in (page.reload, lambda: (page.goto(f"{url}/health"), page.go_back())):
        leave_and_return()
        expect(page.get_by_label("English")).to_have_value(DOG)
        expect(page.locator("#translation")).to_have_text(text)


def test_matches_are_shown_and_a_long_texts_warnings_stay_in_view(page, start, toy_run, tmp_path):
    (memory := tmp_path / "approved.tsv").write_text("The dog runs very fast.\t这条狗跑得飞快。\n", "utf-8")
    page.goto(str(start(Translator.load(toy_run, memory=memory)).base_url))
    for animal, kind in (("dog", "Exact match"), ("cat", r"Near match \(\d\d%\)")):
        page.get_by_label("English").fill(f"The {animal} runs very fast.")
        expect(page.locator("#match")).to_contain_text(re.compile(f"{kind} in .*approved.tsv.*dog.*飞快", re.DOTALL))
    page.get_by_label("English").fill("The zyzzyva runs.\n" + f"{CAT}\n" * 60)
    expect(page.locator("[aria-live]").get_by_text("zyzzyva")).to_be_in_viewport(ratio=1)
    expect(page.locator("#match")).to_be_hidden()


def test_a_long_file_shows_its_progress_and_can_be_cancelled(page, start, translator, monkeypatch):
    monkeypatch.setattr("mt_cli.translate.document._PART_CHARACTERS", 1)
    engine = HeldEngine(translator, held=2)
    page.goto(str(start(engine.translator).base_url))
    page.evaluate(DROP, ["long.txt", f"{DOG}\n{CAT}\nI like tea.\nHe is here.\n"])
    expect(page.locator("progress")).to_have_attribute("value", "0.25")
    with page.expect_event("requestfailed"):  # the server drops the work of a client that has gone
        page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#files")).to_have_text("long.txt was cancelled")
    engine.release()


def test_the_page_works_in_firefox(client, translator, tmp_path):
    translated = f"byId('translation').textContent == {translator.translate([DOG], nbest=4)[0].text!r}"
    with open_firefox(tmp_path) as firefox:
        firefox.goto(str(client.base_url))
        firefox.type("#source", DOG)
        firefox.wait_for(f"{translated} && !byId('copy').disabled")
        firefox.evaluate("byId('copy').click()")
        firefox.wait_for("byId('copy').textContent == 'Copied'")
        firefox.goto(str(client.base_url))
        firefox.wait_for(translated)
        firefox.evaluate("addFile(new File(['{'], 'en.json'))")
        firefox.wait_for("byId('files').textContent.includes('en.json, line 1: not valid JSON')")
        assert firefox.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_docs_work_with_no_outside_request(page, client, translator):
    page.goto(str(client.base_url.join("/docs")))
    page.get_by_text("/translate", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(translator.translate([DOG])[0].text)
