"""Bilingual SubRip subtitles: each cue has Chinese lines and English lines."""

import warnings
from collections.abc import Iterator

import pysubs2
from pysubs2.time import TIMESTAMP

from mt_cli.corpus.pair import Pair
from mt_cli.documents.source import Source
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile
from mt_cli.text.chinese import HANZI


def read(file: InputFile) -> Iterator[Pair]:
    name, pairs = str(file), []
    with warnings.catch_warnings(action="ignore"):  # of damaged times, which are counted below
        cues = pysubs2.SSAFile.from_string(Source.read(file).text, format_="srt")
    for number, cue in enumerate(cues, 1):
        lines = [line.strip() for line in cue.plaintext.split("\n") if line.strip()]
        english = " ".join(line for line in lines if not HANZI.search(line))
        if lines:
            # A cue whose times are damaged ends up in the text of the one before it.
            rejected = "unreadable" if "-->" in cue.text and TIMESTAMP.search(cue.text) else ""
            pairs.append(Pair(english, "".join(filter(HANZI.search, lines)), name, number, rejected))
    if not any(pair.source and pair.target for pair in pairs):
        raise UserError(f"{file} has no cue with both an English line and a Chinese line.")
    return iter(pairs)
