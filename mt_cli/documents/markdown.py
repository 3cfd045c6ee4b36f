"""Markdown and MDX. markdown-it finds the prose, which is replaced in place, so the markup is not reformatted."""

import re
from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from mt_cli.documents import MAX_NESTING, Document, Passage, Slot, Target, from_slots, html
from mt_cli.documents.inline import Code, Inline, Part
from mt_cli.documents.site_syntax import SiteSyntax, is_syntax, site_block
from mt_cli.documents.source import Source
from mt_cli.io.input_file import InputFile
from mt_cli.text.chinese import HANZI

_CODE_SPAN = r"(?<!`)(?P<ticks>`++)(?:[^`]++|(?!(?P=ticks)(?!`))`++){0,50}+(?P=ticks)"
_LINK_TARGET = r"\]\((?:[^()]|\([^()]*+\))*+\)"
_SHORT_REFERENCE = re.compile(rf"{_CODE_SPAN}|(?<![\]\\])\[(?P<label>[^\[\]]++)\](?:\[\]|(?![(\[:]))")
_MAY_BEGIN_CODE = re.compile(
    rf"""{_CODE_SPAN} | {_LINK_TARGET} | \\. | (?P<code>[<{{])
      | (?<![\w=^]) (?P<opening> ==(?=\w[^=^`<>{{}}]*+(?<!\ )==) | \^\^(?=\w[^=^`<>{{}}]*+(?<!\ )\^\^) )   # ==marked==
            (?P<marked>[^=^]++) (?P=opening)
      | (?P<note>\^\[) (?P<noted>[^\[\]`<>{{}}]++) \] (?![(\[])                                       # ^[a footnote]
      | (?P<word> \[-?@[^\[\]]++\] (?![(\[])                                                          # [@citation]
          | (?<![\w~^/=?&.-]) [A-Za-z\d]*+ (?: (?: ~[\w+-]++~ | \^[\w+-]++\^ ) [A-Za-z\d]*+ )++ (?![~^])  # H~2~O
        )""",
    re.VERBOSE,
)
_BARE_URL = re.compile(
    rf"{_CODE_SPAN}|{_LINK_TARGET}|<[^<>]*+>|\[[^\[\]]*+(?=\][(\[])|(?P<url>(?:https?://|www\.)[!-;=-~]++)"
    r"(?=(?P<next>[^\x00-\x7f])?)"
)
_FRAGMENT = re.compile(r"""#([\w%.:-]++)(?=[)"'>]| ["'])|^ *\[[^\]\n]++\]: *[^\s#]*+#([\w%.:-]++)""", re.MULTILINE)
_HEADING_ID = re.compile(r" *(?:\\?\{ ?:? ?[#.][^{}]*+\}|\{/\*[^{}]*\*/\}|\^[\w-]+)$")
_MDX_IMPORT = re.compile(r"""^import [\w{}, ]+ from ['"]@(?:theme|site|docusaurus)/""", re.MULTILINE)
# Hugo leaves out raw HTML, and GitHub would show {#id} as text.
_TAKES_HEADING_IDS = re.compile(r"\A\+\+\+|\{\{[<%]|^(?:weight|linkTitle): |^#.*\{#[\w-]+\}$", re.MULTILINE)
_SYNTAX = "|{}<\\"  # what can end a table's cell or begin a template, a tag or an escape
_NO_MARKUP = re.compile(r"[^\W\d_](?:[\w ,.;?!'\"()-](?<!_)|[^\x00-\x7f])*+")
_KINDS = {"list_item_open": "li", "blockquote_open": "quote", "dd_open": "dd", "footnote_reference_open": "footnote"}


class _Line(NamedTuple):
    start: int
    end: int


def parse(file: InputFile, target: Target) -> Document:
    source = Source.read(file)
    reader = _Reader(source, file.unpacked_name.suffix == ".mdx", target.linked)
    return from_slots(source, reader.slots())._replace(fits=reader.fits, anchors=reader.anchors)


def linked_anchors(text: str) -> set[str]:
    """What follows the # in each link. A match that is no link does no harm."""
    return {unquote(inline or defined) for inline, defined in _FRAGMENT.findall(text)} if "#" in text else set()


class _Reader:
    def __init__(self, source: Source, is_mdx: bool, linked: frozenset[str]) -> None:
        self._source, self._text = source, source.text
        self._is_mdx = is_mdx or bool(_MDX_IMPORT.search(source.text))
        self._linked = _by_words(linked), _by_words.__wrapped__(frozenset(linked_anchors(source.text)))
        self._takes_heading_ids = bool(_TAKES_HEADING_IDS.search(source.text))
        self._headings = Counter[str]()
        self._references: dict[str, Any] = {}
        self.anchors: list[str] = []

    def slots(self) -> Iterator[Slot]:
        text, front = self._text, match[0] if (match := html.FRONT_MATTER.match(self._text)) else ""
        body = re.sub(".", " ", front) + text[len(front) :]
        known: dict[str, Any] = {"syntax": SiteSyntax(body, self._is_mdx), "references": self._references}
        tokens = _parser(self._is_mdx, reads_inline=False).parse(body, known)
        starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]
        opened, done = list[Token](), 0
        for token in tokens:
            if token.nesting:
                opened = [*opened, token] if token.nesting > 0 else opened[:-1]
            if not token.map or not (content := token.content.strip()):
                continue
            first, parent = token.map[0], opened[-1].tag if opened else ""
            if token.type == "title":
                yield from self._slot([_Line(start := token.meta["start"], start + len(content))], "title")
            elif token.type == "html_block" and not any(outer.tag == "blockquote" for outer in opened):
                start = text.find(content.partition("\n")[0], starts[first])
                yield from html.slots(self._source, start, starts[token.map[1]])
            elif token.type == "inline" and parent in ("th", "td"):
                cell = content.replace("|", "\\|")
                if (start := text.find(cell, max(done, starts[first]), starts[first + 1])) >= 0:
                    yield from self._slot([_Line(start, done := start + len(cell))], "td")
            elif token.type == "inline":
                kind = next((_KINDS[outer.type] for outer in reversed(opened) if outer.type in _KINDS), "p")
                lines = list[_Line]()
                for number, line in enumerate(map(str.strip, token.content.split("\n")), first):
                    if line and (start := text.rfind(line, *starts[number : number + 2])) >= 0 and not is_syntax(line):
                        lines.append(_Line(start, start + len(line)))
                    else:
                        yield from self._slot(lines, kind)
                        lines = []
                yield from self._slot(lines, kind if parent == "p" else parent)

    def fits(self, passage: Passage, translation: str) -> bool:
        syntax = _SYNTAX + '"]' * (passage.kind == "title")
        if any(translation.count(mark) > passage.text.count(mark) for mark in syntax):
            return False
        if translation.lstrip().startswith(("#", ":")) and not passage.text.startswith(("#", ":")):
            return False  # a heading or a definition, to Python-Markdown
        if _NO_MARKUP.fullmatch(passage.text) and _NO_MARKUP.fullmatch(translation) and not translation.isascii():
            return True  # most passages
        return self._markup(passage.text) == self._markup(translation)

    def _markup(self, inline: str) -> Counter[str]:
        """Parsed as a block, so that a translation which would begin a list or a heading shows."""
        inline = re.sub(r"<br \d+/>", "  \n", inline)
        known = {"syntax": SiteSyntax(inline, self._is_mdx), "references": ChainMap({}, self._references)}
        return Counter(_described(_parser(self._is_mdx, reads_inline=True).parse(inline, known)))

    def _slot(self, lines: list[_Line], kind: str) -> Iterator[Slot]:
        if not lines:
            return
        (start, _), (last, end) = lines[0], lines[-1]
        is_heading = kind[0] == "h"
        if own_id := _HEADING_ID.search(self._text, max(last, end - 200), end) if is_heading else None:
            end = own_id.start()
        inline = Inline(self._parts([*lines[:-1], _Line(last, end)]))
        if inline.has_words:
            anchors = self._anchors_of(inline.text) if is_heading and not own_id else []
            passage = Passage(self._source.line_at(start), inline.text, kind=kind, plain=inline.plain, inline=inline)
            yield Slot(start, end, passage, partial(self._written, inline, anchors))

    def _parts(self, lines: list[_Line]) -> Iterator[Part]:
        """Join a paragraph's lines, since a soft break between Chinese characters would show as a space."""
        text, pieces = self._text, [self._text[slice(*lines[0])]]
        for (_, end), (start, next_end) in pairwise(lines):
            if (has_backslash := text[end - 1] == "\\") or text.startswith("  ", end):
                yield from self._with_codes("".join(pieces).removesuffix("\\"))
                yield Code("break", text[end - has_backslash : start], text=" ")
                pieces = []
            elif not (HANZI.match(text, start) and not text[end - 1].isascii()):
                pieces.append(" ")
            pieces.append(text[start:next_end])
        yield from self._with_codes("".join(pieces))

    def _with_codes(self, text: str) -> Iterator[Part]:
        """The translator knows Markdown and plain tags. Templates and JSX, which can hold anything, become codes."""
        text = _SHORT_REFERENCE.sub(self._in_full, text) if self._references or "][]" in text else text
        syntax, done, place = SiteSyntax(text, self._is_mdx), 0, 0
        while found := _MAY_BEGIN_CODE.search(text, place):
            start, place = found.span()
            if parts := _extension(found):
                yield from (text[done:start], *parts)
                done = place
            if not found["code"] or not (end := syntax.end_of_markup(start)):
                continue
            raw, place = text[start:end], end
            tag = re.match(r"<(/?)([\w.:-]*)", raw)
            if tag and not self._is_mdx and "{" not in text:
                continue
            if not tag:
                code = html.template_code(raw)
            elif raw.endswith("/>") or tag[2] == "img" or (not tag[1] and raw.endswith(f"</{tag[2]}>")):
                code = Code("break" if tag[2] == "br" else "word", raw)
            else:
                code = Code("close" if tag[1] else "open", raw, tag[2])
            yield from (text[done:start], code)
            done = end
        yield text[done:]

    def _in_full(self, match: re.Match[str]) -> str:
        """Rewrite [the guide] as [the guide][the guide], so that translating the text does not break the reference."""
        if not (label := match["label"]):
            return match[0]
        # A site may define it elsewhere, as mkdocstrings does for the names of an API.
        is_foreign = (
            match[0].endswith("][]")
            and "`" not in label
            and not match.string[match.start() - 1 : match.start()].isalnum()
        )
        return f"[{label}][{label}]" if is_foreign or normalizeReference(label) in self._references else match[0]

    def _anchors_of(self, heading: str) -> list[str]:
        """The anchors by which links find this heading. A site would make another from its translation."""
        words = _words(re.sub(rf"{_LINK_TARGET}|\]\[[^\[\]]*+\]|</?[\w ]++/?>|:[a-z_-]+:", "", heading))
        repeats = self._headings[words]
        self._headings[words] += 1
        name = f"{words}{repeats or ''}"
        anchors = sorted({anchor for linked in self._linked for anchor in linked.get(name, ())}) if words else []
        self.anchors += anchors
        return anchors

    def _written(self, inline: Inline, anchors: list[str], translation: str) -> str:
        if "://" in translation or "www." in translation:
            translation = _with_urls_apart(translation, inline.text)
        text = inline.write(translation.strip())
        if anchors and self._takes_heading_ids and len(anchors) == 1:
            return f"{text} {{#{anchors[0]}}}"
        return "".join(f'<a id="{anchor}"></a>' for anchor in anchors) + text


@cache
def _parser(is_mdx: bool, reads_inline: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable(["table", "strikethrough"])
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True).use(deflist_plugin)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False)
    parser.block.ruler.before("table", "site", site_block, {"alt": ["paragraph", "reference", "blockquote"]})
    return parser.disable(["code", "html_block"] * is_mdx + ["inline"] * (not reads_inline))


def _extension(found: re.Match[str]) -> list[Part]:
    """The inline syntax of PyMdown and Pandoc, which the translator does not know."""
    if found["word"]:
        return [Code("word", found[0], text=found[0])]
    if found["note"]:
        return [Code("open", "^[", "^["), found["noted"], Code("close", "]", "^[")]
    mark = found["opening"]
    return [Code("open", mark, mark), found["marked"], Code("close", mark, mark)] if mark else []


def _words(text: str) -> str:
    """The same for a heading and its anchor, whichever site made that."""
    return "".join(filter(str.isalnum, text.lower()))


@lru_cache(1)  # a folder's files all ask about the same anchors
def _by_words(anchors: frozenset[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for anchor in anchors:
        if re.fullmatch(r"[\w.:-]+", anchor):
            found[_words(anchor)].append(anchor)
    return found


def _with_urls_apart(translation: str, source: str) -> str:
    """A bare URL is a link from one space to the next, so it would swallow Chinese punctuation and what follows."""

    def spaced(match: re.Match[str]) -> str:
        # A URL with Chinese in its path goes on as it does in the source.
        if not match["url"] or (match["next"] and match[0] + match["next"] in source):
            return match[0]
        before = translation[match.start() - 1 : match.start()]
        return " " * (not before.isascii()) + match[0] + " " * bool(match["next"])

    return _BARE_URL.sub(spaced, translation)


def _described(tokens: Sequence[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type not in ("text", "softbreak"):
            is_literal = token.type in ("code_inline", "html_inline", "math_inline")
            yield f"{token.type} {token.attrs} {token.content if is_literal else ''}"
        yield from _described(token.children or ())
