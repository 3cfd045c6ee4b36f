"""How likely it is that some English paragraphs or sentences translate some Chinese ones, as log odds.

The evidence is their lengths (Gale and Church, 1993), their words under IBM Model 1 (Moore, 2002), and their place in
the document. Until a lexicon has been learned, the only words that count are those that both languages share.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mt_cli.text.lexicon import Lexicon, split_words

Scores = NDArray[np.float32]
Shape = tuple[int, int]  # how many English units and how many Chinese ones

IMPOSSIBLE = -1e4
MOST_JOINED = 3

_MOST_WORDS = 1000  # of a longer unit, only the start is read
_TRANSLATIONS = 12  # kept for each word
_MOST_LINKS, _MOST_LINKS_IN_A_PAIR = 3_000_000, 40_000  # the size of the lexicon's sample
_MOST_FOLDS = 5
_DOUBT = 2  # with this many examples, a word's translations are half trusted
_EXPLAINED = 0.9  # the share of a translation's words that come from its source's
_WORD_WEIGHT = 0.55  # of each direction: words are not independent, as Model 1 takes them to be
_OTHER_KIND = -4.0


class Unit(NamedTuple):
    """A paragraph or a sentence."""

    text: str
    kind: str = ""  # such as "h2" or "li"


class Side:
    """All the units in one language. Those of one document, or of one paragraph, are a group."""

    def __init__(self, groups: Sequence[Sequence[Unit]], vocabulary: dict[str, int], kinds: dict[str, int]) -> None:
        units = list(chain.from_iterable(groups))
        self.words = [split_words(unit.text)[:_MOST_WORDS] for unit in units]
        self.ids = np.array([vocabulary.setdefault(word, len(vocabulary)) for word in chain(*self.words)], np.int64)
        self.starts = np.cumsum([0, *map(len, self.words)])  # of each unit in `ids`
        self.sizes = np.array([len(unit.text.encode(errors="replace")) for unit in units], np.float32)
        self.kinds = np.array([kinds.setdefault(unit.kind, len(kinds)) for unit in units], np.int64)
        self.groups = np.repeat(np.arange(len(groups)), [len(group) for group in groups])

    def tokens(self, units: range) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """(tokens,) twice: the place in `units` of each token's unit, and its word."""
        starts = self.starts[units.start : units.stop + 1]
        return np.repeat(np.arange(len(units)), np.diff(starts)), self.ids[starts[0] : starts[-1]]


class _Example(NamedTuple):
    unit: int | None  # of the source, if it is one of those being aligned
    source: list[str]
    target: list[str]


class _Direction:
    """Model 1 from one side to the other. What is not known of a word's translations is left to chance."""

    def __init__(self, source: Side, target: Side, vocabulary: dict[str, int]) -> None:
        self._source, self._target, self._vocabulary = source, target, vocabulary
        own, other = (np.bincount(side.ids, minlength=len(vocabulary)) for side in (source, target))
        self._chance = (other + 1) / (other.sum() + max(len(vocabulary), 1000))
        self._copied = 0.8 * np.minimum(other / own.clip(1), 1)  # how often a word stays as it is
        self._forget(folds=1)

    def learn(self, examples: Sequence[_Example], folds: int) -> None:
        """A lexicon confirms even the wrong pairs that it learned from, so each unit gets one that never saw it."""
        self._forget(folds)
        for fold in range(folds):
            seen = [example for example in examples if example.unit is None or example.unit % folds != fold]
            lexicon = Lexicon([example.source for example in seen], [example.target for example in seen])
            for word, count in Counter(chain.from_iterable(set(example.source) for example in seen)).items():
                if (row := self._vocabulary.get(word)) is not None:
                    trust = count / (count + _DOUBT)
                    found = lexicon.translations(word, _TRANSLATIONS).items()
                    known = {self._vocabulary[one]: trust * share for one, share in found if one in self._vocabulary}
                    self._translations[fold, row, : 1 + len(known)] = [row, *known]
                    self._probabilities[fold, row, : 1 + len(known)] = [
                        (1 - trust) * self._copied[row],
                        *known.values(),
                    ]

    def _forget(self, folds: int) -> None:
        shape = folds, len(self._copied), 1 + _TRANSLATIONS  # a word's first translation is itself
        self._translations, self._probabilities = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        self._translations[..., 0], self._probabilities[..., 0] = np.arange(len(self._copied)), self._copied

    def scores(self, sources: range, targets: range) -> list[Scores]:
        """For 1, 2 and 3 sources joined, (sources, targets): the log odds of each target given those that end here."""
        target_rows, target_ids = self._target.tokens(targets)
        words, columns = np.unique(target_ids, return_inverse=True)
        width = len(words) + 1  # the last column is for words that these targets lack
        column_of = np.full(len(self._chance), len(words), np.int32)
        column_of[words] = np.arange(len(words))

        rows, ids = self._source.tokens(sources)
        entries = (sources.start + rows) % len(self._translations), ids
        cells = rows[:, None] * width + column_of[self._translations[entries]]
        mass = np.bincount(cells.ravel(), self._probabilities[entries].ravel(), len(sources) * width).reshape(-1, width)
        gains = (mass[:, :-1] / self._chance[words] - mass.sum(axis=1, keepdims=True)).astype(np.float32)
        lengths = np.bincount(rows, minlength=len(sources))[:, None].astype(np.float32)
        # A product with a matrix of counts would do, but BLAS's threads make that far slower when a core is busy.
        with_words, starts = np.unique(target_rows, return_index=True)
        found = [np.zeros((len(sources), len(targets)), np.float32) for _ in range(MOST_JOINED)]
        for count, scores in enumerate(found, 1):
            by_word = np.log1p(_EXPLAINED * _joined(gains, count) / _joined(lengths, count).clip(1))
            scores[:, with_words] = np.add.reduceat(by_word.take(columns, axis=1), starts, axis=1)
        return found


class Evidence:
    def __init__(self, english: Sequence[Sequence[Unit]], chinese: Sequence[Sequence[Unit]]) -> None:
        vocabulary, kinds = dict[str, int](), dict[str, int]()
        self.english, self.chinese = Side(english, vocabulary, kinds), Side(chinese, vocabulary, kinds)
        self._forward = _Direction(self.english, self.chinese, vocabulary)
        self._backward = _Direction(self.chinese, self.english, vocabulary)
        self._is_heading = np.array([kind.startswith("h") for kind in kinds])
        self._kind_scores = -np.log(
            np.bincount(self.english.kinds, minlength=len(kinds)).clip(1) / len(self.english.kinds)
        )
        self._log_ratio = -0.1  # in UTF-8 a sentence and its translation are about equally long
        self._log_size = float(np.log(self.chinese.sizes + 8).mean())
        self._spread = max(float(np.log(self.chinese.sizes + 8).std()), 0.5)

    def learn(self, beads: Sequence[tuple[range, range]], known: Sequence[tuple[str, str]] = ()) -> None:
        """Learn from units that surely translate each other, and from other (English, Chinese) pairs."""
        single = [(one[0], other[0]) for one, other in beads if len(one) == len(other) == 1]
        if len(single) >= 10:
            english, chinese = np.array(single).T
            self._log_ratio = float(
                np.median(np.log((self.chinese.sizes[chinese] + 8) / (self.english.sizes[english] + 8)))
            )
        pairs: list[tuple[int | None, int | None, list[str], list[str]]] = [
            *((one, other, self.english.words[one], self.chinese.words[other]) for one, other in single),
            *((None, None, split_words(one), split_words(other)) for one, other in known),
        ]
        pairs = [
            pair for pair in pairs if pair[2] != pair[3] and 0 < len(pair[2]) * len(pair[3]) < _MOST_LINKS_IN_A_PAIR
        ]
        links = sum(len(pair[2]) * len(pair[3]) for pair in pairs)
        pairs = pairs[:: 1 + links // _MOST_LINKS]
        folds = min(max(_MOST_LINKS // (links + 1), 2), _MOST_FOLDS)  # more waste fewer examples, but take longer
        self._forward.learn([_Example(row, one, other) for row, _, one, other in pairs], folds)
        self._backward.learn([_Example(column, other, one) for _, column, one, other in pairs], folds)

    def scores(self, rows: range, columns: range, shapes: Sequence[Shape]) -> list[Scores]:
        """For each shape, (rows, columns): the log odds for the units that end at this English and this Chinese one."""
        forward, backward = self._forward.scores(rows, columns), self._backward.scores(columns, rows)
        sides = [(self.english, slice(rows.start, rows.stop)), (self.chinese, slice(columns.start, columns.stop))]
        (kinds, other_kinds), groups = ([getattr(side, name)[at] for side, at in sides] for name in ("kinds", "groups"))
        structure = np.where(kinds[:, None] == other_kinds, self._kind_scores[other_kinds].clip(0, 2), _OTHER_KIND)
        structure[groups[0][:, None] != groups[1]] = IMPOSSIBLE
        found = []
        for shape in shapes:
            words = _joined(forward[shape[0] - 1].T, shape[1]).T + _joined(backward[shape[1] - 1].T, shape[0])
            sizes = (_joined(side.sizes[at], count) for (side, at), count in zip(sides, shape, strict=True))
            joins = (self._join_scores(side, at, count) for (side, at), count in zip(sides, shape, strict=True))
            total = _WORD_WEIGHT * words + self._length_scores(*sizes) + structure + np.add.outer(*joins)
            found.append(total.astype(np.float32))
        return found

    def _length_scores(self, english: Scores, chinese: Scores) -> Scores:
        """The ratio of lengths is about normal in logs, and varies more for short units. A few are far off."""
        log_size = np.log(chinese + 8)
        variance = (0.015 + 1.2 / (english + 8))[:, None]
        error = log_size - np.log(english + 8)[:, None] - np.float32(self._log_ratio)
        by_chance = np.exp(-0.5 * ((log_size - self._log_size) / self._spread).clip(-2, 2) ** 2) / self._spread
        density = (
            0.9 * np.exp(-0.5 * error**2 / variance) + 0.04 * np.exp(-0.08 * error**2 / variance)
        ) / variance**0.5
        scores: Scores = np.log(density / by_chance + 0.002)
        return scores

    def _join_scores(self, side: Side, units: slice, count: int) -> Scores:
        """Units are joined only within a group, and a heading with nothing."""
        groups, scores = side.groups[units], np.zeros(units.stop - units.start, np.float32)
        if count > 1:
            scores[: count - 1] = IMPOSSIBLE
            scores[count - 1 :][groups[count - 1 :] != groups[: 1 - count]] = IMPOSSIBLE
            scores[_joined(self._is_heading[side.kinds[units]].astype(np.float32), count) > 0] = IMPOSSIBLE
        return scores


def _joined(values: Scores, count: int) -> Scores:
    """Each row plus the `count - 1` rows before it."""
    total = values.copy() if count > 1 else values
    for back in range(1, count):
        total[back:] += values[:-back]
    return total
