"""`mt eval`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from mt_cli.cli import options
from mt_cli.console import note, warn


def command(
    bleu: Annotated[bool, typer.Option("--bleu", help="BLEU.")] = False,
    chrf: Annotated[bool, typer.Option("--chrf", help="chrF.")] = False,
    ter: Annotated[bool, typer.Option("--ter", help="TER.")] = False,
    model: options.Model = None,
    test: Annotated[list[str] | None, typer.Option(metavar="FILE", help="Default: the run's held-out pairs.")] = None,
    hyp: Annotated[Path | None, typer.Option(metavar="FILE", help="Score this output, a line a pair.")] = None,
    against: Annotated[Path | None, typer.Option(metavar="MODEL_OR_FILE", help="A system to compare with.")] = None,
    direction: Annotated[Literal["en-zh", "zh-en"] | None, typer.Option(help="Default: the model's, or en-zh.")] = None,
    worst: Annotated[int, typer.Option(metavar="N", min=0, help="Show the N worst sentences.")] = 3,
    glossary: options.Glossary = None,
    encoding: options.Encoding = None,
    beam: options.Beam = None,
    engine: options.Engine = "auto",
    html: options.Html = None,
    as_json: options.Json = False,
) -> None:
    """Score a model, or any system's output, with sacrebleu. Default: BLEU and chrF."""
    from mt_cli.evaluation import printing
    from mt_cli.evaluation.analysis import analyse
    from mt_cli.evaluation.systems import run_trial

    metrics = [name for name, asked in {"bleu": bleu, "chrf": chrf, "ter": ter}.items() if asked] or ["bleu", "chrf"]
    trial = run_trial(model, test or (), hyp, against, direction, beam, engine, glossary, encoding)
    analysis = analyse(trial, metrics)
    if not as_json:
        note(f"{len(trial.pairs):,} pairs of {trial.test}")
    for warning in analysis.warnings():
        warn(warning)
    if html:
        from mt_cli.evaluation.page import write_analysis

        write_analysis(html, analysis)
        note(f"Wrote {html}")
    if as_json:
        print(json.dumps(printing.as_json(analysis, worst), ensure_ascii=False))
    else:
        print("\n".join(printing.as_lines(analysis, worst)))
