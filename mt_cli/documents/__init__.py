"""One module a format. Each has `parse(file, language) -> Document`, and none knows of translation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

from mt_cli.corpus.input_file import BLOCK_BYTES, InputFile

MODULE_BY_SUFFIX = {".po": "po", ".pot": "po", ".srt": "subtitles", ".md": "markdown", ".markdown": "markdown"}


class Passage(NamedTuple):
    line: int
    text: str


class Document(NamedTuple):
    passages: list[Passage]
    render: Callable[[Sequence[str]], str]  # given a text for each passage
    # Whether a passage's translation can stand in its place without changing the document's structure.
    accepts: Callable[[str, str], bool] = lambda source, translation: True


@dataclass(frozen=True)
class FileInMemory(InputFile):
    content: bytes = b""

    def blocks(self) -> Iterator[bytes]:
        return (self.content[start : start + BLOCK_BYTES] for start in range(0, len(self.content), BLOCK_BYTES))


def is_document(file: InputFile) -> bool:
    return file.unpacked_name.suffix in MODULE_BY_SUFFIX


def parse(file: InputFile, language: str) -> Document:
    """`language` is the locale that the document is to be in, such as zh_CN."""
    module = import_module(f"{__name__}.{MODULE_BY_SUFFIX.get(file.unpacked_name.suffix, 'plain')}")
    document: Document = module.parse(file, language)
    return document


def spliced(lines: Sequence[str], changes: dict[tuple[int, int], list[str]]) -> str:
    """The lines, with each range (its start and end) replaced. All else stays as the author wrote it."""
    result, done = list[str](), 0
    for (start, end), new in sorted(changes.items()):
        result += [*lines[done:start], *new]
        done = end
    return "".join(line + "\n" for line in [*result, *lines[done:]])
