"""XLIFF 1.2 and 2. Segments that have no translation get a target, a note, and a state that says who wrote it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

from mt_cli.documents import Document, Passage, Status, Target
from mt_cli.documents.inline import Code, Inline, Part
from mt_cli.documents.source import Edit, Source, spliced
from mt_cli.documents.xml import Element, declare_utf8, escape, parse_xml
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile

NOT_STARTED = {"new", "needs-translation", "initial"}
SIGNED_OFF = {"signed-off", "final", "reviewed"}
_STATE_IN_VERSION_1 = {
    "exact": {"state": "translated", "state-qualifier": "exact-match"},
    "near": {"state": "needs-review-translation", "state-qualifier": "fuzzy-match"},
    "new": {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"},
}
_STATE_IN_VERSION_2 = {
    "exact": {"state": "translated", "subState": "memory:exact-match"},
    "near": {"state": "translated", "subState": "mt:needs-review"},
    "new": {"state": "translated", "subState": "mt:needs-review"},
}
_ANGULAR_TAG = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")  # each end of an element is an <x/>


class _Segment(NamedTuple):
    source: Element
    inline: Inline
    place: Element  # whose content the translation replaces


class _Unit(NamedTuple):
    """A <trans-unit> of version 1, or a <segment> of version 2."""

    element: Element
    key: str
    source: Element  # a <seg-source>, if there is one
    target: Element | None
    base: Element  # what the new target is made from: the source, or a target that is partly done
    segments: list[_Segment]


def parse(file: InputFile, target: Target) -> Document:
    source = Source.read(file)
    root = parse_xml(source.text, file)
    if root.name != "xliff":
        raise UserError(f"{file} is not XLIFF: its root is <{root.tag}>. Export it again.")
    is_version_2 = root.get("version").startswith("2")
    attribute = "trgLang" if is_version_2 else "target-language"
    header, units = declare_utf8(source.text), list[_Unit]()
    for part in [root] if is_version_2 else root.descendants("file"):
        stated, elements = part.get(attribute), list(_elements(part, "", True))
        if not target.is_named_by(stated):
            source_language = part.get("srcLang") or part.get("source-language")
            if stated[:2].lower() not in ("", source_language[:2].lower()) and any(
                _is_translated(element) for _, element in elements
            ):
                raise UserError(
                    f"{file} holds translations into {stated}, and this model writes {target.tag}. "
                    "Give a file that has no targets instead."
                )
            header.append(part.with_attributes({attribute: target.tag}))
        is_copy = bool(stated) and not target.is_named_by(stated)
        units += filter(None, (_unit(key, element, is_copy, target) for key, element in elements))
    passages = [
        Passage(source.line_at(segment.source.start), segment.inline.text, unit.key, plain=segment.inline.plain)
        for unit in units
        for segment in unit.segments
    ]

    def render(texts: Sequence[str], statuses: Sequence[Status] = ()) -> bytes:
        remaining, unread = iter(texts), iter(statuses or repeat(Status()))
        edits, comments = list[Edit](), defaultdict[Element, list[str]](list)
        for unit in units:
            own = [next(unread) for _ in unit.segments]
            kinds = {status.kind for status in own}
            edits += _filled(unit, remaining, target, kinds.pop() if len(kinds) == 1 else "near")
            lines = [status.comment for status in own]
            if unit.target and unit.target is not unit.base and _is_translated(unit.element):
                lines.append(f"replaced: {unit.target.text}")  # it may be a person's draft
            comments[holders.get(unit.element, unit.element)] += filter(None, lines)
        edits += (_notes(holder, lines) for holder, lines in comments.items() if lines)
        return source.edited(header + edits if edits else [])

    holders = {segment: unit for unit in root.descendants("unit") for segment in unit.children}  # in version 2
    return Document(passages, render, render_with_status=render)


def coded_pairs(file: InputFile) -> Iterator[tuple[tuple[str, int], tuple[str, str]]]:
    """The translated segments that have inline codes: each one's id and line, and its two sides as passages."""
    text = Source.read(file)
    for key, element in _elements(parse_xml(text.text, file), "", True):
        if (source := element.find("source")) and (target := element.find("target")) and source.children:
            inline = Inline(source.parts(_codes))
            if inline.text != inline.plain and (translation := inline.renumbered(Inline(target.parts(_codes)))):
                yield (key, text.line_at(source.start)), (inline.text, translation)


def _notes(unit: Element, comments: list[str]) -> Edit:
    """In version 1 a unit's notes follow its target. In version 2 they are in <notes>, before its data and segments."""
    prefix, author = unit.prefix, 'category="mt"' if unit.name == "unit" else 'from="mt"'
    notes = "".join(f"<{prefix}note {author}>{escape(text)}</{prefix}note>" for text in dict.fromkeys(comments))
    if unit.name != "unit":
        own = [child for child in unit.children if child.name in ("source", "seg-source", "target", "note")]
        return Edit(own[-1].end, own[-1].end, _indent(unit) + notes)
    if (old := unit.find("notes")) and old.children:
        return Edit(old.children[-1].end, old.children[-1].end, _indent(old) + notes)
    place = next(child for child in unit.children if child.name in ("notes", "originalData", "segment", "ignorable"))
    return Edit(
        place.start, place.end if old else place.start, f"<{prefix}notes>{notes}</{prefix}notes>{_indent(unit)}"
    )


def _indent(parent: Element) -> str:
    before = parent.document[parent.inner_start : parent.children[0].start]
    return before[len(before.rstrip()) :]


def _elements(parent: Element, key: str, is_wanted: bool) -> Iterator[tuple[str, Element]]:
    for child in parent.children:
        wanted = {"yes": True, "no": False}.get(child.get("translate") or parent.get("translate"), is_wanted)
        if child.name in ("file", "body", "group", "unit"):
            yield from _elements(child, child.get("id"), wanted)
        elif child.name in ("trans-unit", "segment") and wanted:
            yield key if child.name == "segment" else child.get("id"), child


def _is_translated(element: Element) -> bool:
    source, target = element.find("source"), element.find("target")
    return bool(source and target and target.text.strip() not in ("", source.text.strip()))


def _unit(key: str, element: Element, is_copy: bool, language: Target) -> _Unit | None:
    """`is_copy` says that the file states another language, so that only the states of targets in ours count."""
    source, target = element.find("seg-source") or element.find("source"), element.find("target")
    if is_copy and source and target and target.text.strip():
        is_copy = not language.translates(source.text, target.text)
    state = element.get("state") or (target.get("state") if target else "")
    is_approved = state in SIGNED_OFF or element.get("approved") == "yes"
    if not source or (is_approved and target and not is_copy):
        return None
    # Tools fill a new target with a copy of its source.
    is_new = is_copy or state in NOT_STARTED or (not state and not _is_translated(element))
    has_only_a_key = is_copy and " " not in source.inner and _is_translated(element)
    sources, base = _marked_segments(source) or {"": source}, source
    places = sources
    if target and target.inner.strip() and not is_new:
        places = {name: mark for name, mark in _marked_segments(target).items() if not mark.inner.strip()}
        base = target
    if target and has_only_a_key:  # the source language's own file has its text in the target
        sources = places = {"": (base := target)}
    segments = [
        _Segment(sources[name], Inline(sources[name].parts(_codes)), place)
        for name, place in places.items()
        if name in sources
    ]
    segments = [segment for segment in segments if segment.source.inner.strip()]
    return _Unit(element, key, source, target, base, segments) if segments else None


def _marked_segments(side: Element) -> dict[str, Element]:
    marks = (mark for mark in side.descendants("mrk") if mark.get("mtype") == "seg")
    return {mark.get("mid") or f"#{index}": mark for index, mark in enumerate(marks)}


def _codes(element: Element) -> Iterator[Part]:
    name, get = element.name, element.get
    is_protected = get("mtype") == "protected" or get("translate") == "no"
    if name in ("g", "pc", "mrk") and element.inner and not is_protected:
        yield from element.as_pair(_codes)
    elif name in ("bpt", "bx", "sc", "sm"):
        yield Code("open", element.raw, get("rid") or get("id"))
    elif name in ("ept", "ex", "ec", "em"):
        yield Code("close", element.raw, get("startRef") or get("rid") or get("id"))
    elif end := _ANGULAR_TAG.fullmatch(get("id")):
        yield Code("open" if end[1] == "START" else "close", element.raw, end[2])
    elif name == "it" or re.search(r"\b(?:lb|pb|cb|br)\b|LINE_BREAK", get("ctype") or get("subType") or get("equiv")):
        yield Code("break", element.raw, text=" ")
    else:
        yield Code("word", element.raw, text=element.text or get("equiv-text") or get("disp"))


def _filled(unit: _Unit, texts: Iterator[str], target: Target, kind: str) -> Iterator[Edit]:
    element, _, source, old, base, segments = unit
    contents = [segment.source.content(segment.inline, next(texts)) for segment in segments]
    if segments[0].place is base:
        content = contents[0]
    else:
        marks = (
            Edit(place.start, place.end, f"{place.start_tag({})}{content}</{place.tag}>")
            for (_, _, place), content in zip(segments, contents, strict=True)
        )
        content = spliced(base.document, marks, base.inner_start, base.inner_end)

    attributes = {} if element.name == "segment" else _STATE_IN_VERSION_1[kind]
    if element.name == "segment":
        yield element.with_attributes(_STATE_IN_VERSION_2[kind])
    elif element.get("approved") == "yes":
        yield element.with_attributes({"approved": "no"})
    if old:
        language = (
            {"xml:lang": target.tag} if old.get("xml:lang") and not target.is_named_by(old.get("xml:lang")) else {}
        )
        yield Edit(old.start, old.end, f"{old.start_tag(attributes | language)}{content}</{old.tag}>")
        return
    if source.get("xml:space") == "preserve":
        attributes = attributes | {"xml:space": "preserve"}
    tag, written = f"{source.prefix}target", "".join(f' {name}="{value}"' for name, value in attributes.items())
    yield Edit(source.end, source.end, f"{_indent(element)}<{tag}{written}>{content}</{tag}>")
