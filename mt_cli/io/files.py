"""Atomic writes of files and folders, and the user's cache folder."""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

import msgspec

from mt_cli.errors import UserError

PARTIAL_SUFFIX = ".partial"
_SCRATCH_PREFIX = ".mt-"
_READY = ".mt-ready"  # holds a folder's new files while they are copied over the old ones


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the `with` block ends without an exception."""
    if path.exists() and not path.is_file() and not path.is_dir():  # /dev/null or a pipe: never replace it
        with path.open("wb") as device:
            yield device
        return
    destination = path.resolve()  # write through a link, not over it
    partial = destination.with_name(f"{_SCRATCH_PREFIX}{os.getpid()}-{destination.name[-40:]}{PARTIAL_SUFFIX}")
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
            raise  # the error is about some other file that the caller used
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def is_unused(folder: Path) -> bool:
    """Whether a folder is missing, or holds nothing but hidden files."""
    return not folder.exists() or (folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir()))


def refuse_read_only(path: Path) -> None:
    """Raise if `path` is read-only. `atomic_write` would replace it, as a rename needs only a writable folder."""
    # root may write any file, so the mode is checked too.
    if path.is_file() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise UserError(f"{path} is read-only. Write to another name, or make it writable.")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, _SCRATCH_PREFIX, parent) as name:
        yield Path(name)


def remove_partial_writes(folder: Path) -> None:
    """Remove the temporary files of `atomic_write` and `scratch_folder` that a killed process left behind."""
    for path in list(folder.rglob(f"{_SCRATCH_PREFIX}*{PARTIAL_SUFFIX}")):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def remove_files(folder: Path, patterns: Sequence[str]) -> None:
    """Remove the files that match, and any subfolder that this empties. The user's own files stay."""
    for path in [path for pattern in patterns for path in folder.glob(pattern) if not path.is_dir()]:
        path.unlink()
        with suppress(OSError):  # the subfolder is not empty
            for parent in path.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()


def replace_files(folder: Path, patterns: Sequence[str], new: Path) -> None:
    """Replace the files of `folder` that match with those in `new`, a subfolder of it.

    The folder itself cannot be swapped, as it may hold the user's files. So one rename makes the new files current,
    and readers, who call `current_folder`, use that copy until all of them are in place.
    """
    finish_replacing(folder, patterns)
    new.rename(folder / _READY)
    finish_replacing(folder, patterns)


def finish_replacing(folder: Path, patterns: Sequence[str]) -> None:
    """Complete a `replace_files` that has begun, if there is one."""
    if (ready := current_folder(folder)) == folder:
        return
    remove_files(folder, patterns)
    for path in ready.rglob("*"):
        if path.is_file():
            write_bytes(folder / path.relative_to(ready), path.read_bytes())
    with scratch_folder(folder) as trash:
        ready.rename(trash / _READY)


def current_folder(folder: Path) -> Path:
    """Return the folder to read from: `folder`, or the complete new copy if `replace_files` was interrupted."""
    return folder / _READY if (folder / _READY).is_dir() else folder


def cache_folder(kind: str) -> Path:
    """Where downloads, corpora or models are kept: under `MT_CACHE`, else the platform's cache folder."""
    import platformdirs

    folder = Path(os.environ.get("MT_CACHE") or platformdirs.user_cache_dir("mt"), kind)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds copies of private corpora
    return folder


def printable(path: str | os.PathLike[str]) -> str:
    """A path as text that can be stored. Bytes that the locale cannot decode become question marks."""
    return os.fspath(path).encode(errors="replace").decode()


def bare_name(location: str) -> str:
    """A file's name without its folder or the rest of its URL, which may hold a user's name or a password."""
    from urllib.parse import urlsplit

    return PureWindowsPath(urlsplit(location).path if "://" in location else location).name  # either kind of slash


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:20]


def folder_lock(folder: Path, timeout: float = -1) -> AbstractContextManager[object]:
    from filelock import FileLock

    return FileLock(folder.with_suffix(".lock"), timeout)


def cached_folder(folder: Path, build: Callable[[Path], object]) -> Path:
    """Call `build` to fill `folder`, unless it exists. Other processes wait, and never see it half built."""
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
