"""Dev loss and dev BLEU, through the same pipeline that users get."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from mt_cli.bundle import Bundle
from mt_cli.corpus.pair import Pair
from mt_cli.dataset.batches import epoch_batches
from mt_cli.dataset.packing import pack
from mt_cli.dataset.tokens import TokenizedPairs, tokenize
from mt_cli.engines.torch_engine import TorchEngine
from mt_cli.evaluation.evaluate import score_translator
from mt_cli.model.transformer import Transformer
from mt_cli.training.step import Objective
from mt_cli.translate.translator import Translator


class Validation(NamedTuple):
    loss: float  # for each token, with no label smoothing
    bleu: float  # greedy
    translations: list[str]


class Validator:
    def __init__(self, bundle: Bundle, dev: Sequence[Pair]) -> None:
        self.dev, self._bundle = dev, bundle
        # A pair that is too long for the model has no loss, but it is translated and scored like the rest.
        sources, targets = [pair.source for pair in dev], [pair.target for pair in dev]
        pairs = TokenizedPairs(*tokenize(sources, targets, bundle.vocabulary, bundle.config.model.max_length))
        plan = epoch_batches(pairs, min(bundle.config.train.batch_tokens, 2048), 0, 0) if len(pairs) else []
        self._batches = [pack(*pairs.take(indices), bundle.vocabulary.target.start) for indices in plan]
        self._tokens = max(1, pairs.target_tokens)

    def __call__(self, model: Transformer) -> Validation:
        objective = Objective(model, smoothing=0.0).eval()
        with torch.no_grad():
            loss = sum(float(objective(batch)) for batch in self._batches) / self._tokens
        translator = Translator(self._bundle, TorchEngine(model, self._bundle.vocabulary.target))
        scores, translations = score_translator(translator, self.dev, beam=1)
        return Validation(loss, scores["bleu"].value, translations)
