"""`mt eval`: gathers a test set and the output of one or two systems, then scores and compares them."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mt_cli.bundle import MODEL_SUBDIR, Bundle
from mt_cli.config import DataConfig, Direction
from mt_cli.corpus.alignment import warn_if_misaligned
from mt_cli.corpus.cleaning import normalise
from mt_cli.corpus.pair import Pair, key_hash
from mt_cli.corpus.reading import read_accepted_pairs
from mt_cli.corpus.records import TRAINING_KEYS_FILE
from mt_cli.errors import UserError
from mt_cli.evaluation.metrics import (
    LABELS,
    MIN_SENTENCES,
    Comparison,
    SentenceStats,
    TermAccuracy,
    compare,
    term_accuracy,
)
from mt_cli.io.console import warn
from mt_cli.io.encoding import read_lines
from mt_cli.text.sentences import length_bucket, length_buckets
from mt_cli.translate.loading import EngineName, MemorySource, is_hub_name, open_memory, open_model
from mt_cli.translate.placeholders.glossary import Glossary
from mt_cli.translate.translator import Translator

LENGTH_BOUNDS = (5, 10, 20, 40)  # English words


class System(NamedTuple):
    name: str
    texts: list[str]
    bundle: Bundle | None  # none for a file of output
    matches: dict[str, int] | None = None  # how many results were exact, near and new, if it used a memory
    pooled_with: Sequence[Bundle] = ()

    def memory_summary(self) -> str:
        return "these scores used one, with {exact:,} exact and {near:,} near matches".format_map(self.matches or {})


class Outputs(NamedTuple):
    test: str  # the test set's name
    from_chinese: bool
    pairs: list[Pair]  # those with a reference
    systems: list[System]
    glossary: Glossary | None
    more_references: Sequence[list[str | None]] = ()


def collect_outputs(
    models: Sequence[str],
    test: Sequence[str],
    hyp: Path | None,
    against: Path | None,
    direction: Direction | None,
    beam: int | None,
    engine: EngineName,
    glossary_file: Path | None = None,
    encoding: str | None = None,
    rerank: bool = True,
    memory: MemorySource = True,
    reference_files: Sequence[Path] = (),
) -> Outputs:
    """Several `models` are pooled."""
    bundle, *pool = [None] if hyp and test and not models else map(open_model, models or [""])
    origins = [origin for origin in (hyp or bundle, against and _model_or_file(against)) if origin]
    bundles = [item for item in (bundle, *pool, *origins) if isinstance(item, Bundle)]
    direction = _direction(direction, bundles)
    script = bundle.config.data.script if bundle else "simplified"
    data = DataConfig(direction=direction, encoding=encoding, script=script)
    more: list[list[str]] = []
    if bundle and not test:
        name, pairs = str(bundle.run_data("test.jsonl")), bundle.held_out("test")
        if not pairs:
            raise UserError(
                f"{bundle.folder} has no held-out test set: it is an export, or its corpus was too small. "
                "Give pairs with --test."
            )
    else:
        name, read = ", ".join(test), read_accepted_pairs(test, data, is_test=True)
        rows = [list(row) for _, row in groupby(read, key=lambda pair: (pair.file, pair.line, pair.source))]
        pairs = [row[0] for row in rows]
        more = [
            [row[at].target if at < len(row) else "" for row in rows] for at in range(1, max(map(len, rows), default=0))
        ]
        warn_if_misaligned(pairs, data.from_chinese)
    glossary = Glossary.load(glossary_file, data, encoding) if glossary_file else None

    kept = [index for index, pair in enumerate(pairs) if pair.target.strip()]
    if not kept:
        raise UserError(f"{name} has no pairs to score. Give a file with a source and a reference on each line.")
    # Read the files first, so that a wrong one is refused before a model translates the whole test set.
    lines = {path: _read_output(path, encoding, len(pairs), name) for path in origins if isinstance(path, Path)}
    more += [_read_output(path, encoding, len(pairs), name) for path in reference_files]
    if blank := len(pairs) - len(kept):
        warn(f"{name}: {blank:,} lines have no reference, and are left out.")

    def system(origin: Bundle | Path) -> System:
        if isinstance(origin, Path):
            return System(str(origin), [lines[origin][index] for index in kept], None)
        if found := open_memory(origin, memory, encoding):  # a held-out pair must not answer its own test
            found = found.without(pair for one in bundles for split in ("dev", "test") for pair in one.held_out(split))
        others = list(filter(None, pool)) if origin is bundle else []
        translator = Translator.of([origin, *others], engine, glossary, rerank, found)
        results = translator.translate([pairs[index].source for index in kept], beam)
        folders = (one.folder.parent if one.folder.name == MODEL_SUBDIR else one.folder for one in (origin, *others))
        matches = {kind: sum(result.kind == kind for result in results) for kind in ("exact", "near", "new")}
        texts = [result.text for result in results]
        return System(" + ".join(map(str, folders)), texts, origin, matches if found else None, others)

    return Outputs(
        name,
        data.from_chinese,
        [pairs[index] for index in kept],
        list(map(system, origins)),
        glossary,
        [[column[index] if column[index].strip() else None for index in kept] for column in more],
    )


def _model_or_file(path: Path) -> Bundle | Path:
    if not path.exists() and not is_hub_name(path.as_posix()):
        raise UserError(f"--against {path}: there is nothing there. Give a model's folder or a file of output.")
    return path if path.exists() and not path.is_dir() else open_model(path.as_posix())


def _direction(asked: Direction | None, bundles: Sequence[Bundle]) -> Direction:
    direction = asked or (bundles[0].config.data.direction if bundles else "en-zh")
    for bundle in bundles:
        if bundle.config.data.direction != direction:
            raise UserError(
                f"{bundle.folder} translates {bundle.config.data.direction}, but this test is {direction}. "
                "Give models of one direction."
            )
    return direction


def _read_output(path: Path, encoding: str | None, count: int, test_name: str) -> list[str]:
    lines = list(read_lines(path, encoding))
    while len(lines) > count and not lines[-1].strip():  # an editor's blank last line
        lines.pop()
    if len(lines) != count:
        raise UserError(
            f"{path} has {len(lines):,} lines, but {test_name} has {count:,} pairs. It needs a line for each pair."
        )
    return lines


class Scored(NamedTuple):
    system: System
    counts: dict[str, SentenceStats]  # by metric
    sentence_scores: list[float]  # by `Analysis.ranked_by`
    seen: list[bool] | None
    terms: TermAccuracy | None

    def scores_of(self, sentences: Sequence[int]) -> dict[str, float]:
        return {metric: counts.score_of(sentences) for metric, counts in self.counts.items()}

    def unseen_scores(self) -> dict[str, float]:
        unseen = [index for index, seen in enumerate(self.seen or ()) if not seen]
        return self.scores_of(unseen) if unseen else {}


class Analysis(NamedTuple):
    outputs: Outputs
    scored: list[Scored]
    comparisons: dict[str, Comparison]  # by metric; empty for one system
    lengths: dict[str, list[int]]  # the sentences of each length
    ranked_by: str
    worst_first: list[int]  # for the first system

    def warnings(self) -> list[str]:
        total = len(self.outputs.pairs)
        found = [f"the intervals mean little with only {total} sentence(s)."] if total < MIN_SENTENCES else []
        for scored in self.scored:
            if exact := (scored.system.matches or {}).get("exact"):
                found.append(
                    f"the memory of {scored.system.name} answered {exact:,} of {total:,} test pairs. "
                    "--no-memory scores the model alone."
                )
            if seen := sum(scored.seen or ()):
                rest = ", ".join(f"{LABELS[metric]} {value:.2f}" for metric, value in scored.unseen_scores().items())
                found.append(
                    f"{seen:,} of {total:,} test pairs overlap the training data of {scored.system.name}, "
                    f"which flatters its scores.{f' Without them: {rest}.' if rest else ''}"
                )
        return found


def analyse(outputs: Outputs, metrics: Sequence[str]) -> Analysis:
    sources, references = [pair.source for pair in outputs.pairs], [pair.target for pair in outputs.pairs]
    glossary = outputs.glossary
    ranked_by = "chrf" if "chrf" in metrics else metrics[0]  # chrF is the steadiest on one sentence

    def score(system: System) -> Scored:
        counts = {
            metric: SentenceStats(metric, system.texts, references, outputs.from_chinese, outputs.more_references)
            for metric in metrics
        }
        by_model = [seen_in_training(one, outputs.pairs) for one in (system.bundle, *system.pooled_with) if one]
        seen = list(map(any, zip(*filter(None, by_model), strict=True))) or None
        terms = term_accuracy(glossary, sources, system.texts, outputs.from_chinese) if glossary else None
        return Scored(system, counts, counts[ranked_by].sentence_scores(), seen, terms)

    first, *others = scored = [score(system) for system in outputs.systems]
    comparisons = {
        metric: compare(first.counts[metric], other.counts[metric]) for other in others for metric in metrics
    }

    english = [(pair.target if outputs.from_chinese else pair.source) for pair in outputs.pairs]
    words = [len(text.split()) for text in english]
    groups: dict[str, list[int]] = {name: [] for name in length_buckets(LENGTH_BOUNDS)}
    for index, text in enumerate(english):
        groups[length_bucket(text, LENGTH_BOUNDS)].append(index)
    lengths = {name: group for name, group in groups.items() if group}

    sign = first.counts[ranked_by].sign
    worst_first = sorted(range(len(words)), key=lambda index: (sign * first.sentence_scores[index], -words[index]))
    return Analysis(outputs, scored, comparisons, lengths, ranked_by, worst_first)


def seen_in_training(bundle: Bundle, pairs: Sequence[Pair]) -> list[bool] | None:
    """Whether each pair shares a side with a training pair. None for an export, which holds no data."""
    if not (path := bundle.run_data(TRAINING_KEYS_FILE)):
        return None
    sources, targets = read_training_keys(path)
    normalised = [normalise(pair, bundle.config.data) for pair in pairs]  # to match across Chinese scripts
    seen = np.isin([key_hash(pair.source_key) for pair in normalised], sources)
    seen |= np.isin([key_hash(pair.target_key) for pair in normalised], targets)
    return list(map(bool, seen))


def read_training_keys(path: Path) -> NDArray[np.int64]:
    """Return an array of shape (2, pairs): the hashes of the sources, then those of the targets."""
    if path.stat().st_size % 16:
        raise UserError(f"{path} is cut short. Restore it from a copy, or train again with --overwrite.")
    return np.fromfile(path, np.int64).reshape(2, -1)
