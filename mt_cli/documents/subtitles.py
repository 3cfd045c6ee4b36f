"""SubRip and WebVTT subtitles. Only the text changes: pysubs2's writer would renumber cues and drop their settings."""

import html
import re
from collections.abc import Iterator
from functools import partial

from pysubs2.time import timestamp_to_ms

from mt_cli.documents import Document, Passage, Slot, Target, from_slots
from mt_cli.documents.inline import Code, Inline, Part, split_at
from mt_cli.documents.source import Source
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile
from mt_cli.text.chinese import HANZI

Line = re.Match[str]
Times = tuple[int, int]

_NEW_SPEAKER = re.compile(r"\s*(?:<(?!v[ .])[^<>]*>|\{[^{}]*\})*+(?:[-–—♪\[]|>>|&gt;|<v[ .]|[A-Z][A-Z .]+:)")
_TIMESTAMP = re.compile(r"(?<!\d)(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})[.,](\d{1,3})")
_SOUND_ENDS = ("]", "♪")  # as in [door slams]
_TAG = r"<(?P<closes>/?)(?P<name>(?i:[biu]|font))\b[^<>]*+>"
_VTT_MARKUP = re.compile(r"<(?P<closes>/?)(?P<name>[a-z]*+)[^<>]*+>")
_OVERRIDE = r"\{\\(?P<style>[bius])(?P<on>[01])\}|\{\\[^{}]*+\}|\\[Nn]"
_SRT_MARKUP = re.compile(f"{_TAG}|{_OVERRIDE}")
ASS_MARKUP = re.compile(rf"{_OVERRIDE}|\{{[^{{}}]*+\}}|\\h")
_SENTENCE_END = re.compile(r"[.?!:…♪\]。？！]['\"”)]? ?(?:\{[^{}]*\})?$")


def parse(file: InputFile, target: Target) -> Document:
    source, is_vtt = Source.read(file), file.unpacked_name.suffix == ".vtt"
    slots = []
    for times, lines in _cues(source, file, is_vtt):
        for utterance in _utterances(lines):
            text = ("" if HANZI.search(utterance[0][0]) else " ").join(line[0].strip() for line in utterance)
            parts = split_at(_VTT_MARKUP if is_vtt else _SRT_MARKUP, text, as_code)
            inline = Inline(html.unescape(part) if is_vtt and isinstance(part, str) else part for part in parts)
            if inline.has_words:
                start, end = utterance[0].start(), utterance[-1].end()
                passage = Passage(source.line_at(start), inline.text, plain=inline.plain, times=times)
                slots.append(Slot(start, end, passage, partial(inline.write, escape=_vtt_escaped if is_vtt else str)))
    return from_slots(source, slots)._replace(fits=adds_no_markup)


def as_code(markup: re.Match[str]) -> Part:
    found = markup.groupdict()
    if name := found.get("name") or found.get("style"):
        return Code("close" if found.get("closes") or found.get("on") == "0" else "open", markup[0], name.lower())
    if markup[0][0] == "<":  # the time of one word, which cannot follow it into another language's order
        return Code("word", markup[0])
    if markup[0][0] == "{":
        return Code("break", markup[0])
    # A line that was broken only to fit the screen is still one sentence.
    text, start, end = markup.string, *markup.span()
    is_apart = _SENTENCE_END.search(text[max(0, start - 40) : start]) or _NEW_SPEAKER.match(text[end : end + 40])
    changes_language = bool(HANZI.search(text[max(0, start - 20) : start])) != bool(HANZI.search(text[end : end + 60]))
    is_break = is_apart or changes_language or not start or end == len(text)
    return Code("break" if is_break else "word", markup[0], text=" ")


def adds_no_markup(passage: Passage, translation: str) -> bool:
    """SubRip and ASS have no way to escape their own syntax."""
    return all(translation.count(mark) <= passage.text.count(mark) for mark in ("-->", "{", "}", "<", "\\"))


def _vtt_escaped(text: str) -> str:
    return html.escape(text, quote=False).replace("\n", "&#10;").replace("\r", "&#13;")


def _cues(source: Source, file: InputFile, is_vtt: bool) -> Iterator[tuple[Times, list[Line]]]:
    lines = source.lines()
    timings = {
        index: _times(line[0], f"{file}, line {index + 1}", is_vtt)
        for index, line in enumerate(lines)
        if "-->" in line[0] and line[0].lstrip()[:1].isdecimal()
    }
    if source.text.strip() and not (source.text.lstrip()[:6].upper() == "WEBVTT" if is_vtt else timings):
        lack = "does not begin with WEBVTT" if is_vtt else "has no line like 00:00:01,000 --> 00:00:02,500"
        raise UserError(f"{file} {lack}. If it is plain text, name it .txt.")
    for timing, following in zip(timings, [*list(timings)[1:], len(lines)], strict=False):
        own = lines[timing + 1 : following]
        if is_vtt:  # what follows a blank line is a note, a style or the next cue's name
            own = own[: next((index for index, line in enumerate(own) if not line[0]), len(own))]
        elif own and following < len(lines) and own[-1][0].strip().isdecimal():
            own.pop()
        yield timings[timing], own


def _times(line: str, place: str, is_vtt: bool) -> Times:
    if len(stamps := [match.groups("0") for match in _TIMESTAMP.finditer(line)]) != 2:
        example = "00:00:01,000 --> 00:00:02,500"
        raise UserError(f"{place}: not a timing. Write it like {example.replace(',', '.') if is_vtt else example}.")
    return timestamp_to_ms(stamps[0]), timestamp_to_ms(stamps[1])


def _utterances(lines: list[Line]) -> Iterator[list[Line]]:
    """Lines that were broken only to fit the screen form one utterance."""
    start = 0
    for index in range(1, len(lines) + 1):
        if index == len(lines) or not _continues(lines[index - 1][0], lines[index][0]):
            yield lines[start:index]
            start = index


def _continues(previous: str, line: str) -> bool:
    same_language = bool(HANZI.search(previous)) == bool(HANZI.search(line))
    is_apart = not previous.strip() or not line.strip() or previous.rstrip().endswith(_SOUND_ENDS)
    return same_language and not is_apart and not _NEW_SPEAKER.match(line)
