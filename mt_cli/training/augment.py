"""Data augmentation: placeholder and copying examples, subword dropout, and sentences without their final mark.

A placeholder example is a pair with reserved symbols in place of some words, or around them. It teaches the model to
put a symbol where its words would go, which is how markup and glossary terms get through a translation. With a random
name or number in place of each symbol, the same example teaches the model to copy.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from random import Random
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from mt_cli.model.fast.packing import Ints, Sentences
from mt_cli.text.profile import learn_profile
from mt_cli.text.tokenizer import NUMBERS, PAIRS, PLACEHOLDERS, Tokenizer
from mt_cli.text.vocabulary import Vocabulary
from mt_cli.training.links import Link, WordAligner, copies

# The chance that a pair gets a placeholder example, by the best kind of link that it has.
SHARES = {"number": 1.0, "name": 0.45, "copy": 0.45, "noun": 0.14, "word": 0.14}
LONE_WORD_SHARE = 0.015  # of the pairs are cut down to one word and its translation
SHIFTED_SHARE = 0.25  # of the examples do not number their symbols from 0, so that the later symbols are trained too
_REPLACED = {"copy": 0.8, "number": 0.9, "name": 0.85, "noun": 0.7, "word": 0.05}
_WRAPPED = 0.2  # of the links that are not replaced

_QUOTED = re.compile(r'["“]([^"“”]{2,60})["”]')

_LETTERS = ascii_lowercase * 4 + "éèöüáíñçłø"
FILLED_SHARE = 0.7  # of the placeholder examples in a batch become copying examples
FILLERS = 16_384  # random texts for each kind of symbol: too many to learn by heart

UNPUNCTUATED_SHARE = 0.08
FINAL_MARKS = ".。?？!！"


class Example(NamedTuple):
    """Each side is text, a symbol's piece, text, and so on."""

    pair: int
    english: list[str]
    chinese: list[str]


class _Edit(NamedTuple):
    english: tuple[int, int]
    chinese: tuple[int, int]
    symbols: Sequence[str] | Sequence[tuple[str, str]]  # the kind to take one from


def augmented_pairs(
    sources: Sequence[str],
    targets: Sequence[str],
    vocabulary: Vocabulary,
    max_length: int,
    from_chinese: bool,
    rng: Random,
) -> dict[int, tuple[list[int], list[int]]]:
    """The token ids of placeholder examples, by the index of the pair that each is made from."""
    if not vocabulary.source.symbols.ids:  # a Marian model has no reserved symbols
        return {}
    order, pairs = -1 if from_chinese else 1, {}
    english, chinese = (sources, targets)[::order]
    aligner = WordAligner(vocabulary.profile.lexicon or learn_profile(english, chinese).lexicon, english)
    for index, *sides in placeholder_examples(english, chinese, aligner, rng):
        source, target = map(_encode, sides[::order], (vocabulary.source, vocabulary.target), strict=True)
        if max(len(source), len(target)) <= max_length:
            pairs[index] = source, target
    return pairs


def _encode(parts: list[str], tokenizer: Tokenizer) -> list[int]:
    return [*tokenizer.encode_around(parts[::2], [[tokenizer.ids[piece]] for piece in parts[1::2]]), tokenizer.end]


def placeholder_examples(
    english: Sequence[str], chinese: Sequence[str], aligner: WordAligner, rng: Random
) -> Iterator[Example]:
    for index, sides in enumerate(zip(english, chinese, strict=True)):
        draw = rng.random()
        if draw >= SHARES["word"] and not aligner.may_have_literal(*sides):  # most pairs, and this is quick
            continue
        translated = list(aligner.links(*sides))
        if translated and draw < LONE_WORD_SHARE and (link := rng.choice(translated)).kind != "number":
            yield Example(index, [sides[0][slice(*link.english)]], [sides[1][slice(*link.chinese)]])
            continue
        links = [*copies(*sides, word_by_word=rng.random() < 0.3), *translated]
        if draw >= max((SHARES[link.kind] for link in links), default=0):
            continue
        if edits := _numbered(_choose_edits(links, *sides, rng), rng):
            yield Example(
                index,
                _edited(sides[0], [(edit.english, symbol) for edit, symbol in edits]),
                _edited(sides[1], [(edit.chinese, symbol) for edit, symbol in edits]),
            )


def _choose_edits(links: list[Link], english: str, chinese: str, rng: Random) -> list[_Edit]:
    edits: list[_Edit] = []

    def add(edit: _Edit) -> None:
        if not any(_clash(edit, other) for other in edits):
            edits.append(edit)

    def replace(link: Link) -> None:
        add(
            _Edit(link.english, link.chinese, NUMBERS if link.kind == "number" and rng.random() < 0.9 else PLACEHOLDERS)
        )

    if rng.random() < 0.45:
        for phrase in _phrases(links, english, chinese):
            if rng.random() < 0.6:
                add(phrase)
    for link in links:
        if rng.random() < _REPLACED[link.kind]:
            replace(link)
        elif rng.random() < _WRAPPED:
            add(_Edit(link.english, link.chinese, PAIRS))
    if not edits and (link := max(links, key=lambda link: _REPLACED[link.kind])).kind != "word":  # no name is a verb
        replace(link)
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


def _numbered(edits: list[_Edit], rng: Random) -> list[tuple[_Edit, str | tuple[str, str]]]:
    shift = rng.randrange(120) if rng.random() < SHIFTED_SHARE else 0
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


class RandomFiller:
    """Puts a random name, identifier or number in place of each symbol, the same on both sides."""

    def __init__(self, vocabulary: Vocabulary, from_chinese: bool, seed: int) -> None:
        rng, order = Random(seed), -1 if from_chinese else 1
        syllables = [piece for piece in vocabulary.source.pieces if re.fullmatch("[a-z]{1,3}", piece)]
        texts = [_random_noun(syllables or "a", rng)[::order] for _ in range(FILLERS)]
        texts += [(number, number) for number in (_random_number(rng) for _ in range(FILLERS))]
        self._fillers, self._slots = [], []
        sides = (vocabulary.source, vocabulary.speller), (vocabulary.target, vocabulary.target)
        for side_texts, (tokenizer, speller) in zip(zip(*texts, strict=True), sides, strict=True):
            encoded = speller.encode_all(side_texts)
            self._fillers.append(Sentences(np.fromiter(chain(*encoded), np.int64), np.array(list(map(len, encoded)))))
            symbols = [*tokenizer.symbols.placeholders, *tokenizer.symbols.numbers]
            self._slots.append(np.full(len(tokenizer), -1))  # [V]: which symbol an id is, or -1
            self._slots[-1][symbols] = np.arange(len(symbols))

    def __call__(self, source: Sentences, target: Sentences, rng: np.random.Generator) -> tuple[Sentences, Sentences]:
        is_filled = rng.random(len(source.lengths)) < FILLED_SHARE  # [pairs]
        picks = rng.integers(FILLERS, size=(len(is_filled), len(PLACEHOLDERS) + len(NUMBERS)))  # [pairs, symbols]
        picks[:, len(PLACEHOLDERS) :] += FILLERS

        def filled(side: Sentences, slots: Ints, fillers: Sentences) -> Sentences:
            pair, slot = np.repeat(np.arange(len(is_filled)), side.lengths), slots[side.ids]  # both [tokens]
            replaced = (slot >= 0) & is_filled[pair]
            inserted = fillers.take(picks[pair[replaced], slot[replaced]])
            sizes = np.ones_like(side.ids)
            sizes[replaced] = inserted.lengths
            ids = np.repeat(side.ids, sizes)
            ids[np.repeat(replaced, sizes)] = inserted.ids
            return Sentences(ids, np.add.reduceat(sizes, side.starts))

        source, target = map(filled, (source, target), self._slots, self._fillers, strict=True)
        return source, target


def _random_noun(syllables: Sequence[str], rng: Random) -> tuple[str, str]:
    """English and Chinese for something that can stand where a noun does."""

    def word() -> str:
        parts = (rng.choice(syllables if rng.random() < 0.6 else _LETTERS) for _ in range(rng.randint(2, 5)))
        return "".join(parts)

    def digits(highest: int) -> str:
        return f"{rng.randint(0, highest):02}"

    draw, number = rng.random(), _random_number(rng)
    if draw < 0.05:
        return f"${number}", f"{number}美元"
    if draw < 0.70:
        text = " ".join(word().capitalize() for _ in range(1 + (draw < 0.15)))
    elif draw < 0.82:  # camelCase
        text = rng.choice((word(), word().capitalize())) + rng.choice((word().capitalize(), word()[:3].upper()))
    elif draw < 0.87:  # an acronym, or a product code
        text = word()[:5].upper() + rng.choice(("", "", digits(999), f"-{digits(99)}"))
    else:
        version = ".".join(str(rng.randint(0, rng.choice((12, 255)))) for _ in range(rng.randint(2, 4)))
        time, date = f"{digits(23)}:{digits(59)}", f"{rng.randint(1900, 2099)}-{digits(12)}-{digits(31)}"
        text = rng.choice(
            (number, f"{number}%", f"{number}%", version, f"v{version}", time, f"{time}:{digits(59)}", date)
        )
    return text, text


def _random_number(rng: Random) -> str:
    whole = int(10 ** rng.uniform(0.5, rng.choice((2, 4, 5, 7))))
    if rng.random() < 0.2:
        whole = round(whole, -rng.randrange(len(str(whole))))  # runs of zeros are the hardest to count
    text = f"{whole:,}" if rng.random() < 0.3 else str(whole)
    if rng.random() < 0.25:
        text = f"{whole % 1000}.{rng.randrange(1000):03}"[: rng.choice((-2, -1, None))]
    return f"-{text}" if rng.random() < 0.04 else text


class SubwordDropout:
    """Cuts some pieces in two, so that a small corpus shows each word in more than one spelling."""

    def __init__(self, tokenizer: Tokenizer, rate: float) -> None:
        self._rate = rate
        self._halves = np.array([halves or (-1, -1) for halves in tokenizer.halves()] if rate else [], np.int64)

    def __call__(self, sentences: Sentences, rng: np.random.Generator) -> Sentences:
        if not self._rate:
            return sentences
        halves = self._halves[sentences.ids]  # [tokens, 2]
        cut = (rng.random(len(halves)) < self._rate) & (halves[:, 0] >= 0)
        halves[~cut, 0], halves[~cut, 1] = sentences.ids[~cut], -1
        return Sentences(halves[halves >= 0], sentences.lengths + np.add.reduceat(cut, sentences.starts))


class FinalMarkDropout:
    """Removes the final mark from some pairs, since headings and interface strings have none."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._is_mark = [np.isin(side.pieces, list(FINAL_MARKS)) for side in (vocabulary.source, vocabulary.target)]
        self._end = vocabulary.source.end

    def __call__(self, source: Sentences, target: Sentences, rng: np.random.Generator) -> tuple[Sentences, Sentences]:
        chosen = rng.random(len(source.lengths)) < UNPUNCTUATED_SHARE
        chosen &= np.add.reduceat(source.ids == self._end, source.starts) == 1  # or the last mark is a near match's
        for side, is_mark in zip((source, target), self._is_mark, strict=True):
            chosen &= (side.lengths > 2) & is_mark[side.ids[_last_places(side)]]
        source, target = (
            Sentences(np.delete(side.ids, _last_places(side)[chosen]), side.lengths - chosen)
            for side in (source, target)
        )
        return source, target


def _last_places(sentences: Sentences) -> Ints:
    return np.cumsum(sentences.lengths) - 2  # before the end symbol
