"""Translates whole documents. The formats themselves are in `mt_cli.documents`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from mt_cli import documents
from mt_cli.documents import Document, Passage, Target
from mt_cli.io.console import progress_bar
from mt_cli.io.encoding import in_chunks
from mt_cli.io.input_file import FileInMemory, InputFile
from mt_cli.translate.checks import Check, Code
from mt_cli.translate.translator import Alternative, Translation, Translator, translate_stream

_UNSAFE = Check(Code.BREAKS_MARKUP)


class TranslatedDocument(NamedTuple):
    content: bytes  # text is in UTF-8
    passages: list[tuple[Passage, Translation]]
    notes: Sequence[str] = ()

    @property
    def warnings(self) -> list[str]:
        by_line = [f"line {passage.line}: {warning}" for passage, one in self.passages for warning in one.warnings]
        return [*self.notes, *by_line]


def translate_document(
    translator: Translator, content: bytes, suffix: str, beam: int | None = None
) -> TranslatedDocument:
    """`suffix` is a file extension such as ".po". An extension that names no format means plain text."""
    file = FileInMemory(Path(f"document.{suffix.rpartition('.')[2]}"), content=content)
    return translate_file(translator, file, beam)


def translate_file(
    translator: Translator, file: InputFile, beam: int | None = None, show_progress: bool = False
) -> TranslatedDocument:
    translator.decoding(beam)  # refuse a bad beam size before reading the file
    document = documents.parse(file, target_of(translator))
    with progress_bar(total=len(document.passages), unit=" passages", disable=None if show_progress else True) as bar:
        return translate_documents(translator, [document], beam, bar.update)[0]


def translate_documents(
    translator: Translator,
    parsed: Sequence[Document],
    beam: int | None,
    on_progress: Callable[[int], object] = lambda passages: None,
) -> list[TranslatedDocument]:
    """Every document's passages are translated here, all together, so that small files fill the engine's batches."""
    passages = [passage for document in parsed for passage in document.passages]
    results = list[Translation]()
    for chunk in translate_stream(translator, in_chunks(passage.text for passage in passages), beam, 1):
        results += chunk
        on_progress(len(chunk))
    remaining, translated = iter(results), []
    for document in parsed:
        own = [(passage, checked(document, passage, next(remaining))) for passage in document.passages]
        translated.append(TranslatedDocument(document.render([one.text for _, one in own]), own, document.notes))
    return translated


def target_of(translator: Translator) -> Target:
    chinese_locale = "zh_TW" if translator.bundle.config.data.script == "traditional" else "zh_CN"
    return Target("en" if translator.from_chinese else chinese_locale)


def checked(document: Document, passage: Passage, result: Translation) -> Translation:
    """The result without what would break the document. If that is its best translation, the source stays."""
    if not document.accepts(passage, result.text):
        source = passage.text
        return Translation(source, source, 0.0, (_UNSAFE.message,), (Alternative(source, 0.0),), (_UNSAFE,))
    if len(result.nbest) > 1:
        return result._replace(nbest=tuple(one for one in result.nbest if document.accepts(passage, one.text)))
    return result
