"""The page of `mt eval --html`, in a browser: its verdict and its search."""

import pytest
from conftest import TOY

HIGHLIGHTED = """[...CSS.highlights.get("found")].map(({ startContainer, startOffset, endContainer, endOffset }) => {
  const range = new Range();
  range.setStart(startContainer, startOffset);
  range.setEnd(endContainer, endOffset);
  return range.toString();
})"""
LARGEST_TEXT = """[...document.querySelectorAll("main *")]
  .sort((a, b) => parseFloat(getComputedStyle(b).fontSize) - parseFloat(getComputedStyle(a).fontSize))[0].textContent"""
# The reference matches once and A's output once. B's differs at 快, so A's match runs across a mark.
SEARCHES = {"line": ["LINE"], "reference": [], "(.*": ["(.*"], "飞得快": ["飞得快"] * 2}


@pytest.fixture(scope="module")
def url(mt, tmp_path_factory):
    """A has every reference right, and B none."""
    folder = tmp_path_factory.mktemp("page")
    pairs = [line.split("\t") for line in (TOY / "train.tsv").read_text("utf-8").splitlines()[:30]]
    pairs.append(["The İ LINE flies (.* fast).", "线飞得快。"])
    files = {
        "test.tsv": map("\t".join, pairs),
        "a.txt": [target for _, target in pairs],
        "b.txt": [f"{target[:-2]}慢。" for _, target in pairs],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines), "utf-8")
    test, a, b = (folder / name for name in files)
    assert mt("eval", "--test", test, "--hyp", a, "--against", b, "--html", folder / "page.html").status == 0
    return (folder / "page.html").as_uri()


def test_the_verdict_is_first_and_only_sentences_are_searched(browser, url):
    with browser.new_page() as page:
        page.goto(url)
        assert page.evaluate(LARGEST_TEXT) == page.inner_text("h1 + *") == "A is better by BLEU and chrF"
        for query, found in SEARCHES.items():
            page.fill("#search", query)
            assert page.evaluate(HIGHLIGHTED) == found
            assert page.locator(".sentence:visible").count() == bool(found)
        page.select_option("#order", "place")
        assert page.evaluate(HIGHLIGHTED) == found
        page.fill("#search", "")
        assert page.inner_text("#count") == "31 of 31" and page.evaluate(HIGHLIGHTED) == []
