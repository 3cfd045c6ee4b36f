"""Sentence pairs from documents and their translations: by key, by time, or by aligning paragraphs and sentences."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from mt_cli.corpus.aligner import Bead, align, split_pairs, with_unmatched
from mt_cli.corpus.document_files import DocumentPair
from mt_cli.corpus.evidence import Unit
from mt_cli.corpus.pair import Pair
from mt_cli.documents import Passage
from mt_cli.io.console import warn
from mt_cli.text.chinese import HANZI

_INDEX = re.compile(r"\.\d+(?=\.|$)|\[\d+\]")
_FARTHEST_SHIFT, _SHIFT_STEP = 30_000, 200  # milliseconds
_SAME_TIME = 0.6  # the share of their joint time that two cues must have in common
_MOST_CUES = 3  # on one side of a pair


class _Cue(NamedTuple):
    start: int
    end: int
    passages: range


class _Match(NamedTuple):
    pair: Pair
    english: Sequence[Passage]
    chinese: Sequence[Passage]


def read(documents: Sequence[DocumentPair], with_codes: bool = False) -> Iterator[Pair]:
    """A passage with no sure partner comes as a pair that is rejected, so that it is counted and listed.

    `with_codes` is for a memory: a passage that has inline codes comes again, whole and with their numbered tags.
    """
    documents = list(map(_in_order_of_time, documents))
    beads = [_by_time(document) if document.family == "timed" else None for document in documents]
    by_text = [index for index, one in enumerate(documents) if one.family != "keyed" and beads[index] is None]
    units = [(_units(documents[index].english), _units(documents[index].chinese)) for index in by_text]
    for index, found in zip(by_text, align(units), strict=True):
        beads[index] = found
    matches = [
        list(_by_key(document) if own is None else _by_beads(document, own))
        for document, own in zip(documents, beads, strict=True)
    ]
    pairs = [[match.pair for match in own] for own in matches]
    prose = (own for document, own in zip(documents, pairs, strict=True) if document.family == "prose")
    paragraphs = list(dict.fromkeys(pair[:2] for own in prose for pair in own if not pair.rejected))
    sentences = dict(zip(paragraphs, split_pairs(paragraphs), strict=True))
    everything = list(chain.from_iterable(pairs))
    if (unsure := sum(pair.rejected == "unaligned" for pair in everything)) > 2 * len(everything) / 3:
        warn(
            f"{unsure:,} passages cannot be matched with a translation, which is most of them. "
            "Are these the same version of the text?"
        )
    for pair in everything:
        for piece in pair.in_pieces(sentences[pair[:2]]) if pair[:2] in sentences else [pair]:
            yield piece if piece.rejected or HANZI.search(piece.target) else piece._replace(rejected="untranslated")
    for pair, english, chinese in chain.from_iterable(matches) if with_codes else ():
        if not pair.rejected and len(english) == len(chinese) == 1 and english[0].text != pair.source:
            one, other = english[0].inline, chinese[0].inline
            if one and other and (text := one.renumbered(other)):
                yield pair._replace(source=one.text, target=text)


def _units(passages: list[Passage]) -> list[Unit]:
    return [Unit(passage.prose, passage.kind) for passage in passages]


def _match(
    document: DocumentPair, english: Sequence[Passage], chinese: Sequence[Passage], rejected: str = "", key: str = ""
) -> _Match:
    source, target = " ".join(one.prose for one in english), "".join(one.prose for one in chinese)
    rejected = rejected or (
        "unaligned" if not (english and chinese) else "" if HANZI.search(target) else "untranslated"
    )
    pair = Pair(source, target, document.name, (english or chinese)[0].line, rejected, document.script, key)
    return _Match(pair, english, chinese)


def _by_beads(document: DocumentPair, beads: list[Bead]) -> Iterator[_Match]:
    _, _, english, chinese, _ = document
    for rows, columns in with_unmatched(beads, len(english), len(chinese)):
        yield _match(document, [english[row] for row in rows], [chinese[column] for column in columns])


def _by_key(document: DocumentPair) -> Iterator[_Match]:
    """An item of a list has only its index for a key, which says nothing if the lists differ in length."""
    english, chinese = ({passage.key: passage for passage in side} for side in (document.english, document.chinese))
    lists = [
        Counter(key[: index.start()] for key in side for index in _INDEX.finditer(key)) for side in (english, chinese)
    ]
    for key, passage in english.items():
        if key not in chinese:
            yield _match(document, [passage], [], "untranslated")
        elif any(lists[0][name] != lists[1][name] for name in (key[: index.start()] for index in _INDEX.finditer(key))):
            yield _match(document, [passage], [chinese[key]], "unaligned")
        else:
            yield _match(document, [passage], [chinese[key]], key=key)
    yield from (_match(document, [], [passage]) for key, passage in chinese.items() if key not in english)


def _in_order_of_time(document: DocumentPair) -> DocumentPair:
    if document.family != "timed":
        return document
    chinese = [passage for passage in document.chinese if HANZI.search(passage.text)]  # it may show the English too
    english, chinese = (sorted(side, key=lambda passage: passage.times or ()) for side in (document.english, chinese))
    return document._replace(english=english, chinese=chinese)


def _by_time(document: DocumentPair) -> list[Bead] | None:
    """Cues that show at the same time. None if few do, as when the files were made for two cuts of a film."""
    english, chinese = _cues(document.english), _cues(document.chinese)
    choices = (list(_simultaneous(english, chinese, shift)) for shift in (0, _likeliest_shift(english, chinese)))
    found = max(choices, key=lambda beads: sum(fit for _, fit in beads))
    # By chance, cues that follow each other closely overlap well enough, but do not start and end together.
    if sum(fit > 0.8 for _, fit in found) < 0.5 * min(len(english), len(chinese)):
        return None
    beads: list[Bead] = []
    for (rows, columns), _ in found:
        is_one_to_one = (
            len(rows) == len(columns) and len({document.english[row].times for row in rows}) == 1
        )  # speakers
        beads += (
            [(rows[at : at + 1], columns[at : at + 1]) for at in range(len(rows))]
            if is_one_to_one
            else [(rows, columns)]
        )
    return beads


def _cues(passages: list[Passage]) -> list[_Cue]:
    cues, done = [], 0
    for times, group in groupby(passage.times or (0, 0) for passage in passages):
        cues.append(_Cue(*times, range(done, done := done + len(list(group)))))
    return cues


def _likeliest_shift(english: list[_Cue], chinese: list[_Cue]) -> int:
    """How much later the Chinese file's clock runs: the commonest gap between cues that last equally long."""
    starts, gaps = [cue.start for cue in chinese], defaultdict[int, list[int]](list)
    for cue in english:
        first = bisect_left(starts, cue.start - _FARTHEST_SHIFT)
        for other in chinese[first : first + 100]:
            gap = other.start - cue.start
            if gap <= _FARTHEST_SHIFT and abs(other.end - cue.end - gap) <= _SHIFT_STEP:
                gaps[round(gap / _SHIFT_STEP)].append(gap)
    best = max(gaps.values(), key=lambda found: (len(found), -abs(found[0])), default=[0])
    return sum(best) // len(best)


def _simultaneous(english: list[_Cue], chinese: list[_Cue], shift: int) -> Iterator[tuple[Bead, float]]:
    """Each run of overlapping cues that both files start and end at about the same times, and how well it fits."""
    chinese = [cue._replace(start=cue.start - shift, end=cue.end - shift) for cue in chinese]
    runs: list[tuple[list[_Cue], list[_Cue]]] = []
    row = column = 0
    while row < len(english) and column < len(chinese):
        one, other = english[row], chinese[column]
        shared = min(one.end, other.end) - max(one.start, other.start)
        if shared > 0.5 * min(one.end - one.start, other.end - other.start):
            if runs and runs[-1][0][-1] is one:
                runs[-1][1].append(other)
            elif runs and runs[-1][1][-1] is other:
                runs[-1][0].append(one)
            else:
                runs.append(([one], [other]))
        row, column = row + (one.end <= other.end), column + (other.end <= one.end)
    for ones, others in runs:
        starts, ends = sorted((ones[0].start, others[0].start)), sorted((ones[-1].end, others[-1].end))
        if (fit := (ends[0] - starts[1]) / (ends[1] - starts[0])) >= _SAME_TIME and max(
            len(ones), len(others)
        ) <= _MOST_CUES:
            rows, columns = (range(cues[0].passages.start, cues[-1].passages.stop) for cues in (ones, others))
            yield (rows, columns), fit
