"""The record that a translated folder keeps of what mt wrote in it, which tells that from what people wrote."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import msgspec

from mt_cli.errors import UserError
from mt_cli.io.files import printable, write_bytes
from mt_cli.io.input_file import MAX_UNSTREAMED_BYTES

RECORD = ".mt-translated.json"


class Written(msgspec.Struct, omit_defaults=True):
    """Digests for one output file. The record is saved before the file is, so a crash cannot make it look edited."""

    source: str
    output: str
    replaced: str = ""  # what the file still holds, if the crash came between the two


def read_record(folder: Path) -> dict[str, Written]:
    """By each file's name in the folder."""
    path = folder / RECORD
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Written]) if path.exists() else {}
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(
            f"{path} is damaged ({error}). Restore it, or delete it: the files that are there will then be kept."
        ) from error


def save_record(folder: Path, record: dict[str, Written]) -> None:
    write_bytes(folder / RECORD, msgspec.json.format(msgspec.json.encode(record, order="sorted")) + b"\n")


def machine_translated(paths: Iterable[Path]) -> Iterator[Path]:
    """Those of the files that mt wrote, and that nobody has edited since."""
    record_of = cache(read_record)
    for path in paths:
        written = _entry(path, record_of)
        if written and written.output != written.source and written.output == file_digest(path):  # not a mere copy
            yield path


def refuse_edited(path: Path) -> None:
    """For a file that is written on its own into a translated folder."""
    written = _entry(path, read_record)
    if written and path.is_file() and file_digest(path) not in (written.output, written.replaced):
        raise UserError(f"{path} has changed since its folder was translated. Move it away, or give another --output.")


def _entry(path: Path, record_of: Callable[[Path], dict[str, Written]]) -> Written | None:
    whole = path.absolute()
    entries = (record_of(folder).get(printable(whole.relative_to(folder).as_posix())) for folder in whole.parents)
    return next(filter(None, entries), None)


def content_digest(content: bytes) -> str:
    """Line ends do not count, since git changes them on Windows."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:20]


def file_digest(path: Path) -> str:
    if not path.is_file():
        return "not a file"
    with path.open("rb") as file:
        if path.stat().st_size > 4 * MAX_UNSTREAMED_BYTES:  # a video
            return hashlib.file_digest(file, "sha256").hexdigest()[:20]
        return content_digest(file.read())
