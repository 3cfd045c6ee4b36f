"""`mt export`."""

from pathlib import Path
from typing import Annotated

import typer

from mt_cli.cli import options
from mt_cli.console import note


def command(
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: renew the model's own export.")] = None,
    model: options.Model = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an export that is in --output.")] = False,
) -> None:
    """Write a model into a folder that stands alone, with a checked CTranslate2 export and a model card."""
    from mt_cli.convert.opening import open_model

    bundle = open_model(model)

    from mt_cli.training.standalone import export_standalone, refresh_export

    if output:
        note(export_standalone(bundle, output, overwrite))
        note(f"{output} stands alone. Its README.md has the data, settings and scores.")
    else:
        note(refresh_export(bundle))
