"""XLIFF 1.2 and 2, with the extensions of Trados, memoQ and Phrase."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mt_cli.corpus.columns import english_first
from mt_cli.corpus.formats.cat_xml import XML_LANG, Element, line_of, meaning_of, name_of, read_segment, restored, units
from mt_cli.corpus.labels import language_of, script_of
from mt_cli.corpus.pair import Pair
from mt_cli.documents.xliff import NOT_STARTED, SIGNED_OFF
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile

_TRADOS = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_MEMOQ = "{MQXliff}"
_PHRASE = "{http://www.memsource.com/mxlf/2.0}"

_NOT_STARTED = {*NOT_STARTED, "NotStarted"}  # the last is memoQ's
_CONFIRMED_IN_TRADOS = {"Translated", "ApprovedTranslation", "ApprovedSignOff"}
_CONFIRMED_IN_MEMOQ = {"ManuallyConfirmed", "Reviewer1Confirmed", "Reviewer2Confirmed", "Proofread"}
# In a state, a state-qualifier or a subState. Tools add values of their own, so these are words, not whole values.
_DOUBT = re.compile(r"needs|fuzzy|reject|draft|suggest|machine|pre-?translated|unconfirmed|\bmt\b", re.IGNORECASE)
_PHRASE_CODE = re.compile(r"\{[\w^]{1,4}>|<[\w^]{1,4}\}|\{j\}|\{(\d+)\}")  # Phrase writes its codes as text


class Segment(NamedTuple):
    """A source and its translation. The elements are emptied when the next unit is read."""

    unit: Element
    source: Element | None
    target: Element | None
    status: str  # "untranslated", "unapproved", or empty if the translation can be trusted
    originals: Mapping[str, str]  # what each inline code stands for, by id


def read(file: InputFile) -> Iterator[Pair]:
    return english_first(_pairs(file))  # a file may declare no languages, or the wrong way round


def _segments(file: InputFile) -> Iterator[Segment]:
    """Every segment, in the order of the source. Suggestions (alt-trans, matches) are not segments."""
    trados_codes: dict[str, str] = {}  # listed in the header
    for unit in units(file, "{*}trans-unit", "{*}unit", f"{_TRADOS}tag"):
        if name_of(unit) == "tag":
            trados_codes[unit.get("id", "")] = restored(unit[0].text) if len(unit) else ""
        elif name_of(unit) == "unit":
            yield from _segments_of_version_2(unit)
        else:
            yield from _segments_of_version_1(unit, trados_codes)


def _pairs(file: InputFile) -> Iterator[Pair]:
    name, has_pairs, other_languages = str(file), False, None
    for segment in _segments(file):
        source_code, target_code = codes = _languages(segment.unit)
        if any(code and not language_of(code) for code in codes):
            other_languages = codes
            continue
        has_pairs = True
        pair = _text(segment)
        if not pair.target.strip() and not re.search(r"[^\W\d]", pair.source):
            continue  # the document's structure, which Trados also puts in units
        rejected = (segment.status or pair.rejected) if pair.target.strip() else "untranslated"
        from_chinese = language_of(source_code) == "zh"
        line = line_of(segment.unit if segment.source is None else segment.source)
        pair = Pair(
            pair.source,
            pair.target,
            name,
            line,
            rejected,
            script_of(codes[not from_chinese]),
            segment.unit.get("id", ""),
        )
        yield pair.swapped() if from_chinese and language_of(target_code) != "zh" else pair
    if other_languages and not has_pairs:
        languages = " to ".join(code or "an unnamed language" for code in other_languages)
        raise UserError(f"{file} translates {languages}, not between English and Chinese. Leave it out.")


def _text(segment: Segment) -> Pair:
    pair = read_segment(segment.source, segment.target, segment.originals)
    if segment.unit.get(f"{_PHRASE}confirmed") is None:
        return pair
    originals = {mark.get("id"): mark.findtext(f"{_PHRASE}content") for mark in segment.unit.iter(f"{_PHRASE}mark")}

    def replacement(code: re.Match[str]) -> str:
        if not code[1]:
            return " " if code[0] == "{j}" else ""  # {j} is where two segments were joined
        original = restored(originals.get(code[1]))
        meaning = meaning_of(original)
        return meaning if meaning is not None else original if original and "<" not in original else code[0]

    source, target = (_PHRASE_CODE.sub(replacement, text) for text in (pair.source, pair.target))
    return pair._replace(source=source, target=target)


def _languages(unit: Element) -> tuple[str, str]:
    target = unit.find("{*}target")
    declared = _inherited(unit, "target-language", "trgLang") or (target is not None and target.get(XML_LANG)) or ""
    return _inherited(unit, "source-language", "srcLang"), declared


def _inherited(element: Element, *names: str) -> str:
    return next((value for at in (element, *element.iterancestors()) for name in names if (value := at.get(name))), "")


def _segments_of_version_2(unit: Element) -> Iterator[Segment]:
    data = unit.iterfind("{*}originalData/{*}data")
    originals = {item.get("id", ""): read_segment(item, None, {}).source for item in data}
    # A target's `order` moves it in the finished text. It still translates the source beside it.
    for segment in unit.iterfind("{*}segment"):
        status = _status(unit, segment.get("state", ""), segment.get("subState", ""))
        yield Segment(unit, segment.find("{*}source"), segment.find("{*}target"), status, originals)


def _segments_of_version_1(unit: Element, originals: Mapping[str, str]) -> Iterator[Segment]:
    source, target = unit.find("{*}source"), unit.find("{*}target")
    attributes = {} if target is None else dict(target.items())
    status = _status(unit, str(attributes.get("state", "")), str(attributes.get("state-qualifier", "")))
    if attributes.get("equiv-trans") == "no":  # the words were moved between units
        status = status or "unapproved"
    # Trados writes the id "1 a" of a split segment as 1_x0020_a in the text.
    confirmed = {
        entry.get("id", "").replace(" ", "_x0020_"): entry.get("conf") in _CONFIRMED_IN_TRADOS
        for entry in unit.iter(f"{_TRADOS}seg")
    }
    sources = _marked_segments(unit.find("{*}seg-source")) or _marked_segments(source)
    targets = _marked_segments(target)
    if sources and (targets or target is None or not _has_text(target)):
        for key in sources | targets:
            own_status = status or ("" if confirmed.get(key, True) else "unapproved")
            yield Segment(unit, sources.get(key), targets.get(key), own_status, originals)
        return
    if not all(map(_has_text, targets.values())):  # half done, with no way to tell which half
        status = "untranslated"
    yield Segment(unit, source, target, status or ("" if all(confirmed.values()) else "unapproved"), originals)


def _marked_segments(side: Element | None) -> dict[str, Element]:
    marks = [] if side is None else [mark for mark in side.iter("{*}mrk") if mark.get("mtype") == "seg"]
    return {mark.get("mid", f"#{index}"): mark for index, mark in enumerate(marks)}


def _has_text(element: Element) -> bool:
    return any(text.strip() for text in element.itertext())


def _status(unit: Element, state: str, detail: str) -> str:
    """A unit that says nothing of its state is trusted: most files that were not made by a CAT tool are like that."""
    in_memoq = unit.get(f"{_MEMOQ}status")
    if _inherited(unit, "translate") == "no" or state in _NOT_STARTED or in_memoq in _NOT_STARTED:
        return "untranslated"
    if (in_memoq and in_memoq not in _CONFIRMED_IN_MEMOQ) or unit.get(f"{_PHRASE}confirmed") in ("0", "false"):
        return "unapproved"
    if state in SIGNED_OFF or (unit.get("approved") == "yes" and not _DOUBT.search(state)):
        return ""  # a qualifier such as fuzzy-match then only tells where the translator began
    return "unapproved" if unit.get("approved") == "no" or _DOUBT.search(f"{state} {detail}") else ""
