"""The translation memory: what near matches gain, how well confidence ranks, and what a large memory costs."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray

from benchmarks.harness import DEFAULT_WORK, MT, Corpus, CorpusFolder, Model, Work, header, row, timed, write_lines
from mt_cli import Translator
from mt_cli.corpus.pair import Pair
from mt_cli.evaluation.metrics import SentenceStats, score
from mt_cli.translate.loading import open_memory

BANDS = {
    "0.8 and up": (0.8, 1.0),
    "0.6 to 0.8": (0.6, 0.7999),
    "0.6 and up": (0.6, 1.0),
    "under 0.6": (0, 0.5999),
    "all": (0, 1.0),
}


def quality(
    folder: CorpusFolder,
    model: Model,
    split: str = "test",
    plain: Annotated[Path | None, typer.Option(help="A model trained with --data for the same time.")] = None,
) -> None:
    """BLEU by the similarity of the match. The memory is the model's own, or else the corpus's training set."""
    corpus, alone = Corpus(folder), Translator.load(model, memory=False)
    sources, references = corpus.column(split, 0), corpus.column(split, 1)
    memory = open_memory(alone.bundle, True) or open_memory(alone.bundle, corpus.path("train"))
    assert memory
    memory = memory.without(map(Pair, sources, references, strict=True))
    results = Translator(alone.bundle, alone.engine, memory=memory).translate(sources)
    systems = {
        "Model alone": [result.text for result in alone.translate(sources)],
        "Match alone": [result.match.text if result.match else "" for result in results],
        "With the memory": [result.text for result in results],
    }
    if plain:
        systems["Trained with `--data`"] = [result.text for result in Translator.load(plain).translate(sources)]
    similarities = [result.match.similarity if result.match else 0 for result in results]
    bands = {
        name: [at for at, one in enumerate(similarities) if low <= one <= high] for name, (low, high) in BANDS.items()
    }
    header("Similarity", "Sentences", *systems)
    for name, rows in (bands | {"no match": [at for at, result in enumerate(results) if not result.match]}).items():
        expected = [references[at] for at in rows]
        bleu = (
            score("bleu", [texts[at] for at in rows], expected, from_chinese=False).value for texts in systems.values()
        )
        row(name, len(rows), *(f"{value:.1f}" for value in bleu))

    chrf = SentenceStats("chrf", systems["With the memory"], references, from_chinese=False).sentence_scores()
    header("Ranked by", "Rank correlation with chrF", "Share of the worst tenth in the least sure fifth", "Mean error")
    for name, values in {
        "Score": [one.score for one in results],
        "Confidence": [one.confidence for one in results],
    }.items():
        ranks, right = _ranks(values), _ranks(chrf)
        found = np.mean(ranks[right < len(chrf) / 10] < len(chrf) / 5)
        error = f"{np.mean(np.abs(np.array(values) - np.array(chrf) / 100)):.2f}" if name == "Confidence" else ""
        row(name, f"{np.corrcoef(ranks, right)[0, 1]:.3f}", f"{found:.0%}", error)


def _ranks(values: Sequence[float]) -> NDArray[np.float64]:
    """From 0. Equal values share their mean rank."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts + 1) / 2)[inverse])


def speed(
    folder: CorpusFolder, model: Model, pairs: int = 1_000_000, repeats: int = 3, work: Work = DEFAULT_WORK
) -> None:
    """Whole commands with a large memory: the training pairs, and more that each splice two of them."""
    corpus, rng = Corpus(folder), Random(0)
    real = list(zip(corpus.column("train", 0), corpus.column("train", 1), strict=True))

    def spliced() -> tuple[str, str]:
        (english, chinese), (more_english, more_chinese) = rng.sample(real, 2)
        first, second = english.split(), more_english.split()
        words = first[: len(first) // 2] + second[len(second) // 2 :]
        return " ".join(words), chinese[: len(chinese) // 2] + more_chinese[len(more_chinese) // 2 :]

    work.mkdir(parents=True, exist_ok=True)
    # A row at a time, because a child process's peak memory starts from its parent's.
    with (memory := work / "memory.tsv").open("w", encoding="utf-8") as file:
        file.writelines("{}\t{}\n".format(*(real[at] if at < len(real) else spliced())) for at in range(pairs))
    lines = write_lines(work / "sources.txt", corpus.column("dev", 0) + corpus.column("test", 0))
    translate = (*MT, "translate", "--model", model)
    with tempfile.TemporaryDirectory() as cache:
        first = timed(*translate, "--memory", memory, "The dog runs fast", MT_CACHE=cache)
        print(f"Indexing {pairs:,} pairs took {first.seconds:.0f} s and {first.megabytes:,.0f} MB.")
        header("Input", "No memory, seconds", "With it", "Added")
        inputs = {
            "One sentence": ["Return the number of items in a list."],
            "The dev and test sets": ["--input", lines],
        }
        for name, given in inputs.items():
            commands = [(*translate, *given, *options) for options in (["--no-memory"], ["--memory", memory])]  # type: ignore[misc]
            rounds = [[timed(*command, MT_CACHE=cache).seconds for command in commands] for _ in range(repeats)]
            without, added = map(min, zip(*rounds, strict=True))
            row(name, f"{without:.2f}", f"{added:.2f}", f"{added - without:.2f} s, {added / without - 1:.0%}")
