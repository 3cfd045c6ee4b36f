"""Beam search on our own Transformer, for validation and for models that have no CTranslate2 export."""

import copy
from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor

from mt_cli.config import DecodingConfig
from mt_cli.engines import Hypothesis, Sampling, batches_by_length
from mt_cli.model.beam_search import Stepper, beam_search
from mt_cli.model.cache import DecoderCache
from mt_cli.model.masks import Tokens, pad_batch
from mt_cli.model.transformer import Transformer
from mt_cli.text.tokenizer import Tokenizer

BATCH_TOKENS = 8192  # source tokens times hypotheses


class TorchEngine:
    name = "torch"

    def __init__(self, model: Transformer, target: Tokenizer) -> None:
        # Search changes its shapes at every step, and Apple's MPS keeps a graph for each shape.
        self.model = (copy.deepcopy(model).cpu() if model.source_embedding.is_mps else model).eval()
        self.target = target

    @torch.inference_mode()
    def search(self, sources: Sequence[list[int]], decoding: DecodingConfig, nbest: int) -> list[list[Hypothesis]]:
        device = self.model.source_embedding.device
        results: list[list[Hypothesis]] = [[] for _ in sources]
        for indices, limit in batches_by_length(sources, BATCH_TOKENS // decoding.beam):
            source = pad_batch([sources[index] for index in indices], device)
            stepper = self.stepper(source, decoding.beam)
            starts = torch.full((len(indices),), self.target.start, device=device)
            found = beam_search(stepper, starts, self.target.end, decoding.beam, limit, decoding.length_penalty)
            for index, hypotheses in zip(indices, found, strict=True):
                results[index] = [Hypothesis(*hypothesis) for hypothesis in hypotheses[:nbest]]
        return results

    @torch.inference_mode()
    def score(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[float]:
        model, device, scores = self.model, self.model.source_embedding.device, [0.0] * len(sources)
        longer = [max(source, target, key=len) for source, target in zip(sources, targets, strict=True)]
        for indices, _ in batches_by_length(longer, BATCH_TOKENS // 8):
            labels = pad_batch([[*targets[index], self.target.end] for index in indices], device)
            given = pad_batch([[self.target.start, *targets[index]] for index in indices], device)
            logits = model.logits(model(pad_batch([sources[index] for index in indices], device), given))  # [B, T, V]
            each = logits.log_softmax(dim=2).gather(2, labels.ids[:, :, None])[:, :, 0] * labels.segment_ids
            for index, score in zip(indices, each.sum(dim=1).tolist(), strict=True):
                scores[index] = score
        return scores

    def stepper(self, source: Tokens, beam: int) -> Stepper:
        return ModelStepper(self.model, source, beam, self.target)


class SamplingEngine(TorchEngine):
    """Each hypothesis is a draw of its own: a greedy search over steps that leave only the drawn token."""

    def __init__(self, model: Transformer, target: Tokenizer, sampling: Sampling, draw: int = 0) -> None:
        super().__init__(model, target)
        self.sampling, self._draw = sampling, draw

    def search(self, sources: Sequence[list[int]], decoding: DecodingConfig, nbest: int) -> list[list[Hypothesis]]:
        greedy = DecodingConfig(beam=1, length_penalty=decoding.length_penalty)
        engines = (SamplingEngine(self.model, self.target, self.sampling, draw) for draw in range(nbest))
        draws = [TorchEngine.search(engine, sources, greedy, 1) for engine in engines]
        return [[hypothesis for found in own for hypothesis in found] for own in zip(*draws, strict=True)]

    def stepper(self, source: Tokens, beam: int) -> Stepper:
        # Each sentence has its own generator, so its sample does not depend on its neighbours.
        rows = (
            ids[:length] for ids, length in zip(source.ids.tolist(), source.segment_ids.sum(1).tolist(), strict=True)
        )
        generators = [Random(f"{self.sampling.seed} {self._draw} {ids}") for ids in rows]
        return SamplingStepper(super().stepper(source, beam), self.sampling, generators)


class SamplingStepper:
    def __init__(self, inner: Stepper, sampling: Sampling, generators: list[Random]) -> None:
        self._inner, self._sampling, self._generators = inner, sampling, generators

    def step(self, tokens: Tensor) -> Tensor:
        scores = self._inner.step(tokens)  # [B, 1, V]
        kept, ids = scores.topk(min(self._sampling.top_k or scores.size(2), scores.size(2)), dim=2)
        cumulative = (kept / self._sampling.temperature).softmax(dim=2).cumsum(dim=2)
        points = scores.new_tensor([generator.random() for generator in self._generators])[:, None, None]
        drawn = ids.gather(2, torch.searchsorted(cumulative, points * cumulative[:, :, -1:]))
        return torch.full_like(scores, -torch.inf).scatter_(2, drawn, scores.gather(2, drawn))

    def reorder(self, parents: Tensor) -> None:
        self._inner.reorder(parents)

    def keep(self, sentences: Tensor) -> None:
        self._inner.keep(sentences)
        self._generators = [self._generators[row] for row in sentences.tolist()]


class ModelStepper:
    """The model, one batch of sources and their cache, as search's `Stepper`."""

    def __init__(self, model: Transformer, source: Tokens, beam: int, target: Tokenizer) -> None:
        self._model, self._source = model, source
        self._memory = model.encode(source)
        self._cache = DecoderCache(len(source.ids), beam, source.ids.device)
        self._position = 0
        self._banned = source.ids.new_tensor(target.never_written)
        self._banned_first = source.ids.new_tensor([*target.never_written, target.end])  # no empty translation

    def step(self, tokens: Tensor) -> Tensor:
        newest = Tokens(tokens, tokens.new_full((1, 1), self._position), torch.ones_like(tokens))
        logits = self._model.logits(self._model.decode(newest, self._source, self._memory, self._cache))
        logits.index_fill_(2, self._banned if self._position else self._banned_first, -torch.inf)
        self._position += 1
        return logits.log_softmax(dim=2)

    def reorder(self, parents: Tensor) -> None:
        self._cache.reorder(parents)

    def keep(self, sentences: Tensor) -> None:
        # The memory is not cut down: after the first step only its cached keys and values are read.
        source = self._source
        self._source = Tokens(source.ids[sentences], source.positions, source.segment_ids[sentences])
        self._cache.keep(sentences)
