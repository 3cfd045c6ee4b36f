"""Bilingual SubRip subtitles: each cue has Chinese lines and English lines."""

from collections.abc import Iterator

import pysubs2

from mt_cli.corpus.pair import Pair
from mt_cli.documents.source import Source
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile
from mt_cli.text.chinese import HANZI


def read(file: InputFile) -> Iterator[Pair]:
    name, pairs = str(file), []
    for number, cue in enumerate(pysubs2.SSAFile.from_string(Source.read(file).text, format_="srt"), 1):
        lines = [line.strip() for line in cue.plaintext.split("\n") if line.strip()]
        english = " ".join(line for line in lines if not HANZI.search(line))
        if lines:
            pairs.append(Pair(english, "".join(filter(HANZI.search, lines)), name, number))
    if not any(pair.source and pair.target for pair in pairs):
        raise UserError(f"{file} has no cue with both an English line and a Chinese line.")
    return iter(pairs)
