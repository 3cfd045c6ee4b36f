"""A memory through each command, in documents, over HTTP, and in a run."""

import json
import shutil
import subprocess

import polib
import pytest
from conftest import TOY, run_mt
from fastapi.testclient import TestClient
from lxml import etree
from tiny import TINY_RUN

from mt_cli import Translator
from mt_cli.bundle import Bundle
from mt_cli.config import DataConfig
from mt_cli.corpus.reading import read_pairs
from mt_cli.server.app import create_app
from mt_cli.translate.document import translate_document

APPROVED = "犬行甚速 <b>。"
PO = """msgid ""
msgstr "Language: zh_CN\\nContent-Type: text/plain; charset=UTF-8\\nPlural-Forms: nplurals=1; plural=0;\\n"

"""


@pytest.fixture
def memory(tmp_path):
    (path := tmp_path / "memory.tsv").write_bytes(f"The dog runs very fast.\t{APPROVED}\n".encode())
    return path


@pytest.fixture
def translate(mt, toy_run):
    return lambda *options, **more: mt("translate", "--model", toy_run, *options, **more)


def test_the_command_python_and_http_agree_and_a_correction_takes_effect(translate, toy_run, memory):
    texts = ["The dog runs very fast.", "The cat runs very fast.", "Where is his watch?"]
    outcome = translate("--memory", memory, "--json", *texts)
    lines = [json.loads(line) for line in outcome.out.splitlines()]
    match = {"source": texts[0], "text": APPROVED, "similarity": 1, "origin": "memory.tsv, line 1"}
    assert [line["match"] for line in lines] == [match, match | {"similarity": 0.8}, None]
    assert lines[0]["text"] == APPROVED and outcome.err.splitlines()[-1].startswith("1 exact, 1 near, 1 new; ")

    translator = Translator.load(toy_run, memory=memory)
    assert [one.text for one in translator.translate(texts)] == [line["text"] for line in lines]
    client = TestClient(create_app(translator), "http://localhost")
    for more in ([], ["Go. " * 1000]):  # a long request takes another path
        answer = client.post("/translate", json={"q": texts + more, "source": "en", "target": "zh"}).json()
        assert answer["translatedText"][:3] == [line["text"] for line in lines] and answer["match"][0] == match
        assert answer["confidence"][:3] == pytest.approx([line["confidence"] for line in lines], abs=0.01)

    with memory.open("ab") as file:
        file.write("The dog runs very fast.\t狗飞奔。\n".encode())
    assert translate("--memory", memory, texts[0]).out == "狗飞奔。\n"


def test_one_line_in_gives_one_line_out(translate, tmp_path):
    (path := tmp_path / "m.po").write_text(PO + 'msgid "Go home."\nmsgstr "回\\n家。"\n', "utf-8")
    assert translate("--memory", path, stdin=b"Go home.\nGo home.\n").out == "回 家。\n" * 2


def test_no_input_is_overwritten(translate, memory, tmp_path):
    (page := tmp_path / "page.html").write_text("<p>Go.</p>")
    for options in (
        ["--memory", memory, "--output", memory, "Go."],
        ["--memory", tmp_path, "--output", memory, "Go."],
        ["--memory", memory, "--input", memory, "--in-place", "--as-text"],
        ["--input", page, "--review", page],
        ["--input", page, "--output", tmp_path / "new.html", "--review", tmp_path / "new.html"],
        ["--memory", memory, "--no-memory", "Go."],
    ):
        assert translate(*options).status == 1
    assert APPROVED in memory.read_text("utf-8") and page.read_text() == "<p>Go.</p>"


def test_a_po_file_gets_approved_entries_as_they_are_and_the_rest_fuzzy_with_a_comment(translate, tmp_path):
    entries = {
        'msgctxt "verb"\nmsgid "&Open"\nmsgstr': "打开(&K)",
        'msgctxt "state"\nmsgid "&Open"\nmsgstr': "营业中(&Y)",
        'msgid "Usage:\\n  run it\\n"\nmsgstr': "用法:\\n  运行\\n",
        'msgid "%d dog"\nmsgid_plural "%d dogs"\nmsgstr[0]': "%d 条犬",
        'msgid "The dog runs very fast."\nmsgstr': "狗飞奔。",
    }
    (tmp_path / "old.po").write_text(PO + "".join(f'{a} "{b}"\n\n' for a, b in entries.items()), "utf-8")
    new = "".join(f'# Mine\n#, fuzzy, no-wrap\n#| msgid "Old"\n{entry} "旧"\n\n' for entry in entries)
    (path := tmp_path / "new.po").write_text(f'{PO}{new}msgid "The cat runs very fast."\nmsgstr ""\n', "utf-8")
    for _ in range(2):  # a second time replaces the comments, and does not add to them
        assert translate("--input", path, "--in-place", "--memory", tmp_path / "old.po").status == 0
    *exact, near = polib.pofile(str(path))
    assert [polib.escape(entry.msgstr or entry.msgstr_plural[0]) for entry in exact] == list(entries.values())
    assert all(entry.flags == ["no-wrap"] and not entry.previous_msgid for entry in exact)
    assert all("exact match in old.po" in entry.tcomment and "Mine" in entry.tcomment for entry in exact)
    assert near.fuzzy and near.tcomment.count("mt:") == 1 and "near match (80%)" in near.tcomment
    if shutil.which("msgfmt"):
        subprocess.run(["msgfmt", "--check-format", "-o", tmp_path / "new.mo", path], check=True)


@pytest.mark.parametrize("version", ["1.2", "2.0"])
def test_only_the_exact_units_of_an_xliff_file_count_as_approved_afterwards(translate, memory, tmp_path, version):
    texts = ["The dog runs very fast.", "The cat runs very fast.", "Where is his watch?"]
    if version == "1.2":
        units = "".join(f'<trans-unit id="{n}"><source>{text}</source></trans-unit>' for n, text in enumerate(texts))
        content = f'<xliff version="1.2"><file source-language="en"><body>{units}</body></file></xliff>'
    else:
        units = "".join(
            f'<unit id="u{n}"><segment><source>{text}</source></segment></unit>' for n, text in enumerate(texts)
        )
        content = f'<xliff version="2.0" srcLang="en"><file id="f">{units}</file></xliff>'
    (path := tmp_path / "app.xlf").write_text(content)
    assert translate("--input", path, "--in-place", "--memory", memory).status == 0
    pairs = list(read_pairs([str(path)], DataConfig()))
    assert [pair.rejected for pair in pairs] == ["", "unapproved", "unapproved"] and pairs[0].target == APPROVED
    notes = [note.text for note in etree.parse(path).iter("note")]
    assert all(word in note for word, note in zip(("exact", "near", "new"), notes, strict=True))


def test_a_passage_with_inline_codes_gets_the_approved_words_around_them(translate, toy_run, tmp_path):
    (tmp_path / "m.tsv").write_text("Run make_all in the Pod now.\t立刻于 Pod 中执行 make_all。\n", "utf-8")
    (tmp_path / "a.html").write_text("<p>Run <code>make_all</code> in the <b>Pod</b> now.</p>")
    outcome = translate("--input", tmp_path / "a.html", "--memory", tmp_path / "m.tsv")
    assert outcome.out == "<p>立刻于 <b>Pod</b> 中执行 <code>make_all</code>。</p>"
    client = TestClient(create_app(Translator.load(toy_run, memory=tmp_path / "m.tsv")), "http://localhost")
    request = {"q": (tmp_path / "a.html").read_text(), "target": "zh", "format": "html"}
    assert client.post("/translate", json=request).json()["translatedText"] == outcome.out


def test_an_xliff_unit_with_codes_matches_itself(translate, tmp_path):
    source = '<source>Move <g id="1">the dog</g> to <g id="2">the park</g> with <x id="3"/> now.</source>'
    target = '用<x id="3"/>向<g id="2">公园</g>移动<g id="1">此犬</g>。'
    xliff = (
        '<xliff version="1.2"><file source-language="en"><body><trans-unit id="a">{}</trans-unit></body></file></xliff>'
    )
    (tmp_path / "old.xlf").write_text(xliff.format(f"{source}<target>{target}</target>"), "utf-8")
    (tmp_path / "new.xlf").write_text(xliff.format(source))
    assert (
        f'"exact-match">{target}</target>'
        in translate("--input", tmp_path / "new.xlf", "--memory", tmp_path / "old.xlf").out
    )


@pytest.mark.parametrize(
    ("approved", "entry", "expected", "is_fuzzy"),
    [
        (
            'msgctxt "a"\nmsgid "Open"\nmsgstr "打开"\nmsgctxt "b"\nmsgid "Open"\nmsgstr "营业"',
            'msgctxt "a"\nmsgid "&Open"',
            "打开(&O)",
            False,
        ),
        ('msgid "&Big dog"\nmsgstr "大狗(&B)"', 'msgid "&Big dog..."', "大狗(&B)...", True),
        ('msgid "Half of %s"\nmsgstr "%s 的 50%"', '#, c-format\nmsgid "Half of %s"', "%s 的 50%%", True),
        ('msgid "%s of %d"\nmsgstr "%2$d 中的 %1$s"', '#, c-format\nmsgid "%s of %d"', "%2$d 中的 %1$s", False),
    ],
)
def test_mnemonics_and_printf_directives_stay_right(translate, tmp_path, approved, entry, expected, is_fuzzy):
    (tmp_path / "old.po").write_text(f"{PO}{approved}\n", "utf-8")
    (tmp_path / "new.po").write_text(f'{PO}{entry}\nmsgstr ""\n', "utf-8")
    [found] = polib.pofile(translate("--input", tmp_path / "new.po", "--memory", tmp_path / "old.po").out)
    assert (found.msgstr, found.fuzzy) == (expected, is_fuzzy)


def test_an_approved_markdown_link_is_written_as_it_is(translate, tmp_path):
    (tmp_path / "m.tsv").write_text(
        "Read [the docs](http://a.example) first.\t先看[文档](http://a.example)。\n", "utf-8"
    )
    (tmp_path / "a.md").write_text("Read [the docs](http://a.example) first.\n")
    assert (
        translate("--input", tmp_path / "a.md", "--memory", tmp_path / "m.tsv").out
        == "先看[文档](http://a.example)。\n"
    )


def test_a_folder_is_translated_again_when_the_memory_changes(translate, memory, tmp_path):
    (tmp_path / "en").mkdir()
    (tmp_path / "en/a.txt").write_text("The dog runs very fast.\n")
    for approved in ("甲。", "乙。"):
        memory.write_text(f"The dog runs very fast.\t{approved}\n", "utf-8")
        translate("--input", tmp_path / "en", "--output", tmp_path / "zh", "--memory", memory)
        assert (tmp_path / "zh/a.txt").read_text("utf-8") == f"{approved}\n"


def test_the_review_page_has_the_least_sure_first(translate, memory, tmp_path, browser):
    texts = ["The dog runs very fast.", "The cat runs very fast.", "Zebras juggle <script>x=1</script> quietly."]
    assert translate("--memory", memory, "--review", tmp_path / "review.html", *texts).status == 0
    page = browser.new_page()
    page.goto((tmp_path / "review.html").as_uri())
    rows = page.locator(".sentence")
    assert [int(text.rstrip("%")) for text in page.locator(".sentence p > b").all_inner_texts()][-1] == 100
    assert texts[2] in rows.first.inner_text() and "never saw" in rows.first.inner_text()
    assert {"cat", "dog"} <= set(rows.nth(1).locator("mark").all_inner_texts()) and APPROVED in rows.last.inner_text()
    page.check("#only")
    assert 0 < page.locator(".sentence:visible").count() == rows.filter(has_text="to be checked").count() < 3
    page.fill("#search", "match")
    assert page.inner_text("#count") == "0 of 3"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run from 700 approved pairs, and their file."""
    folder = tmp_path_factory.mktemp("trained")
    (folder / "approved.tsv").write_bytes(b"".join((TOY / "train.tsv").read_bytes().splitlines(keepends=True)[:700]))
    outcome = run_mt("train", "--memory", folder / "approved.tsv", "--out", folder / "run", *TINY_RUN, "--steps=20")
    assert outcome.status == 0, outcome.err
    return folder / "run", folder / "approved.tsv"


def test_a_run_looks_up_every_approved_pair_but_none_answers_its_own_test(mt, trained, tmp_path):
    run, approved = trained
    pairs = dict(line.split("\t") for line in approved.read_text("utf-8").splitlines())
    assert [result.text for result in Translator.load(run).translate(pairs)] == list(pairs.values())
    assert (run / "model/mt-confidence.json").exists()

    held_out = Bundle.load(run).held_out("test")
    (tmp_path / "test.tsv").write_text("".join(f"{pair.source}\t{pair.target}\n" for pair in held_out), "utf-8")
    for options in ([], ["--test", tmp_path / "test.tsv", "--memory", approved]):
        scores = json.loads(mt("eval", "--model", run, "--json", *options).out)
        assert scores["memory"]["exact"] == 0 < scores["memory"]["near"] and scores["bleu"] < 90
    assert "Memory:" in mt("eval", "--model", run).out and "Memory" not in mt("eval", "--model", run, "--no-memory").out
    assert "answered" in mt("eval", "--model", run, "--test", approved).err


def test_a_run_follows_its_file_and_keeps_a_copy(trained):
    run, approved = trained
    original = approved.read_bytes()
    source, target = original.decode().partition("\n")[0].split("\t")
    try:
        approved.write_bytes(original + f"{source}\t已更正。\n".encode())
        assert Translator.load(run).translate([source])[0].text == "已更正。"
        approved.unlink()
        assert Translator.load(run).translate([source])[0].text == target
    finally:
        approved.write_bytes(original)


def test_an_export_holds_the_memory_only_if_asked(mt, trained, toy_run, tmp_path):
    run, approved = trained
    source = approved.read_text("utf-8").partition("\t")[0]
    for model, folder, options in (
        (run, "a", ["--with-memory"]),
        (tmp_path / "a", "b", []),
        (run, "a", ["--overwrite"]),
    ):
        assert mt("export", "--model", model, "--output", tmp_path / folder, *options).status == 0
        content = b"".join(path.read_bytes() for path in (tmp_path / folder).rglob("*") if path.is_file())
        has_it = "--with-memory" in options
        assert (source.encode() in content) == (b"holds every pair" in content) == has_it
        assert (Translator.load(tmp_path / folder).translate([source])[0].kind == "exact") == has_it
        assert str(approved.parent).encode() not in content
    assert Translator.load(toy_run).memory is None
    assert mt("export", "--model", toy_run, "--output", tmp_path / "c", "--with-memory").status == 1


def test_training_reads_other_pairs_matches_and_never_its_own(trained):
    from mt_cli.training.data import fingerprint, prepared_corpus

    bundle = Bundle.load(trained[0])
    config, vocabulary = bundle.config, bundle.vocabulary
    data = prepared_corpus(config.data, fingerprint(config.data), config.model.max_length, None).tokenized(
        vocabulary, config
    )
    held_out = {pair.target for split in ("dev", "test") for pair in bundle.held_out(split)}
    matches = []
    for index in range(len(data.pairs)):
        source, target = (side.ids.tolist() for side in data.pairs.take([index]))
        if match := vocabulary.target.decode(source[source.index(vocabulary.source.end) :]):
            matches.append((match, vocabulary.target.decode(target)))
    assert len(matches) > 300 and held_out.isdisjoint(match for match, _ in matches)
    assert sum(match == target for match, target in matches) < 0.05 * len(matches)


def test_the_last_releases_json_files_are_a_memory_whose_keys_choose(translate, tmp_path):
    files = {
        "en": {"door": "Open", "shop": "Open"},
        "zh": {"door": "打开", "shop": "营业中"},
        "new": {"shop": "Open", "door": "Open"},
    }
    for name, messages in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(messages))
    outcome = translate(
        "--input", tmp_path / "new.json", "--memory", tmp_path / "en.json", "--memory", tmp_path / "zh.json"
    )
    assert json.loads(outcome.out) == files["zh"]


def test_an_unchanged_paragraph_keeps_its_translation_with_its_links(toy_run, tmp_path):
    page = "<h1>{}</h1><p>{}</p><p>{}</p>".format
    english = page("The dog", 'Read <a href="a">this book</a> today.', "Give <b>the dog</b> to <i>Tom</i> now.")
    chinese = page("那只狗", '今天请读<a href="zh/a">这本书</a>。', "现在给<i>汤姆</i>送去<b>那只狗</b>。")
    for name, text in (("en.html", english), ("zh.html", chinese)):
        (tmp_path / name).write_text(text, "utf-8")
    result = translate_document(Translator.load(toy_run, memory=tmp_path), english.encode(), ".html")
    assert result.content.decode() == chinese.replace("zh/a", "a")
    assert {one.kind for _, one in result.passages} == {"exact"}
