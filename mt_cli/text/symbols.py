"""Reserved symbols: pieces that no text is cut into, which a model learns to carry to their place in a translation."""

from collections.abc import Mapping
from typing import NamedTuple

THINGS = tuple(f"<thing{index}>" for index in range(10))
NUMBERS = tuple(f"<number{index}>" for index in range(3))  # apart, as Chinese puts a measure word after a number
PAIRS = tuple((f"<pair{index}>", f"</pair{index}>") for index in range(4))
RESERVED = (*THINGS, *NUMBERS, *(piece for pair in PAIRS for piece in pair))


class Symbols(NamedTuple):
    """One tokenizer's ids for them. A model from elsewhere has none."""

    things: tuple[int, ...] = ()  # for code, an address, a placeholder or a glossary's term
    numbers: tuple[int, ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()  # for what opens and closes around words: tags, emphasis, links

    @classmethod
    def among(cls, ids: Mapping[str, int]) -> "Symbols":
        if not all(piece in ids for piece in RESERVED):
            return cls()
        pairs = tuple((ids[opening], ids[closing]) for opening, closing in PAIRS)
        return cls(tuple(ids[piece] for piece in THINGS), tuple(ids[piece] for piece in NUMBERS), pairs)

    @property
    def ids(self) -> tuple[int, ...]:
        """In an order that is the same for the source's tokenizer and the target's."""
        return (*self.things, *self.numbers, *(symbol for pair in self.pairs for symbol in pair))
