"""Aligns the paragraphs of two documents, or the sentences of two paragraphs, and says only what it is sure of.

An alignment is a path of beads, each a few English units and their Chinese. The forward-backward algorithm gives each
bead's probability. It takes quadratic time, so long texts are first cut into blocks at words that both share.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from mt_cli.corpus.evidence import Evidence, Scores, Shape, Side, Unit
from mt_cli.text.chinese import HANZI
from mt_cli.text.sentences import split_sentences

Bead = tuple[range, range]  # English units, and the Chinese ones that translate them
Texts = tuple[str, str]  # English and Chinese
Point = tuple[int, int]

_LIKELY, _SURE = 0.6, 0.9  # the probability that a bead needs to be learned from, and to be used
# How common each shape of bead is. (1, 0) stands for a unit with no translation, in either language.
_PARAGRAPHS = {(1, 0): 0.06, (1, 1): 0.85, (2, 1): 0.02, (1, 2): 0.02, (3, 1): 0.002, (1, 3): 0.002}
_SENTENCES = {(1, 0): 0.02, (1, 1): 0.85, (2, 1): 0.06, (1, 2): 0.06, (3, 1): 0.01, (1, 3): 0.01, (2, 2): 0.005}
_BLOCK, _WINDOW = 64, 256  # units: the usual size of a block, and the most that are aligned at once
_MOST_IN_A_GAP = 8  # units of both languages
_MOST_ROUNDS = 8
_LEARNED_FROM = 12_000  # units
_WORD = re.compile(f"[A-Za-z]{{2}}|{HANZI.pattern}")
_UNFINISHED = re.compile(r"``|\*\*|[`\[\]]")


def align(documents: Sequence[tuple[Sequence[Unit], Sequence[Unit]]]) -> list[list[Bead]]:
    """The sure beads of each pair of documents. They share a lexicon, so many documents help each other."""
    found = _aligned(documents, _PARAGRAPHS, ())
    sizes = [min(map(len, sides)) for sides in documents]
    if 2 * sum(map(len, found)) >= sum(sizes):
        return found
    # There was little to learn a lexicon from, and by their lengths alone, a third of unrelated paragraphs match.
    return [beads if 2 * len(beads) >= size else [] for beads, size in zip(found, sizes, strict=True)]


def split_pairs(pairs: Sequence[Texts], known: Sequence[Texts] = ()) -> list[list[Texts]]:
    """Cut each pair into its sentences. One with no sure partner gets an empty side. `known` helps the lexicon."""
    sentences = [(_sentences(english, "en"), _sentences(chinese, "zh")) for english, chinese in pairs]
    several = [index for index, sides in enumerate(sentences) if sum(map(len, sides)) > 2 and all(sides)]
    known = [*known, *(pair for pair, sides in zip(pairs, sentences, strict=True) if sum(map(len, sides)) == 2)]
    found = [[pair] for pair in pairs]
    for index, beads in zip(several, _aligned([sentences[index] for index in several], _SENTENCES, known), strict=True):
        english, chinese = sentences[index]
        pieces = with_unmatched(beads, len(english), len(chinese))
        found[index] = [(_text(english, rows), _text(chinese, columns)) for rows, columns in pieces]
    return found


def with_unmatched(beads: list[Bead], english_units: int, chinese_units: int) -> Iterator[Bead]:
    """The beads, and between them a bead with one empty side for each unit that they leave out."""
    row = column = 0
    for rows, columns in [*beads, (range(english_units, 0), range(chinese_units, 0))]:
        yield from ((range(unit, unit + 1), range(0)) for unit in range(row, rows.start))
        yield from ((range(0), range(unit, unit + 1)) for unit in range(column, columns.start))
        yield from [(rows, columns)] if rows else []
        row, column = rows.stop, columns.stop


def _sentences(text: str, language: str) -> list[Unit]:
    """A sentence does not end inside Markdown's code, bold text or a link, and a number such as 1.2. is not one."""
    starts, place, opened, has_words = [0], 0, set[str](), False
    for sentence in split_sentences(text, language):
        is_worded = bool(_WORD.search(sentence))
        if has_words and is_worded and not opened:
            starts.append(place)
        has_words |= is_worded
        place += len(sentence)
        for mark in _UNFINISHED.findall(sentence):
            opened ^= {mark.replace("]", "[")}
    return [Unit(text[start:end]) for start, end in pairwise([*starts, len(text)])]


def _text(units: Sequence[Unit], chosen: range) -> str:
    return "".join(units[index].text for index in chosen).strip()


def _aligned(
    groups: Sequence[tuple[Sequence[Unit], Sequence[Unit]]], priors: dict[Shape, float], known: Sequence[Texts]
) -> list[list[Bead]]:
    found: list[list[Bead]] = [[] for _ in groups]
    if not any(english and chinese for english, chinese in groups):
        return found
    evidence = Evidence(*zip(*groups, strict=True))
    starts = [(0, 0)]
    for english, chinese in groups:
        starts.append((starts[-1][0] + len(english), starts[-1][1] + len(chinese)))
    blocks = list(_blocks(_cuts(evidence, starts)))
    sample = blocks[:: 1 + starts[-1][0] // _LEARNED_FROM]
    # Lengths alone may match only a few units at first. Each lexicon then finds more pairs for the next.
    enough, learned_from = 0.6 * min(sum(len(rows) for rows, _ in sample), _LEARNED_FROM), 0
    for _ in range(_MOST_ROUNDS):
        likely = (bead for block in sample for bead in _beads(evidence, *block, priors, _LIKELY))
        evidence.learn(beads := list(islice(likely, _LEARNED_FROM)), known)
        if learned_from > enough or len(beads) <= learned_from:
            break
        learned_from = len(beads)
    for block in blocks:
        for english_units, chinese_units in _beads(evidence, *block, priors, _SURE):
            row, column = starts[group := evidence.english.groups[english_units.start]]
            found[group].append((_moved(english_units, -row), _moved(chinese_units, -column)))
    return found


def _moved(units: range, by: int) -> range:
    return range(units.start + by, units.stop + by)


def _cuts(evidence: Evidence, starts: list[Point]) -> list[Point]:
    """Points that the path surely passes: where each group starts, and in a long group, its anchors."""
    cuts = starts[:1]
    for start, end in pairwise(starts):
        if min(end[0] - start[0], end[1] - start[1]) > 2 * _BLOCK:
            rows = _rare_words(evidence.english, range(start[0], end[0]))
            columns = _rare_words(evidence.chinese, range(start[1], end[1]))
            shared = (
                zip(rows[word], places, strict=True)
                for word, places in columns.items()
                if len(places) == len(rows.get(word, ()))
            )
            chain = _longest_chain({point for points in shared for point in points})
            # A word may be shared by chance, so an anchor needs two neighbours at about the same offset.
            offsets = [row - column for row, column in chain]
            cuts += [
                chain[at]
                for at in range(1, len(chain) - 1)
                if max(offsets[at - 1 : at + 2]) - min(offsets[at - 1 : at + 2]) <= 4
            ]
        cuts.append(end)
    return cuts


def _rare_words(side: Side, units: range) -> dict[str, list[int]]:
    places = defaultdict(list)
    for unit in units:
        for word in filter(str.isascii, set(side.words[unit])):
            places[word].append(unit)
    return {word: found for word, found in places.items() if len(found) <= 3}


def _longest_chain(points: set[Point]) -> list[Point]:
    """The longest sequence that rises in both coordinates."""
    tails, before = list[Point](), dict[Point, Point | None]()
    for point in sorted(points, key=lambda point: (point[0], -point[1])):
        length = bisect_left(tails, point[1], key=lambda tail: tail[1])
        before[point] = tails[length - 1] if length else None
        tails[length : length + 1] = [point]
    chain = tails[-1:]
    while chain and (previous := before[chain[-1]]):
        chain.append(previous)
    return chain[::-1]


def _blocks(cuts: list[Point]) -> Iterator[tuple[range, range]]:
    start = cuts[0]
    for cut, following in zip(cuts[1:], [*cuts[2:], None], strict=True):
        if not following or max(following[0] - start[0], following[1] - start[1]) > _BLOCK:
            yield range(start[0], cut[0]), range(start[1], cut[1])
            start = cut


def _beads(evidence: Evidence, rows: range, columns: range, priors: dict[Shape, float], sure: float) -> Iterator[Bead]:
    """A block that is too large is taken a window at a time, each from a sure bead of the last."""
    while len(rows) * len(columns) > _WINDOW**2:
        beads = _sure_beads(evidence, rows[:_WINDOW], columns[:_WINDOW], priors, sure, ends_anywhere=True)
        reach = rows.start + 3 * _WINDOW // 4, columns.start + 3 * _WINDOW // 4
        if beads := [bead for bead in beads if bead[0].stop <= reach[0] and bead[1].stop <= reach[1]]:
            yield from beads
            rows, columns = range(beads[-1][0].stop, rows.stop), range(beads[-1][1].stop, columns.stop)
        else:  # most likely, the side with more left has a part of its own here
            surplus, step = len(rows) - len(columns), _WINDOW // 2
            rows, columns = rows[step * (surplus > -step // 2) :], columns[step * (surplus < step // 2) :]
    if rows and columns:
        yield from _sure_beads(evidence, rows, columns, priors, sure, ends_anywhere=False)


def _sure_beads(
    evidence: Evidence, rows: range, columns: range, priors: dict[Shape, float], sure: float, ends_anywhere: bool
) -> list[Bead]:
    shapes = [(height, width) for height, width in priors if 0 < width <= len(columns) and height <= len(rows)]
    odds = evidence.scores(rows, columns, shapes)
    # steps[shape][i, j] leads from the point (i, j), where i English and j Chinese units are done.
    steps = {
        shape: scores[shape[0] - 1 :, shape[1] - 1 :] + np.log(priors[shape])
        for shape, scores in zip(shapes, odds, strict=True)
    }
    skip = float(np.log(priors[1, 0]))
    first = np.full((len(rows) + 1, len(columns) + 1), -np.inf)
    first[0, 0] = 0
    last = first.copy()  # seen from the end
    if ends_anywhere:
        last[0, :] = last[:, 0] = 0
    forward = _path_sums(first, steps, skip)
    backward = _path_sums(last, {shape: step[::-1, ::-1] for shape, step in steps.items()}, skip)[::-1, ::-1]
    beads, matched = [], (np.zeros(len(rows)), np.zeros(len(columns)))  # the probability that a unit has a partner
    for (height, width), step in steps.items():
        probability = np.exp(forward[:-height, :-width] + step + backward[height:, width:] - backward[0, 0])
        matched[0][:] += np.convolve(probability.sum(axis=1), np.ones(height))
        matched[1][:] += np.convolve(probability.sum(axis=0), np.ones(width))
        beads += [(rows[i : i + height], columns[j : j + width]) for i, j in np.argwhere(probability > sure).tolist()]
    beads.sort(key=lambda bead: bead[0].start)

    # Between those, a few units may surely translate each other, although it is not sure how they divide.
    for one, other in list(_gaps(evidence, beads, rows, columns)):
        chances = [*matched[0][_moved(one, -rows.start)], *matched[1][_moved(other, -columns.start)]]
        if len(chances) <= _MOST_IN_A_GAP and min(chances) > sure:
            beads.append((one, other))
    return sorted(beads, key=lambda bead: bead[0].start)


def _gaps(evidence: Evidence, beads: list[Bead], rows: range, columns: range) -> Iterator[Bead]:
    """The units between the beads, a group at a time, where both languages have some."""
    edges = [(rows[:0], columns[:0]), *beads, (rows[len(rows) :], columns[len(columns) :])]
    for before, after in pairwise(edges):
        gap = range(before[0].stop, after[0].start), range(before[1].stop, after[1].start)
        if all(gap):
            groups = evidence.english.groups[gap[0]].tolist(), evidence.chinese.groups[gap[1]].tolist()
            for group in set(groups[0]).intersection(groups[1]):
                one, other = (
                    units[bisect_left(own, group) : bisect_right(own, group)]
                    for units, own in zip(gap, groups, strict=True)
                )
                yield one, other


def _path_sums(sums: NDArray[np.float64], steps: dict[Shape, Scores], skip: float) -> NDArray[np.float64]:
    """Fill `sums`, which says where paths may start, with the log of the summed odds of all paths to each point."""
    skips = skip * np.arange(sums.shape[1])
    for index, row in enumerate(sums):
        if index:
            np.logaddexp(row, sums[index - 1] + skip, out=row)
        for (height, width), step in steps.items():
            if index >= height:
                np.logaddexp(row[width:], sums[index - height, :-width] + step[index - height], out=row[width:])
        row[:] = np.logaddexp.accumulate(row - skips) + skips  # any number of Chinese units skipped
    return sums
