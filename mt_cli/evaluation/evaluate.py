"""Scoring a translator, as training does. It imports little; the whole of `mt eval` starts at `systems.py`."""

from collections.abc import Sequence

from mt_cli.corpus.pair import Pair
from mt_cli.evaluation.metrics import Score, score
from mt_cli.translate.translator import Translator


def score_translator(
    translator: Translator, pairs: Sequence[Pair], beam: int | None, metrics: Sequence[str] = ("bleu",)
) -> tuple[dict[str, Score], list[str]]:
    """The scores, and the translations that earned them."""
    texts = [result.text for result in translator.translate([pair.source for pair in pairs], beam)]
    chinese = translator.bundle.config.data.direction == "en-zh"
    return {metric: score(metric, texts, [pair.target for pair in pairs], chinese) for metric in metrics}, texts
