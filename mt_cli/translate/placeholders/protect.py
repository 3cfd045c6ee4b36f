"""Finds the spans that must not be translated (markup, code, glossary terms) and replaces each with a mark."""

import re
from collections import Counter
from typing import NamedTuple

from mt_cli.text.chinese import HANZI
from mt_cli.text.html import is_translated, untranslated_ranges
from mt_cli.translate.placeholders import MARKS, Mark, Masked, Span, take_spans
from mt_cli.translate.placeholders.glossary import Glossary
from mt_cli.translate.placeholders.markup import LAYOUT_TAGS, LINK, MAY_HAVE_MARKUP, hide_links, scanner

_BY_POSITION = re.compile(r"%(?![%({<]|\d++\$|L?\d++$|\w\w++%)|\{[:!}]|^\[(?:/|[biu]\]|\w+=)")
_RUNS_ON = re.compile(r"[/\\@#]|[.:]\w|^[-|]|_$")  # a path, a mention, a host, a flag, [1]_
_STARTS_LINK_OR_PATH = re.compile(rf"[\w.|{LINK}]|\\\\\w|\[\S+\]_")  # and not code in backticks, which has an end
_REFERENCE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9-]*$")  # as in reStructuredText's Python_
_PLURAL_POSSESSIVE = re.compile(rf"(?<={Mark.TERM})['’](?= \w)")
_SINGLE_QUOTATION = re.compile(rf"(?<![\w{Mark.TERM}])['‘]")
_FOR_A_NUMBER = re.compile(r"^%(?![{<]).*[difu]$|^#$|:[^{}]*[df]\}$|count|num|total|(?<![a-z])(n|cnt|days|max|min)\b")
_WORDLESS_PAIR = re.compile(
    f"{Mark.OPEN}[^A-Za-z\u00c0-\u1fff\u3400-\u9fff{Mark.TERM}{Mark.OPEN}-{Mark.FIXED}]*{Mark.CLOSE}"
)
_TOUCHING = re.compile(f"[{Mark.PLACEHOLDER}{Mark.NUMBER}](?:[-/:.=_+]?[{Mark.PLACEHOLDER}{Mark.NUMBER}])+")
_MARK_OF = {"fixed": Mark.FIXED, "brace": Mark.FIXED, "emoji": Mark.EMOJI, "foreign": Mark.TERM}


class _Found(NamedTuple):
    start: int
    end: int
    span: Span
    overridable: bool = False  # a glossary term that covers this span replaces it


def protect(text: str, glossary: Glossary | None, from_chinese: bool) -> Masked:
    found = _find_markup(text, from_chinese)
    if glossary:
        found, terms = _find_terms(text, found, glossary)
        found += terms
    if not found:
        return Masked(text)
    found.sort()
    starts = [0, *(item.end for item in found)]
    parts = [text[start : item.start] + item.span.mark for start, item in zip(starts, found, strict=False)]
    masked = Masked("".join(parts) + text[starts[-1] :], tuple(item.span for item in found))
    if glossary and not _SINGLE_QUOTATION.search(masked.text):  # in "the pods' logs", the term took the s
        masked = masked._replace(text=_PLURAL_POSSESSIVE.sub("'s", masked.text))
    for pattern in (_WORDLESS_PAIR, _TOUCHING, _WORDLESS_PAIR):
        masked = _merged(masked, pattern)
    return masked


def terms_in(text: str, glossary: Glossary, from_chinese: bool) -> list[str]:
    """Return the translation of each glossary term in `text`. Words inside code or a URL do not count."""
    return [term.span.text for term in _find_terms(text, _find_markup(text, from_chinese), glossary)[1]]


def is_mostly_chinese(line: str) -> bool:
    return not line.isascii() and 2 * len(HANZI.findall(line)) > len(re.findall("[A-Za-z]", line))


def _find_markup(text: str, from_chinese: bool) -> list[_Found]:
    if not MAY_HAVE_MARKUP.search(text):
        return []
    scanned = text
    if not from_chinese and not text.isascii():  # a line that is translated already is skipped like a line break
        scanned = "\n".join("\0" * len(line) if is_mostly_chinese(line) else line for line in text.split("\n"))
    scanned = hide_links(scanned)
    found: list[_Found] = []
    untranslated: dict[int, int] = {}  # the ends of what translate="no" covers, by their starts
    pairing = _Pairing(text, found)
    place, in_title = 0, False
    while match := scanner(from_chinese, in_title).search(scanned, place):
        kind, matched, place = match.lastgroup, text[match.start() : match.end()], match.end()
        in_title = kind == "title_start" or (in_title and kind != "title_end")
        start = match.start()
        if kind == "tag" and (start in untranslated or is_translated(matched) is False):
            is_whole = start not in untranslated and len(ranges := untranslated_ranges(text, start)) == 1
            if start not in untranslated:
                untranslated |= ranges
            place = max(untranslated.get(start, 0), place)
            found.append(_Found(start, place, _kept(Mark.PLACEHOLDER if is_whole else Mark.FIXED, text[start:place])))
        elif kind == "placeholder":
            mark = Mark.NUMBER if _FOR_A_NUMBER.search(matched[:100]) else Mark.PLACEHOLDER
            spaced = matched[0] in "$:" and matched[-1].isalpha()  # the name in $name would take in hanzi
            found.append(_Found(start, place, Span(mark, matched, bool(_BY_POSITION.match(matched)), spaced)))
        elif kind == "identifier" or (kind == "code" and _STARTS_LINK_OR_PATH.match(match[0])):
            span = _kept(Mark.PLACEHOLDER, matched, spaced=bool(_RUNS_ON.search(matched)))
            found.append(_Found(start, place, span, overridable=kind == "identifier"))
        elif kind in ("code", *_MARK_OF):
            span = Span(_MARK_OF.get(kind, Mark.PLACEHOLDER), matched)
            found.append(_Found(start, place, span, overridable=kind in ("foreign", "emoji")))
        elif kind != "language_token":
            pairing.add(match)
    pairing.abandon(0)
    return found


def _kept(mark: Mark, text: str, spaced: bool = False) -> Span:
    return Span(mark, text, bool(_BY_POSITION.search(text)), spaced)


class _Pairing:
    """Matches closing tags, brackets and emphasis to their openings. Only well-nested pairs count."""

    def __init__(self, text: str, found: list[_Found]) -> None:
        self._text, self._found = text, found
        self._open: list[tuple[str, int, int]] = []
        self._counts: Counter[str] = Counter()
        self._closed_somewhere = {name.lower() for name in re.findall(r"</([\w:.-]+)", text)}

    def add(self, match: re.Match[str]) -> None:
        kind, matched, (start, end) = match.lastgroup or "", match[0], match.span()
        if kind == "emphasis":
            self._add_emphasis(matched, start, end)
        elif kind == "tag":
            key = f"<{match['name'].lower()}"
            if matched.endswith("/>") or (matched[1] == "/" and not self._close(key, start, end)):
                self._keep_unpaired(key, start, end)
            elif matched[1] != "/":
                self._push(key, start, end)
        elif kind.endswith("_start"):
            self._push(kind.removesuffix("_start"), start, end)
        elif matched == "]":  # plain brackets are words like any others
            if self._open and self._open[-1][0] == "link":
                self.abandon(len(self._open) - 1)
        elif not self._close(kind.removesuffix("_end"), start, end):
            self._keep(Mark.FIXED, start, end)

    def abandon(self, keep: int) -> None:
        while len(self._open) > keep:
            key, start, end = self._open.pop()
            self._counts[key] -= 1
            if key[0] == "<":
                self._keep_unpaired(key, start, end)

    def _add_emphasis(self, run: str, start: int, end: int) -> None:
        before, after = self._text[start - 1 : start].strip(), self._text[end : end + 1].strip()
        if before and not (after.isascii() and after.isalnum()):
            if self._close(run, start, end):
                return
            inner = self._open[-1][0] if len(self._open) > 1 else None
            if inner and inner + self._open[-2][0] == run:  # **bold *and* italic***
                self._close(inner, start, start + len(inner))
                self._close(run[len(inner) :], start + len(inner), end)
                return
            free = max(start - 100, self._found[-1].end if self._found else 0, self._open[-1][2] if self._open else 0)
            if run[0] == "_" and (name := _REFERENCE_NAME.search(self._text, free, start)):
                self._found.append(_Found(name.start(), end, _kept(Mark.PLACEHOLDER, name[0] + run, spaced=True)))
                return
        if after and not (before.isascii() and before.isalnum()):
            self._push(run, start, end)

    def _push(self, key: str, start: int, end: int) -> None:
        self._open.append((key, start, end))
        self._counts[key] += 1

    def _close(self, key: str, start: int, end: int) -> bool:
        if not self._counts[key]:
            return False
        while self._open[-1][0] != key:
            self.abandon(len(self._open) - 1)
        self._counts[key] -= 1
        self._keep(Mark.OPEN, *self._open.pop()[1:])
        self._keep(Mark.CLOSE, start, end)
        return True

    def _keep_unpaired(self, key: str, start: int, end: int) -> None:
        is_layout = key[1:] in self._closed_somewhere or LAYOUT_TAGS.fullmatch(key[1:])
        self._keep(Mark.FIXED if is_layout else Mark.PLACEHOLDER, start, end)

    def _keep(self, mark: Mark, start: int, end: int) -> None:
        self._found.append(_Found(start, end, _kept(mark, self._text[start:end])))


def _find_terms(text: str, markup: list[_Found], glossary: Glossary) -> tuple[list[_Found], list[_Found]]:
    """The markup that no term covers, and the terms."""
    if not (occurrences := glossary.occurrences(text)):
        return markup, []
    free = bytearray(b"\1") * len(text)  # 1: plain text; 2: an overridable span; 0: taken
    inside = bytearray(len(text) + 1)  # whether a cut here would split a span
    for start, end, _, overridable in markup:
        free[start:end] = (b"\2" if overridable else b"\0") * (end - start)
        inside[start + 1 : end] = b"\1" * (end - start - 1)
    terms = []
    for start, end, term in occurrences:
        if 0 not in free[start:end] and not inside[start] and not inside[end]:
            free[start:end] = bytes(end - start)
            terms.append(_Found(start, end, Span(Mark.TERM, term, source=text[start:end])))
    return [item for item in markup if not item.overridable or free[item.start]], terms


def _merged(masked: Masked, pattern: re.Pattern[str]) -> Masked:
    """Merge the spans in each match into one, so that the model has fewer to place."""
    if not pattern.search(masked.text):
        return masked
    remaining = iter(masked.spans)
    parts, spans = [], list[Span]()
    for index, part in enumerate(re.split(f"({pattern.pattern})", masked.text)):
        stretch = take_spans(part, remaining)
        if index % 2:
            is_number = Mark.PLACEHOLDER not in part and (Mark.NUMBER in part or part.strip(MARKS).isdecimal())
            mark = Mark.NUMBER if is_number else Mark.PLACEHOLDER
            ordered, spaced = any(span.ordered for span in stretch.spans), any(span.spaced for span in stretch.spans)
            stretch = Masked(mark, (Span(mark, stretch.restored(), ordered, spaced),))
        parts.append(stretch.text)
        spans += stretch.spans
    return Masked("".join(parts), tuple(spans))
