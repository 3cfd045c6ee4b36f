"""The commands that translate: `mt translate` and `mt serve`."""

import codecs
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, BinaryIO, cast

import typer

from mt_cli.cli import options
from mt_cli.errors import UserError
from mt_cli.io.console import escape_controls, note, progress_bar, warn
from mt_cli.io.files import atomic_write, refuse_read_only

if TYPE_CHECKING:
    from mt_cli.evaluation.review import Review
    from mt_cli.io.input_file import InputFile
    from mt_cli.translate.document import TranslatedDocument
    from mt_cli.translate.translator import Translation


MAX_SHOWN = 10  # warnings, or unknown words, printed for one input
MAX_WORDS_COUNTED = 10_000


def translate_command(
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]...", help="What to translate. Default: standard input.")
    ] = None,
    models: options.Models = None,
    input_path: Annotated[
        Path | None, typer.Option("--input", metavar="PATH", help="Plain text, a document, or a folder of them.")
    ] = None,
    output: Annotated[Path | None, options.output_file("A file or a folder. Default: standard output.", "PATH")] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Replace the input with its translation.")] = False,
    as_text: Annotated[bool, typer.Option("--as-text", help="Read any format as plain lines.")] = False,
    encoding: options.Encoding = None,
    glossary: options.Glossary = None,
    memory: options.Memory = None,
    no_memory: options.NoMemory = False,
    review_page: options.Review = None,
    beam: options.Beam = None,
    nbest: Annotated[int, typer.Option(metavar="N", help="Print the N best translations, a tab between them.")] = 1,
    sample: Annotated[bool, typer.Option("--sample", help="Draw a translation at random.")] = False,
    temperature: Annotated[
        float | None, typer.Option(metavar="T", help="For --sample: higher is more varied. Default: 1.")
    ] = None,
    top_k: Annotated[int | None, typer.Option(metavar="K", help="For --sample: only the K likeliest tokens.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="For --sample, to repeat a draw.")] = None,
    engine: options.Engine = "auto",
    no_rerank: options.NoRerank = False,
    as_json: options.Json = False,
) -> None:
    """Translate text, a file or standard input. One line in gives one line out."""
    from mt_cli.bundle import is_unfinished
    from mt_cli.engines import Sampling
    from mt_cli.evaluation.review import Review
    from mt_cli.io.encoding import TextStyle
    from mt_cli.translate.loading import named_model
    from mt_cli.translate.placeholders.glossary import Glossary
    from mt_cli.translate.translator import Translator, translate_stream

    if not sample and (temperature, top_k, seed) != (None, None, None):
        raise UserError("--temperature, --top-k and --seed need --sample.")
    sampling = Sampling(1.0 if temperature is None else temperature, top_k or 0, seed) if sample else None
    if texts and input_path:
        raise UserError("Give TEXT or --input, not both.")
    if in_place and (not input_path or output or as_json or nbest > 1):
        raise UserError("--in-place needs --input, and cannot be used with --output, --json or --nbest.")
    if encoding and not (input_path or glossary or memory):
        raise UserError("--encoding is for --input, --glossary and --memory. Standard input must be UTF-8.")
    folder = input_path if input_path and input_path.is_dir() else None
    if folder and (not output or output.is_file() or output.resolve() == folder.resolve()):
        raise UserError(f"{folder} is a folder. Give another folder as --output, which gets the same file names.")
    if input_path and output and not folder and output.is_dir():
        refuse_read_only(output := output / input_path.name)
    given = Path("/dev/stdin") if not texts and not input_path else input_path
    read = [("the input", given), ("the glossary", glossary), *(("a memory", Path(name)) for name in memory or ())]
    written = None if folder else output  # in a folder, mt replaces only its own files, and no memory reads those
    _refuse_to_overwrite("--output", written, read)
    if written and written.is_file():
        from mt_cli.documents.record import refuse_edited

        refuse_edited(written)
    _refuse_to_overwrite("--review", review_page, [*read, ("the output", output)])
    file, is_document = _open(input_path, encoding, in_place, as_text) if input_path and not folder else (None, False)
    if (is_document or folder) and nbest > 1:
        raise UserError(f"{input_path} has room for one translation of each passage. Leave out --nbest.")
    is_binary = is_document and file and file.unpacked_name.suffix == ".docx"
    if is_binary and not (output or in_place or as_json) and sys.stdout.isatty():
        raise UserError(f"{file} cannot be shown on a terminal. Give --output.")
    translator = Translator.load(
        models, engine, None, not no_rerank, options.memory_source(memory, no_memory), encoding, sampling
    )
    own_memory = [("the run's memory", Path(name)) for name in translator.bundle.config.data.memory]
    _refuse_to_overwrite("--output", written, own_memory)
    if in_place and file and file.unpacked_name.suffix not in (".po", ".xlf", ".xliff"):  # these keep what is approved
        _refuse_to_overwrite("--memory, or use --output", input_path, [*read[2:], *own_memory])
    if in_place and not named_model(models[0] if models else None) and is_unfinished(translator.bundle.folder):
        raise UserError(f"{input_path} would be replaced by an unfinished model's text. Give --output, or --model.")
    if glossary:
        translator.glossary = Glossary.load(glossary, translator.bundle.config.data, encoding)
    translator.decoding(beam, nbest)  # refuse a bad beam now, not after someone has typed a line

    is_interactive = len(texts) == 1 if texts else not input_path and sys.stdin.isatty()
    review = Review(review_page) if translator.memory or review_page else None
    warnings = WarningPrinter(translator.bundle.config.note, is_interactive, review)
    if folder and output:
        from mt_cli.translate.folder import FolderJob, settings_digest

        job = FolderJob(folder, output, settings_digest(translator, beam, glossary), encoding, as_text)
        for name, document in job.run(translator, beam):
            _report(document, warnings, name, to_json=as_json)
        warnings.summarise(job.summary())
        raise typer.Exit(1 if job.counts["failed"] else 0)

    output = input_path if in_place else output
    with atomic_write(output) if output else nullcontext(_standard_output()) as destination:
        if file and is_document:
            from mt_cli.translate.document import translate_file

            document = translate_file(translator, file, beam, show_progress=True)
            if output or not as_json:  # with both, the file gets the document, and standard output what to review
                _write(destination, document.content)
            _report(document, warnings, None, to_json=as_json)
        else:
            if texts:
                chunks: Iterable[list[Translation]] = [translator.translate(texts, beam, nbest)]
            else:
                chunks = translate_stream(translator, _read_chunks(file), beam, nbest)
            line_numbers, style = count(1), TextStyle()
            if file and output and not as_json and file.path.is_file():  # a pipe cannot be read twice
                style = TextStyle.of_file(file)
                _write(destination, style.bom.encode())
            for chunk in chunks:
                results = [(next(line_numbers), result) for result in chunk]
                lines = (_as_json(*one) if as_json else _as_line(one[1], nbest, style.line_end) for one in results)
                _write(destination, b"".join(lines))
                destination.flush()
                for line, result in results:
                    warnings.add(line, result)
        destination.flush()
    warnings.summarise()


def serve_command(
    model: options.Model = None,
    host: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS", help="Default: 127.0.0.1, this machine only. For others, set MT_API_KEY first."
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="Default: 5000. 0 picks a free port.")
    ] = 5000,
    glossary: options.Glossary = None,
    memory: options.Memory = None,
    no_memory: options.NoMemory = False,
    engine: options.Engine = "auto",
) -> None:
    """Serve a model through a web page and LibreTranslate's API."""
    from mt_cli.server.app import create_app
    from mt_cli.server.running import listen, serve, url_of
    from mt_cli.translate.translator import Translator

    api_key = os.environ.get("MT_API_KEY", "").strip()  # never an option, which other users could read with ps
    with listen(host, port, api_key) as listener:
        translator = Translator.load(model, engine, glossary, memory=options.memory_source(memory, no_memory))
        app = create_app(translator, api_key)
        serve(app, listener, lambda: note(f"Serving {translator.bundle.folder} at {url_of(listener)} (Ctrl-C stops)"))


def _refuse_to_overwrite(option: str, written: Path | None, others: Iterable[tuple[str, Path | None]]) -> None:
    """`others` are the files that must not be lost, each with what it is."""
    for name, other in others:
        if not written or not other or written.is_char_device():
            continue
        if "memory" in name and other.is_dir() and written.resolve().is_relative_to(other.resolve()):
            raise UserError(f"{written} is in {name}, where it would count as approved. Give another {option}.")
        if written.samefile(other) if written.is_file() and other.exists() else written.absolute() == other.absolute():
            hint = ", or --in-place instead" if (option, name) == ("--output", "the input") else ""
            raise UserError(f"{written} is {name} too, and would be lost. Give another {option}{hint}.")


def _open(path: Path, encoding: str | None, in_place: bool, as_text: bool) -> tuple[InputFile, bool]:
    from mt_cli.documents import is_document
    from mt_cli.io.input_file import COMPRESSED_SUFFIXES, InputFile

    if in_place and path.suffix.lower() in COMPRESSED_SUFFIXES:
        raise UserError(f"{path} is compressed, and its translation will not be. Give --output.")
    if in_place:
        refuse_read_only(path)
    file = InputFile(path, encoding)
    return file, not as_text and is_document(file)


def _standard_output() -> BinaryIO | codecs.StreamRecoder:
    """Return a stream that takes UTF-8 bytes, and converts them if the terminal uses another encoding."""
    if codecs.lookup(sys.stdout.encoding).name == "utf-8":
        return sys.stdout.buffer
    return codecs.EncodedFile(sys.stdout.buffer, "utf-8", sys.stdout.encoding, "replace")


def _read_chunks(file: InputFile | None) -> Iterable[list[str]]:
    from mt_cli.io.encoding import arriving_lines, in_chunks, text_lines

    if file:
        total = sum(1 for _ in text_lines(file)) if sys.stderr.isatty() and file.path.is_file() else None
        with progress_bar(total=total, unit=" lines") as bar:
            for chunk in in_chunks(text_lines(file)):
                yield chunk
                bar.update(len(chunk))
    elif sys.stdin.isatty():
        note("Type a sentence and press Enter. Ctrl-D ends.")
        yield from ([line.removesuffix("\n")] for line in sys.stdin)  # in the terminal's own encoding
    else:
        yield from arriving_lines(cast("Any", sys.stdin.buffer))


def _write(destination: IO[bytes] | codecs.StreamRecoder, content: bytes) -> None:
    destination.write(escape_controls(content.decode(errors="replace")).encode() if destination.isatty() else content)


def _report(document: TranslatedDocument, warnings: WarningPrinter, name: str | None, to_json: bool) -> None:
    """`name` is that of a file in a folder."""
    place = {"file": name} if name else {}
    if to_json:
        records = (_as_json(passage.line, result, key=passage.key, **place) for passage, result in document.passages)
        _write(_standard_output(), b"".join(records))
    for message in document.notes:
        note(f"{name}: {message}" if name else message[0].upper() + message[1:])
    for passage, result in document.passages:
        warnings.add(passage.line, result, name)


def _as_line(result: Translation, nbest: int, line_end: str) -> bytes:
    if nbest == 1:
        # An approved translation may have a line break that its source lacks.
        text = result.text if not result.match or "\n" in result.source else re.sub("[\r\n]+", " ", result.text)
        return (text + line_end).encode()
    return ("\t".join(one.text.replace("\t", r"\t") for one in result.nbest) + line_end).encode()  # tabs part columns


def _as_json(line: int, result: Translation, **more: str) -> bytes:
    import msgspec

    fields = {key: getattr(result, key) for key in ("source", "text", "score", "warnings", "confidence")} | {
        "nbest": [alternative._asdict() for alternative in result.nbest],
        "checks": [check._asdict() for check in result.checks],
        "match": result.match and result.match._asdict(),
        "line": line,
    }
    return msgspec.json.encode(fields | more) + b"\n"


class WarningPrinter:
    """Prints the first warnings on standard error, and a summary of the rest."""

    def __init__(self, model_note: str, interactive: bool, review: Review | None) -> None:
        """With `interactive`, every warning is printed straight away, with no line number."""
        self._model_note, self._interactive, self._review = model_note, interactive, review
        self._count = 0
        self._unknown: Counter[str] = Counter()
        self._lines_with_unknown = 0

    def add(self, line: int, result: Translation, file: str | None = None) -> None:
        if self._review:
            self._review.add(result, f"{f'{file}, ' if file else ''}line {line}")
        for check in result.checks:
            if self._interactive:
                warn(check.message)
                if check.code == "unknown_words":
                    self._show_note()
            elif check.code == "unknown_words":
                self._lines_with_unknown += 1
                for word in check.detail.split(", "):
                    if word in self._unknown or len(self._unknown) < MAX_WORDS_COUNTED:
                        self._unknown[word] += 1
            else:
                self._count += 1
                if self._count <= MAX_SHOWN:
                    warn(f"{f'{file}, ' if file else ''}line {line}: {check.message}")

    def summarise(self, more: str = "") -> None:
        """`more` is a line to print after the warnings."""
        from mt_cli.translate.checks import Check, Code

        if self._count > MAX_SHOWN:
            note(f"{self._count - MAX_SHOWN:,} more warnings; --json gives each with its line.")
        if lines := self._lines_with_unknown:
            commonest = ", ".join(word for word, _ in self._unknown.most_common(MAX_SHOWN))
            rest = ", ..." if len(self._unknown) > MAX_SHOWN else ""
            message = Check(Code.UNKNOWN_WORDS, commonest + rest).message
            warn(f"{lines:,} {'line has' if lines == 1 else 'lines have'} {message}")
            self._show_note()
        if more:
            note(more)
        if self._review:
            self._review.write_page()
            note(self._review.summary())

    def _show_note(self) -> None:
        if self._model_note:
            note(self._model_note)
            self._model_note = ""
