"""Writes that happen whole or not at all, and the user's cache folder."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import msgspec

from mt_cli.errors import UserError

if TYPE_CHECKING:
    from filelock import BaseFileLock

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only once the block has ended well."""
    if path.exists() and not path.is_file() and not path.is_dir():  # /dev/null or a pipe: never replace it
        with path.open("wb") as device:
            yield device
        return
    destination = path.resolve()  # write through a link, not over it
    partial = destination.with_name(f".{destination.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                if destination.is_file():
                    partial.chmod(destination.stat().st_mode)  # a private file stays private
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(destination)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        if error.filename and Path(error.filename) not in (partial, *destination.parents):
            raise  # the block's own fault, about some other file
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def cache_folder(kind: str) -> Path:
    """Where downloads, corpora or models are kept: under `MT_CACHE`, else the platform's cache folder."""
    import platformdirs

    folder = Path(os.environ.get("MT_CACHE") or platformdirs.user_cache_dir("mt"), kind)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds copies of private corpora
    return folder


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:20]


def folder_lock(folder: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(folder.with_suffix(".lock"))


def cached_folder(folder: Path, build: Callable[[Path], object]) -> Path:
    """One process builds while others wait, and a folder under its final name is whole."""
    with folder_lock(folder):
        if not folder.is_dir():
            partial = folder.with_suffix(PARTIAL_SUFFIX)
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            try:
                build(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder
