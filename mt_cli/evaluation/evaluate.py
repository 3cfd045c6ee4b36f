"""Scoring a model, or any system's output, on a test set."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mt_cli.bundle import Bundle
from mt_cli.config.data import DataConfig
from mt_cli.console import warn
from mt_cli.corpus.held_out import read_held_out
from mt_cli.corpus.pair import Pair
from mt_cli.corpus.reading import read_lines, read_pairs
from mt_cli.engines.selection import EngineName, open_engine
from mt_cli.errors import UserError
from mt_cli.evaluation.metrics import Score, score
from mt_cli.translate.translator import Translator


class Evaluation(NamedTuple):
    test: str
    sentences: int
    scores: dict[str, Score]


def evaluate(
    metrics: Sequence[str],
    model: str | None,
    test: Sequence[str],
    hyp: Path | None,
    beam: int | None,
    engine: EngineName,
) -> Evaluation:
    bundle = None if hyp and test and not model else Bundle.load(model)
    data = DataConfig(direction=bundle.config.data.direction) if bundle else DataConfig()
    if bundle and not test:
        name, pairs = str(bundle.held_out("test")), _held_out_test(bundle)
    else:
        name, pairs = ", ".join(test), list(read_pairs(test, data))

    if hyp:
        hypotheses = _read_hypotheses(hyp, len(pairs), name)
    else:
        assert bundle
        translator = Translator(bundle, open_engine(bundle, engine))
        hypotheses = [result.text for result in translator.translate([pair.source for pair in pairs], beam)]

    scored = [(text, pair.target) for text, pair in zip(hypotheses, pairs, strict=True) if pair.target.strip()]
    if not scored:
        raise UserError(f"{name} has no pairs to score. Give a file with a source and a reference on each line.")
    if blank := len(pairs) - len(scored):
        warn(f"{name}: {blank} lines have no reference, and are left out.")
    texts, references = zip(*scored, strict=True)
    chinese = data.direction == "en-zh"
    return Evaluation(name, len(scored), {metric: score(metric, texts, references, chinese) for metric in metrics})


def score_translator(
    translator: Translator, pairs: Sequence[Pair], beam: int | None, metrics: Sequence[str] = ("bleu",)
) -> tuple[dict[str, Score], list[str]]:
    """The scores, and the translations that earned them."""
    texts = [result.text for result in translator.translate([pair.source for pair in pairs], beam)]
    chinese = translator.bundle.config.data.direction == "en-zh"
    return {metric: score(metric, texts, [pair.target for pair in pairs], chinese) for metric in metrics}, texts


def _held_out_test(bundle: Bundle) -> list[Pair]:
    if not bundle.held_out("test").is_file():
        raise UserError(f"{bundle.folder} has no held-out test set beside it. Give one with --test.")
    return read_held_out(bundle.held_out("test"))


def _read_hypotheses(path: Path, count: int, test_name: str) -> list[str]:
    lines = list(read_lines(path))
    while len(lines) > count and not lines[-1].strip():  # an editor's blank last line
        lines.pop()
    if len(lines) != count:
        raise UserError(f"{path} has {len(lines):,} lines, but {test_name} has {count:,} pairs. Give one line a pair.")
    return lines
