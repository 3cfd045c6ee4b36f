"""Test BLEU against the time of the whole command."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import (
    DEFAULT_WORK,
    MT,
    Baseline,
    Corpus,
    CorpusFolder,
    Work,
    bleu_of,
    header,
    row,
    timed,
    versions_of_mt,
)
from benchmarks.peers import Eole, Marian

Curve = list[tuple[float, float]]  # seconds and BLEU

# The best of four configs tried on Tatoeba.
EOLE_MODEL = {"hidden_size": 128, "encoder": {"layers": 3}, "decoder": {"layers": 2}}
EOLE_TRAINING = {"learning_rate": 0.8, "dropout": [0.1]}
EOLE_CHECKPOINTS, MARIAN_CHECKPOINTS = 4, 9


def command(
    folder: CorpusFolder,
    times: Annotated[str, typer.Option(help="Our budgets. Each is a run of its own.")] = "25s,45s,2m,5m",
    eole_steps: Annotated[int, typer.Option(help="0 leaves Eole out.")] = 3200,
    marian_steps: Annotated[int, typer.Option(help="0 leaves Marian out.")] = 2700,
    baseline: Baseline = "",
    baseline_times: Annotated[str, typer.Option(help="Its budgets. Default: ours.")] = "",
    seed: int = 1,
    peer_vocabulary: int = 4000,
    plot: Annotated[Path | None, typer.Option(help="Draw the curves into this image.")] = None,
    work: Work = DEFAULT_WORK,
) -> None:
    """BLEU at beam 5 against training time, with our defaults."""
    corpus = Corpus(folder)
    header("System", "Seconds", "BLEU", "Peak MB")
    versions = {}
    for name, environment in versions_of_mt(baseline, work).items():
        budgets = filter(None, (times if name == "mt" else baseline_times or times).split(","))
        versions[name] = [_ours(corpus, name, environment, budget, seed, work) for budget in budgets]
    peers = {}
    if marian_steps:
        peers["Marian"] = _marian(Marian(corpus, work, peer_vocabulary), marian_steps)
    if eole_steps:
        peers["Eole"] = _eole(Eole(corpus, work, peer_vocabulary), eole_steps)
    for name, theirs in peers.items():
        seconds, best = max(theirs, key=lambda point: point[1])
        sooner = [seconds / own_seconds for own_seconds, bleu in versions["mt"] if bleu >= best]
        verdict = f"reached at least {max(sooner):.1f} times sooner" if sooner else "not reached"
        print(f"\n{name}'s best, {best:.1f} after {seconds:.0f} s, is {verdict}.")
    if plot:
        _draw(versions | peers, folder.name, plot)


def _ours(
    corpus: Corpus, name: str, environment: dict[str, str], budget: str, seed: int, work: Path
) -> tuple[float, float]:
    out = work / f"{name.replace(' ', '-')}-{corpus.folder.name}-{budget}-{seed}"
    options = ("--time", budget, "--seed", seed, "--out", out)
    with tempfile.TemporaryDirectory() as empty_cache:  # reading, cleaning and tokenising are timed too
        run = timed(*MT, "train", *corpus.train_options(), *options, cwd=None, MT_CACHE=empty_cache, **environment)
    bleu = bleu_of(out, **environment)
    row(f"{name}, `--time {budget}`", f"{run.seconds:.1f}", f"{bleu:.1f}", f"{run.megabytes:.0f}")
    return run.seconds, bleu


def _eole(eole: Eole, steps: int) -> Curve:
    schedule = {"train_steps": steps, "save_checkpoint_steps": steps // EOLE_CHECKPOINTS}
    run, checkpoints = eole.train("quality", EOLE_MODEL, EOLE_TRAINING | schedule)
    curve = []
    for checkpoint, seconds in checkpoints.items():
        bleu = eole.corpus.bleu(eole.predict(checkpoint, eole.corpus.column("test", 0))[1])
        row(f"Eole, {checkpoint.name.replace('_', ' ')}", f"{seconds:.1f}", f"{bleu:.1f}", f"{run.megabytes:.0f}")
        curve.append((seconds, bleu))
    return curve


def _marian(marian: Marian, steps: int) -> Curve:
    run, checkpoints = marian.train(steps, MARIAN_CHECKPOINTS)
    curve = []
    for checkpoint, seconds in checkpoints.items():
        bleu = marian.corpus.bleu(marian.translate(checkpoint, marian.corpus.column("test", 0)))
        name = f"Marian, step {checkpoint.stem.removeprefix('model.iter')}"
        row(name, f"{seconds:.1f}", f"{bleu:.1f}", f"{run.megabytes:.0f}")
        curve.append((seconds, bleu))
    return curve


def _draw(curves: dict[str, Curve], corpus: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot([seconds for seconds, _ in curve], [bleu for _, bleu in curve], "o-", label=name)
    axes.set(xlabel="seconds, whole command", ylabel="test BLEU, beam 5", title=corpus, xlim=0, ylim=0)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=130)
