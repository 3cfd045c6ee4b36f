"""Translates a folder of documents into another, and remembers what it wrote, so that it replaces nothing else."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mt_cli import documents
from mt_cli.bundle import checksum
from mt_cli.documents import Document, Target, UnsupportedFormatError
from mt_cli.documents.record import Written, content_digest, file_digest, read_record, save_record
from mt_cli.documents.source import Source
from mt_cli.errors import UserError, describe
from mt_cli.io.console import note, progress_bar, warn
from mt_cli.io.encoding import CHUNK_CHARACTERS
from mt_cli.io.files import atomic_write, digest, printable, refuse_read_only, write_bytes
from mt_cli.io.input_file import COMPRESSED_SUFFIXES, InputFile
from mt_cli.translate.document import TranslatedDocument, target_of, translate_documents
from mt_cli.translate.translator import Translator

MAX_NAMED = 10  # of the files that were kept

_READ_BY_PROGRAMS = re.compile(r"(?:.*requirements.*|constraints|robots|cmakelists|licen[sc]e|copying)\.txt")
_OUTCOMES = {
    "translated": "translated",
    "copied": "copied as they are",
    "unchanged": "unchanged",
    "kept": "kept, as mt did not write them or they were edited",
    "failed": "failed",
}


class _Task(NamedTuple):
    name: str
    source: str  # a digest of all that the translation depends on
    found: str  # a digest of the output file when the task began, if there was one
    document: Document | None  # None for a file that is copied


def settings_digest(translator: Translator, beam: int | None, *files: Path | None) -> str:
    """What changes the translation of every file: the model, its decoding, its memory, and the glossary."""
    contents = [
        checksum(path)
        for path in (translator.bundle.weights, *(other.weights for other, _ in translator.others), *files)
        if path and path.is_file()
    ]
    memory = [checksum(index.units_file) for index in translator.memory.indexes] if translator.memory else []
    return digest(contents + memory, translator.decoding(beam), getattr(translator.engine, "sampling", None))


class FolderJob:
    def __init__(self, source: Path, output: Path, settings: str, encoding: str | None, as_text: bool) -> None:
        self._source, self._output = source, output
        self._settings = digest(settings, encoding, as_text) if encoding or as_text else settings
        self._encoding, self._as_text = encoding, as_text
        self._record = read_record(output)
        self._copied_suffixes = Counter[str]()
        self._outdated = 0
        self.counts = Counter[str]()

    def run(self, translator: Translator, beam: int | None) -> Iterator[tuple[str, TranslatedDocument]]:
        """Yield each translated file once it is written. A file that fails is reported and counted."""
        names = self._names()
        target = target_of(translator)._replace(linked=self._linked_anchors(names))
        tasks, size = list[_Task](), 0
        with progress_bar(total=len(names), unit=" files") as bar:
            for index, name in enumerate(names, 1):
                with self._failures():
                    if task := self._task(name, target):
                        tasks.append(task)
                        passages = task.document.passages if task.document else ()
                        size += sum(len(passage.text) for passage in passages)
                        size += (self._source / name).stat().st_size // 100 if task.document else 0  # it is held too
                if size >= CHUNK_CHARACTERS or index == len(names):
                    yield from self._finish(tasks, translator, beam)
                    tasks, size = [], 0
                    bar.update(index - bar.n)

    def summary(self) -> str:
        suffixes = ", ".join(suffix for suffix, _ in self._copied_suffixes.most_common(5))
        words = _OUTCOMES | {"copied": f"{_OUTCOMES['copied']} ({suffixes})"}
        counts = ", ".join(f"{self.counts[outcome]:,} {words[outcome]}" for outcome in words if self.counts[outcome])
        return f"Files in {self._output}: {counts}."

    def _names(self) -> list[str]:
        """Hidden files, such as .git, are left out. So is the output, which may be inside the input."""
        names, output = [], self._output.resolve()
        for folder, subfolders, files in os.walk(self._source, onerror=self._fail):
            subfolders[:] = [name for name in subfolders if name[0] != "." and Path(folder, name).resolve() != output]
            for path in filter(Path.is_symlink, map(Path(folder).joinpath, subfolders)):
                warn(f"{path} is a link to a folder, and was left out.")
            paths = (Path(folder, name) for name in files if not name.startswith((".", "~$")))
            names += [path.relative_to(self._source).as_posix() for path in paths]
        if not names:
            raise UserError(f"{self._source} has no files to translate.")
        return sorted(names)

    def _linked_anchors(self, names: list[str]) -> frozenset[str]:
        anchors = set[str]()
        for file in (InputFile(self._source / name, self._encoding) for name in names):
            if documents.MODULE_BY_SUFFIX.get(file.path.suffix.lower()) in ("markdown", "html") and file.path.is_file():
                from mt_cli.documents.markdown import linked_anchors

                with suppress(UserError):  # it is reported when its turn comes
                    anchors |= linked_anchors(Source.read(file).text)
        return frozenset(anchors)

    def _task(self, name: str, target: Target) -> _Task | None:
        path, output = self._source / name, self._output / name
        if not path.is_file():
            raise UserError(f"{path} is a broken link, or not a regular file.")
        document = self._parse(InputFile(path, self._encoding), target)
        source = digest(file_digest(path), self._settings, document.anchors) if document else file_digest(path)
        if not os.path.lexists(output):
            return _Task(name, source, "", document)
        found, written = file_digest(output), self._record.get(printable(name))
        is_current = written is not None and written.source == source
        if found == source or (written and is_current and found == written.output):
            self.counts["unchanged"] += 1
        elif written and found in (written.output, written.replaced or None):
            refuse_read_only(output)
            return _Task(name, source, found, document)
        else:
            self.counts["kept"] += 1
            if written and not is_current and (outdated := self._outdated + 1) <= MAX_NAMED:
                self._outdated = outdated
                warn(f"{output} was edited, so it is kept, but may be out of date. Move it away to get a new one.")
        return None

    def _parse(self, file: InputFile, target: Target) -> Document | None:
        """None for a file to copy, such as a picture."""
        name = file.path.name.lower()
        if name.endswith(COMPRESSED_SUFFIXES):
            return None
        if self._as_text:
            return documents.parse_lines(file)
        is_text = name.endswith((".txt", ".text", ".en")) and not _READ_BY_PROGRAMS.fullmatch(name)
        with suppress(UnsupportedFormatError):
            if (is_text or name.endswith(tuple(documents.MODULE_BY_SUFFIX))) and (
                documents.is_document(file) or is_text
            ):
                return documents.parse(file, target)
        return None

    def _finish(
        self, tasks: list[_Task], translator: Translator, beam: int | None
    ) -> Iterator[tuple[str, TranslatedDocument]]:
        if not tasks:
            return
        results = iter(translate_documents(translator, [task.document for task in tasks if task.document], beam))
        done = [(task, next(results) if task.document else None) for task in tasks]
        for task, result in done:
            output = content_digest(result.content) if result else task.source
            self._record[printable(task.name)] = Written(task.source, output, task.found)
        save_record(self._output, self._record)
        for task, result in done:
            with self._failures():
                if self._write(task, result) and result:
                    yield printable(task.name), result
        save_record(self._output, self._record)

    def _write(self, task: _Task, result: TranslatedDocument | None) -> bool:
        output = self._output / task.name
        if os.path.lexists(output) and file_digest(output) != task.found:  # edited while it was being translated
            self.counts["kept"] += 1
            return False
        if result:
            write_bytes(output, result.content)
        else:
            with (self._source / task.name).open("rb") as original, atomic_write(output) as copy:
                shutil.copyfileobj(original, copy)
            self._copied_suffixes[output.suffix.lower() or output.name] += 1
        self._record[printable(task.name)].replaced = ""
        self.counts["translated" if result else "copied"] += 1
        return True

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (UserError, OSError) as error:
            self._fail(error)

    def _fail(self, error: UserError | OSError) -> None:
        self.counts["failed"] += 1
        note(f"error: {describe(error)}")
