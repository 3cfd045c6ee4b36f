"""What fine-tuning, back-translation and pooling gain."""

from pathlib import Path
from random import Random
from typing import Annotated

import typer

from benchmarks.harness import (
    DEFAULT_WORK,
    MT,
    Corpus,
    CorpusFolder,
    Model,
    Work,
    bleu_of,
    header,
    row,
    timed,
    write_lines,
)

# What fine-tuning does with none of the means against forgetting.
PLAIN = ("--set=train.rehearsal=0", "--set=train.anchor=0", "--set=train.grow_vocabulary=false")


def fine_tuning(folder: CorpusFolder, model: Model, time: str = "1m", work: Work = DEFAULT_WORK) -> None:
    """Test BLEU on a new corpus, and on the model's own, after training on the new one for `--time`."""
    corpus = Corpus(folder)
    new_test, old_test = (("--test", path) for path in (corpus.path("test"), model / "data/test.jsonl"))
    header("Model", "New domain", "Old domain")
    row("The starting model", *(f"{bleu_of(model, *test):.1f}" for test in (new_test, old_test)))
    ways = {"Fine-tuned": ("--from", model), "Fine-tuned plainly": ("--from", model, *PLAIN), "From nothing": ()}
    for name, options in ways.items():
        out = work / f"{model.name}-{folder.name}-{name.replace(' ', '-')}"
        timed(*MT, "train", *corpus.train_options(), *options, "--time", time, "--out", out)
        row(name, *(f"{bleu_of(out, *test):.1f}" for test in (new_test, old_test)))


def mono(
    folder: CorpusFolder, pairs: int = 5000, sentences: int = 40_000, time: str = "8m", work: Work = DEFAULT_WORK
) -> None:
    """Test BLEU from a random sample of the pairs, with and without the Chinese side of others."""
    corpus = Corpus(folder)
    rows = Random(0).sample(
        list(zip(corpus.column("train", 0), corpus.column("train", 1), strict=True)), pairs + sentences
    )
    data = write_lines(work / "few-pairs.tsv", list(map("\t".join, rows[:pairs])))
    chinese = write_lines(work / "chinese.txt", [target for _, target in rows[pairs:]])
    held_out = "--dev", corpus.path("dev"), "--test", corpus.path("test")
    header("Trained on", "Seconds", "BLEU")
    for name, options in {"mono": ("--mono", chinese), "pairs": ()}.items():
        out = work / f"{folder.name}-{name}"
        run = timed(*MT, "train", "--data", data, *held_out, *options, "--time", time, "--out", out, "--overwrite")
        row("The pairs and `--mono`" if options else "The pairs alone", f"{run.seconds:.0f}", f"{bleu_of(out):.1f}")


def pooling(
    folder: CorpusFolder, models: Annotated[list[Path], typer.Argument(exists=True)], split: str = "test"
) -> None:
    """BLEU of each model, and of all of them pooled."""
    test = "--test", Corpus(folder).path(split)
    header("Model", "BLEU")
    for model in models:
        row(model.name, f"{bleu_of(model, *test):.1f}")
    row("Pooled", f"{bleu_of(models[0], *(f'--model={model}' for model in models[1:]), '--pool', *test):.1f}")
