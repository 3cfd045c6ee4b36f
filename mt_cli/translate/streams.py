"""Lines in chunks: large enough to batch well, small enough that memory stays flat and answers come at once."""

import codecs
import io
from collections.abc import Iterable, Iterator

from mt_cli.errors import UserError

CHUNK_SIZE = 1 << 18  # bytes or characters
MAX_LINE_BYTES = 16 << 20


def in_chunks(lines: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    size = 0
    for line in lines:
        chunk.append(line)
        size += len(line) + 1
        if size >= CHUNK_SIZE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def arriving_lines(stream: io.BufferedIOBase) -> Iterator[list[str]]:
    """The whole lines that have come so far: one from a person typing, thousands from a fast pipe."""
    unfinished = bytearray()
    lines_before = 0
    while True:
        block = stream.read1(CHUNK_SIZE)
        unfinished += block
        if len(unfinished) > MAX_LINE_BYTES:
            raise UserError(f"Standard input, line {lines_before + 1}: over {MAX_LINE_BYTES >> 20} MB. Split it.")
        if b"\n" in block or (unfinished and not block):
            end = unfinished.rindex(b"\n") if block else len(unfinished)
            lines = _decode(bytes(unfinished[:end]), lines_before)
            del unfinished[: end + 1]
            lines_before += len(lines)
            yield lines
        if not block:
            return


def _decode(content: bytes, lines_before: int) -> list[str]:
    try:
        text = (content if lines_before else content.removeprefix(codecs.BOM_UTF8)).decode()
    except UnicodeDecodeError as error:
        line = lines_before + error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"Standard input, line {line}: not UTF-8. Give the file with --input instead.") from None
    return [line.removesuffix("\r") for line in text.split("\n")]
