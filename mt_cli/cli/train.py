"""The commands that make a model: `mt train`, `mt settings`, `mt data check` and `mt export`."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import mt_cli
from mt_cli.cli import options
from mt_cli.errors import UserError
from mt_cli.io.console import escape_controls, note


def train_command(
    config: options.Config = None,
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Sentence pairs: a file, folder or URL. It may be repeated."),
    ] = None,
    memory: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Approved pairs, to learn from and then look up.")
    ] = None,
    mono: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Text in the target language alone, to back-translate.")
    ] = None,
    dev: Annotated[list[str] | None, typer.Option(metavar="FILE", help="The dev pairs. Default: 5% of --data.")] = None,
    test: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="The test pairs. Default: 5% of --data.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder. Default: runs/NAME.")] = None,
    time: Annotated[
        str | None, typer.Option(metavar="TIME", help="How long the whole command may take, such as 90s or 5m.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="How many updates to make, in place of --time.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Another random start. Its run goes into runs/NAME-seedN.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="MODEL", help="Fine-tune this model.")] = None,
    encoding: options.Encoding = None,
    assignments: options.Set = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run that is in --out.")] = False,
    processes: Annotated[
        int, typer.Option(metavar="N", min=1, max=256, help="Train in N processes, one for each GPU.")
    ] = 1,
) -> None:
    """Train a model on pairs of sentences. The same command again resumes it.

    Two small sets of pairs are held out, which means that the model never learns from them. The dev (development) set
    is scored during training, to choose the best model. The test set is kept for the final score, from `mt eval`.
    """
    from mt_cli.config.loading import load_settings

    given = {
        "data.train": data,
        "data.memory": memory,
        "data.mono": mono,
        "data.dev": dev,
        "data.test": test,
        "data.encoding": encoding,
        "train.start_from": start,
        "train.time": time,
        "train.steps": steps,
        "train.seed": seed,
    }
    overrides = {key: value for key, value in given.items() if value is not None}
    settings = load_settings(config, assignments or (), overrides)

    if processes > 1 and "WORLD_SIZE" not in os.environ:
        from mt_cli.training.distributed import launch

        raise typer.Exit(launch(processes, sys.argv[1:]))

    # A corpus makes millions of small objects and few cycles, and each search for cycles goes through all of torch.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from mt_cli.training.train import train

    raise typer.Exit(train(settings, out, overwrite, mt_cli.STARTED, ["mt", *sys.argv[1:]]).status)


def settings_command(config: options.Config = None, assignments: options.Set = None) -> None:
    """List every setting, with its value and its meaning."""
    from mt_cli.config.loading import describe_settings, load_settings

    print(escape_controls(describe_settings(load_settings(config, assignments or (), {}))))
    note("Change one with `mt train --set KEY=VALUE`. A sized value is chosen from the corpus and the budget.")


def check_command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders or URLs.")],
    output: Annotated[Path | None, options.output_file("Write the clean pairs to this TSV file.")] = None,
    dropped: Annotated[Path | None, options.output_file("Write each dropped pair, and why, to this TSV file.")] = None,
    encoding: options.Encoding = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Show what cleaning keeps, drops and fixes."""
    import msgspec

    from mt_cli.config.loading import build_config, load_settings
    from mt_cli.corpus.report import check_corpus, render

    settings = load_settings(None, assignments or [], {"data.encoding": encoding} if encoding else {})
    config = build_config(settings | {"data.train": files})  # as typed, so that messages name them that way
    report = check_corpus(config.data, output, dropped, config.model.max_length)
    print(msgspec.json.encode(report).decode() if as_json else render(report))
    if report.problem:
        raise UserError(report.problem)


def export_command(
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder. Default: convert the model again where it is.")
    ] = None,
    model: options.Model = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an export that is in --output.")] = False,
    with_memory: Annotated[bool, typer.Option("--with-memory", help="Include the run's approved pairs.")] = False,
) -> None:
    """Copy a model into a folder that you can share."""
    from mt_cli.translate.loading import open_memory, open_model

    bundle = open_model(model)
    memory = open_memory(bundle, with_memory)
    if with_memory and not (output and memory):
        raise UserError("--with-memory needs --output, and a model that was trained with --memory.")

    from mt_cli.bundle.weights import load_model
    from mt_cli.evaluation.metrics import signed_scores
    from mt_cli.export import export_ct2, export_standalone

    if output:
        export_standalone(bundle, output, overwrite, signed_scores, memory.save if memory else None)
        note(f"Wrote {output}, which works without the run. Its README.md describes the data, settings and scores.")
        if bundle.memory_files() and not memory:
            note("It has no translation memory. --with-memory would put the approved pairs into it.")
    else:
        export_ct2(bundle, load_model(bundle), bundle.held_out("dev"))
