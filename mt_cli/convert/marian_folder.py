"""The settings and tokenizers of a Marian model, in the form that Hugging Face gives OPUS-MT."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
import sentencepiece

from mt_cli.bundle import TOKENIZER_MODELS, Bundle, Vocabulary
from mt_cli.config.loading import build_config
from mt_cli.errors import UserError
from mt_cli.text.chinese import HANZI_RANGES
from mt_cli.text.marian_tokenizer import MarianForm, MarianTokenizer
from mt_cli.text.tokenizer import END, PAD, UNKNOWN
from mt_cli.text.words import KnownWords

T = TypeVar("T")

CONFIG, TOKENIZER_CONFIG = "config.json", "tokenizer_config.json"
SOURCE_PIECES, TARGET_PIECES = "vocab.json", "target_vocab.json"  # the first serves both sides, as a rule
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # either will do
OTHER_FILES = (CONFIG, TOKENIZER_CONFIG, SOURCE_PIECES, TARGET_PIECES, *TOKENIZER_MODELS)

ENGLISH = ("eng", "en")
CHINESE = ("cmn_Hans", "zho_Hans", "zh_CN", "zh_cn", "cmn", "zho", "zh")  # the best language token first
TRADITIONAL = ("cmn_Hant", "zho_Hant", "zh_TW", "zh_tw")
GROUPS = ("mul", "zhx", "sit", "gem", "gmw", "ine")  # families of languages that hold Chinese or English
LEARNING_RATE = 1e-4  # for fine-tuning: a third of the peak that OPUS-MT is trained with


class MarianConfig(msgspec.Struct):
    """The defaults are those of `transformers`, for a file that leaves a key out."""

    d_model: int = 1024
    encoder_layers: int = 12
    decoder_layers: int = 12
    encoder_attention_heads: int = 16
    decoder_attention_heads: int = 16
    encoder_ffn_dim: int = 4096
    activation_function: Literal["relu", "gelu", "swish", "silu"] = "gelu"
    scale_embedding: bool = False
    share_encoder_decoder_embeddings: bool = True
    tie_word_embeddings: bool = True
    max_position_embeddings: int = 1024
    decoder_start_token_id: int = 58100


class _Kind(msgspec.Struct):
    model_type: str = "unnamed"


class _TokenizerConfig(msgspec.Struct):
    source_lang: str | None = None
    target_lang: str | None = None
    separate_vocabs: bool = False


def unusable(name: str, reason: str) -> UserError:
    return UserError(f"Cannot use {name}: {reason}. Give a whole Marian (OPUS-MT) model, or one trained with mt.")


class MarianFolder:
    """It is only ever read. `name` is what the user called it."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        if (kind := self._json(CONFIG, _Kind).model_type) != "marian":
            raise unusable(name, f"it is a model of another kind ({kind})")
        self.config = self._json(CONFIG, MarianConfig)
        if self.config.encoder_attention_heads != self.config.decoder_attention_heads:
            raise unusable(name, "its encoder and decoder have different numbers of heads")

    def as_bundle(self, folder: Path) -> Bundle:
        """A bundle that is yet to be saved in `folder`."""
        about = _TokenizerConfig()
        if (self.path / TOKENIZER_CONFIG).is_file():
            about = self._json(TOKENIZER_CONFIG, _TokenizerConfig)
        source_pieces = self._pieces(SOURCE_PIECES)
        target_pieces = self._pieces(TARGET_PIECES) if about.separate_vocabs else source_pieces
        if not 0 <= self.config.decoder_start_token_id < len(target_pieces):
            raise unusable(self.name, "its decoder_start_token_id is not in its vocabulary")
        (source_model, source_hanzi), (target_model, target_hanzi) = map(self._cutter, TOKENIZER_MODELS)
        into_chinese = self._into_chinese(about, by_pieces=target_hanzi >= source_hanzi)

        language = language_token(source_pieces, CHINESE if into_chinese else ENGLISH)
        if not language and into_chinese and any(re.fullmatch(">>.+<<", piece) for piece in source_pieces):
            raise unusable(self.name, "none of its language tokens is for Mandarin Chinese")
        target_form = MarianForm(target_pieces[self.config.decoder_start_token_id], writes_chinese=into_chinese)
        vocabulary = Vocabulary(
            MarianTokenizer(source_model, source_pieces, MarianForm(language=language)),
            MarianTokenizer(target_model, target_pieces, target_form),
            KnownWords(b""),
        )
        config = self.config
        settings = {
            "data.direction": "en-zh" if into_chinese else "zh-en",
            "tokenizer.vocabulary_size": len(source_pieces),
            "tokenizer.shared": config.share_encoder_decoder_embeddings and config.tie_word_embeddings,
            "model.width": config.d_model,
            "model.heads": config.encoder_attention_heads,
            "model.feed_forward": config.encoder_ffn_dim,
            "model.encoder_layers": config.encoder_layers,
            "model.decoder_layers": config.decoder_layers,
            "model.activation": config.activation_function.replace("silu", "swish"),
            "model.tie_output": config.tie_word_embeddings,
            "model.max_length": max(16, min(256, config.max_position_embeddings)),
            "model.norm_first": False,
            "model.norm_epsilon": 1e-5,
            "model.positions": "sinusoid",
            "model.bias": True,
            "train.start_from": self.name,
            "train.optimizer": "adamw",
            "train.learning_rate": LEARNING_RATE,
        }
        return Bundle(folder, build_config(settings), vocabulary)

    def _into_chinese(self, about: _TokenizerConfig, by_pieces: bool) -> bool:
        """The languages that it names decide. Where they leave both ways open, its pieces do."""

        def may_be(named: str | None, codes: Collection[str]) -> bool:
            return not named or any(code in (*codes, *GROUPS) for code in named.split("+"))

        chinese = (*CHINESE, *TRADITIONAL)
        forward = may_be(about.source_lang, ENGLISH) and may_be(about.target_lang, chinese)
        backward = may_be(about.source_lang, chinese) and may_be(about.target_lang, ENGLISH)
        if not (forward or backward):
            raise UserError(
                f"{self.name} translates {about.source_lang} to {about.target_lang}. "
                "Give a model between English and Chinese, such as Helsinki-NLP/opus-mt-en-zh."
            )
        return by_pieces if forward and backward else forward

    def _pieces(self, file: str) -> list[str]:
        ids = self._json(file, dict[str, int])
        if sorted(ids.values()) != list(range(len(ids))) or not {PAD, UNKNOWN, END} <= ids.keys():
            raise unusable(self.name, f"{file} must number its pieces from 0, and hold {PAD}, {UNKNOWN} and {END}")
        return sorted(ids, key=ids.__getitem__)

    def _cutter(self, file: str) -> tuple[bytes, float]:
        """A SentencePiece model, and the hanzi that it has for each piece."""
        model = self._read(file)
        cutter = sentencepiece.SentencePieceProcessor()
        try:
            cutter.load_from_serialized_proto(model)
        except RuntimeError:
            raise unusable(self.name, f"{file} is damaged") from None
        pieces = cutter.id_to_piece(list(range(len(cutter))))
        return model, len(re.findall(f"[{HANZI_RANGES}]", "".join(pieces))) / len(pieces)

    def _json(self, file: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self._read(file), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise unusable(self.name, f"{file} cannot be read ({error})") from None

    def _read(self, file: str) -> bytes:
        if not (self.path / file).is_file():
            raise unusable(self.name, f"it has no {file}")
        return (self.path / file).read_bytes()


def language_token(pieces: Collection[str], codes: Collection[str]) -> str | None:
    return next((f">>{code}<<" for code in codes if f">>{code}<<" in pieces), None)
