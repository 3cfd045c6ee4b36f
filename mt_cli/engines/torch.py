"""Beam search on our own Transformer, for validation and for models that have no CTranslate2 export."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from mt_cli.config import DecodingConfig
from mt_cli.engines import Hypothesis, batches_by_length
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

    def stepper(self, source: Tokens, beam: int) -> Stepper:
        return ModelStepper(self.model, source, beam, self.target)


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
