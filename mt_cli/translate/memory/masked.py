"""Puts a memory's text into masked text, and the spans of masked text into a memory's."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mt_cli.documents.inline import TAG
from mt_cli.text.sentences import split_sentences
from mt_cli.translate.confidence import Evidence
from mt_cli.translate.placeholders import ANY_MARK, Mark, Masked, Span, take_spans
from mt_cli.translate.placeholders.codec import Parts

if TYPE_CHECKING:
    from mt_cli.translate.memory import Memory

MAX_CODES = 20
_AROUND = f" \xa0\u3000{Mark.EMOJI}"


def with_approved_sentences(masked: Masked, memory: Memory) -> tuple[Masked, list[Evidence]]:
    """Replace each sentence that the memory has with its translation, as a span that the model never sees."""
    language, remaining = "zh" if memory.from_chinese else "en", iter(masked.spans)
    pieces, evidence = list[Masked](), list[Evidence]()
    for index, stretch in enumerate(re.split(f"({Mark.FIXED})", masked.text)):
        start = 0
        for sentence in [stretch] if index % 2 else split_sentences(stretch.replace(Mark.CLOSE, " "), language):
            text = stretch[start : (start := start + len(sentence))]
            before, core, after = (take_spans(part, remaining) for part in _with_core(text))
            if index % 2 or core.text == masked.text or not (found := memory.approved(source := core.original())):
                pieces += before, core, after
                continue
            evidence.append(Evidence.approved(source, *found))
            # English has a space between sentences, and Chinese has none.
            is_last = start == len(stretch)
            if not memory.from_chinese and not is_last and found[0][-1] >= "\u2e80":
                after = after._replace(text=after.text.lstrip(" "))
            if (
                not memory.from_chinese
                and pieces
                and re.search(r"[.?!][\"')”]? +\Z", pieces[-2].text + pieces[-1].text)
            ):
                pieces[-1] = pieces[-1]._replace(text=pieces[-1].text.rstrip(" "))
            is_spaced = memory.from_chinese and pieces and pieces[-2].text[-1:] not in ("", Mark.FIXED)
            translation = " " * bool(is_spaced and not pieces[-1].text) + found[0]
            translation += " " * (memory.from_chinese and not is_last and not after.text)
            pieces += before, Masked(Mark.FIXED, (Span(Mark.FIXED, translation),)), after
    if not evidence:
        return masked, evidence
    spans = tuple(span for piece in pieces for span in piece.spans)
    return Masked("".join(piece.text for piece in pieces), spans), evidence


def _with_core(sentence: str) -> tuple[str, str, str]:
    """The sentence itself, between what is around it: spaces, and tags that wrap it or that it does not close."""
    start, end = 0, len(sentence)
    while start < end:
        opened = sentence.count(Mark.OPEN, start, end) - sentence.count(Mark.CLOSE, start, end)
        first, last = sentence[start], sentence[end - 1]
        if first in _AROUND or (first == Mark.OPEN and opened > 0) or first == Mark.CLOSE:
            start += 1
        elif last in _AROUND or (last == Mark.CLOSE and opened < 0) or last == Mark.OPEN:
            end -= 1
        elif first + last == Mark.OPEN + Mark.CLOSE and sentence.count(Mark.OPEN, start, end) == 1:
            start, end = start + 1, end - 1
        else:
            break
    if sentence.count(Mark.OPEN, start, end) != sentence.count(Mark.CLOSE, start, end):
        return sentence, "", ""
    return sentence[:start], sentence[start:end], sentence[end:]


def as_parts(text: str, spans: Sequence[Span]) -> Parts:
    """A translation as text and the indices of the spans that it has."""
    parts: Parts = [text]
    for index in sorted(range(len(spans)), key=lambda index: -len(spans[index].text)):
        wanted = spans[index].text
        pattern = re.compile(r"(?<![A-Za-z0-9])" * wanted[:1].isascii() * wanted[:1].isalnum() + re.escape(wanted))
        for place, part in enumerate(parts):
            if isinstance(part, str) and (found := pattern.search(part)):
                parts[place : place + 1] = part[: found.start()], index, part[found.end() :]
                break
    return [ANY_MARK.sub("", TAG.sub("", part)) if isinstance(part, str) else part for part in parts]


def with_inline_codes(text: str, plain: str, translation: str) -> str | None:
    """A translation of a passage's `plain` text, with the tags of its `text`, if it has what they stand for."""
    pieces = TAG.split(text)
    if len(pieces) > 2 * MAX_CODES + 1:
        return None
    tagged, done, index = list[tuple[str, str]](), 0, 1  # what each tag or pair stands for, and how it is written
    while index < len(pieces):
        tag, done = pieces[index], done + len(pieces[index - 1])
        if tag.endswith("/>"):
            end = plain.find(pieces[index + 1], done + 1) if pieces[index + 1] else len(plain)
            tagged.append((plain[done:end], tag))
        elif pieces[index + 2 : index + 3] == [tag.replace("<", "</")]:
            tagged.append((pieces[index + 1], "".join(pieces[index : index + 3])))
            index += 2
        else:
            return None
        done, index = done + len(tagged[-1][0]), index + 2
    if plain[done:] != pieces[-1] or any(not words or translation.count(words) != 1 for words, _ in tagged):
        return None
    parts = as_parts(translation, [Span(Mark.PLACEHOLDER, words) for words, _ in tagged])
    return "".join(part if isinstance(part, str) else tagged[part][1] for part in parts)
