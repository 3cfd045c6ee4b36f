"""Lexicon-tied embeddings: related pieces share what they learn, so a rare word needs fewer examples.

The embedding table is W = (I + M) E, where the sparse matrix M adds to an English word the rows of its translations,
to a Chinese word those of its characters, and to an inflected or capitalised word that of its stem. E is never stored:
the optimiser maps gradients and updates through M, so the model and its exports hold an ordinary table.
E starts from each piece's neighbours in the corpus, which saves learning the parts of speech from nothing.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
from torch import Tensor

from mt_cli.model.fast.packing import Ints
from mt_cli.model.transformer import Transformer
from mt_cli.text.chinese import HANZI
from mt_cli.text.tokenizer import SPACE
from mt_cli.text.vocabulary import Vocabulary
from mt_cli.training.batches import TokenizedPairs

MIN_PROBABILITY = 0.08  # of a translation that is tied to
COPYING_GAIN = 0.7
CONTEXT_TOKENS, CONTEXT_RANK, CONTEXT_NORM = 1_000_000, 64, 0.7
_SUFFIXES = (
    ("ies", "y"),
    ("ied", "y"),
    ("s", ""),
    ("es", ""),
    ("ed", ""),
    ("ed", "e"),
    ("ing", ""),
    ("ing", "e"),
    ("ly", ""),
)


class LexiconTying:
    def __init__(self, vocabulary: Vocabulary, pairs: TokenizedPairs, device: torch.device) -> None:
        self._pairs = pairs
        ids, lexicon = vocabulary.source.ids, vocabulary.profile.lexicon

        @cache
        def tied_to(piece: str) -> Counter[int]:
            """The rows that `piece` adds to its own, with their weights."""
            word, rows = piece.removeprefix(SPACE), Counter[int]()
            if HANZI.match(word) and len(piece) > 1:
                rows.update({ids[character]: len(word) ** -0.5 for character in word if character in ids})
            elif piece != word and (stem := next((stem for stem in _stems(word) if SPACE + stem in ids), None)):
                rows.update({ids[SPACE + stem]: 1, **tied_to(SPACE + stem)})
            elif piece != word and (entry := lexicon.get(word.lower())):
                likely = {key: p for key, p in entry.translations.items() if p > MIN_PROBABILITY and HANZI.match(key)}
                rows.update({ids[character]: p for character, p in likely.items() if character in ids})
            return rows

        ties = [(row, column, weight) for piece, row in ids.items() for column, weight in tied_to(piece).items()]
        self._rows = torch.tensor([row for row, _, _ in ties], dtype=torch.long, device=device)
        self._columns = torch.tensor([column for _, column, _ in ties], dtype=torch.long, device=device)
        self._weights = torch.tensor([float(weight) for _, _, weight in ties], device=device)[:, None]  # [ties, 1]

    def spread_(self, table: Tensor) -> None:
        """Turn E, or an update of it, into W. Both are [V, D]."""
        table.index_add_(0, self._rows, table.index_select(0, self._columns).mul_(self._weights))

    def gather_(self, gradient: Tensor) -> None:
        """Turn the gradient of W into that of E."""
        gradient.index_add_(0, self._columns, gradient.index_select(0, self._rows).mul_(self._weights))

    @torch.no_grad()
    def initialise(self, model: Transformer) -> None:
        """The last cross-attention starts by passing on what it attends to, which is then near its translation."""
        table = model.source_embedding
        table.add_(context_vectors(self._pairs.sample_ids(CONTEXT_TOKENS), *table.shape).to(table), alpha=CONTEXT_NORM)
        self.spread_(model.source_embedding)
        for name in ("value", "output"):
            weight = model.decoder[-1].get_parameter(f"cross_attention.{name}.weight")
            weight.mul_(1 - COPYING_GAIN).diagonal().add_(COPYING_GAIN)


def context_vectors(ids: Ints, size: int, width: int) -> Tensor:
    """A vector for each piece, [V, D], near those of the pieces that have the same neighbours in `ids`.

    It is the truncated SVD of their positive pointwise mutual information (Levy and Goldberg, 2014).
    """
    # A column is a neighbour: one of V pieces on the left, or one of V on the right.
    cells = np.append(ids[1:] * 2 * size + ids[:-1], ids[:-1] * 2 * size + size + ids[1:])
    cells, counts = np.unique(cells, return_counts=True)
    rows, columns = np.divmod(cells, 2 * size)
    neighbours = np.bincount(columns, counts) ** 0.75  # smoothed, or rare neighbours would count for too much
    information = np.log(counts * neighbours.sum() / (np.bincount(rows, counts)[rows] * neighbours[columns])).clip(0)
    information /= np.sqrt(np.bincount(rows, information**2)).clip(1e-6)[rows]
    places, values = torch.from_numpy(np.stack((rows, columns))), torch.from_numpy(information).float()
    matrix = torch.sparse_coo_tensor(places, values, (size, 2 * size), is_coalesced=True, check_invariants=False)
    left, singular, _ = torch.svd_lowrank(matrix, q=min(CONTEXT_RANK, width), niter=1)
    vectors = torch.nn.functional.normalize(left * singular.sqrt(), eps=1e-3)  # [V, rank]
    basis: Tensor = torch.linalg.qr(torch.randn(width, len(singular)))[0]  # spreads them over all columns
    return (vectors - vectors.mean(0)) @ basis.T


def _stems(word: str) -> Iterator[str]:
    if word.istitle():
        yield word.lower()
    if re.fullmatch("[a-z]{5,}|[a-z]{3}s", word):
        yield from (word.removesuffix(old) + new for old, new in _SUFFIXES if word.endswith(old))
