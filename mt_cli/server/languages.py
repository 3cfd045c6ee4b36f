"""The model's two languages, under the codes that LibreTranslate's clients use."""

import re
from typing import NamedTuple

from fastapi import HTTPException

from mt_cli.config.data import DataConfig
from mt_cli.server.shapes import Detection, Directed, Language
from mt_cli.text.chinese import HANZI

HANZI_IN_A_WORD = 1.5
DETECTED_CHARACTERS = 2000
_ENGLISH_WORD = re.compile("[A-Za-z]+")

_NAMES = {"en": "English", "zh": "Chinese", "zh-Hans": "Chinese (Simplified)", "zh-Hant": "Chinese (Traditional)"}
_ENGLISH = {"en", "en-us", "en-gb"}
_SIMPLIFIED = {"zh", "zh-hans", "zh-cn", "zh-sg"}
_TRADITIONAL = {"zh", "zt", "zh-hant", "zh-tw", "zh-hk"}


class Side(NamedTuple):
    listed: list[str]  # LibreTranslate has listed both zh and zh-Hans, and clients check theirs against the list
    accepted: set[str]

    @property
    def code(self) -> str:
        return self.listed[0]

    @property
    def name(self) -> str:
        return _NAMES[self.code]


class Languages:
    def __init__(self, data: DataConfig) -> None:
        english = Side(["en"], _ENGLISH)
        if data.direction == "zh-en":
            self.source, self.target = Side(["zh", "zh-Hans", "zh-Hant"], _SIMPLIFIED | _TRADITIONAL), english
        elif data.script == "traditional":
            self.source, self.target = english, Side(["zh", "zh-Hant"], _TRADITIONAL)
        else:
            self.source, self.target = english, Side(["zh", "zh-Hans"], _SIMPLIFIED)

    def listing(self) -> list[Language]:
        sides: tuple[tuple[Side, list[str]], ...] = ((self.source, self.target.listed), (self.target, []))
        return [Language(code=code, name=_NAMES[code], targets=to) for side, to in sides for code in side.listed]

    def check(self, request: Directed) -> None:
        source, target = (code.lower().replace("_", "-") for code in (request.source, request.target))
        if source not in {"auto", *self.source.accepted} or target not in self.target.accepted:
            sources, targets = (" or ".join(side.listed) for side in (self.source, self.target))
            raise HTTPException(400, f"That language is not supported. This model translates {sources} to {targets}.")

    def detect(self, text: str) -> Detection:
        """Only English or Chinese, by which script holds more of the words."""
        start = text[:DETECTED_CHARACTERS]
        words = {"en": len(_ENGLISH_WORD.findall(start)), "zh": len(HANZI.findall(start)) / HANZI_IN_A_WORD}
        if not (total := sum(words.values())):
            return Detection(language=self.source.code, confidence=0)
        language = max(words, key=words.__getitem__)
        return Detection(language=language, confidence=round(100 * words[language] / total))
