"""Text to token ids and back: our own lossless tokenizer, and that of Marian models."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import sentencepiece

from mt_cli.text.chinese import widen_punctuation

PLACEHOLDERS = tuple(f"<thing{index}>" for index in range(10))
NUMBERS = tuple(f"<number{index}>" for index in range(3))  # separate, as Chinese puts a measure word after a number
PAIRS = tuple((f"<pair{index}>", f"</pair{index}>") for index in range(4))
RESERVED = (*PLACEHOLDERS, *NUMBERS, *(piece for pair in PAIRS for piece in pair))

SPACE = "▁"  # how SentencePiece spells a space
PAD, UNKNOWN, START, END = SPECIALS = ("<pad>", "<unk>", "<s>", "</s>")
BYTES = tuple(f"<0x{byte:02X}>" for byte in range(256))

_FIRST_UNSPACED = "\u2e80"  # scripts from this code point up put no space between words


class Symbols(NamedTuple):
    """A tokenizer's ids for the placeholder tokens in `RESERVED`. A Marian model has none."""

    placeholders: tuple[int, ...] = ()  # for code, a URL, a placeholder or a glossary's term
    numbers: tuple[int, ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()  # for what opens and closes around words: tags, emphasis, links

    @classmethod
    def among(cls, ids: Mapping[str, int]) -> Symbols:
        if not all(piece in ids for piece in RESERVED):
            return cls()
        pairs = tuple((ids[opening], ids[closing]) for opening, closing in PAIRS)
        return cls(tuple(ids[piece] for piece in PLACEHOLDERS), tuple(ids[piece] for piece in NUMBERS), pairs)

    @property
    def ids(self) -> tuple[int, ...]:
        """All the ids, in an order that is the same for the source tokenizer and the target tokenizer."""
        return (*self.placeholders, *self.numbers, *(symbol for pair in self.pairs for symbol in pair))


class Tokenizer:
    """SentencePiece splits the text into pieces, and a piece's id is its index in `pieces`.

    The two steps are separate so that both languages can share one SentencePiece model, which lets the model copy
    names and code, while the target vocabulary holds only what targets use, which keeps the output layer small.
    """

    _NEVER_WRITTEN: tuple[str, ...] = (PAD, UNKNOWN, START)  # the decoder is not allowed to output these

    def __init__(self, model: bytes, pieces: Sequence[str], start: str = START) -> None:
        self.model = model
        self.pieces = list(pieces)
        self.ids = {piece: index for index, piece in enumerate(pieces)}
        self.start, self.end = self.ids[start], self.ids[END]
        self.never_written = [self.ids[piece] for piece in self._NEVER_WRITTEN]
        self.symbols = Symbols.among(self.ids)
        self._sp = sentencepiece.SentencePieceProcessor(model_proto=model)
        self._id_map = _IdMap(self._sp, self.ids)

    def __len__(self) -> int:
        return len(self.pieces)

    @staticmethod
    def with_leading_space(text: str) -> str:
        """Add a space, so that the first word is tokenised as it is in mid-sentence. Chinese needs none."""
        return " " + text if "" < text[:1] < _FIRST_UNSPACED else text

    def encode(self, text: str) -> list[int]:
        """Tokenise `text`, without adding a start or end token."""
        return self._tokenise(self.with_leading_space(text))

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        if len(texts) < 64:  # starting threads would cost more
            return [self.encode(text) for text in texts]
        sp_ids = self._sp.encode([self.with_leading_space(text) for text in texts])
        return [
            self.encode(text) if SPACE in text else self._renumber(ids) for text, ids in zip(texts, sp_ids, strict=True)
        ]

    def encode_around(self, texts: Sequence[str], inserts: Sequence[Sequence[int]]) -> list[int]:
        """Tokenise `texts`, with the ids of one of `inserts` between neighbours. Spaces next to those are left out."""
        ids = self.encode(texts[0].strip())
        for insert, text in zip(inserts, texts[1:], strict=True):
            ids += insert
            if words := text.strip():
                ids += self.encode(words) if text[0] == " " or text[0].isalnum() else self._tokenise(words)
        return ids

    def spelling(self, piece: str) -> list[int]:
        """The ids that spell a piece which this vocabulary lacks."""
        return self._tokenise(piece.replace(SPACE, " "))

    def _tokenise(self, text: str) -> list[int]:
        first, *rest = text.split(SPACE)  # SentencePiece would read it as a space
        ids = self._renumber(self._sp.encode(first))
        for part in rest:
            ids += [*_as_bytes(SPACE, self.ids), *self._renumber(self._sp.encode(part))]
        return ids

    def decode(self, ids: Iterable[int]) -> str:
        """Special and placeholder tokens are left out, and so are bytes that do not form a whole character."""
        return b"".join(map(self._bytes.__getitem__, ids)).decode(errors="ignore").removeprefix(" ")

    def halves(self) -> list[tuple[int, int] | None]:
        """For subword dropout: the ids of the two most frequent pieces that each piece splits into, if it splits."""
        return [None if re.fullmatch(r"</?\w+>", piece) else self._halve(piece) for piece in self.pieces]

    def _halve(self, piece: str) -> tuple[int, int] | None:
        options = [(piece[:at], piece[at:]) for at in range(1, len(piece))]
        known = [pair for pair in options if pair[0] in self.ids and pair[1] in self.ids]
        if not known:
            return None
        # Byte-pair encoding numbers its merges in order; single characters come last, but need no merge.
        left, right = min(known, key=lambda pair: max(self._sp.piece_to_id(p) * (len(p) > 1) for p in pair))
        return self.ids[left], self.ids[right]

    def _renumber(self, sp_ids: list[int]) -> list[int]:
        return list(chain.from_iterable(map(self._id_map.__getitem__, sp_ids)))

    @cached_property
    def _bytes(self) -> list[bytes]:
        table = [piece.replace(SPACE, " ").encode() for piece in self.pieces]
        for byte, piece in enumerate(BYTES):
            table[self.ids[piece]] = bytes([byte])
        for piece in self.ids.keys() & {*SPECIALS, *RESERVED}:
            table[self.ids[piece]] = b""
        return table


class MarianForm(NamedTuple):
    """The settings of a Marian tokenizer, which are stored with its pieces."""

    start: str = PAD  # the piece that the decoder starts from
    language: str | None = None  # such as >>cmn_Hans<<: it starts each source of a multilingual model
    writes_chinese: bool = False


class MarianTokenizer(Tokenizer):
    _NEVER_WRITTEN = (PAD, UNKNOWN)

    def __init__(self, model: bytes, pieces: Sequence[str], form: MarianForm) -> None:
        super().__init__(model, pieces, form.start)
        self.form, self.symbols = form, Symbols()
        # SentencePiece's default rules turned ，！？ into ASCII before the model ever saw them.
        self._lost_wide_marks = form.writes_chinese and "，" not in self._sp.normalize("，")

    def encode(self, text: str) -> list[int]:
        """A text may name its own language, as in `>>cmn_Hant<< Hello`."""
        language = self.form.language
        if text.startswith(">>") and (named := "".join(text.partition("<<")[:2])) in self.ids:
            language, text = named, text.removeprefix(named)
        ids = self._tokenise(text)
        return [self.ids[language], *ids] if language and ids else ids

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.encode(text) for text in texts]

    def _tokenise(self, text: str) -> list[int]:
        unknown = self.ids[UNKNOWN]
        return [self.ids.get(piece, unknown) for piece in self._sp.encode(text, out_type=str)]

    def decode(self, ids: Iterable[int]) -> str:
        text = "".join(self.pieces[token] for token in ids if token != self.end and token not in self.never_written)
        text = text.replace(SPACE, " ").removeprefix(" ")
        return widen_punctuation(text) if self._lost_wide_marks else text


def _as_bytes(text: str, ids: dict[str, int]) -> tuple[int, ...]:
    return tuple(ids[BYTES[byte]] for byte in text.encode())


class _IdMap(dict[int, tuple[int, ...]]):
    """Maps a SentencePiece id to our ids, on demand. A piece that our vocabulary lacks becomes smaller pieces."""

    def __init__(self, sp: sentencepiece.SentencePieceProcessor, ids: dict[str, int]) -> None:
        self._sp, self._ids = sp, ids

    def __missing__(self, index: int) -> tuple[int, ...]:
        rest: str = self._sp.id_to_piece(index)
        ids: tuple[int, ...] = ()
        while rest:
            size = next((size for size in range(len(rest), 0, -1) if rest[:size] in self._ids), 0)
            ids += (self._ids[rest[:size]],) if size else _as_bytes(rest[0].replace(SPACE, " "), self._ids)
            rest = rest[max(size, 1) :]
        self[index] = ids
        return ids
