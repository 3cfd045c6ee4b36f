"""`Translator`, the one entry point for the command line, Python, the server and validation."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from mt_cli.bundle import Bundle
from mt_cli.config import MAX_BEAM, DecodingConfig
from mt_cli.engines import Engine, Sampling
from mt_cli.errors import UserError
from mt_cli.translate.checks import Check, Code
from mt_cli.translate.confidence import TO_BE_CHECKED_BELOW, Estimator, Evidence, Match, combined_match
from mt_cli.translate.loading import EngineName, MemorySource, ModelName, open_engine, open_memory, open_model
from mt_cli.translate.pipeline import Pipeline
from mt_cli.translate.placeholders import Masked
from mt_cli.translate.placeholders.glossary import Glossary, GlossarySource
from mt_cli.translate.placeholders.protect import is_mostly_chinese, protect
from mt_cli.translate.pooling import pooled
from mt_cli.translate.rerank import Candidate

if TYPE_CHECKING:
    from mt_cli.translate.memory import Memory

MAX_WARNINGS = 20  # for one text
CACHE_BYTES = 120 << 20  # for the translations that `translate_stream` remembers
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Alternative(NamedTuple):
    text: str
    score: float


class Translation(NamedTuple):
    source: str
    text: str
    score: float  # the log-probability per token: the nearer to 0, the more confident the model
    warnings: tuple[str, ...] = ()
    nbest: tuple[Alternative, ...] = ()  # the best first, which is `text`
    checks: tuple[Check, ...] = ()  # a code and a detail for each of `warnings`
    match: Match | None = None  # the approved pair that it is, or that it was made from
    evidence: tuple[Evidence, ...] = ()  # for each sentence
    estimator: Estimator = Estimator()

    @property
    def confidence(self) -> float:
        """From 0 to 1, which only approved text and text with no words reach. It is worked out only when asked for."""
        return self.estimator(self.evidence) if self.evidence else float(not self.checks)

    @property
    def kind(self) -> Literal["exact", "near", "new"]:
        return "new" if not self.match else "exact" if self.match.similarity == 1 else "near"

    @property
    def reason(self) -> str:
        """Where it came from, in words for a reviewer."""
        if not self.match:
            return "new" + ", and the model is unsure" * (self.confidence < TO_BE_CHECKED_BELOW and not self.checks)
        share = f" ({self.match.similarity:.0%})" * (self.kind == "near")
        return f"{self.kind} match{share} in {self.match.origin}"

    @property
    def needs_check(self) -> bool:
        return bool(self.checks) or self.confidence < TO_BE_CHECKED_BELOW


class Translator:
    def __init__(
        self,
        bundle: Bundle,
        engine: Engine,
        glossary: GlossarySource | Glossary | None = None,
        memory: Memory | None = None,
        others: Sequence[tuple[Bundle, Engine]] = (),
    ) -> None:
        """The hypotheses of `others` are pooled with this model's."""
        if any(other.config.data.direction != bundle.config.data.direction for other, _ in others):
            raise UserError("These models do not all translate in one direction, so they cannot be pooled.")
        self.others, self._other_pipelines = others, [Pipeline(*other, memory) for other in others]
        self.bundle = bundle
        self.memory = memory
        self.engine = engine
        if glossary is not None and not isinstance(glossary, Glossary):
            glossary = Glossary.load(glossary, bundle.config.data)
        self.glossary = glossary
        self.pipeline = Pipeline(bundle, engine, memory)
        self.estimator = Estimator.of(bundle)
        self.from_chinese = bundle.config.data.from_chinese

    @classmethod
    def load(
        cls,
        model: ModelName | Sequence[ModelName] = None,
        engine: EngineName = "auto",
        glossary: GlossarySource | Glossary | None = None,
        rerank: bool = True,
        memory: MemorySource = True,
        encoding: str | None = None,
        sampling: Sampling | None = None,
    ) -> Translator:
        """`model` is a run or an exported folder. By default `MT_MODEL`, else the newest finished run.
        Several are pooled.

        `memory` is a file of approved pairs, or several, to use after the model's own memory. False uses none.
        `encoding` is that of those files, if it cannot be detected.
        """
        names = [model] if isinstance(model, str | os.PathLike | None) else model or [None]
        bundles = [open_model(name) for name in names]
        return cls.of(bundles, engine, glossary, rerank, open_memory(bundles[0], memory, encoding), sampling)

    @classmethod
    def of(
        cls,
        bundles: Sequence[Bundle],
        engine: EngineName,
        glossary: GlossarySource | Glossary | None,
        rerank: bool,
        memory: Memory | None,
        sampling: Sampling | None = None,
    ) -> Translator:
        changes = ({} if rerank else {"rerank": False}) | ({"beam": 1} if sampling else {})
        first, *others = ((with_decoding(one, changes), open_engine(one, engine, sampling)) for one in bundles)
        return cls(*first, glossary, memory, others)

    def translate(self, texts: Iterable[str], beam: int | None = None, nbest: int = 1) -> list[Translation]:
        """One result for each text, in order. A text that repeats is translated once."""
        if isinstance(texts, str):
            raise TypeError("translate() takes a list of texts: translate([text])")
        texts = list(texts)
        distinct = list(dict.fromkeys(texts))
        found = self.candidates(distinct, self.decoding(beam, nbest), nbest)
        results = {text: self._result(text, best) for text, best in zip(distinct, found, strict=True)}
        return [results[text] for text in texts]

    def approved(self, text: str, context: str = "") -> Translation | None:
        """The memory's translation of a whole text, if it has one. A PO context or a key chooses among several."""
        found = self._approved(text, context)
        return found and self._result(text, [found])

    def candidates(self, texts: Sequence[str], decoding: DecodingConfig, nbest: int) -> list[list[Candidate]]:
        """For each text, its translations with the evidence for them, the best first."""
        if not self.memory:
            masked = [protect(_valid_text(text), self.glossary, self.from_chinese) for text in texts]
            return self._translate(masked, decoding, nbest)
        from mt_cli.translate.memory.masked import with_approved_sentences

        whole = [self._approved(text) for text in texts]
        rest = [
            with_approved_sentences(protect(_valid_text(text), self.glossary, self.from_chinese), self.memory)
            for text, found in zip(texts, whole, strict=True)
            if not found
        ]
        translated = (
            [one._replace(evidence=[*approved, *one.evidence]) for one in found] if approved else found
            for (_, approved), found in zip(
                rest, self._translate([one for one, _ in rest], decoding, nbest), strict=True
            )
        )
        return [[found] if found else next(translated) for found in whole]

    def _translate(self, texts: Sequence[Masked], decoding: DecodingConfig, nbest: int) -> list[list[Candidate]]:
        if not self.others:
            return self.pipeline.translate(texts, decoding, nbest)
        found = (one.translate(texts, decoding, decoding.beam) for one in (self.pipeline, *self._other_pipelines))
        return [pooled(by_model, nbest) for by_model in zip(*found, strict=True)]

    def _approved(self, text: str, context: str = "") -> Candidate | None:
        if not self.memory or not (found := self.memory.approved(source := _valid_text(text), context)):
            return None
        return Candidate(found[0], 0.0, (), [Evidence.approved(source, *found)])

    def decoding(self, beam: int | None, nbest: int = 1) -> DecodingConfig:
        saved = self.bundle.config.decoding
        if beam is None:  # wider than nbest, since two hypotheses may decode to the same text
            beam = max(saved.beam, min(2 * nbest - 1, MAX_BEAM))
        if not 1 <= nbest <= beam <= MAX_BEAM:
            raise UserError(f"The beam ({beam}) must be from 1 to {MAX_BEAM}, and nbest ({nbest}) from 1 to the beam.")
        return msgspec.structs.replace(saved, beam=beam)

    def _result(self, text: str, candidates: list[Candidate]) -> Translation:
        source = _valid_text(text)
        best = candidates[0]
        match = combined_match(source, best.evidence) if self.memory else None
        grounds = match, tuple(best.evidence), self.estimator
        if len(candidates) == 1 and not best.checks and best.text != source == text:  # most lines
            return Translation(text, best.text, best.score, (), (Alternative(best.text, best.score),), (), *grounds)
        checks = list(best.checks)
        del checks[MAX_WARNINGS - 1 : -1]  # keep the last one, which names the unknown words
        if source != text:
            checks.append(Check(Code.INVALID_TEXT))
        if best.text == source and not checks and not match:
            if self.from_chinese and re.search("[A-Za-z]{2} [a-z]{2}", source):
                checks.append(Check(Code.WRONG_LANGUAGE, "Chinese to English"))
            elif not self.from_chinese and is_mostly_chinese(source):
                checks.append(Check(Code.WRONG_LANGUAGE, "English to Chinese"))
        warnings = tuple([check.message for check in checks])
        alternatives = tuple([Alternative(candidate.text, candidate.score) for candidate in candidates])
        return Translation(source, best.text, best.score, warnings, alternatives, tuple(checks), *grounds)


def with_decoding(bundle: Bundle, changes: Mapping[str, int]) -> Bundle:
    decoding = msgspec.structs.replace(bundle.config.decoding, **changes)
    return replace(bundle, config=msgspec.structs.replace(bundle.config, decoding=decoding))


def translate_stream(
    translator: Translator, chunks: Iterable[list[str]], beam: int | None, nbest: int
) -> Iterator[list[Translation]]:
    """Translate each chunk of lines as it arrives. A line seen in a recent chunk comes from a cache."""
    from cachetools import LRUCache  # imported here, so that translating one sentence does not wait for it

    cache = LRUCache[str, Translation](CACHE_BYTES, getsizeof=_estimated_bytes)
    for lines in chunks:
        results = {line: cache[line] for line in dict.fromkeys(lines) if line in cache}
        new = [line for line in dict.fromkeys(lines) if line not in results]
        for line, result in zip(new, translator.translate(new, beam, nbest), strict=True):
            results[line] = result
            if _estimated_bytes(result) <= CACHE_BYTES:  # the cache raises an error for anything larger
                cache[line] = result
        yield [results[line] for line in lines]


def _estimated_bytes(result: Translation) -> int:
    texts = sum(250 + 2 * len(result.source) + 2 * len(one.text) for one in result.nbest)
    texts += 400 + 2 * len(result.match.source + result.match.text) if result.match else 0
    objects = len(result.checks) + len(result.evidence)
    return 400 + 350 * objects + texts  # the constants are Python's overhead for each object


def _valid_text(text: str) -> str:
    return text if text.isascii() else _LONE_SURROGATE.sub("", text)
