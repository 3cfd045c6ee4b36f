"""Whatever the translation is, the file stays valid and keeps its structure. Other parsers are the judges."""

import io
import json
import re
import time
from collections import Counter
from html.parser import HTMLParser
from itertools import chain
from random import Random

import docx
import polib
import pysubs2
import pytest
import yaml
from document_support import SAMPLES, TEXT_SAMPLES, hao, parsed, rendered
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt

from mt_cli import UserError
from mt_cli.engines import Hypothesis
from mt_cli.translate.document import translate_document
from mt_cli.translate.translator import Translator

SYNTAX = [
    *"好 '\"\\<>&{}[]()|#*_`:,-@?%\n\t\x00\x85",
    "-->",
    "]]>",
    "&amp;",
    ": ",
    " #",
    "- ",
    "1. ",
    "<b>",
    "<9/>",
    "no",
]
NOISE = st.lists(st.sampled_from(SYNTAX) | st.characters(), max_size=4).map("".join)
TAG = re.compile(r"</?\d+>|<(?:br )?\d+/>")


def shape(value):
    if isinstance(value, dict):
        return [(key, shape(item)) for key, item in value.items()]
    return [shape(item) for item in value] if isinstance(value, list) else str if isinstance(value, str) else value


def xml_structure(content):
    root = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
    for text in root.xpath("//string/text() | //item/text()"):
        assert not re.search(r"['\"]", re.sub(r'\\.|^"|"$', "", text))  # aapt refuses these unescaped
    ours = root.xpath("//*[@from='mt' or @category='mt'] | //*[local-name()='notes']")
    return Counter((str(node.tag), tuple(node.items())) for node in root.iter() if node not in ours)


def html_structure(content):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda name, attributes: tags.append((name, str(attributes)))
    parser.handle_endtag = parser.handle_comment = parser.handle_decl = lambda name: tags.append((name, ""))
    parser.feed(content.decode())
    parser.close()
    return sorted(tag for tag in tags if tag[0] != "meta")


def markdown_structure(content):
    tokens = MarkdownIt("commonmark").enable("table").parse(content.decode())
    lines = re.findall(r"(?m)^(?:[:/!?=]{3}|\{[{%/]|import|export)\W*", content.decode())
    return [(token.type, token.tag) for token in tokens], [line.strip()[:3] for line in lines]


def word_structure(content):
    document = docx.Document(io.BytesIO(content))
    paragraphs = [*document.paragraphs, *document.tables[0].cell(0, 0).paragraphs]
    return [(one.style.name, one.text.count("\t")) for one in paragraphs]


class AnyTag(yaml.SafeLoader):
    pass


AnyTag.add_constructor(None, lambda loader, node: (node.tag, node.value))
STRUCTURE = {
    "json": lambda content: shape(json.loads(content)),
    "yml": lambda content: shape(list(yaml.load(content, AnyTag).values())),  # under its locale
    "pot": lambda content: [
        (entry.msgid, entry.msgctxt) for entry in polib.pofile(content.decode().replace("\u2028", ""))
    ],
    "html": html_structure,
    "docx": word_structure,
    **dict.fromkeys(("xml", "xlf"), xml_structure),
    **dict.fromkeys(("md", "mdx"), markdown_structure),
    **dict.fromkeys(
        ("srt", "vtt", "ass"),
        lambda content: [(cue.start, cue.end, cue.style) for cue in pysubs2.SSAFile.from_string(content.decode())],
    ),
}
DOCUMENTS = {name: parsed(name) for name in SAMPLES}


def has_its_structure(name, content):
    structure = STRUCTURE[name.rpartition(".")[2]]
    return structure(content) == structure(hao(name).encode() if name.endswith(".xlf") else SAMPLES[name])


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=12)
@given(noise=st.lists(NOISE, min_size=4, max_size=12), seed=st.integers(0, 99))
def test_any_text_gives_a_valid_file_of_the_same_structure(name, noise, seed):
    random = Random(seed)

    def translate(text):
        tags = TAG.findall(text)
        if random.random() < 0.2:
            random.shuffle(tags)
        return "".join(random.choice(noise) + tag for tag in [*tags, ""])

    assert has_its_structure(name, rendered(DOCUMENTS[name], translate))


class RandomWriter:
    name = "random"

    def __init__(self, tokenizer):
        self._tokenizer, self._random = tokenizer, Random(1)

    def search(self, sources, decoding, nbest):
        pieces = [*([symbol] for symbol in self._tokenizer.symbols.ids), *map(self._tokenizer.encode, SYNTAX * 2)]
        return [[Hypothesis(list(chain(*self._random.choices(pieces, k=6))), -1.0)] for _ in sources]


@pytest.mark.parametrize("name", SAMPLES)
def test_an_engine_that_writes_at_random_breaks_nothing(toy_bundle, name):
    translator = Translator(toy_bundle, RandomWriter(toy_bundle.vocabulary.target))
    content = translate_document(translator, SAMPLES[name], name).content
    assert content != SAMPLES[name] and has_its_structure(name, content)


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.endswith((".pot", ".xlf"))])
def test_an_identity_translation_gives_the_input_back(name):
    mixed = b"\xef\xbb\xbf" + SAMPLES[name].replace(b"\n", b"\r\n", 3)
    for content in [SAMPLES[name], mixed] if name in TEXT_SAMPLES else [SAMPLES[name]]:
        assert rendered(parsed(name, content), str) == content


@pytest.mark.parametrize("name", [name for name in SAMPLES if name.endswith((".pot", ".xlf"))])
def test_an_identity_translation_copies_each_source_to_its_target(name):
    content = rendered(DOCUMENTS[name], str)
    if name.endswith(".pot"):
        entries = [entry for entry in polib.pofile(content.decode()) if entry.fuzzy and "\\342" not in entry.msgid]
        pairs = [(entry.msgid_plural or entry.msgid, entry.msgstr or entry.msgstr_plural[0]) for entry in entries]
    else:
        sides = [[side.getprevious(), side] for side in etree.fromstring(content).iter("{*}target")]
        pairs = [["".join(side.itertext()) for side in both] for both in sides]
        pairs = [pair for pair in pairs if pair[1].isascii()]
    assert pairs and all(source == target for source, target in pairs)


@pytest.mark.parametrize("name", TEXT_SAMPLES)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("utf-8", "\r")])
def test_a_file_saved_another_way_keeps_its_bom_and_line_ends(name, encoding, line_end):
    saved = SAMPLES[name].decode().replace("\n", line_end).encode(encoding)
    expected = hao(name).replace("\n", line_end)
    if encoding != "utf-8":
        expected = "\ufeff" + expected.replace('<meta charset="utf-8">', "")
    assert hao(name.upper(), saved) == expected


WORDS = st.sampled_from(["The dog", 'It\'s: a #1 "cat"', "The dog\nruns\n", "The dog runs fast " * 9 + "today"])
TREES = st.recursive(
    WORDS | st.integers() | st.none(),
    lambda items: st.lists(items, max_size=3) | st.dictionaries(st.text('a :"好', max_size=3), items, max_size=3),
    max_leaves=6,
)


@given(tree=TREES, noise=NOISE, style=st.sampled_from([None, "'", '"', "|", ">", "json"]), is_flow=st.booleans())
def test_json_and_yaml_values_read_back_as_they_were_translated(tree, noise, style, is_flow):
    if style == "json":
        name, load, saved = "a.json", json.loads, json.dumps({"top": tree}, indent=None if is_flow else 2)
    else:
        saved = yaml.dump({"top": tree}, default_style=style, default_flow_style=is_flow, allow_unicode=True)
        name, load = "a.yaml", yaml.safe_load
    document = parsed(name, saved)
    word = next(text for text in [noise.strip(), "好"] if document.accepts(_DOG, text))

    def expected(value):
        if isinstance(value, dict):
            return {key: expected(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(expected, value))
        return word + "\n" * value.endswith("\n") if isinstance(value, str) else value

    assert load(rendered(document, lambda text: word)) == {"top": expected(tree)}


_DOG = parsed("a.txt", "The dog").passages[0]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gets_a_message_or_is_read(name):
    random, content = Random(0), SAMPLES[name]
    for _ in range(8 if name.endswith(".docx") else 40):
        start, end = sorted(random.choices(range(len(content)), k=2))
        try:
            document = parsed(name, content[:start] + content[min(end, start + random.choice([1, 9, 9999])) :])
        except UserError as error:
            assert name in str(error)
        else:
            assert isinstance(rendered(document, lambda text: "好"), bytes)


@pytest.mark.parametrize(
    ("name", "start", "unit"),
    [
        *(("a.md", "", unit) for unit in ("{{< a\n", "{% a %}\n", "<A b={\n", "`a ", "[a](", "# a\n", "\\[\n", "<a ")),
        *(("a.md", "", unit) for unit in ("==a ", "^[a ", "[@a ", "a~", "[a][] ")),
        *(("a.html", "", unit) for unit in ("&#", "<!-- ", '<meta a="')),
        *(("a.mdx", "", unit) for unit in ("{\n\n", "<!--\n\n", "import {\n\n", '<a b="\n\n')),
        *(("a.html", "", unit) for unit in ("{{ ", "{% ", "<% ", "{# ", "<meta ", "<b>a", "<![CDATA[")),
        *(("a.json", "", unit) for unit in ('"\\', "/*", ", ")),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n", "<a "),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n", "a\\N"),
    ],
)
def test_time_is_linear(name, start, unit):
    started = time.process_time()
    try:
        rendered(parsed(name, start + unit * (20_000 // len(unit))), lambda text: text + "好")
    except UserError as error:
        assert name in str(error)
    assert time.process_time() - started < 2
