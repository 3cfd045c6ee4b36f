"""Text to ids and back, losing nothing."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import sentencepiece

from mt_cli.text.symbols import RESERVED, Symbols

SPACE = "▁"  # how SentencePiece spells a space
PAD, UNKNOWN, START, END = SPECIALS = ("<pad>", "<unk>", "<s>", "</s>")
BYTES = tuple(f"<0x{byte:02X}>" for byte in range(256))

_FIRST_UNSPACED = "\u2e80"  # from here on, scripts that put no space between words


def with_leading_space(text: str) -> str:
    """A sentence's first word gets the pieces that it has anywhere else. Chinese has no space to add."""
    return " " + text if "" < text[:1] < _FIRST_UNSPACED else text


class Tokenizer:
    """SentencePiece cuts the text; `pieces` numbers the result.

    The two are apart so that both languages can share one way of cutting, which lets the model copy names and
    code, while the target's list holds only what targets use, which keeps the output layer small.
    """

    def __init__(self, model: bytes, pieces: Sequence[str]) -> None:
        self.model = model
        self.pieces = list(pieces)
        self.ids = {piece: index for index, piece in enumerate(pieces)}
        self.start, self.end = self.ids[START], self.ids[END]
        self.never_written = [self.ids[piece] for piece in (PAD, UNKNOWN, START)]
        self.symbols = Symbols.among(self.ids)
        self._cutter = sentencepiece.SentencePieceProcessor(model_proto=model)
        self._spellings = _Spellings(self._cutter, self.ids)

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, text: str) -> list[int]:
        """With no start or end symbol."""
        return self._cut(with_leading_space(text))

    def encode_around(self, texts: Sequence[str], symbols: Sequence[int]) -> list[int]:
        """`texts` with a reserved symbol between each two. Spaces beside a symbol say nothing, and are left out."""
        ids = self.encode(texts[0].strip())
        for symbol, text in zip(symbols, texts[1:], strict=True):
            ids.append(symbol)
            if words := text.strip():
                ids += self.encode(words) if text[0] == " " or text[0].isalnum() else self._cut(words)
        return ids

    def _cut(self, text: str) -> list[int]:
        first, *rest = text.split(SPACE)  # SentencePiece would read it as a space
        ids = self._renumber(self._cutter.encode(first))
        for part in rest:
            ids += [*_as_bytes(SPACE, self.ids), *self._renumber(self._cutter.encode(part))]
        return ids

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        if len(texts) < 64:  # starting threads would cost more
            return [self.encode(text) for text in texts]
        cut = self._cutter.encode([with_leading_space(text) for text in texts])
        return [
            self.encode(text) if SPACE in text else self._renumber(ids) for text, ids in zip(texts, cut, strict=True)
        ]

    def decode(self, ids: Iterable[int]) -> str:
        """Special and reserved symbols, and bytes that make no whole character, are left out."""
        return b"".join(map(self._bytes.__getitem__, ids)).decode(errors="ignore").removeprefix(" ")

    def halves(self) -> list[tuple[int, int] | None]:
        """For each piece, the two commonest that it can be cut into, if any."""

        def cut(piece: str) -> tuple[int, int] | None:
            options = [(piece[:at], piece[at:]) for at in range(1, len(piece)) if not _is_symbol(piece)]
            known = [pair for pair in options if pair[0] in self.ids and pair[1] in self.ids]
            if not known:
                return None
            # Byte-pair encoding numbers its merges in order; single characters come last, but need no merge.
            left, right = min(known, key=lambda pair: max(self._cutter.piece_to_id(p) * (len(p) > 1) for p in pair))
            return self.ids[left], self.ids[right]

        return [cut(piece) for piece in self.pieces]

    def _renumber(self, cut: list[int]) -> list[int]:
        return list(chain.from_iterable(map(self._spellings.__getitem__, cut)))

    @cached_property
    def _bytes(self) -> list[bytes]:
        table = [piece.replace(SPACE, " ").encode() for piece in self.pieces]
        for byte, piece in enumerate(BYTES):
            table[self.ids[piece]] = bytes([byte])
        for piece in self.ids.keys() & {*SPECIALS, *RESERVED}:
            table[self.ids[piece]] = b""
        return table


def _is_symbol(piece: str) -> bool:
    return re.fullmatch(r"</?\w+>", piece) is not None


def _as_bytes(text: str, ids: dict[str, int]) -> tuple[int, ...]:
    return tuple(ids[BYTES[byte]] for byte in text.encode())


class _Spellings(dict[int, tuple[int, ...]]):
    """SentencePiece's id to ours, filled on demand. A piece that our list lacks is spelled with smaller ones."""

    def __init__(self, cutter: sentencepiece.SentencePieceProcessor, ids: dict[str, int]) -> None:
        self._cutter, self._ids = cutter, ids

    def __missing__(self, index: int) -> tuple[int, ...]:
        rest: str = self._cutter.id_to_piece(index)
        spelling: tuple[int, ...] = ()
        while rest:
            size = next((size for size in range(len(rest), 0, -1) if rest[:size] in self._ids), 0)
            spelling += (self._ids[rest[:size]],) if size else _as_bytes(rest[0].replace(SPACE, " "), self._ids)
            rest = rest[max(size, 1) :]
        self[index] = spelling
        return spelling
