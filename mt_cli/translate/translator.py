"""Text in, translations out. The command line, Python and validation all come through here."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from mt_cli.bundle import Bundle
from mt_cli.config.schema import MAX_BEAM, DecodingConfig
from mt_cli.convert.opening import open_model
from mt_cli.engines.engine import Engine, Hypothesis
from mt_cli.engines.selection import EngineName, open_engine
from mt_cli.errors import UserError

UNKNOWN_WORDS = "words that the model never saw: "
# Byte pieces can spell any of these, and one line in must give one line out.
_NEVER_IN_OUTPUT = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffd⁇]+")


class Alternative(NamedTuple):
    text: str
    score: float


class Translation(NamedTuple):
    source: str
    text: str
    score: float  # a log-probability for each token: the nearer 0, the surer the model
    warnings: tuple[str, ...] = ()
    nbest: tuple[Alternative, ...] = ()  # the best first, which is `text`


class Translator:
    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self.bundle = bundle
        self.engine = engine

    @classmethod
    def load(cls, model: str | os.PathLike[str] | None = None, engine: EngineName = "auto") -> "Translator":
        """`model` is a run or an exported folder. By default `MT_MODEL`, else the newest run under runs/."""
        bundle = open_model(model)
        return cls(bundle, open_engine(bundle, engine))

    def translate(self, texts: Iterable[str], beam: int | None = None, nbest: int = 1) -> list[Translation]:
        """One result for each text, in order. A text that repeats is translated once."""
        if isinstance(texts, str):
            raise TypeError("translate() takes a list of texts: translate([text])")
        decoding = self.decoding(beam, nbest)
        texts = list(texts)
        distinct = list(dict.fromkeys(texts))
        parts = [self._encode(text) for text in distinct]
        found = iter(self.engine.search([ids for text_parts in parts for ids in text_parts], decoding, nbest))
        results = {
            text: self._assemble(text, [next(found) for _ in text_parts])
            for text, text_parts in zip(distinct, parts, strict=True)
        }
        return [results[text] for text in texts]

    def decoding(self, beam: int | None, nbest: int = 1) -> DecodingConfig:
        saved = self.bundle.config.decoding
        beam = max(saved.beam, nbest) if beam is None else beam
        if not 1 <= nbest <= beam <= MAX_BEAM:
            raise UserError(f"The beam ({beam}) must be from 1 to {MAX_BEAM}, and nbest ({nbest}) from 1 to the beam.")
        return msgspec.structs.replace(saved, beam=beam)

    def _encode(self, text: str) -> list[list[int]]:
        """No parts for a blank text, and several for one that is longer than the model can take."""
        tokenizer, room = self.bundle.vocabulary.source, self.bundle.config.model.max_length - 1
        ids = tokenizer.encode(" ".join(text.split()))
        return [[*ids[start : start + room], tokenizer.end] for start in range(0, len(ids), room)]

    def _assemble(self, source: str, parts: list[list[Hypothesis]]) -> Translation:
        decode = self.bundle.vocabulary.target.decode
        alternatives = tuple(
            Alternative(
                _NEVER_IN_OUTPUT.sub(" ", decode(token for part in rank for token in part.ids)).strip(),
                sum(part.score for part in rank) / len(rank),
            )
            for rank in zip(*parts, strict=False)
        ) or (Alternative("", 0.0),)
        unknown = self.bundle.vocabulary.words.unknown(source)
        warnings = (UNKNOWN_WORDS + ", ".join(unknown[:10]),) if unknown else ()
        return Translation(source, *alternatives[0], warnings, alternatives)
