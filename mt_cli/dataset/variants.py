"""Second forms of some pairs, with reserved symbols in place of words or around them, or cut down to one word.

They teach a model to put a symbol where its words would go. The pipeline relies on that for markup and terms.
"""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from mt_cli.dataset.links import Lexicon, Link, copies, has_copies
from mt_cli.text.symbols import NUMBERS, PAIRS, THINGS

# The shares of pairs that get a variant. Words that are only copied cost the model nothing to lose.
SHARE, SHARE_WITH_COPIES = 0.17, 0.45
LONE_WORD_SHARE = 0.08
SHIFTED_SHARE = 0.25  # symbols are numbered from 0, except in these, which give the last ones some practice
_REPLACED = {"copy": 0.8, "number": 0.8, "noun": 0.7, "word": 0.12}
_WRAPPED = 0.2  # of the links that are not replaced

_QUOTED = re.compile(r'["“]([^"“”]{2,60})["”]')


class Variant(NamedTuple):
    """Each side is text, a symbol's piece, text, and so on."""

    pair: int
    english: list[str]
    chinese: list[str]


class _Edit(NamedTuple):
    english: tuple[int, int]
    chinese: tuple[int, int]
    symbols: Sequence[str] | Sequence[tuple[str, str]]  # the kind to take one from


def make_variants(english: Sequence[str], chinese: Sequence[str], chance: Random) -> Iterator[Variant]:
    lexicon = Lexicon(english, chinese)
    for index, sides in enumerate(zip(english, chinese, strict=True)):
        draw = chance.random()
        if draw >= SHARE_WITH_COPIES or (draw >= SHARE and not has_copies(sides[1])):
            continue
        translated = list(lexicon.links(*sides)) if draw < 2 * SHARE else []
        if translated and draw < SHARE * LONE_WORD_SHARE and (link := chance.choice(translated)).kind != "number":
            yield Variant(index, [sides[0][slice(*link.english)]], [sides[1][slice(*link.chinese)]])
            continue
        links = [*copies(*sides, word_by_word=chance.random() < 0.3), *translated]
        if edits := _numbered(_choose_edits(links, *sides, chance), chance):
            yield Variant(
                index,
                _edited(sides[0], [(edit.english, symbol) for edit, symbol in edits]),
                _edited(sides[1], [(edit.chinese, symbol) for edit, symbol in edits]),
            )


def _choose_edits(links: list[Link], english: str, chinese: str, chance: Random) -> list[_Edit]:
    edits: list[_Edit] = []

    def add(edit: _Edit) -> None:
        if not any(_clash(edit, other) for other in edits):
            edits.append(edit)

    def replace(link: Link) -> None:
        add(_Edit(link.english, link.chinese, NUMBERS if link.kind == "number" and chance.random() < 0.7 else THINGS))

    if chance.random() < 0.45:
        for phrase in _phrases(links, english, chinese):
            if chance.random() < 0.6:
                add(phrase)
    for link in links:
        if chance.random() < _REPLACED[link.kind]:
            replace(link)
        elif chance.random() < _WRAPPED:
            add(_Edit(link.english, link.chinese, PAIRS))
    if not edits and links:
        replace(max(links, key=lambda link: _REPLACED[link.kind]))
    return edits


def _phrases(links: list[Link], english: str, chinese: str) -> Iterator[_Edit]:
    """Several words that stay together in translation: a quotation, neighbours, a first clause."""
    quoted = [list(_QUOTED.finditer(text)) for text in (english, chinese)]
    if len(quoted[0]) == len(quoted[1]) == 1:
        yield _Edit(quoted[0][0].span(1), quoted[1][0].span(1), PAIRS)
    phrase, size = None, 0
    for link in sorted(links):
        if phrase and 0 < link.english[0] - phrase.english[1] <= 5 and 0 <= _gap(link.chinese, phrase.chinese) <= 1:
            ends = *link.chinese, *phrase.chinese
            phrase, size = _Edit((phrase.english[0], link.english[1]), (min(ends), max(ends)), PAIRS), size + 1
            continue
        if phrase and size > 1:
            yield phrase
        phrase, size = _Edit(link.english, link.chinese, PAIRS), 1
    if phrase and size > 1:
        yield phrase
    if english.count(", ") == chinese.count("，") == 1:
        commas = english.index(", "), chinese.index("，")
        if abs(commas[0] / len(english) - commas[1] / len(chinese)) < 0.12:
            yield _Edit((0, commas[0]), (0, commas[1]), PAIRS)


def _gap(one: tuple[int, int], other: tuple[int, int]) -> int:
    """The characters between two stretches; below 0 if they overlap."""
    return max(one[0] - other[1], other[0] - one[1])


def _clash(new: _Edit, old: _Edit) -> bool:
    """Two edits go together if they are apart on both sides, or if the new one is inside a pair on both."""
    sides = (new.english, old.english), (new.chinese, old.chinese)
    if all(_gap(one, other) >= 0 for one, other in sides):
        return False
    is_inside = all(other[0] <= one[0] and one[1] <= other[1] for one, other in sides)
    return not (is_inside and old.symbols is PAIRS and new.symbols is not PAIRS)


def _numbered(edits: list[_Edit], chance: Random) -> list[tuple[_Edit, str | tuple[str, str]]]:
    shift = chance.randrange(120) if chance.random() < SHIFTED_SHARE else 0
    used: dict[object, int] = {}
    numbered = []
    for edit in sorted(edits, key=lambda edit: edit.english):
        count = used[edit.symbols] = used.get(edit.symbols, -1) + 1
        if count < len(edit.symbols):
            numbered.append((edit, edit.symbols[(count + shift) % len(edit.symbols)]))
    return numbered


def _edited(text: str, edits: list[tuple[tuple[int, int], str | tuple[str, str]]]) -> list[str]:
    cuts = []  # at one place, a pair closes, then one opens, then a word is replaced
    for (start, end), symbol in edits:
        if isinstance(symbol, str):
            cuts.append((start, 2, end, symbol))
        else:
            cuts += [(start, 1, start, symbol[0]), (end, 0, end, symbol[1])]
    parts, done = [], 0
    for start, _, end, piece in sorted(cuts):
        parts += [text[done:start], piece]
        done = end
    return [*parts, text[done:]]
