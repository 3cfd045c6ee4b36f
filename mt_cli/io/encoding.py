"""Decodes bytes to text and splits it into lines, from a file or from standard input as it arrives."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mt_cli.errors import UserError
from mt_cli.io.input_file import BLOCK_BYTES, MAX_LINE_CHARACTERS, MEGABYTE, InputFile

_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5", "cp1252")
_NOT_ASCII = re.compile(rb"[^\x01-\x7f]")
_DECLARATION = re.compile(rb"""(?i)(?:<\?xml|<meta|"Content-Type:)[^<>\n]*?(?:encoding|charset)\s*=\s*["']?([\w-]+)""")
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "iso8859-1": "cp1252"}  # what is really meant
_MOST_DAMAGED = 0.1  # of the characters that are not ASCII
_NAME_THE_ENCODING = "Save it as UTF-8, or name its encoding with --encoding."

CHUNK_CHARACTERS = 1 << 18
_MAX_STDIN_LINE_MEGABYTES = 16


class TextStyle(NamedTuple):
    """How a text file was saved, which its translation keeps."""

    bom: str = ""
    line_end: str = "\n"

    @classmethod
    def of(cls, text: str, has_bom: bool) -> TextStyle:
        return cls("\ufeff" * has_bom, max(("\n", "\r\n", "\r"), key=re.findall("\r\n?|\n", text[:BLOCK_BYTES]).count))

    @classmethod
    def of_file(cls, file: InputFile) -> TextStyle:
        """For a file that is read with `text_lines`, in which a lone CR ends no line."""
        start = re.sub("\r(?!\n)", "", next(text_blocks(file), ""))
        return cls.of(start, cls.starts_with_bom(next(file.blocks(), b"")))

    @staticmethod
    def starts_with_bom(content: bytes) -> bool:
        return content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))


def text_blocks(file: InputFile) -> Iterator[str]:
    """Yield the file's text in blocks of any length, without its byte-order mark."""
    decoder = _decoder(file.encoding) if file.encoding else None
    encoding, line = file.encoding, 1
    blocks = file.blocks()
    for block in chain(blocks, [b""]):
        if decoder is None and (not block.isascii() or b"\0" in block):  # ASCII fits every encoding
            block += next(blocks, b"")
            encoding = _detect_encoding(block)
            decoder = _decoder(encoding)
        try:
            text = decoder.decode(block, final=not block) if decoder else block.decode("ascii")
        except UnicodeError as error:
            line += block[: getattr(error, "start", 0)].count(b"\n")
            raise UserError(
                f"{file}, line {line}: this is not {encoding} text, so the file is binary, damaged or in another "
                f"encoding. {_NAME_THE_ENCODING}"
            ) from error
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise UserError(f"{file}, line {line}: a NUL byte, so it is a binary file. {_NAME_THE_ENCODING}")
        # Files joined with `cat` have a byte-order mark at the start of each part.
        yield text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
        line += text.count("\n")


def text_lines(file: InputFile) -> Iterator[str]:
    """Split on LF only: a lone CR or U+2028 inside a sentence must not shift the lines after it."""

    def too_long(number: int) -> UserError:
        advice = "Put one sentence or pair on each line."
        return UserError(f"{file}, line {number}: longer than {MAX_LINE_CHARACTERS:,} characters. {advice}")

    for _, lines in _split_lines(text_blocks(file), "\n", MAX_LINE_CHARACTERS, too_long):
        yield from [line.rstrip("\r") for line in lines]


def declared_encoding(content: bytes) -> str | None:
    """What an XML, HTML or PO file says of itself, if that fits and UTF-8 does not. A few words are hard to detect."""
    if not (declared := _DECLARATION.search(content, 0, 4096)):
        return None
    for name in ("utf-8", declared[1].decode()):
        with suppress(LookupError, ValueError):
            encoding = codecs.lookup(name).name
            if declared[0].decode() in content.decode(encoding := _SUPERSETS.get(encoding, encoding)):
                return encoding
    return None


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Stream a plain text file or a pipe, blank lines included."""
    return text_lines(InputFile(path, encoding))


def in_chunks(lines: Iterable[str], characters: int | None = None) -> Iterator[list[str]]:
    chunk: list[str] = []
    size = 0
    for line in lines:
        chunk.append(line)
        size += len(line) + 1
        if size >= (characters or CHUNK_CHARACTERS):
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def arriving_lines(stream: io.BufferedIOBase) -> Iterator[list[str]]:
    """Yield the complete lines of standard input as soon as they arrive: one at a time, or thousands from a pipe."""

    def error(number: int, problem: str = f"over {_MAX_STDIN_LINE_MEGABYTES} MB. Split it.") -> UserError:
        return UserError(f"Standard input, line {number}: {problem}")

    def decode(number: int, line: bytes) -> str:
        try:
            return line.decode("utf-8-sig" if number == 1 else "utf-8").removesuffix("\r")
        except UnicodeDecodeError:
            raise error(number, "not UTF-8. Give the file with --input instead.") from None

    blocks = iter(lambda: stream.read1(BLOCK_BYTES), b"")
    for first, lines in _split_lines(blocks, b"\n", _MAX_STDIN_LINE_MEGABYTES * MEGABYTE, error):
        yield [decode(number, line) for number, line in enumerate(lines, first)]


def _split_lines[AnyStr: (bytes, str)](
    blocks: Iterable[AnyStr], newline: AnyStr, limit: int, too_long: Callable[[int], UserError]
) -> Iterator[tuple[int, list[AnyStr]]]:
    """Yield the lines that each block completes, with the line number of the first."""
    unfinished, number = newline[:0], 1
    for block in blocks:
        lines = block.split(newline)
        lines[0] = unfinished + lines[0]
        if len(lines[0]) > limit:  # the other lines fit in one block, which is shorter than the limit
            raise too_long(number)
        unfinished = lines.pop()
        if lines:
            yield number, lines
            number += len(lines)
    if unfinished:
        yield number, [unfinished]


def _detect_encoding(block: bytes) -> str:
    import chardet

    # chardet reads only the start of what it is given, so skip the ASCII. Whole kilobytes keep UTF-16 aligned.
    first = _NOT_ASCII.search(block)
    sample = block[first.start() // 1024 * 1024 if first else 0 :]
    if _is_damaged_utf8(sample):  # chardet may find another encoding that fits, and turn all of it into nonsense
        return "utf-8"
    # chardet's Big5 lacks the euro sign of Windows. These other bytes are valid wherever the euro's are.
    sample = sample.replace(b"\xa3\xe1", b"\xa4\xe1")
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding=None, compat_names=False)
    # Big5 is read as Windows writes it. Where nothing fits, decoding as UTF-8 finds the line to report.
    return "cp950" if found["encoding"] == "big5hkscs" else found["encoding"] or "utf-8"


def _is_damaged_utf8(sample: bytes) -> bool:
    """In another encoding, few of the characters that are not ASCII happen to be valid UTF-8."""
    text = sample.decode(errors="replace")
    invalid = text.count("\ufffd")
    return 0 < invalid <= _MOST_DAMAGED * (len(text) - len(text.encode("ascii", "ignore")))


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # refuses codecs that are not for text, such as zlib
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError) as error:
        raise UserError(f"Unknown encoding {encoding!r}. Try utf-8, gb18030, big5 or utf-16.") from error
