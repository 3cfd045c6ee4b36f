"""HTML. The text between block-level tags is replaced where it stands, so the markup is not written anew."""

import html
import re
from collections.abc import Iterator
from functools import partial

from mt_cli.documents import Document, Passage, Slot, Target, from_slots
from mt_cli.documents.inline import Code, Inline, Part, split_at, with_words
from mt_cli.documents.source import Edit, Source
from mt_cli.documents.xml import declare_utf8
from mt_cli.io.input_file import InputFile
from mt_cli.text.html import MARKUP, VOID, is_translated, untranslated_ranges

FRONT_MATTER = re.compile(  # after a blank line, only a key shows that the dashes are not a rule
    r"""\s*(---|\+\+\+)[ \t]*\n (?: (?![ \t]*\n) | (?=(?:[ \t]*\n|\#.*\n)*+[\w"'-]+\ *(?::\s|=)) )
        (?s:.*?) ^(?:\1|\.\.\.)[ \t]*$
      | \{ \s*+ "[^"\n]*+" \ *+ : (?s:.*?) ^\}[ \t]*$                                    # Hugo's JSON
      | (?i:title|template): \ .* (?: \n (?: [\w-]++: | \ {4} ) .* )*+ (?=\n[ \t]*\n)   # MkDocs's, with no dashes
    """,
    re.MULTILINE | re.VERBOSE,
)
# Liquid, Jinja, Go templates, ERB and PHP. Each pattern stops at its own next opening, so matching is linear.
TEMPLATE = r"\{\{(?:[^{}]|\{(?!\{)|\}(?!\}))*+\}\}+|\{%(?:[^%{]|%(?!\})|\{(?!%))*+%\}"
_TEMPLATE = re.compile(rf"{TEMPLATE}|\{{#[^#]*+#\}}|<([%?])(?:(?!<\1|\1>).)*+\1>", re.DOTALL)
STATEMENT = re.compile(r"\{[%#]|<[%?](?!=)|\{\{-?\s*(?:[#/]|[<%]\s*/|(?:if|else|end|range|with|define|block)\b)")

# These tags stay inside a sentence, and any other tag ends it.
_INLINE = re.compile(
    "a|abbr|acronym|b|bd[io]|big|cite|code|data|del|dfn|em|font|i|img|ins|kbd|mark|nobr|q|s|samp|small|span|strike"
    "|strong|su[bp]|time|tt|u|var|wbr"
)
_CODE = ("code", "kbd", "samp", "tt", "var")
# A word that has {, } or @ as an entity, which hides it from a template engine or from collectors of addresses.
_HIDDEN_SYNTAX = re.compile(
    r"(?<![!-~])(?=[!-~]*?&(?:\#0*(?:64|12[35])|\#[xX]0*(?:40|7[bdBD])|[lr](?:brace|cub)|commat);)[!-~]++"
)
_LANGUAGE = re.compile(r"""\s(?:xml:)?lang\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_CHARSET = re.compile(
    r"""<meta\b(?:[^<>"']|"[^"<>]*+"|'[^'<>]*+')*?(?:["']text/html;?\s*)?charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE
)
_COMMENT = re.compile(r"<!--(?:[^-<]|-(?!->)|<(?!!--))*+-->")
_HEAD = [re.compile(rf"<{name}(?:\s[^<>]*+)?>", re.IGNORECASE) for name in ("head", "html", "!doctype")]


def parse(file: InputFile, target: Target) -> Document:
    source = Source.read(file)
    start = front.end() if (front := FRONT_MATTER.match(source.text)) else 0
    return from_slots(source, slots(source, start, len(source.text)), list(_declarations(source, target)))


def parse_fragment(text: str) -> Document:
    source = Source(text)
    return from_slots(source, slots(source, 0, len(source.text)))


def slots(source: Source, start: int, end: int) -> Iterator[Slot]:
    """The passages of the HTML that is in this stretch of the source."""
    text, parts, kind = source.text[start:end], list[Part](), ""
    # A template may hold anything, such as quotation marks inside an attribute, so tags are found with it blanked.
    hidden = _TEMPLATE.sub(lambda template: "\0" * len(template[0]), text)
    begins = done = 0
    for tag_start, tag_end, name, code in [*_markup(text, hidden), (len(text), len(text), "", None)]:
        parts += _text_parts(text[done:tag_start])
        done = tag_end
        if code:
            parts.append(code)
            continue
        if tag_start > begins and (inline := Inline(parts)).has_words:
            raw = text[begins:tag_start]
            first = start + begins + len(raw) - len(raw.lstrip())
            passage = Passage(source.line_at(first), inline.text, kind=kind, plain=inline.plain, inline=inline)
            yield Slot(first, start + begins + len(raw.rstrip()), passage, partial(_written, inline))
        parts, begins, kind = [], done, name


def template_code(raw: str) -> Code:
    """A statement, such as {% if a %}, is a break. Anything else stands for a word."""
    return Code("break", raw) if STATEMENT.match(raw) else Code("word", raw, text=raw)


def _written(inline: Inline, translation: str) -> str:
    return inline.write(translation, partial(html.escape, quote=False)).strip()


def _markup(text: str, hidden: str) -> Iterator[tuple[int, int, str, Code | None]]:
    """Each piece of markup: its start, end and name, and its code if it is inside a sentence."""
    place, untranslated = 0, dict[int, int]()
    while tag := MARKUP.search(hidden, place):
        start, name, closes = tag.start(), (tag["name"] or "").lower(), tag[0][1] == "/"
        is_inline = start not in untranslated and bool(_INLINE.fullmatch(name))
        if start not in untranslated and name and not closes and (name in _CODE or is_translated(tag[0]) is False):
            untranslated |= (own := untranslated_ranges(hidden, start))
            is_inline &= len(own) == 1
        place = max(untranslated.get(start, 0), tag.end())
        raw, code = text[start:place], None
        if is_inline and (start in untranslated or VOID.fullmatch(name) or raw.endswith("/>")):
            code = Code("word", raw, text=html.unescape(MARKUP.sub("", raw)))
        elif is_inline:
            code = Code("close" if closes else "open", raw, name)
        yield start, place, "" if closes else name, code


def _text_parts(text: str) -> Iterator[Part]:
    for part in with_words(_HIDDEN_SYNTAX, split_at(_TEMPLATE, text, lambda template: template_code(template[0]))):
        # The model reads characters for entities, no soft hyphens, and one line.
        yield re.sub(r"\s+", " ", html.unescape(part).replace("\xad", "")) if isinstance(part, str) else part


def _declarations(source: Source, target: Target) -> Iterator[Edit]:
    """A browser picks its fonts by the page's language, and garbles UTF-8 that is not declared."""
    text = _COMMENT.sub(lambda comment: " " * len(comment[0]), source.text)
    yield from declare_utf8(text)
    if root := _HEAD[1].search(text):
        for language in _LANGUAGE.finditer(text, *root.span()):
            if not target.is_named_by(language[1]):
                yield Edit(*language.span(1), target.tag)
    if charset := _CHARSET.search(text):
        if charset[1].lower() != "utf-8":
            yield Edit(*charset.span(1), "utf-8")
    elif not source.style.bom and (head := next(filter(None, (tag.search(text) for tag in _HEAD)), None)):
        yield Edit(head.end(), head.end(), '<meta charset="utf-8">')
