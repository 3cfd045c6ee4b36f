"""What each format gives to be translated, and what it writes."""

import io
import json
import zipfile

import pytest
from document_support import SAMPLES, by_pipeline, hao, parsed, po_translation, rendered, texts
from linkify_it import LinkifyIt
from lxml import etree

from mt_cli import UserError
from mt_cli.config import DataConfig
from mt_cli.corpus.reading import read_pairs

# All the prose of each sample. Everything else must come out as it went in.
PROSE = {
    "callouts.md": "The dog runs fast.|Read this first|Read this|I like this book.",
    "cues.vtt": "Where is my book?|I don't know where\nyour book is.",
    "dialogue.srt": "Are you hungry?|I am tired.|Are you ready?|I am busy.|Where is my book?|I don't know.|Come here."
    "|dog barking|Come in.|Sit down.",
    "docusaurus.mdx": "Open the door|Be careful|The dog runs fast.|I like this book.|Read this first|Close the window."
    "|This is an apple.",
    "events.ass": "Where is my book?|I need it.",
    "mkdocs.md": "home|The dog runs fast.|Be careful|Close the window before you leave.|Open this"
    "|I like this book.|day|We went to school.|Buy the book|Apple|A red fruit.",
}


@pytest.mark.parametrize("name", PROSE)
def test_only_the_prose_changes(toy_bundle, name):
    expected = SAMPLES[name].decode()
    for prose in PROSE[name].split("|"):
        expected = expected.replace(prose, "好")
    for old, new in zip(expected.split("\n"), by_pipeline(toy_bundle, name).split("\n"), strict=True):
        if old.startswith("Press"):
            assert "++ctrl+s++" in new and ":material-check:" in new and "book" not in new
        else:
            assert new == old


def test_shortcodes_and_their_code_stay(toy_bundle):
    old, new = SAMPLES["hugo.md"].decode().split("\n"), by_pipeline(toy_bundle, "hugo.md").split("\n")
    dog, link, book = (after for before, after in zip(old, new, strict=True) if before != after)
    assert dog == book == "好" and '[好]({{< ref "book.md" >}})' in link


@pytest.mark.parametrize(
    ("name", "content", "prose"),
    [
        ("a.md", "---\n\ntitle: The cat\n---\nThe dog\n", ["The dog"]),
        ("a.md", "---\n\nThe cat\n\n---\n", ["The cat"]),
        ("a.md", "{{< note >}}\nThe dog\n{{< /note >}}\n{{< chart >}}\nred is one\n{{< /chart >}}\n", ["The dog"]),
        ("a.md", "The dog and\n{{< term id=cat >}}\nrun\n", ["The dog and <1/> run"]),
        ("a.md", "{% if a %}The dog{% else %}The cat{% endif %}\n", ["The dog<br 1/>The cat"]),
        (
            "a.md",
            "@@@ some thing\n\n:::{code-block}\nrun it\n:::\n\n:::{note}\n:class: red\nThe dog\n:::\n",
            ["The dog"],
        ),
        ("a.md", '- One\n\n    !!! note "Two"\n\n        Three\n\n            four()\n', ["One", "Two", "Three"]),
        ("a.md", '<div class="cards" markdown>\n- The dog\n- The cat\n</div>\n', ["The dog", "The cat"]),
        ("a.md", "<details>\n<summary>The <b>dog</b></summary>\n</details>\n", ["The <1>dog</1>"]),
        ("a.md", "\\begin{align}\nsome words\n\\end{align}\n\n--8<--\nmy file\n--8<--\n", []),
        ("a.md", "> The dog\\\n> The cat\n", ["The dog<br 1/>The cat"]),
        ("a.mdx", "export function A() {\n\n  return the dog\n}\n\nThe cat\n", ["The cat"]),
        ("a.mdx", "<Card\n  on={() => a > b}\n>\n\n        The dog\n\n</Card>\n", ["The dog"]),
        ("a.mdx", "The <A b={{c: 1}}>dog</A> is {age + 1}\n", ["The <1>dog</1> is <2/>"]),
        ("a.mdx", "<CodeBlock>\nrun the dog\n</CodeBlock>\n\n{\n/* the cat */\n}\n", []),
        ("a.html", '---\ntitle: A cat\n---\n<a href="{{ url("a") }}">The dog</a><textarea>a b</textarea>', ["The dog"]),
        ("a.json", '{"a": {"message": "The dog", "description": "A note"}}', ["The dog"]),
        ("a.arb", '{"@@locale": "en", "a": "The dog", "@a": {"description": "A note"}}', ["The dog"]),
        ("a.json", '{// "a": "A note"\n"b": "The dog /* runs */",}', ["The dog /* runs */"]),
        ("a.ass", "[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,A,,0,0,0,,{\\p1}m 0 0 l 9 9\n", []),
    ],
)
def test_syntax_is_not_prose(name, content, prose):
    assert texts(name, content) == prose


def test_a_bare_url_is_still_the_same_link():
    document = parsed("a.md", "Go to https://example.org/a and read `http://a.org/b` now\n")
    result = rendered(document, lambda _: "去https://example.org/a，读 `http://a.org/b`。").decode()
    assert LinkifyIt().match(result)[0].url == "https://example.org/a" and "`http://a.org/b`。" in result
    assert "https://example.org/a" in result.split()  # GitHub ends a link only at a space


@pytest.mark.parametrize(
    ("start", "heading"), [("", '## <a id="the-dog-1"></a>好'), ("+++\nweight = 1\n+++\n", "## 好 {#the-dog-1}")]
)
def test_a_link_still_leads_to_its_heading(toy_bundle, start, heading):
    result = by_pipeline(toy_bundle, "a.md", start + "# The dog\n\n[the dog](#the-dog-1)\n\n## The *dog*\n")
    assert result.replace("*好*", "").replace(" ", "") == f"{start}# 好\n\n[好](#the-dog-1)\n\n{heading}\n".replace(
        " ", ""
    )


def test_html_declares_its_new_language_and_encoding():
    page = '<html lang="en"><meta charset="windows-1252"><p title="The cat">The café’s <b>dog</b></p>'
    result = rendered(parsed("a.html", page.encode("cp1252")), lambda _: "<1>狗</1>好").decode()
    assert result == '<html lang="zh-CN"><meta charset="utf-8"><p title="The cat"><b>狗</b>好</p>'
    assert texts("page.html") == ["My dog", "The dog runs fast.", "I like <1/> very much."]


def test_json_changes_in_its_messages_alone():
    expected = json.loads(SAMPLES["en.json"])
    expected["door"]["open"], expected["days"], expected["books"] = "好", ["好", "好"], "好 | 好"
    expected["hello"], expected["quoted"] = "好 {{name}}, 好 <1>好</1>", "好 “好”\n好"
    result = hao("en.json")
    assert json.loads(result) == expected and '"size": 1.50},\n  "days"' in result
    assert [passage.key for passage in parsed("en.json").passages][:2] == ["door.open", "days.0"]


def test_yaml_keeps_its_styles_comments_and_other_types():
    expected = SAMPLES["en.yml"].decode().replace("The dog runs\n    very fast", "好")
    for prose in ("Open the door", "It''s my book", "The dog", "The cat", "The red apple", "First day", "Last day"):
        expected = expected.replace(prose, "好")
    for prose in ("The first line", "The second line", "The small cat"):
        expected = expected.replace(prose, "好")
    assert hao("en.yml") == expected.replace("en:", "zh-CN:", 1)


def test_android_strings_are_unescaped_and_escaped():
    assert [(passage.key, passage.text) for passage in parsed("strings.xml").passages] == [
        *[("open", "Don't open the door"), ("bold", "Read <1>this book</1>"), ("count", "Books of <1/>")],
        *[("entity", "Welcome to <1/>"), ("page", "<i>The dog</i>"), ("lines", "The dog\nThe cat")],
        *[("dogs[one]", "One dog"), ("dogs[other]", "%d dogs"), ("days[0]", "First day")],
    ]
    result = rendered(parsed("strings.xml"), lambda text: text.replace("dogs", "'5%' &").replace("One", "@")).decode()
    assert r">%d \'5%%\' &amp;<" in result.replace("5%\\", "5%%\\") and r">\@ dog<" in result
    assert "<![CDATA[<i>好</i>]]>" in hao("strings.xml") and r">好\n好<" in hao("strings.xml")


@pytest.mark.parametrize(
    ("name", "targets", "approved"),
    [
        (
            "version-1.xlf",
            {
                "new": "好 好",
                "empty": "好 ",
                "stale": "好",
                "done": "打开",
                "paired": "好 <b>好</b>",
                "half": "我累了。 好",
            },
            ["打开"],
        ),
        ("version-2.xlf", {"two": "好 好", "code": "好 "}, ["我累了。"]),
    ],
)
def test_xliff_gets_targets_that_await_review(tmp_path, name, targets, approved):
    (path := tmp_path / name).write_text(hao(name), "utf-8")
    root = etree.parse(path).getroot()
    assert {
        "".join(one.xpath("ancestor::*/@id")[-1]): "".join(one.itertext()) for one in root.iter("{*}target")
    } == targets
    assert root.xpath("//@target-language | //@trgLang") == ["zh-CN"]
    for target in root.iter("{*}target"):
        assert target.xpath("*/@id") == target.getparent().find("{*}source").xpath("*/@id")
    assert [pair.target for pair in read_pairs([str(path)], DataConfig()) if not pair.rejected] == approved
    assert not texts(name, path.read_bytes())


def test_a_declared_encoding_is_read_and_replaced():
    saved = SAMPLES["version-2.xlf"].decode().replace("UTF-8", "GB2312").encode("gbk")
    assert hao("a.xlf", saved) == hao("version-2.xlf")


def test_xliff_in_another_language_is_refused():
    with pytest.raises(UserError, match="translations into ja"):
        parsed("a.xlf", SAMPLES["version-2.xlf"].replace(b'srcLang="en"', b'srcLang="en" trgLang="ja"'))


def zip_of(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", "[" * 101, "nested over 100"),
        ("a.yaml", "[" * 101, "nested over 100"),
        ("a.xlf", "<a>" * 101, "nested over 100"),
        ("a.json", '{"a":\n"b" "c"}', "line 2: not valid JSON"),
        ("a.yaml", "a: b\nc: d: e", "line 2: not valid YAML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b SYSTEM "other.txt">]><resources>&b;</resources>', "entity b"),
        ("a.xlf", '<!DOCTYPE a [<!ENTITY b "c"><!ENTITY d "&b;&b;">]><xliff>&d;</xliff>', "entity d"),
        ("a.docx", zip_of({"word/document.xml": " " * (5 << 20)}), "200 times"),
        ("a.docx", zip_of({"a.txt": ""}), "not a Word document"),
        ("a.vtt", "The dog", "WEBVTT"),
        ("a.html", b" " * (33 << 20), "over 32 MB"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_bad_files_are_refused(name, content, message):
    with pytest.raises(UserError, match=message):
        parsed(name, content)


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_in_place_keeps_a_bom_and_line_ends(mt, toy_run, tmp_path, name):
    (path := tmp_path / name).write_bytes("\ufeffThe dog runs fast\r\n\r\n".encode())
    assert mt("translate", "--model", toy_run, "--input", path, "--in-place").status == 0
    assert path.read_bytes().decode() == "\ufeff狗跑得快\r\n\r\n"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.md", '{\n "title": "the dog",\n\n "a": {"b": "the cat"}\n}\n\nthe cat\n', None),
        ("a.md", "Title: the dog\nAuthors: the cat\n    the dog\n\nthe cat\n", None),
        ("a.md", "==red dog==", "==好=="),
        ("a.md", "^^red dog^^", "^^好^^"),
        ("a.md", "^[the cat]", "^[好]"),
        ("a.md", "the H~2~O", "好 H~2~O"),
        ("a.md", "the [@the-dog, p. 3]", "好 [@the-dog, p. 3]"),
        ("a.md", "[the dog][]", "[好][the dog]"),
        ("a.html", "the &#123;&#123;dog&#125;&#125;", "好 &#123;&#123;dog&#125;&#125;"),
        ("a.html", "the dog&#64;a.org", "好 dog&#64;a.org"),
        ("a.xml", '<resources><item type="string">the ^1</item></resources>', '<resources><item type="string">好 ^1<'),
        ("a.json", '["the dog runs.|the dogs run."]', '["好|好"]'),
        ("a.json", '["the dog|:count dogs"]', '["好|'),
        ("a.json", '["{0} the dog|]1,Inf[ the dogs"]', '["{0} 好|]1,Inf[ 好"]'),
    ],
)
def test_the_syntax_of_other_tools_survives(toy_bundle, name, content, expected):
    expected = expected or content.removesuffix("the cat\n") + "好"
    assert by_pipeline(toy_bundle, name, content).replace(" ", "").startswith(expected.replace(" ", ""))


@pytest.mark.parametrize("text", ["#好", ": 好"])
def test_a_translation_cannot_begin_a_heading_or_a_definition_in_mkdocs(text):
    assert rendered(parsed("a.md", "The dog"), lambda _: text) == b"The dog"


def test_every_declaration_of_a_page_is_changed_and_none_in_a_comment():
    page = '<?xml version="1.0" encoding="{}"?><html xml:lang="{}" lang="{}"><head>{}<!-- <meta charset="gbk"> -->{}'
    saved = page.format("ISO-8859-1", "en", "en", "", "The dog")
    assert hao("a.html", saved) == page.format("UTF-8", "zh-CN", "zh-CN", '<meta charset="utf-8">', "好")
    meta = '<meta name="about" content="the charset=gbk"><meta http-equiv=Content-Type content="text/html; charset={}">'
    assert hao("a.html", meta.format("us-ascii") + "The dog") == meta.format("utf-8") + "好"


def test_chinese_in_a_file_that_claims_to_be_english_is_kept():
    po, _ = po_translation({"msgid": "The dog", "msgstr": "狗"}, {"msgid": "A cat", "msgstr": "A cat"}, language="en")
    assert [(entry.msgstr, entry.fuzzy) for entry in po] == [("狗", False), ("好", True)]
    unit = '<trans-unit id="1"><source>{}</source><target state="final">{}</target></trans-unit>'.format
    units = unit("The dog", "狗") + unit("A cat", "A cat")
    saved = f'<xliff version="1.2"><file source-language="en" target-language="en"><body>{units}</body></file></xliff>'
    assert etree.fromstring(hao("a.xlf", saved)).xpath("//target/text()") == ["狗", "好"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("en.yml", "# en: Rails\n---\nen:\n  en: The dog\n", "# en: Rails\n---\nzh-CN:\n  en: 狗\n"),
        ("a.json", '{"en-GB": {"a": "The dog"}}', '{"zh-CN": {"a": "狗"}}'),
        ("a.arb", '{"@@locale": "en", "a": "The dog"}', '{"@@locale": "zh_CN", "a": "狗"}'),
    ],
)
def test_a_file_that_names_its_locale_gets_the_targets(name, content, expected):
    assert parsed(name, content).render(["狗"]).decode() == expected
