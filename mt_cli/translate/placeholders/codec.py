"""Encodes marks as tokens for the model, checks where they come out, and repairs wrong placements."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from mt_cli.bundle import Bundle
from mt_cli.text.tokenizer import Tokenizer
from mt_cli.text.vocabulary import Vocabulary
from mt_cli.translate.placeholders import ANY_MARK, Mark, Masked, Span

Parts = list[str | int]  # a translation: its text, and for each mark the index of the source's mark
Draft = tuple[Parts, float]  # a translation that has not been checked yet, and its score
UNEXPECTED = -1  # in place of an index: the model wrote a symbol that it was not given

_CLAUSE_ENDS = "，。；：？！,.;:?!"


def codec_for(bundle: Bundle) -> SymbolCodec | NameCodec:
    vocabulary, train = bundle.vocabulary, bundle.config.train
    knows_symbols = vocabulary.source.symbols.ids and (train.augment or train.start_from)
    return SymbolCodec(vocabulary) if knows_symbols else NameCodec(vocabulary.source, vocabulary.target)


class SymbolCodec:
    """For models that mt has taught to carry reserved symbols through a translation."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._source, self._target, self._speller = vocabulary.source, vocabulary.target, vocabulary.speller
        self._as_source = dict(zip(self._target.symbols.ids, self._source.symbols.ids, strict=True))

    def encode(self, text: str, copied: Sequence[tuple[int, int]] = (), attempt: int = 0) -> list[int] | None:
        """Return ids with the end symbol, or None if there are too many marks. Each attempt uses other symbols.

        The stretches in `copied` are tokenised as the names were that training taught the model to copy.
        """
        if not copied and (text.isascii() or not ANY_MARK.search(text)):
            return [*self._source.encode(text), self._source.end]
        marks = list(ANY_MARK.finditer(text))
        if len(symbols := self._symbols([mark[0] for mark in marks], attempt)) < len(marks):
            return None
        inserts = [(*mark.span(), [symbol]) for mark, symbol in zip(marks, symbols, strict=True)]
        starts, ends, ids = zip(
            *sorted(inserts + [(a, b, self._speller.encode(text[a:b])) for a, b in copied]), strict=True
        )
        between = [text[start:end] for start, end in zip((0, *ends), (*starts, None), strict=True)]
        return [*self._source.encode_around(between, ids), self._source.end]

    def encode_match(self, match: Parts, text: str) -> list[int]:
        """The ids that follow those of `text`, for a model that reads a near match."""
        symbols = self._symbols(ANY_MARK.findall(text), 0)
        between, inserts = list(map(str, match[::2])), [[symbols[int(index)]] for index in match[1::2]]
        return [*self._speller.encode_around(between, inserts), self._source.end]

    def decode(self, ids: list[int], text: str, attempt: int = 0) -> Parts:
        """`text` and `attempt` are the ones that were given to `encode`."""
        if self._as_source.keys().isdisjoint(ids):
            return [self._target.decode(ids)]
        index_of = {symbol: index for index, symbol in enumerate(self._symbols(ANY_MARK.findall(text), attempt))}
        parts: Parts = []
        start = 0
        for place, token in enumerate(ids):
            if token in self._as_source:
                parts += [self._target.decode(ids[start:place]), index_of.get(self._as_source[token], UNEXPECTED)]
                start = place + 1
        return [*parts, self._target.decode(ids[start:])]

    def names(self, text: str, attempt: int) -> list[str]:
        """What the model reads for each mark."""
        return [self._source.pieces[symbol] for symbol in self._symbols(ANY_MARK.findall(text), attempt)]

    def _symbols(self, marks: list[str], attempt: int) -> list[int]:
        placeholders, numbers, pairs = self._source.symbols
        single_marks = sum(mark not in (Mark.OPEN, Mark.CLOSE) for mark in marks)
        if single_marks > len(placeholders) or marks.count(Mark.OPEN) > len(pairs):
            return []
        next_placeholder = iter(placeholders[attempt:] + placeholders[:attempt])
        # A small corpus has few examples of the number symbols, so the second attempt does not use them.
        next_number = iter(() if attempt else numbers)
        next_pair = iter(pairs)
        symbols, closers = [], []
        for mark in marks:
            if mark == Mark.OPEN:
                opener, closer = next(next_pair)
                symbols.append(opener)
                closers.append(closer)
            elif mark == Mark.CLOSE:
                symbols.append(closers.pop())
            else:
                symbols.append((mark == Mark.NUMBER and next(next_number, 0)) or next(next_placeholder))
        return symbols


class NameCodec:
    """For other models: a mark becomes a name like X1, which models tend to copy. Pairs use the fallback."""

    MAX_MARKS = 9

    def __init__(self, source: Tokenizer, target: Tokenizer) -> None:
        self._source, self._target = source, target

    def encode(self, text: str, copied: Sequence[tuple[int, int]] = (), attempt: int = 0) -> list[int] | None:
        if len(names := self.names(text, attempt)) > self.MAX_MARKS:
            return None
        return [*self._source.encode(ANY_MARK.sub(lambda _: names.pop(0), text)), self._source.end]

    def names(self, text: str, attempt: int) -> list[str]:
        """What the model reads for each mark."""
        marks = ANY_MARK.findall(text)
        letter = _free_letter(text, attempt) if marks else ""
        return ["" if mark in (Mark.OPEN, Mark.CLOSE) else f"{letter}{n}" for n, mark in enumerate(marks, 1)]

    def decode(self, ids: list[int], text: str, attempt: int = 0) -> Parts:
        output, count = self._target.decode(ids), len(ANY_MARK.findall(text))
        pieces = re.split(f"{_free_letter(text, attempt)}([1-{count}])", output) if count else [output]
        return [int(piece) - 1 if index % 2 else piece for index, piece in enumerate(pieces)]


def _free_letter(text: str, attempt: int) -> str:
    """Return a letter whose names, such as X1, do not occur in the sentence already."""
    return next((letter for letter in "XZQYKVWJ"[attempt:] if not re.search(rf"{letter}\d", text)), "XQZ")


def misplaced(parts: Parts, spans: Sequence[Span]) -> set[int]:
    """Return the indices of the spans that are missing, repeated, inside the wrong pair, or out of order."""
    produced = [part for part in parts if isinstance(part, int) and part != UNEXPECTED]
    wrong = {index for index in range(len(spans)) if produced.count(index) != 1}
    expected = _parents(range(len(spans)), spans)
    found = _parents((index for index in produced if index not in wrong), spans)
    wrong |= {index for index, parent in found.items() if parent != expected[index]}
    ordered = [index for index in produced if spans[index].ordered]
    wrong |= {index for index, expected_index in zip(ordered, sorted(ordered), strict=True) if index != expected_index}
    filled = [part for part in parts if part != UNEXPECTED and (isinstance(part, int) or part.strip())]
    for one, other in pairwise(filled):
        if isinstance(other, int) and spans[other].mark == Mark.CLOSE and one == expected[other]:
            wrong.add(other)  # an empty pair
    return wrong


def _parents(order: Iterable[int], spans: Sequence[Span]) -> dict[int, int | None]:
    """Map each span to the innermost pair around it. A pair's closing mark counts as inside it."""
    parents: dict[int, int | None] = {}
    opened: list[int] = []
    for index in order:
        parents[index] = opened[-1] if opened else None
        if spans[index].mark == Mark.OPEN:
            opened.append(index)
        elif spans[index].mark == Mark.CLOSE and opened:
            opened.pop()
    return parents


def repair_placement(parts: Parts, sentence: Masked) -> Parts:
    """Make each span appear once, with the ordered spans in order. The sentence must have no pairs."""
    missing = [index for index in range(len(sentence.spans)) if index not in parts]
    result: Parts = []
    for part in parts:
        if isinstance(part, str):
            result += part  # a character at a time, so that a span can go anywhere
        elif part != UNEXPECTED and part not in result:
            result.append(part)
        elif missing:  # most likely the model mistook one symbol for another
            result.append(missing.pop(0))
    places = [mark.start() for mark in ANY_MARK.finditer(sentence.text)]
    for index in missing:
        before, after = len(sentence.text[: places[index]]), len(sentence.text[places[index] + 1 :].strip(_CLAUSE_ENDS))
        result.insert(_place_near(result, before / max(before + after, 1)), index)
    ordered = iter(index for index, span in enumerate(sentence.spans) if span.ordered)
    joined: Parts = []
    for part in result:
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        else:
            joined.append(next(ordered) if isinstance(part, int) and sentence.spans[part].ordered else part)
    return joined


def _place_near(characters: Parts, share: float) -> int:
    """Return the clause boundary nearest to `share` of the text. Any other place may be inside a Chinese word."""
    breaks = {place for place, part in enumerate(characters) if isinstance(part, str) and part in "，；：。？！ "}
    end = len(characters)
    while end and str(characters[end - 1]) in _CLAUSE_ENDS:
        end -= 1
    places = {0, end, *breaks, *(place + 1 for place in breaks)}
    return min(sorted(place for place in places if place <= end), key=lambda place: abs(place - share * end))
