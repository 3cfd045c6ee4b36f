"""The `mt` command."""

import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from mt_cli.cli import evaluate, train, translate
from mt_cli.cli.command import Command
from mt_cli.errors import UserError, describe
from mt_cli.io.console import note

app = typer.Typer(
    help="Train an English-to-Chinese Transformer, then translate and score with it.",
    epilog='\b\nStart here:\n  mt train --config base.yaml\n  mt translate "The dog runs fast"\n  mt eval --bleu\n\n'
    "`mt COMMAND -h` shows a command's options, with examples.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
data = typer.Typer(help="Look at a corpus before training on it.", no_args_is_help=True, rich_markup_mode=None)


def _add(group: typer.Typer, name: str, function: Callable[..., None], *examples: str) -> None:
    group.command(name, cls=Command, epilog="\n".join(examples))(function)


_add(
    app,
    "train",
    train.train_command,
    "mt train --config base.yaml",
    "mt train --data mine.tsv --time 10m --set model.width=256",
)
_add(
    app,
    "translate",
    translate.translate_command,
    'mt translate "The dog runs fast"',
    "mt translate --input guide.md --output guide.zh.md",
)
_add(app, "eval", evaluate.evaluate_command, "mt eval --bleu", "mt eval --test mine.tsv --html scores.html")
_add(app, "score", evaluate.score_command, "mt score mine.tsv")
_add(app, "explain", evaluate.explain_command, 'mt explain "The dog runs fast" --html dog.html')
_add(app, "export", train.export_command, "mt export --model runs/base --output my-model")
_add(app, "serve", translate.serve_command, "mt serve --port 8000")
_add(app, "settings", train.settings_command, "mt settings", "mt settings --config tutorial.yaml")
_add(data, "check", train.check_command, "mt data check mine.tsv --dropped dropped.tsv")
app.add_typer(data, name="data")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"mt {version('mt-cli')}")
        raise typer.Exit


@app.callback()
def _own_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Typer takes the options of `mt` itself from this signature."""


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
