"""Masking: each span that must not be translated, such as code or a URL, is replaced by a one-character mark."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple


class Mark(StrEnum):
    """Private-use characters. If the input contains any, they are masked like any other span."""

    PLACEHOLDER = "\ue000"  # code, a URL, or a format field such as %s
    NUMBER = "\ue001"  # a placeholder for a number
    TERM = "\ue002"  # words that are already in the target language
    EMOJI = "\ue003"
    OPEN = "\ue004"  # the two ends of a tag, a link or emphasis
    CLOSE = "\ue005"
    FIXED = "\ue006"  # nothing moves past it: a line break, a bullet


MARKS = "".join(Mark)
ANY_MARK = re.compile(f"([{MARKS}])")


class Span(NamedTuple):
    mark: Mark
    text: str  # what replaces the mark in the output
    ordered: bool = False  # like %s, it is filled in by position, so such spans must keep their order
    spaced: bool = False  # like a URL, it would run on into Chinese text that touched it
    source: str = ""  # what the input had, if that is not `text`


class Masked(NamedTuple):
    text: str
    spans: tuple[Span, ...] = ()  # one for each mark in the text

    def restored(self) -> str:
        spans = iter(self.spans)
        return ANY_MARK.sub(lambda _: next(spans).text, self.text)

    def original(self) -> str:
        spans = iter(self.spans)
        return ANY_MARK.sub(lambda _: (span := next(spans)).source or span.text, self.text) if self.spans else self.text


def take_spans(text: str, spans: Iterator[Span]) -> Masked:
    """Pair the next slice of a masked text with its spans, which are consumed from `spans`."""
    return Masked(text, tuple(next(spans) for _ in ANY_MARK.findall(text)))
