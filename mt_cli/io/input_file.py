"""Reads the bytes of one file, whether it is plain, compressed or inside a zip, with limits on its unpacked size."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BufferedReader, BytesIO
from pathlib import Path, PurePath
from typing import IO, Any

from mt_cli.errors import UserError
from mt_cli.io.files import printable

MEGABYTE = 1 << 20

MAX_LINE_CHARACTERS = 2_000_000
MAX_UNSTREAMED_BYTES = 32 * MEGABYTE  # what a parser must hold at once: a document, a JSON object

# Real text compresses to between a third and a thirtieth of its size.
MAX_UNPACKING_RATIO = 200
UNPACKING_ALLOWANCE = 4 * MEGABYTE

BLOCK_BYTES = 1 << 18
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
_UNPACKER_BY_MAGIC: dict[tuple[bytes, ...], Callable[[Any], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
}
DAMAGED_ARCHIVE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError)


@dataclass(frozen=True)
class InputFile:
    path: Path
    encoding: str | None = None
    member: str | None = None  # its name inside the zip at `path`
    is_glossary: bool = False  # then the Chinese side may be all Latin, as in GitHub,GitHub
    references: str = ""  # "en" or "zh", if each column in that language is one more reference

    def __str__(self) -> str:
        return printable(self.path / (self.member or ""))

    @property
    def unpacked_name(self) -> PurePath:
        name = PurePath(str(self).lower())
        return name.with_suffix("") if name.suffix in COMPRESSED_SUFFIXES else name

    def blocks(self) -> Iterator[bytes]:
        """Yield the decompressed content. The file is read only once, so it may be a pipe."""
        try:
            with ExitStack() as stack:
                file = stack.enter_context(self.path.open("rb"))
                if self.member:
                    archive = stack.enter_context(zipfile.ZipFile(file))
                    yield from _blocks(stack.enter_context(archive.open(self.member)))
                else:
                    yield from self._unpacked_blocks(file)
        except DAMAGED_ARCHIVE as error:
            cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
            raise UserError(f"Cannot read {self}: {cause}.") from error

    def _unpacked_blocks(self, file: BufferedReader) -> Iterator[bytes]:
        start = file.peek(8)
        unpack = next((opener for magic, opener in _UNPACKER_BY_MAGIC.items() if start.startswith(magic)), None)
        if unpack is None:
            yield from _blocks(file)
            return
        packed, unpacked_bytes = _CountingReader(file), 0
        with unpack(packed) as unpacked:
            for block in _blocks(unpacked):
                unpacked_bytes += len(block)
                check_unpacked_size(self, packed.bytes_read, unpacked_bytes)
                yield block

    def in_memory(self) -> FileInMemory:
        """Read the whole file, for a parser that cannot stream."""
        content = bytearray()
        for block in self.blocks():
            content += block
            if len(content) > MAX_UNSTREAMED_BYTES:
                raise UserError(f"{self} is over {MAX_UNSTREAMED_BYTES // MEGABYTE} MB. Split it into several files.")
        return FileInMemory(self.path, self.encoding, self.member, self.is_glossary, self.references, bytes(content))

    def stored_path(self) -> Path:
        """Return the path for a library that seeks in the file, which it cannot do inside an archive."""
        if self.member or self.path.suffix.lower() in COMPRESSED_SUFFIXES:
            raise UserError(f"{self} is packed twice. Unpack {self.path} first.")
        return self.path


@dataclass(frozen=True)
class FileInMemory(InputFile):
    content: bytes = b""

    def blocks(self) -> Iterator[bytes]:
        return (self.content[start : start + BLOCK_BYTES] for start in range(0, len(self.content), BLOCK_BYTES))


def check_unpacked_size(file: InputFile, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(UNPACKING_ALLOWANCE, MAX_UNPACKING_RATIO * packed_bytes):
        raise UserError(
            f"{file} unpacks to over {MAX_UNPACKING_RATIO} times its size, which real text does not. "
            "If you trust it, unpack it yourself."
        )


@contextmanager
def checked_zip(file: InputFile) -> Iterator[zipfile.ZipFile]:
    """Open a zip after checking the sizes in its index. That is enough, as zipfile never unpacks past them."""
    try:
        if isinstance(file, FileInMemory):
            archive, size = zipfile.ZipFile(BytesIO(file.content)), len(file.content)
        else:
            archive, size = zipfile.ZipFile(file.stored_path()), file.path.stat().st_size
    except (*DAMAGED_ARCHIVE, NotImplementedError, ValueError) as error:
        raise UserError(f"Cannot read {file}: it is damaged, cut short or of another kind ({error}).") from error
    with archive:
        members = archive.infolist()
        check_unpacked_size(file, size, sum(member.file_size for member in members))
        for member in members:
            check_unpacked_size(file, member.compress_size, member.file_size)
            has_password = member.flag_bits & 1
            # zipfile unpacks the other methods with no bound on memory.
            if has_password or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UserError(f"{file} has a password or an unusual compression. Unpack it first.")
        yield archive


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(BLOCK_BYTES), b"")


class _CountingReader:
    """Counts the bytes that are read from a file, because a pipe cannot `tell()`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.bytes_read = 0

    def read(self, size: int = -1) -> bytes:
        content = self._file.read(size)
        self.bytes_read += len(content)
        return content
