"""How a sentence's marks get through the model: as reserved symbols if it has them, else as made-up names."""

import re
from typing import Protocol

from mt_cli.text.tokenizer import Tokenizer
from mt_cli.translate.spans import ANY_MARK, Mark

Parts = list[str | int]  # a translation: its text, and for each mark the index of the source's mark
STRAY = -1  # in place of an index: the model wrote a symbol that it was not given


class Carrier(Protocol):
    def encode(self, text: str, attempt: int = 0) -> list[int] | None:
        """With the end symbol. None if there are too many marks. Each attempt names them in another way."""

    def decode(self, ids: list[int], text: str, attempt: int = 0) -> Parts:
        """`text` and `attempt` are those that were encoded."""


def carrier_for(source: Tokenizer, target: Tokenizer) -> Carrier:
    return SymbolCarrier(source, target) if source.symbols.ids else NameCarrier(source, target)


class SymbolCarrier:
    def __init__(self, source: Tokenizer, target: Tokenizer) -> None:
        self._source, self._target = source, target
        self._as_source = dict(zip(target.symbols.ids, source.symbols.ids, strict=True))

    def encode(self, text: str, attempt: int = 0) -> list[int] | None:
        pieces = ANY_MARK.split(text)
        if len(pieces) == 1:
            return [*self._source.encode(text), self._source.end]
        symbols = self._symbols(pieces[1::2], attempt)
        return [*self._source.encode_around(pieces[::2], symbols), self._source.end] if symbols else None

    def decode(self, ids: list[int], text: str, attempt: int = 0) -> Parts:
        if self._as_source.keys().isdisjoint(ids):
            return [self._target.decode(ids)]
        index_of = {symbol: index for index, symbol in enumerate(self._symbols(ANY_MARK.findall(text), attempt))}
        parts: Parts = []
        start = 0
        for place, token in enumerate(ids):
            if token in self._as_source:
                parts += [self._target.decode(ids[start:place]), index_of.get(self._as_source[token], STRAY)]
                start = place + 1
        return [*parts, self._target.decode(ids[start:])]

    def _symbols(self, marks: list[str], attempt: int) -> list[int]:
        things, numbers, pairs = self._source.symbols
        if sum(mark not in (Mark.OPEN, Mark.CLOSE) for mark in marks) > len(things) or marks.count(Mark.OPEN) > len(
            pairs
        ):
            return []
        # A small corpus gives the numbers' symbols little practice, so a second attempt does without them.
        next_thing, next_number = iter(things[attempt:] + things[:attempt]), iter(() if attempt else numbers)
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
                symbols.append((mark == Mark.NUMBER and next(next_number, 0)) or next(next_thing))
        return symbols


class NameCarrier:
    """Any model tends to copy a name like X1. Pairs cannot be carried so, and are left to the fallback."""

    MAX_MARKS = 9

    def __init__(self, source: Tokenizer, target: Tokenizer) -> None:
        self._source, self._target = source, target

    def encode(self, text: str, attempt: int = 0) -> list[int] | None:
        marks = ANY_MARK.findall(text)
        if len(marks) > self.MAX_MARKS:
            return None
        if marks:
            letter = _free_letter(text, attempt)
            names = ("" if mark in (Mark.OPEN, Mark.CLOSE) else f"{letter}{n}" for n, mark in enumerate(marks, 1))
            text = ANY_MARK.sub(lambda _: next(names), text)
        return [*self._source.encode(text), self._source.end]

    def decode(self, ids: list[int], text: str, attempt: int = 0) -> Parts:
        output, count = self._target.decode(ids), len(ANY_MARK.findall(text))
        pieces = re.split(f"{_free_letter(text, attempt)}([1-{count}])", output) if count else [output]
        return [int(piece) - 1 if index % 2 else piece for index, piece in enumerate(pieces)]


def _free_letter(text: str, attempt: int) -> str:
    """One that makes no name that the sentence has already."""
    return next((letter for letter in "XZQYKVWJ"[attempt:] if not re.search(rf"{letter}\d", text)), "XQZ")
