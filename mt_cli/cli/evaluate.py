"""`mt eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mt_cli.cli import options
from mt_cli.console import note


def command(
    bleu: Annotated[bool, typer.Option("--bleu", help="BLEU.")] = False,
    chrf: Annotated[bool, typer.Option("--chrf", help="chrF.")] = False,
    ter: Annotated[bool, typer.Option("--ter", help="TER.")] = False,
    model: options.Model = None,
    test: Annotated[list[str] | None, typer.Option(metavar="FILE", help="Default: the run's held-out pairs.")] = None,
    hyp: Annotated[Path | None, typer.Option(metavar="FILE", help="Score this output, a line a pair.")] = None,
    beam: options.Beam = None,
    engine: options.Engine = "auto",
    as_json: options.Json = False,
) -> None:
    """Score a model, or any system's output, with sacrebleu. Default: BLEU and chrF."""
    from mt_cli.evaluation.evaluate import evaluate
    from mt_cli.evaluation.metrics import LABELS

    metrics = [name for name, asked in {"bleu": bleu, "chrf": chrf, "ter": ter}.items() if asked] or [
        "bleu",
        "chrf",
    ]
    result = evaluate(metrics, model, test or (), hyp, beam, engine)
    if as_json:
        values = {name: score.value for name, score in result.scores.items()}
        signatures = {name: score.signature for name, score in result.scores.items()}
        print(json.dumps({**values, "signatures": signatures, "sentences": result.sentences}))
        return
    note(f"{result.sentences:,} pairs of {result.test}")
    for name, score in result.scores.items():
        print(f"{LABELS[name]} {score.value:.2f}  {score.signature}")
