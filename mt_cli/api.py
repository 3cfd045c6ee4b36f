"""`train` and `evaluate`: the commands as functions, which return their results."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mt_cli.config.loading import load_settings
from mt_cli.translate.loading import EngineName, MemorySource

Location = str | os.PathLike[str]
Locations = Location | Sequence[Location]


class TrainResult(NamedTuple):
    folder: Path  # the run, for `Translator.load` and `evaluate`
    dev_bleu: float  # greedy, of the model that was kept
    dev_loss: float
    steps: int
    seconds: float


class EvalResult(NamedTuple):
    bleu: float
    chrf: float
    intervals: dict[str, tuple[float, float]]  # 95%, by metric
    signatures: dict[str, str]
    warnings: list[str]
    sentences: int


def train(
    data: Locations | None = None,
    *,
    config: Location | None = None,
    out: Location | None = None,
    dev: Locations | None = None,
    test: Locations | None = None,
    memory: Locations | None = None,
    mono: Locations | None = None,
    time: float | str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    start_from: Location | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> TrainResult:
    """As `mt train`. `settings` are what `--set` takes, such as `{"model.width": 256}`.

    An interrupt saves the run and raises `KeyboardInterrupt`. The same call resumes it.
    """
    files = {"train": data, "dev": dev, "test": test, "memory": memory, "mono": mono}
    given = {f"data.{key}": _listed(value) for key, value in files.items() if value}
    options = {"time": time, "steps": steps, "seed": seed, "start_from": start_from and os.fspath(start_from)}
    options = {f"train.{key}": value for key, value in options.items() if value is not None}
    chosen = load_settings(os.fspath(config) if config else None, (), {**(settings or {}), **given, **options})

    from mt_cli.training.train import train as run

    status, folder, progress = run(chosen, Path(out) if out else None, overwrite)
    if status or not progress:
        raise KeyboardInterrupt
    return TrainResult(folder, progress.best_bleu, progress.best_loss, progress.step, progress.seconds)


def evaluate(
    model: Locations | TrainResult | None = None,
    test: Locations | None = None,
    *,
    references: Locations | None = None,
    beam: int | None = None,
    engine: EngineName = "auto",
    glossary: Location | None = None,
    memory: MemorySource = True,
) -> EvalResult:
    """As `mt eval`. Several models are pooled. `references` are files of more references, with a line for each pair."""
    from mt_cli.evaluation.analysis import analyse, collect_outputs

    models = _listed(model.folder if isinstance(model, TrainResult) else model)
    glossary_file, more = Path(glossary) if glossary else None, list(map(Path, _listed(references)))
    outputs = collect_outputs(
        models, _listed(test), None, None, None, beam, engine, glossary_file, None, True, memory, more
    )
    analysis = analyse(outputs, ["bleu", "chrf"])
    counts = analysis.scored[0].counts
    intervals, signatures = (
        {name: counts[name].interval() for name in counts},
        {name: counts[name].signature for name in counts},
    )
    return EvalResult(
        counts["bleu"].score, counts["chrf"].score, intervals, signatures, analysis.warnings(), len(outputs.pairs)
    )


def _listed(locations: Locations | None) -> list[str]:
    return [os.fspath(one) for one in ([locations] if isinstance(locations, str | os.PathLike) else locations or ())]
