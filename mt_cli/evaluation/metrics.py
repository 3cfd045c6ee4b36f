"""sacrebleu's metrics, set up for the target language."""

from collections.abc import Sequence
from typing import NamedTuple

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER

LABELS = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER"}


class Score(NamedTuple):
    value: float
    signature: str


def make_metric(name: str, chinese: bool) -> Metric:
    """sacrebleu's defaults take a whole Chinese clause for one word, and do not say so."""
    if name == "bleu":
        return BLEU(tokenize="zh" if chinese else "13a", force=True)
    return CHRF() if name == "chrf" else TER(normalized=chinese, asian_support=chinese)


def score(name: str, hypotheses: Sequence[str], references: Sequence[str], chinese: bool) -> Score:
    if not references or len(hypotheses) != len(references):  # sacrebleu would score what lines up
        raise ValueError(f"{len(hypotheses)} hypotheses against {len(references)} references")
    metric = make_metric(name, chinese)
    return Score(metric.corpus_score(hypotheses, [references]).score, str(metric.get_signature()))
