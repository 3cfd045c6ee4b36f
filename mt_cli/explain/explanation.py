"""Translates one sentence through the real pipeline, records its beam search, and traces the model on the result."""

import math
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import torch

from mt_cli.bundle import Bundle
from mt_cli.bundle.weights import load_model, new_model
from mt_cli.config.loading import SHIPPED_CONFIGS, build_config, load_settings
from mt_cli.errors import UserError
from mt_cli.explain.choice import Attempt, RecordingReranker, spelled
from mt_cli.explain.search import Prefix, RecordingEngine, Search
from mt_cli.explain.trace import Trace
from mt_cli.explain.wording import Phrase, say
from mt_cli.model.transformer import Transformer
from mt_cli.text.vocabulary import learn_vocabulary
from mt_cli.translate.loading import open_memory, open_model
from mt_cli.translate.translator import Translation, Translator

CANDIDATES = 5
UNTRAINED_TOKENS = 6  # random weights would write nonsense all the way to the length limit
TOY_CORPUS = SHIPPED_CONFIGS.parent / "data/toy/train.tsv"


class LoadedModel(NamedTuple):
    bundle: Bundle
    model: Transformer
    trained: bool


class Focus(NamedTuple):
    """What the user asked to see, each counted from 0."""

    layer: int | None = None
    head: int | None = None
    token: int | None = None


class Step(NamedTuple):
    token: str  # the one taken
    probability: float
    candidates: dict[str, float]  # the likeliest first

    @property
    def is_outside(self) -> bool:
        """Whether the token taken is less likely than all the candidates."""
        return self.token not in self.candidates


class Node(NamedTuple):
    token: str
    text: str  # the whole hypothesis so far
    total: float  # its summed log-probability
    parent: int | None  # its place in the step before
    finished: bool
    chosen: bool  # on the way to the translation


@dataclass(frozen=True)
class Explanation:
    loaded: LoadedModel
    translation: Translation
    approved: Translation | None  # what the memory answers, without the model
    attempts: list[Attempt]  # every search that the pipeline made
    search: Search  # the one that gave the translation
    chosen: Prefix  # the finished hypothesis that the pipeline took
    predicted: Prefix  # what the trace's rows predict: `chosen`, or the user's own translation
    trace: Trace

    @property
    def source_tokens(self) -> list[str]:
        return [self.loaded.bundle.vocabulary.source.pieces[index] for index in self.search.source]

    @property
    def target_ids(self) -> list[int]:
        """What the decoder is given: `predicted`, shifted right by the start symbol."""
        return [self.loaded.bundle.vocabulary.target.start, *self.predicted[:-1]]

    @property
    def target_tokens(self) -> list[str]:
        return [self.piece(index) for index in self.target_ids]

    @property
    def is_teacher_forced(self) -> bool:
        return self.predicted != self.chosen

    @property
    def traced_text(self) -> str:
        return self.text_of(self.predicted) if self.is_teacher_forced else self.translation.text

    def piece(self, target_id: int) -> str:
        return self.loaded.bundle.vocabulary.target.pieces[target_id]

    def text_of(self, ids: Prefix) -> str:
        return spelled(self.loaded.bundle.vocabulary.target, ids)

    def notices(self) -> list[Phrase]:
        """What a reader must know before trusting the rest."""
        notices = [] if self.loaded.trained else [say("untrained")]
        if self.approved and self.approved.match:
            notices.append(say("exact_match", text=self.approved.text, match=self.approved.match))
        return notices + [say("teacher_forced", text=self.translation.text)] * self.is_teacher_forced

    def rows(self, in_encoder: bool) -> list[str]:
        """The name of each position. One of the decoder's reads a token and predicts the next, so it has both."""
        if in_encoder:
            return self.source_tokens
        return [f"{read} → {self.piece(next)}" for read, next in zip(self.target_tokens, self.predicted, strict=True)]

    def axes(self, attention: str) -> tuple[list[str], list[str]]:
        """The names of its queries and keys."""
        return self.rows(attention == "encoder"), self.target_tokens if attention == "decoder" else self.source_tokens

    def steps(self) -> list[Step]:
        steps = []
        for taken, probabilities in zip(self.predicted, self.trace.logits[0].softmax(dim=-1), strict=True):
            values, ids = probabilities.topk(CANDIDATES)
            candidates = dict(zip(map(self.piece, ids.tolist()), values.tolist(), strict=True))
            steps.append(Step(self.piece(taken), float(probabilities[taken]), candidates))
        return steps

    def check(self, focus: Focus) -> None:
        config = self.loaded.model.config
        layers = max(config.encoder_layers, config.decoder_layers)
        tokens = max(len(self.search.source), len(self.predicted))
        for name, index, count in zip(focus._fields, focus, (layers, config.heads, tokens), strict=True):
            if index is not None and index >= count:
                raise UserError(f"There is no {name} {index + 1}. Give a --{name} from 1 to {count}.")


def explain(loaded: LoadedModel, text: str, beam: int | None = None, target: str | None = None) -> Explanation:
    """With `target`, the decoder is fed that translation, as in training, and not the one that the search found."""
    tokenizer = loaded.bundle.vocabulary.target
    given = None if target is None else (*tokenizer.encode(" ".join(target.split())), tokenizer.end)
    if given and len(given) > (limit := loaded.model.config.max_length):
        raise UserError(f"--target has {len(given):,} tokens, and this model takes {limit}. Give a shorter one.")

    engine = RecordingEngine(loaded.model, tokenizer, math.inf if loaded.trained else UNTRAINED_TOKENS)
    translator = Translator(loaded.bundle, engine, memory=open_memory(loaded.bundle, loaded.trained))
    if approved := translator.approved(text):
        translator = Translator(loaded.bundle, engine)  # or the model would have nothing to show
    reranker = translator.pipeline.reranker = RecordingReranker(loaded.bundle, engine)
    [translation] = translator.translate([text], beam)
    if not reranker.taken:
        raise UserError('That text has nothing for the model to translate. Try: mt explain "The dog runs fast"')
    search, chosen = reranker.taken
    predicted = given or chosen
    trace = Trace(loaded.model, search.source, [tokenizer.start, *predicted[:-1]])
    return Explanation(loaded, translation, approved, reranker.attempts, search, chosen, predicted, trace)


def load_trained(model: str | None) -> LoadedModel:
    bundle = open_model(model)
    return LoadedModel(bundle, load_model(bundle), trained=True)


def load_untrained(config_name: str) -> LoadedModel:
    """The vocabulary is the toy corpus's, because the config's own corpus may take an hour to fetch and read."""
    config = build_config(load_settings(config_name, (), {}))
    bundle = Bundle(
        Path(config_name), config, learn_vocabulary(TOY_CORPUS, config.tokenizer, *[config.data.from_chinese] * 2)
    )
    torch.manual_seed(config.train.seed)
    return LoadedModel(bundle, new_model(bundle).eval(), trained=False)


def search_tree(explanation: Explanation) -> list[list[Node]]:
    """Step 0 is the start symbol. In each step the likeliest comes first."""
    search = explanation.search
    ordered = sorted(search.scores, key=lambda prefix: (len(prefix), -search.scores[prefix]))
    steps = [list(step) for _, step in groupby(ordered, key=len)]

    def node(prefix: Prefix) -> Node:
        return Node(
            explanation.piece(prefix[-1] if prefix else explanation.target_ids[0]),
            explanation.text_of(prefix),
            search.scores[prefix],
            steps[len(prefix) - 1].index(prefix[:-1]) if prefix else None,
            prefix in search.finished,
            prefix == explanation.chosen[: len(prefix)],
        )

    return [[node(prefix) for prefix in step] for step in steps]
