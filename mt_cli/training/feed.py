"""What each process trains on at each step: a pure function of the seed and the step."""

import numpy as np

from mt_cli.bundle import Vocabulary
from mt_cli.config.schema import TrainConfig
from mt_cli.dataset.batches import BatchOrder, SubwordDropout
from mt_cli.dataset.candidates import draw_candidates
from mt_cli.dataset.final_marks import FinalMarkDropout
from mt_cli.dataset.packing import IGNORED, Batch, pack
from mt_cli.dataset.tokens import TokenizedPairs
from mt_cli.training.distributed import Team


class Feed:
    def __init__(self, pairs: TokenizedPairs, vocabulary: Vocabulary, config: TrainConfig, team: Team) -> None:
        self._pairs, self._config, self._team = pairs, config, team
        self._order = BatchOrder(pairs, config.batch_tokens, config.seed)
        self._start, self._outputs = vocabulary.target.start, len(vocabulary.target)
        self._drop_marks = FinalMarkDropout(vocabulary)
        self._vary_source = SubwordDropout(vocabulary.source, config.subword_dropout)
        self._vary_target = SubwordDropout(vocabulary.target, config.subword_dropout)
        self.steps_per_epoch = self._order.per_epoch / config.accumulate

    def batches(self, step: int, pieces: int = 1, sampled: bool = False) -> tuple[list[Batch], int]:
        """This process's share, each batch in `pieces`, and the whole team's target tokens.

        The team splits each batch, so an update is the same for any number of processes.
        """
        shares, team_tokens = [], 0
        for index in range(step * self._config.accumulate, (step + 1) * self._config.accumulate):
            random = np.random.default_rng([self._config.seed, index, 1])
            source, target = self._drop_marks(*self._pairs.take_varied(self._order[index], random), random)
            source, target = self._vary_source(source, random), self._vary_target(target, random)
            team_tokens += len(target.ids)
            candidates = draw_candidates(target.ids, self._outputs, random) if sampled else None
            own = np.arange(len(target.lengths))[self._team.rank :: self._team.size]
            for piece in np.array_split(own, min(pieces, len(own))) if len(own) else ():
                shares.append(pack(source.take(piece), target.take(piece), self._start, candidates))
        if not shares:  # fewer pairs than processes: this one must still join in the sum of gradients
            first = np.arange(1)
            idle = pack(source.take(first), target.take(first), self._start)
            shares.append(idle._replace(labels=np.full_like(idle.labels, IGNORED), target_tokens=0))
        return shares, team_tokens
