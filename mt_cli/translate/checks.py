"""Signs that a translation has gone wrong."""

import re

from mt_cli.text.chinese import HANZI
from mt_cli.text.words import WORD, KnownWords

LOOP = "the translation repeats itself or runs on"
TOO_SHORT = "the translation is much shorter than its source"
UNTRANSLATED = "some text was left untranslated"
NUMBERS = "a number may have changed: "

# 谢谢 and 研究研究 are good Chinese: a loop is one character four times, a few three times, or a phrase twice.
_REPEATS = re.compile(r"([^\W\dA-Za-z])\1{3}|(\D{2,5}?)\2{2}|(\D{6,30}?)\3", re.DOTALL)
_REPEATED_WORD = re.compile(r"\b(\w+)\W+\1\W+\1\b|(\b\w+ \w+\b).*\2|(\D)\3{3}", re.IGNORECASE)
_ENGLISH_PHRASE = re.compile(r"(?<![A-Za-z])[a-z]++(?:,? [a-z]++){4}")
_MAY_HAVE_NUMBER = re.compile(r"\d|illion|thousand")


def find_faults(source: str, translation: str, words: KnownWords, from_chinese: bool) -> list[str]:
    """Both texts have a mark for each span."""
    faults = []
    # In UTF-8 a sentence and its translation are about equally long.
    source_size, size = len(source.encode()), len(translation.encode())
    if size > 4 * source_size + 32 or _loops(source, translation):
        faults.append(LOOP)
    if source_size > 3 * size + 8:
        faults.append(TOO_SHORT)
    if HANZI.search(translation) if from_chinese else _has_english(source, translation, words):
        faults.append(UNTRANSLATED)
    if _MAY_HAVE_NUMBER.search(source + translation):
        from mt_cli.translate.numbers import changed_numbers

        if changed := changed_numbers(source, translation):
            faults.append(NUMBERS + ", ".join(changed[:5]))
    return faults


def _loops(source: str, translation: str) -> bool:
    if len(translation) - len(set(translation)) < 3:
        return False
    repeats = (match[0] for match in _REPEATS.finditer(translation))
    return any(WORD.search(repeat) and repeat not in source for repeat in repeats) and not _REPEATED_WORD.search(source)


def _has_english(source: str, translation: str, words: KnownWords) -> bool:
    if HANZI.search(translation):
        return _ENGLISH_PHRASE.search(translation) is not None
    # A name may stay as it is.
    return any(len(word) > 2 and (words.usual_form(word) or word).islower() for word in WORD.findall(source))
