"""Writes that happen whole or not at all, and the user's cache folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mt_cli.errors import UserError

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


def cache_folder() -> Path:
    """Where downloads and prepared corpora are kept: `MT_CACHE`, else the platform's cache folder."""
    import platformdirs

    folder = Path(os.environ.get("MT_CACHE") or platformdirs.user_cache_dir("mt"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds copies of private corpora
    return folder
