"""How far a translation can be trusted: the chrF that its sentences are expected to have, from 0 to 1.

It is a logistic regression. Each run fits its own weights on its dev set; other models use `DEFAULT_WEIGHTS`.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from mt_cli.bundle import CALIBRATION, Bundle, damaged
from mt_cli.io.files import write_bytes
from mt_cli.text.profile import Entry

# Fitted on the dev sets of a Tatoeba model and a Python docs model, in the order of `features`.
DEFAULT_WEIGHTS = (-5.33, 3.56, 1.39, -1.91, 0.45, -0.77, -0.17, -0.44, -0.05, 2.02, 2.75, 1.95, 1.29, 1.16, -0.26)
PRIOR_STRENGTH = 0.1  # how hard a small dev set's weights are pulled towards those
ADAPTED, MOST_FROM_MODEL = 0.95, 0.9  # only an exact match has 1
LEFT_AS_IT_IS = 0.3  # a sentence of nothing but names or unknown words
TO_BE_CHECKED_BELOW = 0.4
_CODE = re.compile(r"[_(.\d]\.*+[^.]")


class Match(NamedTuple):
    """An approved pair from a translation memory."""

    source: str
    text: str
    similarity: float  # 1 only for an exact match
    origin: str  # its file and line


class Evidence(NamedTuple):
    """What is known about the translation of one sentence."""

    source: str
    text: str
    score: float = 0.0
    agreement: float | None = None  # its expected chrF against the other hypotheses, if there were any
    faults: int = 0  # checks that it failed
    unknown_words: int = 0
    match: Match | None = None
    closeness: float = 0.0  # to the match's translation
    fixed: float | None = None  # its confidence, if the model had no part in it

    @classmethod
    def approved(cls, source: str, text: str, match: Match) -> Evidence:
        return cls(source, text, match=match, fixed=1.0 if match.similarity == 1 else ADAPTED)


@dataclass(frozen=True)
class Estimator:
    weights: tuple[float, ...] = DEFAULT_WEIGHTS
    lexicon: Mapping[str, Entry] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, bundle: Bundle) -> Estimator:
        return cls(_load_weights(bundle), {} if bundle.config.data.from_chinese else bundle.vocabulary.profile.lexicon)

    def __call__(self, evidence: Sequence[Evidence]) -> float:
        """Of a text: the mean of its sentences', by length."""
        total = length = 0.0
        for one in evidence:
            if (value := one.fixed) is None:
                value = MOST_FROM_MODEL / (1 + math.exp(-math.sumprod(self.weights, self.features(one))))
            total, length = total + value * len(one.source), length + len(one.source)
        return round(total / length, 4)

    def features(self, one: Evidence) -> tuple[float, ...]:
        probability, size, source_size = math.exp(one.score), len(one.text) or 1, len(one.source) or 1
        agreement = 0.45 + 0.5 * probability if one.agreement is None else one.agreement  # as it is on average
        lengths = size**-0.5, math.log(min(size, 300)) / 4, min(size / source_size, 2)
        doubts = min(one.faults, 2), min(one.unknown_words, 2)
        # Code and names are easy, and are many characters.
        copied = len(one.text.encode("ascii", "ignore")) / size
        code = sum(len(word) for word in one.source.split() if _CODE.search(word)) / source_size
        # How usual the translations of the source's words are, and how reliably those words have their usual ones.
        entries = [self.lexicon[word] for word in re.findall("[a-z]+", one.source.lower()) if word in self.lexicon]
        text, count = one.text.lower(), len(entries) or 1
        usual = sum(p for entry in entries for key, p in entry.translations.items() if key in text) / count
        words = usual, sum(entry.reliability for entry in entries) / count
        similarity = one.match.similarity if one.match else 0.0
        match = similarity, similarity * one.closeness
        return 1.0, probability, agreement, *lengths, *doubts, copied, copied**2, code, *words, *match

    def fitted(self, evidence: Sequence[Evidence], chrf: Sequence[float]) -> Estimator:
        """Newton's method on the cross-entropy, with each sentence's chrF, from 0 to 1, as a soft label."""
        import numpy as np

        prior = np.array(DEFAULT_WEIGHTS)
        x = np.array(list(map(self.features, evidence))).reshape(-1, len(prior))  # [sentences, features]
        labels, weights = (np.array(chrf) / MOST_FROM_MODEL).clip(0, 1), prior.copy()
        for _ in range(30):
            predicted = 1 / (1 + np.exp(-x @ weights))
            gradient = x.T @ (predicted - labels) + PRIOR_STRENGTH * (weights - prior)
            # 1/4 bounds the logistic function's slope, so no step overshoots.
            weights -= np.linalg.solve(x.T @ x / 4 + PRIOR_STRENGTH * np.eye(len(prior)), gradient)
        return Estimator(tuple(round(float(weight), 4) for weight in weights), self.lexicon)

    def save(self, bundle: Bundle) -> None:
        write_bytes(bundle.folder / CALIBRATION, msgspec.json.encode(self.weights))


def combined_match(source: str, evidence: Sequence[Evidence]) -> Match | None:
    """Of a text: its sentences' matches in a row. It is exact only if each of them is."""
    ordered = sorted(evidence, key=lambda one: source.find(one.source))
    if len(matches := [one.match for one in ordered if one.match]) < 2 and len(evidence) < 2:
        return matches[0] if matches else None
    if not matches:
        return None
    share = sum(one.match.similarity * len(one.source) for one in ordered if one.match)
    share /= sum(len(one.source) for one in ordered)
    is_exact = all(one.match and one.match.similarity == 1 for one in ordered)
    sources, texts, _, origins = zip(*matches, strict=True)
    similarity = 1.0 if is_exact else min(0.99, round(share, 4))
    return Match(_in_a_row(sources), _in_a_row(texts), similarity, "; ".join(dict.fromkeys(origins)))


def _in_a_row(sentences: Sequence[str]) -> str:
    return "".join(one + " " * (one[-1:] < "\u2e80") for one in sentences).rstrip(" ")


def _load_weights(bundle: Bundle) -> tuple[float, ...]:
    if not (path := bundle.folder / CALIBRATION).is_file():
        return DEFAULT_WEIGHTS
    try:
        weights = msgspec.json.decode(path.read_bytes(), type=tuple[float, ...])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(path, error) from None
    return weights if len(weights) == len(DEFAULT_WEIGHTS) else DEFAULT_WEIGHTS  # another version's features
