"""`mt translate`."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mt_cli.cli import options
from mt_cli.console import note, progress_bar, warn
from mt_cli.errors import UserError
from mt_cli.files import atomic_write

if TYPE_CHECKING:
    from mt_cli.translate.translator import Translation

WARNINGS_SHOWN = 10


def command(
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="Default: standard input.")] = None,
    model: options.Model = None,
    input_file: Annotated[Path | None, typer.Option("--input", metavar="FILE", help="A file to translate.")] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    beam: options.Beam = None,
    nbest: Annotated[int, typer.Option(metavar="N", help="Print the N best translations, a tab between them.")] = 1,
    engine: options.Engine = "auto",
    as_json: options.Json = False,
) -> None:
    """Translate text, a file or standard input. One line in gives one line out."""
    from mt_cli.translate.translator import Translator

    if texts and input_file:
        raise UserError("Give TEXT or --input, not both.")
    if input_file and output and output.exists() and output.samefile(input_file):
        raise UserError(f"{output} is the input too, and would be lost. Give another --output.")
    translator = Translator.load(model, engine)
    translator.decoding(beam, nbest)  # refuse a bad beam now, not after someone has typed a line

    lines = warned = 0
    with atomic_write(output) if output else nullcontext(sys.stdout.buffer) as destination:
        for chunk in _chunks(texts, input_file):
            results = translator.translate(chunk, beam, nbest)
            destination.write(b"".join(_render(result, as_json) + b"\n" for result in results))
            destination.flush()
            for line, result in enumerate(results, start=lines + 1):
                for warning in result.warnings:
                    if (warned := warned + 1) <= WARNINGS_SHOWN or (sys.stdin.isatty() and not input_file):
                        warn(warning if len(texts or ()) == 1 else f"line {line}: {warning}")
                    if warned == 1 and translator.bundle.config.note:
                        note(translator.bundle.config.note)
            lines += len(results)
    if warned > WARNINGS_SHOWN:
        note(f"{warned:,} warnings in all; --json gives each with its line.")


def _chunks(texts: list[str] | None, input_file: Path | None) -> Iterable[list[str]]:
    from mt_cli.translate.streams import arriving_lines, in_chunks

    if texts:
        yield texts
    elif input_file:
        from mt_cli.corpus.reading import read_lines

        total = sum(1 for _ in read_lines(input_file)) if sys.stderr.isatty() and input_file.is_file() else None
        with progress_bar(total=total, unit=" lines") as bar:
            for chunk in in_chunks(read_lines(input_file)):
                yield chunk
                bar.update(len(chunk))
    else:
        if sys.stdin.isatty():
            note("Type a sentence and press Enter. Ctrl-D ends.")
        stdin: Any = sys.stdin.buffer
        yield from arriving_lines(stdin)


def _render(result: "Translation", as_json: bool) -> bytes:
    if not as_json:
        return "\t".join(alternative.text for alternative in result.nbest).encode()
    import msgspec

    return msgspec.json.encode(result._asdict() | {"nbest": [alternative._asdict() for alternative in result.nbest]})
