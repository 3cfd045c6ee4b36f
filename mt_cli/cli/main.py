"""The `mt` command."""

import io
import os
import sys

import typer

from mt_cli.cli import evaluate, train, translate
from mt_cli.errors import UserError, describe
from mt_cli.io.console import note

app = typer.Typer(
    help="Train an English-to-Chinese Transformer, then translate and score with it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
data = typer.Typer(help="Look at a corpus before training on it.", no_args_is_help=True, rich_markup_mode=None)
app.command("train")(train.train_command)
app.command("translate")(translate.translate_command)
app.command("eval")(evaluate.evaluate_command)
app.command("score")(evaluate.score_command)
app.command("explain")(evaluate.explain_command)
app.command("export")(train.export_command)
app.command("serve")(translate.serve_command)
app.add_typer(data, name="data")
data.command("check")(train.check_command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal shows its own encoding, which may be GBK. Files and pipes get UTF-8.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        app(prog_name="mt")
    except BrokenPipeError:  # `| head`: leave quietly, and keep Python's last flush quiet too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, OSError) as error:
        note(f"error: {describe(error)}")
        sys.exit(1)
