"""Chooses among the translations of several models. It compares texts, so their vocabularies need not match."""

import math
from collections.abc import Sequence

from fastchrf import pairwise_chrf

from mt_cli.translate.rerank import MBR_CHARACTER_ORDER, MBR_SHARPNESS, Candidate


def pooled(by_model: Sequence[Sequence[Candidate]], nbest: int) -> list[Candidate]:
    """As within one beam: those that fail the fewest checks, and of these the one with the highest expected chrF."""
    candidates = [candidate for own in by_model for candidate in own]
    texts, weights = [one.text for one in candidates], list[float]()
    for own in by_model:  # scores for different tokens compare only roughly, so a model's vote depends little on them
        shares = [math.exp(MBR_SHARPNESS * (one.score - own[0].score)) for one in own]
        weights += [math.exp(own[0].score) * share / sum(shares) for share in shares]
    [chrf] = pairwise_chrf([texts], [texts], char_order=MBR_CHARACTER_ORDER)

    def order(index: int) -> tuple[int, float]:
        # A model that knows a word, or has no lexicon entry to miss it by, is not the better for that.
        faults = sum(check.code not in ("unknown_words", "dropped_words") for check in candidates[index].checks)
        return faults, -math.sumprod(chrf[index], weights)

    distinct: dict[str, Candidate] = {}
    for index in sorted(range(len(candidates)), key=order):
        distinct.setdefault(texts[index], candidates[index])
    return list(distinct.values())[:nbest]
