"""Which pairs go into which batch: a pure function of the seed and the epoch."""

from functools import partial

import numpy as np

from mt_cli.dataset.tokens import Ints, Sentences, TokenizedPairs
from mt_cli.text.tokenizer import Tokenizer

# Attention costs each token as much as the batch's longest sentence, so long ones go with their like.
# Below the first bound, lengths are mixed freely: a batch of one length teaches less.
LENGTH_CLASSES = (64, 128, 256, 512, 1024)


def epoch_batches(pairs: TokenizedPairs, batch_tokens: int, seed: int, epoch: int) -> list[Ints]:
    """Every pair once, in batches of about `batch_tokens` target tokens."""
    random = np.random.default_rng([seed, epoch])
    order = random.permutation(len(pairs))
    lengths = pairs.lengths[order]
    classes = np.searchsorted(LENGTH_CLASSES, lengths.max(axis=1))
    by_class = np.argsort(classes, kind="stable")
    # A long source counts too, or a corpus of short targets would make batches without bound.
    sizes = np.maximum(lengths[by_class, 1], lengths[by_class, 0] // 2)
    before = np.cumsum(sizes, dtype=np.int64) - sizes
    total = int(sizes.sum())
    batch_of_pair = before * -(-total // batch_tokens) // total  # even sizes, with no small last batch
    batches = np.split(order[by_class], np.flatnonzero(np.diff(batch_of_pair)) + 1)
    return [batches[index] for index in random.permutation(len(batches))]


class BatchOrder:
    """All epochs' batches as one endless list, so that a place in the data is one integer."""

    def __init__(self, pairs: TokenizedPairs, batch_tokens: int, seed: int) -> None:
        self._plan = partial(epoch_batches, pairs, batch_tokens, seed)
        self._epoch, self._batches = 0, self._plan(0)
        self._first_of_epoch = 0
        self.per_epoch = len(self._batches)

    def __getitem__(self, index: int) -> Ints:
        if index < self._first_of_epoch:  # a step that is tried again
            self._epoch, self._batches, self._first_of_epoch = 0, self._plan(0), 0
        while index >= self._first_of_epoch + len(self._batches):
            self._first_of_epoch += len(self._batches)
            self._epoch += 1
            self._batches = self._plan(self._epoch)
        return self._batches[index - self._first_of_epoch]


class SubwordDropout:
    """Cuts some pieces in two, so that a small corpus shows each word in more than one spelling."""

    def __init__(self, tokenizer: Tokenizer, rate: float) -> None:
        self._rate = rate
        self._halves = np.array([halves or (-1, -1) for halves in tokenizer.halves()] if rate else [], np.int64)

    def __call__(self, sentences: Sentences, random: np.random.Generator) -> Sentences:
        if not self._rate:
            return sentences
        halves = self._halves[sentences.ids]  # [tokens, 2]
        cut = (random.random(len(halves)) < self._rate) & (halves[:, 0] >= 0)
        halves[~cut, 0], halves[~cut, 1] = sentences.ids[~cut], -1
        return Sentences(halves[halves >= 0], sentences.lengths + np.add.reduceat(cut, sentences.starts))
