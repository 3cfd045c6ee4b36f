"""A document's text. Parsers see LF line ends, and edits go back into the text as it was saved."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from mt_cli.io.encoding import TextStyle, declared_encoding, text_blocks
from mt_cli.io.input_file import InputFile


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Source:
    def __init__(self, saved: str, has_bom: bool = False) -> None:
        self._saved, self.style = saved, TextStyle.of(saved, has_bom)
        self.text = saved.replace("\r\n", "\n").replace("\r", "\n")

    @classmethod
    def read(cls, file: InputFile) -> Source:
        file = file.in_memory()
        file = replace(file, encoding=file.encoding or declared_encoding(file.content))
        return cls("".join(text_blocks(file)), TextStyle.starts_with_bom(file.content))

    def lines(self) -> list[re.Match[str]]:
        return list(re.finditer(r"^(?!\Z).*", self.text, re.MULTILINE))

    def line_at(self, offset: int) -> int:
        return bisect_left(self._line_ends, offset) + 1

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """The file in UTF-8, since its own encoding may have no Chinese. Its BOM and line ends stay."""
        shortened = [match.start() - index for index, match in enumerate(re.finditer("\r\n", self._saved))]

        def as_saved(edit: Edit) -> Edit:
            start, end = (offset + bisect_left(shortened, offset) for offset in (edit.start, edit.end))
            return Edit(start, end, edit.text.replace("\n", self.style.line_end))

        return (self.style.bom + spliced(self._saved, map(as_saved, edits))).encode()

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self.text)]


def spliced(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with the edits made. They may not overlap."""
    parts = list[str]()
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += text[start : edit.start], edit.text
        start = edit.end
    return "".join(parts) + text[start:end]
