"""The three pages in Chromium: their controls work, they ask for nothing, and users' text stays text."""

from pathlib import Path

import pytest

TOY = Path(__file__).parents[2] / "data/toy"
MARKUP = "</script></title><script>window.ran=1</script><img src=x onerror=window.ran=1>"
NAME = "<script>window.ran=1;<img src=x onerror=window.ran=1>"  # a file's name cannot hold a slash


@pytest.fixture
def visit(browser):
    page = browser.new_page(viewport={"width": 390, "height": 800}, locale="en-US")
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))  # a blocked request is reported here
    page.on("request", lambda request: requests.append(request.url))

    def open_page(path):
        page.goto(path.as_uri())
        return page

    yield open_page
    assert not errors and len(requests) == 1
    assert page.evaluate("window.ran") is None and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.close()


def test_two_systems_are_marked_sorted_and_searched(mt, tmp_path, visit):
    files = {
        f"{NAME}.tsv": f"The dog runs fast.\t狗跑得快。\nThe cat is small.\t猫很小。\nSee {MARKUP}\t请看{MARKUP}\n",
        f"a{NAME}.txt": f"狗跑得慢。\n猫很小。\n请看{MARKUP}\n",
        f"b{NAME}.txt": f"狗跑得快。\n猪很小。\n请看{MARKUP}\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    test, a, b = (tmp_path / name for name in files)
    assert mt("eval", "--test", test, "--hyp", a, "--against", b, "--html", tmp_path / "page.html").status == 0
    page = visit(tmp_path / "page.html")
    assert page.text_content("main").count(NAME) == 3 and page.text_content("main").count(MARKUP) == 4
    assert page.locator("mark").all_text_contents() == ["慢", "快", "猫", "猪"]
    page.select_option("#order", "ahead")
    assert page.locator("mark").all_text_contents() == ["猫", "猪", "慢", "快"]
    page.fill("#search", "DOG")
    assert page.locator(".sentence:visible").count() == 1


def test_one_system_is_marked_against_the_reference(mt, toy_run, tmp_path, visit):
    (tmp_path / "test.tsv").write_text("The dog runs fast\t猫跑得快\n", "utf-8")
    assert mt("eval", "--model", toy_run, "--test", tmp_path / "test.tsv", "--html", tmp_path / "page.html").status == 0
    assert visit(tmp_path / "page.html").locator("mark").all_text_contents() == ["狗", "猫"]


def test_the_report_has_curves_samples_and_the_audit(mt, tmp_path, visit):
    lines = (TOY / "train.tsv").read_text("utf-8").splitlines(keepends=True)[:100]
    corpus, dev, run = tmp_path / f"{NAME}.tsv", tmp_path / "dev.tsv", tmp_path / NAME
    corpus.write_text("".join([*lines, lines[0]]), "utf-8")
    dev.write_text(f"See {MARKUP}\t请看{MARKUP}\n", "utf-8")
    outcome = mt("train", "--data", corpus, "--dev", dev, "--out", run, "--steps", 4, "--set", "model.width=16")
    assert outcome.status == 0, outcome.err
    page = visit(run / "report.html")
    assert page.inner_text("h1") == f"Run {NAME}" and page.inner_text("main").count(MARKUP) >= 2
    assert page.locator(".chart").count() == 4
    assert page.locator("tr", has_text="Dropped: duplicate").inner_text().split()[2] == "1"
    page.click("summary")
    assert corpus.name in page.inner_text("details")
