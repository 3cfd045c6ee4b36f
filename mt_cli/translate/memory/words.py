"""Splits text into the words by which a sentence and a match are compared, and finds where two texts differ."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from mt_cli.text.chinese import HANZI_RANGES
from mt_cli.text.words import LATIN

_PART = f"[{LATIN}0-9_]++"
_TAG = r"</?\w[^<>\n]{0,200}>"
WORD = re.compile(
    rf"""(?P<placeholder> \$?\{{\{{?[^{{}}\n]{{0,80}}\}}\}}? | %\d++(?![$a-z.])
        | %(?:\d++\$|\(\w++\))?[-+\#0]*+\d*+(?:\.\d++)?l{{0,2}}[a-zA-Z@] )
      | (?P<code> `{{1,2}}[^`\n]{{1,200}}`{{1,2}} | https?://[!-~]*[\w/] )
      | {_TAG}
      | (?:(?<![!-'*-~])(?:[$@/]|--?))? {_PART} (?:(?:[-.:/'’]|(?<=\d),(?=\d{{3}})){_PART})*+ (?:\(\))?
      | \S""",
    re.VERBOSE | re.ASCII,
)
_NUMBER = re.compile(r"-?\d[-\d.,:/]*")
_IDENTIFIER = re.compile(r"[\d_.:/($@]|^-|[A-Za-z][A-Z]")
_COMPARED = re.compile(f"[{LATIN}0-9_]+|[{HANZI_RANGES}]")

Kind = Literal["number", "placeholder", "identifier"]


class Change(NamedTuple):
    """The words `old[old_start:old_end]` became `new[new_start:new_end]`. Either stretch may be empty."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def split(text: str) -> list[str]:
    """Words, single hanzi and marks. A placeholder, a tag or an identifier is one word."""
    return [match[0] for match in WORD.finditer(text)]


def compared_words(text: str) -> list[str]:
    """What similarity is measured on: letter case, punctuation and tags do not count."""
    return _COMPARED.findall((re.sub(_TAG, " ", text) if "<" in text else text).lower())


def literal_kind(word: str) -> Kind | None:
    """None for a word of the language. The others are the same in a translation."""
    if not (match := WORD.fullmatch(word)) or word[0] == "<":
        return None
    if match["placeholder"]:
        return "placeholder"
    if _NUMBER.fullmatch(word):
        return "number"
    return "identifier" if match["code"] or (len(word) > 1 and _IDENTIFIER.search(word)) else None


def changes(old: Sequence[str], new: Sequence[str]) -> list[Change]:
    from rapidfuzz.distance import LCSseq

    found, old_done, new_done = [], 0, 0
    for old_start, new_start, size in LCSseq.opcodes(old, new).as_matching_blocks():  # the last block is empty
        if (old_done, new_done) != (old_start, new_start):
            found.append(Change(old_done, old_start, new_done, new_start))
        old_done, new_done = old_start + size, new_start + size
    return found


def replaced(text: str, replacements: dict[str, str]) -> str:
    return WORD.sub(lambda word: replacements.get(word[0], word[0]), text)


def marked(old: str, new: str) -> tuple[list[tuple[str, bool]], ...]:
    """Each text as stretches that add up to it, with whether the other text lacks that stretch."""
    words = [list(WORD.finditer(text)) for text in (old, new)]
    found = changes(*([word[0] for word in side] for side in words))
    results = []
    for text, side, at in zip((old, new), words, (0, 2), strict=True):
        spans = [(side[one[at]].start(), side[one[at + 1] - 1].end()) for one in found if one[at] < one[at + 1]]
        bounds = [0, *(bound for span in spans for bound in span), len(text)]
        results.append([(text[bounds[index] : bounds[index + 1]], bool(index % 2)) for index in range(len(bounds) - 1)])
    return tuple(results)
