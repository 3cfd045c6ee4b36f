"""Imports a Marian (OPUS-MT) model in Hugging Face's format, from a folder or from the hub.

Our Transformer computes the same function, so only the weights need converting. Marian's sinusoid has all sines and
then all cosines, where the paper alternates them. The order of the hidden dimensions means nothing else to a
Transformer, so every weight that reads or writes them is reordered to match ours.
"""

import math
import pickle
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import huggingface_hub
import msgspec
import safetensors.torch
import sentencepiece
import torch
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, RemoteEntryNotFoundError
from safetensors import SafetensorError
from torch import Tensor

from mt_cli.bundle import Bundle
from mt_cli.bundle.weights import new_model, save_model
from mt_cli.config.loading import build_config
from mt_cli.errors import UserError
from mt_cli.export import export_or_warn
from mt_cli.io.console import note
from mt_cli.model.transformer import Transformer
from mt_cli.text.chinese import HANZI_RANGES
from mt_cli.text.tokenizer import END, PAD, UNKNOWN, MarianForm, MarianTokenizer
from mt_cli.text.vocabulary import TOKENIZER_MODELS, Vocabulary
from mt_cli.text.words import KnownWords

CONFIG, TOKENIZER_CONFIG = "config.json", "tokenizer_config.json"
SOURCE_PIECES, TARGET_PIECES = "vocab.json", "target_vocab.json"  # the first serves both sides, as a rule
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # either will do
OTHER_FILES = (CONFIG, TOKENIZER_CONFIG, SOURCE_PIECES, TARGET_PIECES, *TOKENIZER_MODELS)

ENGLISH = ("eng", "en")
CHINESE = ("cmn_Hans", "zho_Hans", "zh_CN", "zh_cn", "cmn", "zho", "zh")  # the best language token first
TRADITIONAL = ("cmn_Hant", "zho_Hant", "zh_TW", "zh_tw")
GROUPS = ("mul", "zhx", "sit", "gem", "gmw", "ine")  # families of languages that hold Chinese or English
LEARNING_RATE = 1e-4  # for fine-tuning: a third of the peak that OPUS-MT is trained with

ATTENTIONS = {"self_attention": "self_attn", "cross_attention": "encoder_attn"}
PROJECTIONS = {"query": "q_proj", "key": "k_proj", "value": "v_proj", "output": "out_proj"}
IN_LAYER = {
    **{f"{a}.{b}": f"{ATTENTIONS[a]}.{PROJECTIONS[b]}" for a in ATTENTIONS for b in PROJECTIONS},
    **{f"around_{ours}.norm": f"{theirs}_layer_norm" for ours, theirs in ATTENTIONS.items()},
    "feed_forward.expand": "fc1",
    "feed_forward.contract": "fc2",
    "around_feed_forward.norm": "final_layer_norm",
}
# A file may hold tied tables under any one of their names.
_SOURCE, _TARGET = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"
_SHARED, _OUTPUT = "model.shared.weight", "lm_head.weight"
TABLES = {
    "source_embedding": (_SOURCE, _SHARED, _TARGET, _OUTPUT),
    "own_target_embedding": (_TARGET, _SHARED, _OUTPUT),
    "own_output_weight": (_OUTPUT,),
}


def convert(name: str, folder: Path | None, destination: Path) -> None:
    """Write the model in `folder` as a bundle of ours. With no folder, `name` is downloaded."""
    marian = MarianFolder(folder, name) if folder else download(name)
    bundle = marian.as_bundle(destination)
    model = load_marian(marian, bundle)
    note(f"Converting {name}. This is done once.")
    save_model(model, bundle)
    export_or_warn(bundle, model)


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
        if (kind := self._json(CONFIG, dict[str, object]).get("model_type", "unnamed")) != "marian":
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
        (source_model, source_hanzi), (target_model, target_hanzi) = map(self._tokenizer_model, TOKENIZER_MODELS)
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
            "train.start_from": self.name,  # so that fine-tuning takes the rate below as it is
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

    def _tokenizer_model(self, file: str) -> tuple[bytes, float]:
        """A SentencePiece model, and the hanzi that it has for each piece."""
        model = self._read(file)
        sp = sentencepiece.SentencePieceProcessor()
        try:
            sp.load_from_serialized_proto(model)
        except RuntimeError:
            raise unusable(self.name, f"{file} is damaged") from None
        pieces = sp.id_to_piece(list(range(len(sp))))
        return model, len(re.findall(f"[{HANZI_RANGES}]", "".join(pieces))) / len(pieces)

    def _json[T](self, file: str, kind: type[T]) -> T:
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


def download(name: str) -> MarianFolder:
    """The config comes first, so a model of another kind is refused before its weights are fetched."""
    if not (config := _fetch(name, CONFIG)):
        raise unusable(name, f"it has no {CONFIG}")
    marian = MarianFolder(config.parent, name)
    revision = config.parent.name  # the commit, so that all files are of one version
    for file in OTHER_FILES:
        _fetch(name, file, revision)
    any(_fetch(name, file, revision) for file in WEIGHT_FILES)
    return marian


def _fetch(name: str, file: str, revision: str | None = None) -> Path | None:
    """None if the model has no such file."""
    try:
        if not revision and not huggingface_hub.try_to_load_from_cache(name, file):
            # With no network this fails at once; a download would try again for half a minute.
            huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, file))
        return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the client's failures, and those of the libraries under it, share no narrower base
        if revision and isinstance(error, LocalEntryNotFoundError) and huggingface_hub.constants.HF_HUB_OFFLINE:
            return None  # offline, the files that were downloaded are all that the model has
        raise _explained(name, error) from None


def _explained(name: str, error: Exception) -> UserError:
    cause = error.__cause__ or error if isinstance(error, LocalEntryNotFoundError) else error
    advice = "or give the folder of a copy"
    if not isinstance(cause, HfHubHTTPError):
        said = str(cause).partition("\n")[0].partition(". ")[0] or type(cause).__name__
        return UserError(f"Cannot download {name} from Hugging Face ({said}). Check the network, {advice}.")
    if (status := cause.response.status_code) in (401, 404):
        return UserError(f"No folder {name} here, and no public model of that name on Hugging Face. Check the name.")
    return UserError(f"Hugging Face refused {name} (HTTP {status}). Check your access, try later, {advice}.")


@torch.no_grad()
def load_marian(marian: MarianFolder, bundle: Bundle) -> Transformer:
    model, theirs, width = new_model(bundle), _read(marian), bundle.config.model.width
    theirs["final_logits_bias"] = theirs.get("final_logits_bias", torch.zeros(model.target_size)).flatten()
    columns = torch.arange(width).view(2, -1).T.flatten()  # 0, D/2, 1, D/2 + 1, ...
    for name, parameter in model.named_parameters():
        names = _their_names(name)
        weight = next((theirs[key] for key in names if key in theirs), None)
        if weight is None or weight.shape != parameter.shape:
            raise unusable(marian.name, f"{names[0]} is missing, or does not fit its config and vocabulary")
        axis = _hidden_axis(name)
        parameter.copy_(weight if axis is None else weight.index_select(axis, columns))
    if not marian.config.scale_embedding:
        _undo_embedding_scale(model)
    return model.eval()


def _their_names(name: str) -> tuple[str, ...]:
    if found := re.fullmatch(r"(encoder|decoder)\.(\d+)\.(.+)\.(weight|bias)", name):
        stack, layer, part, kind = found.groups()
        return (f"model.{stack}.layers.{layer}.{IN_LAYER[part]}.{kind}",)
    return ("final_logits_bias",) if name == "output_bias" else TABLES[name]


def _hidden_axis(name: str) -> int | None:
    """Which axis runs over the hidden dimensions that pass from layer to layer, if any does."""
    if re.search(r"\.(output|contract|norm)\.", name):  # these write them
        return 0
    return None if name.endswith("bias") else 1


def _undo_embedding_scale(model: Transformer) -> None:
    """Ours multiplies embeddings by sqrt(D), so divide by it. A tied output's logits are restored in the last norm."""
    scale = math.sqrt(model.config.width)
    for table in (model.source_embedding, model.own_target_embedding):
        if table is not None:
            table.div_(scale)
    if model.config.tie_output:
        for parameter in model.decoder[-1].get_submodule("around_feed_forward.norm").parameters():
            parameter.mul_(scale)


def _read(marian: MarianFolder) -> dict[str, Tensor]:
    safe, pickled = (marian.path / name for name in WEIGHT_FILES)
    if not (safe.is_file() or pickled.is_file()):
        raise unusable(marian.name, f"it has neither {safe.name} nor {pickled.name}")
    try:
        if safe.is_file():
            return safetensors.torch.load(safe.read_bytes())
        found = dict(torch.load(pickled, map_location="cpu", weights_only=True))
    except SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError:
        file = safe if safe.is_file() else pickled
        raise unusable(marian.name, f"{file.name} is damaged, or holds more than weights") from None
    return {name: weight for name, weight in found.items() if isinstance(weight, Tensor)}
