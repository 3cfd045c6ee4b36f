"""Bytes to text, and text to lines."""

import codecs
import math
from collections.abc import Iterator
from itertools import chain

from mt_cli.corpus.input_file import BLOCK_BYTES, InputFile
from mt_cli.corpus.limits import MAX_LINE_CHARACTERS, MAX_UNSTREAMED_BYTES, MEGABYTE
from mt_cli.errors import UserError

# Commonest first. cp950 is Big5 as Windows writes it; cp1252 is for English files.
ENCODINGS = ["utf_8", "gb18030", "cp950", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_MOST_CHAOS = 0.6  # the library's 0.2 refuses glossaries and text that is full of code
_NAME_THE_ENCODING = "Save it as UTF-8, or name its encoding with --encoding."


def text_blocks(file: InputFile) -> Iterator[str]:
    """The file's text, in pieces of any length, with no byte-order mark."""
    decoder = _decoder(file.encoding) if file.encoding else None
    encoding, line = file.encoding, 1
    blocks = file.blocks()
    for block in chain(blocks, [b""]):
        if decoder is None and (not block.isascii() or b"\0" in block):  # ASCII says nothing of what follows
            block += next(blocks, b"")
            encoding = _detect_encoding(file, _whole_characters(block) if len(block) == 2 * BLOCK_BYTES else block)
            decoder = _decoder(encoding)
        try:
            text = decoder.decode(block, final=not block) if decoder else block.decode("ascii")
        except UnicodeError as error:
            line += block[: getattr(error, "start", 0)].count(b"\n")
            raise UserError(f"{file}, line {line}: this is not {encoding} text. {_NAME_THE_ENCODING}") from error
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise UserError(f"{file}, line {line}: a NUL byte, so it is a binary file. {_NAME_THE_ENCODING}")
        # Files joined with `cat` have a mark at the start of each part.
        yield text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
        line += text.count("\n")


def text_lines(file: InputFile) -> Iterator[str]:
    """Split on LF only: a lone CR or U+2028 inside a sentence must not shift the lines after it."""
    unfinished, lines_read = "", 0
    for block in text_blocks(file):
        lines = (unfinished + block).split("\n")
        if len(lines[0]) > MAX_LINE_CHARACTERS:  # the others fit in one block, which is shorter
            raise UserError(
                f"{file}, line {lines_read + 1}: longer than {MAX_LINE_CHARACTERS:,} characters. "
                "Put one sentence or pair on each line."
            )
        unfinished = lines.pop()
        lines_read += len(lines)
        yield from [line.rstrip("\r") for line in lines]
    if unfinished:
        yield unfinished.rstrip("\r")


def whole_text(file: InputFile) -> str:
    """For the formats whose libraries cannot stream. To those, a lone CR ends a line too."""
    lines, size = [], 0
    for line in text_lines(file):
        lines.append(line)
        size += len(line.encode()) + 1
        if size > MAX_UNSTREAMED_BYTES:
            raise UserError(f"{file} is over {MAX_UNSTREAMED_BYTES // MEGABYTE} MB. Split it into several files.")
    return "\n".join(lines).replace("\r", "\n")


def _detect_encoding(file: InputFile, sample: bytes) -> str:
    from charset_normalizer import CharsetMatch, from_bytes

    def preference(match: CharsetMatch) -> tuple[bool, float, int]:
        """Valid UTF-8 is never an accident. Among equally clean readings, the commoner encoding wins."""
        rank = min(map(ENCODINGS.index, match.could_be_from_charset))
        return rank > 0, round(match.chaos, 2), rank

    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    best = min(matches, key=preference, default=None)
    if best is None or (best.encoding != "utf_8" and best.chaos > _MOST_CHAOS):
        raise UserError(f"{file} is a binary file, or its encoding is damaged or unknown. {_NAME_THE_ENCODING}")
    return best.encoding


def _whole_characters(start: bytes) -> bytes:
    """Cut after a space or a line end, at a multiple of four bytes: that splits no character in any encoding."""
    return start[: next((end for end in range(len(start) // 4 * 4, 0, -4) if start[end - 1] <= 32), None)]


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # refuses codecs that are not for text, such as zlib
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError) as error:
        raise UserError(f"Unknown encoding {encoding!r}. Try utf-8, gb18030, big5 or utf-16.") from error
