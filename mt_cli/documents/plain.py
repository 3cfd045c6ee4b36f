"""Plain text, a line at a time."""

from mt_cli.corpus.decoding import text_lines
from mt_cli.corpus.input_file import InputFile
from mt_cli.documents import Document, Passage, spliced


def parse(file: InputFile, language: str) -> Document:
    passages = [Passage(number, line) for number, line in enumerate(text_lines(file), 1)]
    return Document(passages, lambda texts: spliced(texts, {}))
