"""A corpus as token ids, and the batch of each step, which depends only on the seed and the step."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mt_cli.config import Config
from mt_cli.model.fast.loss import draw_candidates
from mt_cli.model.fast.packing import Batch, Ints, Sentences, gather_sentences, pack
from mt_cli.text.vocabulary import Vocabulary
from mt_cli.training.augment import FinalMarkDropout, RandomFiller, SubwordDropout
from mt_cli.training.distributed import DistContext

Int32s = NDArray[np.int32]
PairIds = tuple[list[int], list[int]]  # a source and a target, each closed by the end symbol

# The chance that a pair which has an augmented form is trained on in that form. It rises over the first steps, as a
# model that knows no words yet learns more from the real pairs.
AUGMENTED_CHANCES, AUGMENTED_STEPS = (0.2, 0.6), (0, 800)
# Attention costs each token as much as the batch's longest sentence, so long sentences are batched together.
# Below the first bound, lengths are mixed freely, because a batch of one length teaches less.
LENGTH_CLASSES = (64, 128, 256, 512, 1024)


class TokenizedPairs:
    def __init__(
        self, ids: Int32s, lengths: Int32s, augmented: TokenizedPairs | None = None, origins: ArrayLike = ()
    ) -> None:
        """`origins` has, in ascending order, the index of the pair that each of `augmented` was made from."""
        self._ids = ids  # source, target, source, ...
        self.lengths = np.array(lengths).reshape(-1, 2)  # [pairs, source and target]
        self._starts = (np.cumsum(self.lengths, dtype=np.int64) - self.lengths.ravel()).reshape(-1, 2)
        self.augmented, self._origins = augmented, np.array(origins, np.int64)
        self.target_tokens = int(self.lengths[:, 1].sum())
        self.weights: NDArray[np.float64] | None = None  # how often an epoch has each pair, on average. None is once

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, pairs: Ints) -> tuple[Sentences, Sentences]:
        source, target = (
            gather_sentences(self._ids, self._starts[pairs, side], self.lengths[pairs, side]) for side in (0, 1)
        )
        return source, target

    def sample_ids(self, tokens: int) -> Ints:
        """About so many ids, of whole pairs from all through the corpus: the sources, and then the targets."""
        sides = self.take(np.arange(0, len(self), 1 + len(self._ids) // tokens))
        return np.concatenate([side.ids for side in sides])

    def take_augmented(self, pairs: Ints, chance: float, rng: np.random.Generator) -> tuple[Sentences, Sentences]:
        """As `take`, but with some pairs in their augmented form. Those come last."""
        if not self.augmented:
            return self.take(pairs)
        places = np.searchsorted(self._origins, pairs).clip(max=len(self._origins) - 1)
        swapped = (self._origins[places] == pairs) & (rng.random(len(pairs)) < chance)
        source, target = (
            Sentences(np.append(plain.ids, other.ids), np.append(plain.lengths, other.lengths))
            for plain, other in zip(self.take(pairs[~swapped]), self.augmented.take(places[swapped]), strict=True)
        )
        return source, target


def tokenize(
    sources: Sequence[str], targets: Sequence[str], vocabulary: Vocabulary, max_length: int
) -> dict[int, PairIds]:
    """The pairs that fit the model, by index."""
    encoded = zip(vocabulary.source.encode_all(sources), vocabulary.target.encode_all(targets), strict=True)
    return {
        index: ([*source, vocabulary.source.end], [*target, vocabulary.target.end])
        for index, (source, target) in enumerate(encoded)
        if len(source) < max_length and len(target) < max_length
    }


def flattened(pairs: Iterable[PairIds]) -> tuple[Int32s, Int32s]:
    """All ids end to end, and the length of each sentence."""
    sentences = list(chain.from_iterable(pairs))
    return np.fromiter(chain.from_iterable(sentences), np.int32), np.fromiter(map(len, sentences), np.int32)


def epoch_batches(pairs: TokenizedPairs, batch_tokens: int, seed: int, epoch: int) -> list[Ints]:
    """Every pair once, or as often as its weight says, in batches of about `batch_tokens` target tokens."""
    rng = np.random.default_rng([seed, epoch])
    order = rng.permutation(len(pairs))
    if pairs.weights is not None:
        times = (pairs.weights + rng.random(len(pairs))).astype(np.int64)
        times[order[0]] += not times.any()
        order = rng.permutation(np.repeat(np.arange(len(pairs)), times))
    lengths = pairs.lengths[order]
    classes = np.searchsorted(LENGTH_CLASSES, lengths.max(axis=1))
    by_class = np.argsort(classes, kind="stable")
    # A long source counts too, or a corpus of short targets would make batches without bound.
    sizes = np.maximum(lengths[by_class, 1], lengths[by_class, 0] // 2)
    before = np.cumsum(sizes, dtype=np.int64) - sizes
    total = int(sizes.sum())
    batch_of_pair = before * -(-total // batch_tokens) // total  # even sizes, with no small last batch
    batches = np.split(order[by_class], np.flatnonzero(np.diff(batch_of_pair)) + 1)
    return [batches[index] for index in rng.permutation(len(batches))]


class BatchLoader:
    def __init__(
        self, pairs: TokenizedPairs, vocabulary: Vocabulary, config: Config, dist: DistContext, coarse: bool = False
    ) -> None:
        """`coarse` rounds the batches' shapes further up, so that there are fewer."""
        train = config.train
        self._pairs, self._config, self._dist, self._coarse = pairs, train, dist, coarse
        self._plan = partial(epoch_batches, pairs, train.batch_tokens, train.seed)
        self._epoch, self._batches, self._first_of_epoch = 0, self._plan(0), 0
        self._start, self._outputs = vocabulary.target.start, len(vocabulary.target)
        self._drop_final_marks = FinalMarkDropout(vocabulary)
        self._fill = RandomFiller(vocabulary, config.data.from_chinese, train.seed) if pairs.augmented else None
        self._split_source = SubwordDropout(vocabulary.source, train.subword_dropout)
        self._split_target = SubwordDropout(vocabulary.target, train.subword_dropout)
        self.steps_per_epoch = len(self._batches) / train.accumulate

    def batches(self, step: int, micro_batches: int = 1, sampled_softmax: bool = False) -> tuple[list[Batch], int]:
        """This rank's batches for a step, and the number of target tokens over all ranks.

        The ranks split each batch between them, so an update is the same for any number of processes.
        """
        batches, global_tokens, chance = [], 0, float(np.interp(step, AUGMENTED_STEPS, AUGMENTED_CHANCES))
        for index in range(step * self._config.accumulate, (step + 1) * self._config.accumulate):
            rng = np.random.default_rng([self._config.seed, index, 1])
            source, target = self._pairs.take_augmented(self._pairs_of(index), chance, rng)
            if self._config.augment:
                source, target = self._drop_final_marks(source, target, rng)
            source, target = self._split_source(source, rng), self._split_target(target, rng)
            if self._fill:  # after subword dropout, so that both sides spell a name alike
                source, target = self._fill(source, target, rng)
            global_tokens += len(target.ids)
            candidates = draw_candidates(target.ids, self._outputs, rng) if sampled_softmax else None
            own = np.arange(len(target.lengths))[self._dist.rank :: self._dist.world_size]
            for part in np.array_split(own, min(micro_batches, len(own))) if len(own) else ():
                batches.append(pack(source.take(part), target.take(part), self._start, candidates, self._coarse))
        return batches, global_tokens

    def _pairs_of(self, batch: int) -> Ints:
        """Batches are numbered through all epochs, so that the position in the data is one integer."""
        if batch < self._first_of_epoch:  # a step that is tried again
            self._epoch, self._batches, self._first_of_epoch = 0, self._plan(0), 0
        while batch >= self._first_of_epoch + len(self._batches):
            self._first_of_epoch += len(self._batches)
            self._epoch += 1
            self._batches = self._plan(self._epoch)
        return self._batches[batch - self._first_of_epoch]
