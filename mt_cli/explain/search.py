"""Records every hypothesis that a beam search holds, without changing the search."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from mt_cli.config import DecodingConfig
from mt_cli.engines import Hypothesis, output_limit
from mt_cli.engines.torch import TorchEngine
from mt_cli.errors import UserError
from mt_cli.model.beam_search import Stepper
from mt_cli.model.masks import Tokens
from mt_cli.model.transformer import Transformer
from mt_cli.text.tokenizer import Tokenizer

Prefix = tuple[int, ...]


class Search(NamedTuple):
    source: list[int]
    decoding: DecodingConfig
    scores: dict[Prefix, float]  # each prefix that the beam held or finished, and its summed log-probability
    finished: dict[Prefix, float]  # with the end symbol, unless the length limit cut it; by score, the best first


class RecordingEngine(TorchEngine):
    def __init__(self, model: Transformer, target: Tokenizer, max_tokens: float = math.inf) -> None:
        """After `max_tokens`, only the end symbol may follow."""
        super().__init__(model, target)
        self._max_tokens = max_tokens
        self.searches: list[Search] = []

    def search(self, sources: Sequence[list[int]], decoding: DecodingConfig, nbest: int) -> list[list[Hypothesis]]:
        if len(sources) > 1 and not self.searches:  # a later call is the pipeline trying again
            raise UserError(f"That text is translated in {len(sources)} parts. Give one sentence, or a shorter one.")
        return [self._search_one(source, decoding)[:nbest] for source in sources]

    def stepper(self, source: Tokens, beam: int) -> Stepper:
        self._recorder = _RecordingStepper(super().stepper(source, beam), beam, self.target.end, self._max_tokens)
        return self._recorder

    def _search_one(self, source: list[int], decoding: DecodingConfig) -> list[Hypothesis]:
        [hypotheses] = super().search([source], decoding, nbest=2 * decoding.beam)  # no more can finish
        limit = output_limit(len(source))
        finished = {(*ids, self.target.end)[:limit]: score for ids, score in hypotheses}
        totals = {ids: score * len(ids) ** decoding.length_penalty for ids, score in finished.items()}
        self.searches.append(Search(source, decoding, self._recorder.scores | totals, finished))
        return hypotheses


class _RecordingStepper:
    """Reconstructs one sentence's beam from the calls that the search makes to the model."""

    def __init__(self, stepper: Stepper, beam: int, end: int, max_tokens: float) -> None:
        self.scores: dict[Prefix, float] = {(): 0.0}
        self._stepper, self._end, self._max_tokens = stepper, end, max_tokens
        self._beam: list[tuple[Prefix, float]] = [((), 0.0), *[((), -math.inf)] * (beam - 1)]
        self._parents = [0]  # a beam of 1 is never reordered
        self._last: Tensor | None = None  # log-probabilities, [1, beam, V]

    def step(self, tokens: Tensor) -> Tensor:
        if self._last is not None:
            self._beam = [
                ((*self._beam[parent][0], token), self._beam[parent][1] + float(self._last[0, parent, token]))
                for parent, token in zip(self._parents, tokens[0].tolist(), strict=True)
            ]
            self.scores |= {prefix: total for prefix, total in self._beam if total > -math.inf}
        self._last = self._stepper.step(tokens)
        if len(self._beam[0][0]) >= self._max_tokens:
            self._last[..., : self._end] = self._last[..., self._end + 1 :] = -math.inf
        return self._last

    def reorder(self, parents: Tensor) -> None:
        self._parents = parents[0].tolist()
        self._stepper.reorder(parents)

    def keep(self, sentences: Tensor) -> None:
        self._stepper.keep(sentences)
