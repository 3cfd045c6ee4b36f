"""Output checks, and the wording of every warning about a translation.

To add an output check: give it a `Code` and a line in `MESSAGES`, test for it in `run_checks`, and list it in
docs/translating.md and, in Chinese, explain/wording/checks.yaml. Reranking then prefers hypotheses that pass it, and a
failure reaches the user as a warning.
"""

import math
import re
from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from itertools import islice
from string import ascii_letters
from typing import NamedTuple

from mt_cli.text.chinese import HANZI, HANZI_RANGES
from mt_cli.text.profile import Entry
from mt_cli.text.words import WORD, KnownWords


class Code(StrEnum):
    LOOP = auto()
    TOO_SHORT = auto()
    UNTRANSLATED = auto()
    DOUBLED = auto()
    # `run_checks` finds those above. Other steps of the pipeline report those below.
    NUMBERS = auto()
    NOT_COPIED = auto()
    DROPPED_WORDS = auto()
    PLACEMENT = auto()
    UNKNOWN_WORDS = auto()
    INVALID_TEXT = auto()
    WRONG_LANGUAGE = auto()
    BREAKS_MARKUP = auto()
    UNEDITED_MATCH = auto()


MESSAGES = {
    Code.LOOP: "the translation repeats itself or runs on",
    Code.TOO_SHORT: "the translation is much shorter than its source",
    Code.UNTRANSLATED: "some text was left untranslated",
    Code.NUMBERS: "a number may have changed: {}",
    Code.DOUBLED: "a word is doubled",
    Code.NOT_COPIED: "missing from the translation: {}",
    Code.DROPPED_WORDS: "words that may have been left out: {}",
    Code.PLACEMENT: "the model did not place {}, so it may be in the wrong spot",
    Code.UNKNOWN_WORDS: "words that the model never saw: {}",
    Code.INVALID_TEXT: "bytes that are not valid text were left out",
    Code.WRONG_LANGUAGE: "left as it is: this model translates {}",
    Code.BREAKS_MARKUP: "left untranslated, as its translation would have changed the markup",
    Code.UNEDITED_MATCH: "it copies the approved translation of a similar sentence, which differs in: {}",
}

# 谢谢 and 研究研究 are good Chinese: a loop is one character four times, a few three times, or a phrase twice.
_REPEATS = re.compile(r"([^\W\dA-Za-z])\1{3}|(\D{2,5}?)\2{2}|(\D{6,30}?)\3", re.DOTALL)
_REPEATED_WORD = re.compile(r"\b(\w+)\W+\1\W+\1\b|(\b\w+ \w+\b).*\2|(\D)\3{3}", re.IGNORECASE)
_ENGLISH_PHRASE = re.compile(r"(?<![A-Za-z])[a-z]++(?:,? [a-z]++){4}")
# Good Chinese doubles some verbs (研究研究), counts (一个一个) and intensifiers (很久很久).
_DOUBLING_VERBS = (
    "研究 考虑 休息 讨论 商量 学习 了解 介绍 认识 打扫 锻炼 活动 放松 收拾 练习 参观 打听 安排 恭喜 检查 准备 庆祝 加油"
)
_GOOD_WHEN_DOUBLED = (*"〇零一二两三四五六七八九很好太", "非常", "永远", *(_DOUBLING_VERBS.split()))
_RELATIVE = re.compile("(?=.*的)的?(?:爸爸|妈妈|父亲|母亲|儿子|女儿|朋友)的?")  # 爸爸的爸爸 is a grandfather
_DOUBLED = re.compile(rf"([{HANZI_RANGES}]{{2,4}}?)\1+|(?<![!-~])([A-Za-z]{{3,}}+)(?: \2)+(?![!-~])")
_REPEATED_NEARBY = re.compile(  # "a friend of a friend"
    rf"\b(\w{{2,}}?)s?\b(?:\W+\w\w?){{0,2}}?\W+\1s?\b|([{HANZI_RANGES}]{{2}})\2", re.IGNORECASE
)
_SOURCE_WORD = re.compile("[a-z]+")
MIN_RELIABILITY = 0.75  # of a lexicon entry, for a missing translation to count
WARNED_RELIABILITY, WARNED_PROBABILITY = 0.95, 0.7  # a warning also needs a word with one clear translation


class Check(NamedTuple):
    """A check that a translation failed."""

    code: Code
    detail: str = ""  # fills the {} in the code's message

    @property
    def message(self) -> str:
        return MESSAGES[self.code].format(self.detail)


def run_checks(source: str, translation: str, words: KnownWords, from_chinese: bool) -> list[Check]:
    """Return the checks that one hypothesis fails. In both texts, each protected span is a single `Mark`."""
    failed = []
    # In UTF-8 a sentence and its translation are about equally long.
    source_size, size = len(source.encode()), len(translation.encode())
    has_repeats = len(translation) - len(set(translation)) >= 2  # if not, two slow searches are spared
    if size > 4 * source_size + 32 or (has_repeats and _loops(source, translation)):
        failed.append(Check(Code.LOOP))
    elif has_repeats and undoubled(translation) != translation and not _REPEATED_NEARBY.search(source):
        failed.append(Check(Code.DOUBLED))
    if source_size > 3 * size + 8:
        failed.append(Check(Code.TOO_SHORT))
    if HANZI.search(translation) if from_chinese else _has_english(source, translation, words):
        failed.append(Check(Code.UNTRANSLATED))
    return failed


def undoubled(text: str) -> str:
    def once(match: re.Match[str]) -> str:
        word = match[1] or match[2]
        return word * 2 if word.startswith(_GOOD_WHEN_DOUBLED) or _RELATIVE.fullmatch(word) else word

    return _DOUBLED.sub(once, text)


class Coverage:
    """Finds the source words that have no counterpart in a translation, by the lexicon learned from the corpus."""

    def __init__(self, lexicon: Mapping[str, Entry]) -> None:
        self._reliable = {word: entry for word, entry in lexicon.items() if entry.reliability >= MIN_RELIABILITY}
        self._clear = {
            word: entry
            for word, entry in self._reliable.items()
            if entry.reliability >= WARNED_RELIABILITY
            and sum(islice(entry.translations.values(), 2)) >= WARNED_PROBABILITY
        }

    def surprises(self, source: str, translations: Sequence[str]) -> list[float]:
        """For each translation, minus the log-probability that a right one would lack the words that it lacks."""
        # Most words have a counterpart in every translation, and need not be looked for in each.
        common = "".join(set(translations[0]).intersection(*translations).difference(ascii_letters))
        if not (doubtful := _dropped(_SOURCE_WORD.findall(source.lower()), self._reliable, common)):
            return [0.0] * len(translations)
        return [
            sum(-math.log(1.001 - self._reliable[word].reliability) for word in _dropped(doubtful, self._reliable, one))
            for one in translations
        ]

    def clearly_dropped(self, source: str, translation: str) -> list[str]:
        return _dropped(_SOURCE_WORD.findall(source.lower()), self._clear, translation)


def _dropped(words: Sequence[str], lexicon: Mapping[str, Entry], translation: str) -> list[str]:
    present = set(translation)
    dropped = [word for word in words if word in lexicon and present.isdisjoint(lexicon[word].translations)]
    if not dropped:
        return dropped
    present.update(_SOURCE_WORD.findall(translation.lower()))
    return [
        word
        for word in dict.fromkeys(dropped)
        if word not in present and present.isdisjoint(lexicon[word].translations)
    ]


def _loops(source: str, translation: str) -> bool:
    repeats = (match[0] for match in _REPEATS.finditer(translation))
    return any(WORD.search(repeat) and repeat not in source for repeat in repeats) and not _REPEATED_WORD.search(source)


def _has_english(source: str, translation: str, words: KnownWords) -> bool:
    if HANZI.search(translation):
        return _ENGLISH_PHRASE.search(translation) is not None
    # A name may stay as it is.
    return any(len(word) > 2 and (words.usual_form(word) or word).islower() for word in WORD.findall(source))
