"""Real beam search and reranking, over next-token probabilities that a test chooses."""

import math
import re

import torch

from mt_cli.engines.torch import TorchEngine


class ScriptedStepper:
    """A model that writes only the given id sequences, each with its probability."""

    def __init__(self, probabilities, size, beam):
        self.probabilities, self.size, self.prefixes = probabilities, size, [()] * beam

    def step(self, tokens):
        self.prefixes = [(*prefix, token) for prefix, token in zip(self.prefixes, tokens[0].tolist(), strict=True)]
        mass = torch.zeros(1, len(self.prefixes), self.size)
        for row, (_start, *prefix) in enumerate(self.prefixes):
            for ids, probability in self.probabilities.items():
                if list(ids[: len(prefix)]) == prefix and len(ids) > len(prefix):
                    mass[0, row, ids[len(prefix)]] += probability
        return (mass / mass.sum(dim=2, keepdim=True)).log().nan_to_num(-math.inf, neginf=-math.inf)

    def reorder(self, parents):
        self.prefixes = [self.prefixes[parent] for parent in parents[0].tolist()]


def script(monkeypatch, *searches):
    """Each search is {text: probability}, and the last one is repeated. A text may have symbols such as <thing0>."""
    remaining = list(searches)

    def stepper(engine, source, beam):
        tokenizer, texts = engine.target, remaining.pop(0) if len(remaining) > 1 else remaining[0]

        def ids_of(text):
            pieces = enumerate(re.split(r"(</?\w+>)", text))
            ids = ([tokenizer.ids[piece]] if place % 2 else tokenizer.encode(piece) for place, piece in pieces)
            return (*(one for part in ids for one in part), tokenizer.end)

        return ScriptedStepper({ids_of(text): share for text, share in texts.items()}, len(tokenizer), beam)

    monkeypatch.setattr(TorchEngine, "stepper", stepper)
