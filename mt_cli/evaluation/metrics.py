"""sacrebleu's metrics for the target language, their intervals and paired test (Koehn, 2004), and term accuracy.

A metric is a function of counts that add up over sentences. They are taken once, and every other score is a sum
of some of their rows. The resamples are sacrebleu's own, so the results are those of `sacrebleu --paired-bs`.
"""

import copy
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER

from mt_cli.bundle import Bundle
from mt_cli.corpus.pair import Pair
from mt_cli.engines import Engine
from mt_cli.translate.placeholders.glossary import Glossary
from mt_cli.translate.placeholders.protect import terms_in
from mt_cli.translate.translator import Translator

LABELS = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER"}

RESAMPLES, SEED = 1000, 12345
SIGNIFICANT_BELOW = 0.05
MIN_SENTENCES = 20  # resampling fewer says little: with one, any difference would be significant


class Score(NamedTuple):
    value: float
    signature: str


def make_metric(name: str, from_chinese: bool) -> Metric:
    """Chinese output needs its own settings: sacrebleu's defaults silently count a whole clause as one word."""
    if name == "bleu":
        return BLEU(tokenize="13a" if from_chinese else "zh", force=True)
    if name == "chrf":
        return CHRF()
    return TER() if from_chinese else TER(normalized=True, asian_support=True)


def score(name: str, hypotheses: Sequence[str], references: Sequence[str], *, from_chinese: bool) -> Score:
    if not references or len(hypotheses) != len(references):  # sacrebleu would score what lines up
        raise ValueError(f"{len(hypotheses)} hypotheses against {len(references)} references")
    metric = make_metric(name, from_chinese)
    return Score(metric.corpus_score(hypotheses, [references]).score, str(metric.get_signature()))


def greedy_bleu(bundle: Bundle, engine: Engine, pairs: Sequence[Pair]) -> tuple[float, list[str]]:
    """Return the BLEU that training selects models by, and the translations, from the full pipeline."""
    texts = [result.text for result in Translator(bundle, engine).translate([pair.source for pair in pairs], beam=1)]
    references = [pair.target for pair in pairs]
    return score("bleu", texts, references, from_chinese=bundle.config.data.from_chinese).value, texts


def signed_scores(bundle: Bundle, engine: Engine, pairs: Sequence[Pair]) -> dict[str, Score]:
    """Return BLEU and chrF with their signatures, at the model's own beam size, for a model card."""
    texts = [result.text for result in Translator(bundle, engine).translate([pair.source for pair in pairs])]
    references, from_chinese = [pair.target for pair in pairs], bundle.config.data.from_chinese
    return {LABELS[name]: score(name, texts, references, from_chinese=from_chinese) for name in ("bleu", "chrf")}


class TermAccuracy(NamedTuple):
    found: int
    expected: int

    @property
    def percent(self) -> float | None:
        """None if no source has a term."""
        return 100 * self.found / self.expected if self.expected else None

    def __str__(self) -> str:
        if self.percent is None:
            return "none occurs in the sources"
        return f"{self.percent:.1f}% ({self.found:,} of {self.expected:,})"


def term_accuracy(
    glossary: Glossary, sources: Sequence[str], hypotheses: Sequence[str], from_chinese: bool = False
) -> TermAccuracy:
    """Count the glossary terms in the sources, and how many of their translations are in the hypotheses."""
    found = expected = 0
    for source, hypothesis in zip(sources, hypotheses, strict=True):
        required = Counter(terms_in(source, glossary, from_chinese))
        for term in sorted(required, key=len, reverse=True):  # the 容器 in 容器组 must not count for "container" too
            found += min(required[term], hypothesis.count(term))
            hypothesis = hypothesis.replace(term, "\n", required[term])
        expected += required.total()
    return TermAccuracy(found, expected)


class SentenceStats:
    """One metric's counts for each sentence. sacrebleu's API for them is private; test_scores.py guards it."""

    def __init__(
        self,
        name: str,
        hypotheses: Sequence[str],
        references: Sequence[str],
        from_chinese: bool,
        more: Sequence[Sequence[str | None]] = (),
    ) -> None:
        """Each of `more` is one more reference for each sentence, or None where it has none."""
        self._metric = make_metric(name, from_chinese)
        columns: list[Any] = [references, *more]
        self._rows = np.array(self._metric._extract_corpus_statistics(hypotheses, columns), dtype=np.float64)
        self.sign = -1 if name == "ter" else 1  # TER counts errors
        self.signature = str(self._metric.get_signature())
        self.score = self._score(self._rows.sum(axis=0))

    def __len__(self) -> int:
        return len(self._rows)

    def score_of(self, sentences: Sequence[int]) -> float:
        return self._score(self._rows[list(sentences)].sum(axis=0))

    def sentence_scores(self) -> list[float]:
        metric = copy.copy(self._metric)
        if isinstance(metric, BLEU):
            metric.effective_order = True  # or a perfect sentence of three words would score 0
        return [metric._compute_score_from_stats(row).score for row in self._rows.tolist()]

    @cached_property
    def resampled(self) -> NDArray[np.float64]:
        """The scores of test sets drawn with replacement. Every system gets the same draws."""
        rng, size = np.random.default_rng(SEED), len(self)
        times_drawn = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
        return np.array([self._score(times @ self._rows) for times in times_drawn])

    def interval(self) -> tuple[float, float]:
        """Return the range of the middle 95% of the resampled scores."""
        ordered, tail = np.sort(self.resampled), RESAMPLES // 40
        return float(ordered[tail]), float(ordered[-tail - 1])

    def _score(self, totals: NDArray[np.float64]) -> float:
        return float(self._metric._compute_score_from_stats(totals.tolist()).score)


class Comparison(NamedTuple):
    difference: float  # A's score minus B's
    p_value: float
    significant: bool
    verdict: str


def compare(a: SentenceStats, b: SentenceStats) -> Comparison:
    difference = a.score - b.score
    if not difference:  # sacrebleu's formula would give its smallest p-value here
        return Comparison(0.0, 1.0, False, "no difference")
    gaps = np.abs(a.resampled - b.resampled)
    p_value = (int(np.sum(gaps - gaps.mean() > abs(difference))) + 1) / (RESAMPLES + 1)
    if len(a) < MIN_SENTENCES:
        return Comparison(difference, p_value, False, "too few sentences to tell")
    if p_value >= SIGNIFICANT_BELOW:
        return Comparison(difference, p_value, False, "not significant")
    return Comparison(difference, p_value, True, "A is better" if difference * a.sign > 0 else "B is better")
