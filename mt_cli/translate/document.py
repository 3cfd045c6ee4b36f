"""Translates whole documents. The formats themselves are in `mt_cli.documents`."""

from collections.abc import Callable, Sequence
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from mt_cli import documents
from mt_cli.documents import Document, Passage, Status, Target
from mt_cli.io.console import progress_bar
from mt_cli.io.encoding import in_chunks
from mt_cli.io.input_file import FileInMemory, InputFile
from mt_cli.translate.checks import Check, Code
from mt_cli.translate.translator import Alternative, Translation, Translator, translate_stream

_UNSAFE = Check(Code.BREAKS_MARKUP)
_PART_CHARACTERS = 1 << 14  # of an upload, so that its progress is reported often


class TranslatedDocument(NamedTuple):
    content: bytes  # text is in UTF-8
    passages: list[tuple[Passage, Translation]]
    notes: Sequence[str] = ()

    @property
    def warnings(self) -> list[str]:
        by_line = [f"line {passage.line}: {warning}" for passage, one in self.passages for warning in one.warnings]
        return [*self.notes, *by_line]


def translate_document(
    translator: Translator, content: bytes, name: str, on_progress: Callable[[float], object] = lambda share: None
) -> TranslatedDocument:
    """`name` is the file's, or only its extension, such as ".po". `on_progress` gets each part's share of the whole."""
    path = Path(name if Path(name).suffix else f"document.{name.lstrip('.')}")
    document = documents.parse(FileInMemory(path, content=content), target_of(translator))
    total = len(document.passages) or 1
    [done] = translate_documents(translator, [document], None, lambda part: on_progress(part / total), _PART_CHARACTERS)
    return done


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
    chunk_characters: int | None = None,
) -> list[TranslatedDocument]:
    """Every document's passages are translated here, all together, so that small files fill the engine's batches."""
    passages = [passage for document in parsed for passage in document.passages]
    approved = [approved_passage(translator, passage) for passage in passages]
    on_progress(sum(map(bool, approved)))
    texts, results = (
        (passage.text for passage, found in zip(passages, approved, strict=True) if not found),
        list[Translation](),
    )
    for chunk in translate_stream(translator, in_chunks(texts, chunk_characters), beam, 1):
        results += chunk
        on_progress(len(chunk))
    new = iter(results)
    remaining, translated = (found or next(new) for found in approved), []
    for document in parsed:
        own = [(passage, checked(document, passage, next(remaining))) for passage in document.passages]
        outputs = [result.text for _, result in own]
        render = document.render_with_status
        content = render(outputs, list(starmap(_status, own))) if render else document.render(outputs)
        translated.append(TranslatedDocument(content, own, document.notes))
    return translated


def approved_passage(translator: Translator, passage: Passage) -> Translation | None:
    """What the memory has for a passage, if that needs more than its text: its key, or its form without codes."""
    if not translator.memory or not (passage.raw or passage.key or passage.plain not in (None, passage.text)):
        return None
    for form in dict.fromkeys(filter(None, (passage.raw, passage.text))):
        if found := translator.approved(form, passage.key):
            return found
    if passage.plain in (None, passage.text) or not (found := translator.approved(passage.plain or "", passage.key)):
        return None
    from mt_cli.translate.memory.masked import with_inline_codes

    text = with_inline_codes(passage.text, found.source, found.text)
    return found._replace(source=passage.text, text=text, nbest=(Alternative(text, 0.0),)) if text else None


def _is_raw(passage: Passage, result: Translation) -> bool:
    return (
        bool(passage.raw) and result.source == passage.raw and (passage.raw != passage.text or result.kind == "exact")
    )


def _status(passage: Passage, result: Translation) -> Status:
    parts = [f"confidence {result.confidence:.2f}", result.reason, *result.warnings]
    if result.match and result.kind == "near":
        parts.insert(2, f"its source: {result.match.source}; its translation: {result.match.text}")
    comment = "".join(filter(str.isprintable, " ".join("; ".join(parts).split())))
    return Status(result.kind, comment, _is_raw(passage, result))


def target_of(translator: Translator) -> Target:
    chinese_locale = "zh_TW" if translator.bundle.config.data.script == "traditional" else "zh_CN"
    return Target("en" if translator.from_chinese else chinese_locale)


def checked(document: Document, passage: Passage, result: Translation) -> Translation:
    """The result without what would break the document. If that is its best translation, the source stays."""
    if _is_raw(passage, result) and document.fits(passage._replace(text=passage.raw), result.text):
        return result
    if _is_raw(passage, result) or not document.accepts(passage, result.text):
        source = passage.text
        return Translation(source, source, 0.0, (_UNSAFE.message,), (Alternative(source, 0.0),), (_UNSAFE,))
    if len(result.nbest) > 1:
        return result._replace(nbest=tuple(one for one in result.nbest if document.accepts(passage, one.text)))
    return result
