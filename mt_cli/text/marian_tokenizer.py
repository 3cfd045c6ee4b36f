"""The tokenizer of a Marian (OPUS-MT) model. Unlike ours it normalises text, and has no bytes to fall back on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sentencepiece

from mt_cli.text.chinese_punctuation import widen_punctuation
from mt_cli.text.symbols import Symbols
from mt_cli.text.tokenizer import END, PAD, SPACE, UNKNOWN, Tokenizer


class MarianForm(NamedTuple):
    """What a Marian tokenizer needs beside its pieces."""

    start: str = PAD  # the piece that the decoder starts from
    language: str | None = None  # such as >>cmn_Hans<<: it leads each source of a model that writes several
    writes_chinese: bool = False


class MarianTokenizer(Tokenizer):
    def __init__(self, model: bytes, pieces: Sequence[str], form: MarianForm) -> None:
        self.model, self.form = model, form
        self.pieces = list(pieces)
        self.ids = {piece: index for index, piece in enumerate(pieces)}
        self.start, self.end = self.ids[form.start], self.ids[END]
        self.never_written = [self.ids[PAD], self.ids[UNKNOWN]]
        self.symbols = Symbols()
        self._cutter = sentencepiece.SentencePieceProcessor(model_proto=model)
        self._silent = {*self.never_written, self.end}
        # SentencePiece's default rules turned ，！？ into ASCII before the model ever saw them.
        self._lost_wide_marks = form.writes_chinese and "，" not in self._cutter.normalize("，")

    def encode(self, text: str) -> list[int]:
        """A text may name its own language, as in `>>cmn_Hant<< Hello`."""
        language = self.form.language
        if text.startswith(">>") and (named := "".join(text.partition("<<")[:2])) in self.ids:
            language, text = named, text.removeprefix(named)
        ids = self._cut(text)
        return [self.ids[language], *ids] if language and ids else ids

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.encode(text) for text in texts]

    def _cut(self, text: str) -> list[int]:
        unknown = self.ids[UNKNOWN]
        return [self.ids.get(piece, unknown) for piece in self._cutter.encode(text, out_type=str)]

    def decode(self, ids: Iterable[int]) -> str:
        text = "".join(self.pieces[token] for token in ids if token not in self._silent)
        text = text.replace(SPACE, " ").removeprefix(" ")
        return widen_punctuation(text) if self._lost_wide_marks else text
