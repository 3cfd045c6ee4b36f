"""`mt train --from`: what a run takes over from a trained model, and the defaults that suit it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor

from mt_cli.bundle import Bundle, Vocabulary, checksum
from mt_cli.config.loading import Settings, build_config, flatten
from mt_cli.config.schema import Config
from mt_cli.console import warn
from mt_cli.convert.marian_folder import CHINESE, TRADITIONAL, language_token
from mt_cli.convert.opening import open_model
from mt_cli.convert.weights import load_model
from mt_cli.corpus.overlap import TRAINING_KEYS_FILE
from mt_cli.corpus.pair import Pair
from mt_cli.dataset.vocabulary import read_blocks
from mt_cli.engines.torch_engine import TorchEngine
from mt_cli.errors import UserError
from mt_cli.evaluation.evaluate import score_translator
from mt_cli.evaluation.leaks import seen_in_training
from mt_cli.files import write_bytes
from mt_cli.model.transformer import Transformer
from mt_cli.text.marian_tokenizer import MarianTokenizer
from mt_cli.text.words import WordCounter
from mt_cli.training.run import Progress
from mt_cli.translate.translator import Translator

RATE_SHARE = 0.3  # of the peak learning rates that the model was first trained with
EPOCHS = 10
MAX_BATCH_TOKENS = 2048
DEFAULTS: Settings = {
    "model.dropout": 0.1,
    "train.subword_dropout": 0.0,
    "train.weight_decay": 0.0,  # it would wear away what the new data do not use
    "train.warmup_steps": 10,
    "train.validations": 4,
}
OLD_DEV_PAIRS = 500
_FREE_OF_THE_WEIGHTS = ("model.dropout", "model.max_length")


class Start:
    """The model that a run starts from. It is only ever read."""

    def __init__(self, name: str, run_folder: Path) -> None:
        self.name, self.bundle = name, open_model(name)
        folder, out = self.bundle.folder, run_folder.resolve()
        holders = (folder.resolve(), folder.parent.resolve())  # they differ if the model's folder is a link
        if any(holder.is_relative_to(out) for holder in holders) or out.is_relative_to(folder.resolve()):
            raise UserError(f"Training into {run_folder} would change {name}, the starting model. Give another --out.")
        self.checksum = checksum(self.bundle.weights)

    def settings(self, chosen: Settings) -> Settings:
        """The user's settings, over those that come with the model. Its shape and tokenizers cannot change."""
        own = flatten(self.bundle.config)
        kept = ("model.", "tokenizer.", "decoding.", "data.direction", "data.script", "train.optimizer")
        settings = {key: own[key] for key in own if key.startswith(kept) and key != "model.dropout"}
        for key in chosen:
            fixed = key.startswith(("model.", "tokenizer.", "data.direction")) and key not in _FREE_OF_THE_WEIGHTS
            if fixed and not _same(key, chosen[key], settings):
                raise UserError(f"{self.name} has {key} {own[key]}, which fine-tuning cannot change. Leave it out.")
        return settings | chosen

    def defaults(self, sized: Settings, config: Config) -> Settings:
        """Laid over `sized`, which is what training this shape from nothing would get."""
        first = self.bundle.config.train
        share = 1.0 if first.start_from else RATE_SHARE  # a fine-tuned model's rates are lowered already
        return DEFAULTS | {
            "train.learning_rate": float(f"{share * first.learning_rate:.3g}"),
            "train.muon_learning_rate": float(f"{share * first.muon_learning_rate:.3g}"),
            "train.batch_tokens": min(sized.get("train.batch_tokens", config.train.batch_tokens), MAX_BATCH_TOKENS),
            "train.epochs": None if config.train.steps else EPOCHS,
        }

    def vocabulary(self, corpus: Path, config: Config) -> Vocabulary:
        """The same pieces, and the words of both corpora."""
        vocabulary = self.bundle.vocabulary
        source = vocabulary.source
        if isinstance(source, MarianTokenizer) and config.data.direction == "en-zh" and config.data.script != "keep":
            codes = TRADITIONAL if config.data.script == "traditional" else CHINESE
            form = source.form._replace(language=language_token(source.ids, codes) or source.form.language)
            vocabulary = replace(vocabulary, source=MarianTokenizer(source.model, source.pieces, form))
        if not vocabulary.words:  # the old words are not known, so no word can be called new
            return vocabulary
        counter = WordCounter()
        for sources, _ in read_blocks(corpus):
            counter.add(sources)
        return replace(vocabulary, words=vocabulary.words.joined(counter.known_words()))

    def unchanged(self, tuned: Bundle) -> Bundle:
        """`tuned` with only the words that the starting model knows."""
        return replace(tuned, vocabulary=replace(tuned.vocabulary, words=self.bundle.vocabulary.words))

    def hand_on_training_keys(self, data_folder: Path) -> None:
        """So that `mt eval` also knows the test pairs that the starting model was trained on."""
        old, new = self.bundle.run_data(TRAINING_KEYS_FILE), data_folder / TRAINING_KEYS_FILE
        if old and not old.stat().st_size % 16:
            write_bytes(new, np.hstack([np.fromfile(path, np.int64).reshape(2, -1) for path in (old, new)]).tobytes())

    def warn_of_seen(self, dev: Sequence[Pair]) -> None:
        if seen := sum(seen_in_training(self.bundle, dev) or ()):
            warn(
                f"{self.name} was trained on {seen:,} of the {len(dev):,} dev pairs, which flatters its score. "
                "Give new pairs with --dev."
            )

    def old_dev(self, tuned: Bundle) -> list[Pair]:
        """A sample of the starting model's own dev set, less what the new run trains on."""
        if not (pairs := self.bundle.held_out("dev")):
            return []
        seen = seen_in_training(tuned, pairs) or [False] * len(pairs)
        unseen = [pair for pair, is_seen in zip(pairs, seen, strict=True) if not is_seen]
        return unseen[:: 1 + len(unseen) // (OLD_DEV_PAIRS + 1)]


def greedy_bleu(bundle: Bundle, pairs: Sequence[Pair]) -> float:
    translator = Translator(bundle, TorchEngine(load_model(bundle), bundle.vocabulary.target))
    return score_translator(translator, pairs, beam=1)[0]["bleu"].value


def comparison(progress: Progress) -> str:
    """The summary's lines on what fine-tuning gained and lost. Empty for a run that started from nothing."""
    if progress.start_bleu is None:
        return ""
    if not progress.best_step:
        return "No step beat the starting model on the new dev set, so its weights are kept unchanged.\n"
    lines = f"New data: dev BLEU {progress.start_bleu:.2f} before, {progress.best_bleu:.2f} after.\n"
    if progress.old_dev_bleu:
        before, after = progress.old_dev_bleu
        lost = f"{before - after:.2f}" if after < before else "nothing"
        lines += f"Old data: dev BLEU {before:.2f} before, {after:.2f} after ({lost} forgotten).\n"
    return lines


def _same(key: str, value: object, settings: Settings) -> bool:
    """Whether `value`, which may still be text, means what `settings` have."""
    try:
        return build_config(settings | {key: value}) == build_config(settings)
    except UserError:
        return False


def keep_zero_start(model: Transformer, start: int) -> None:
    """Marian's decoder starts from an embedding of zeros. Tied to the output layer, that row would drift."""

    def without_row(gradient: Tensor) -> Tensor:
        gradient[start] = 0
        return gradient

    table = model.source_embedding if model.own_target_embedding is None else model.own_target_embedding
    if not table[start].any():
        table.register_hook(without_row)
