"""Where training starts: from random weights, or with `--from`, from a trained model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mt_cli.bundle import Bundle, ExportRecord, checksum
from mt_cli.bundle.weights import load_model, new_model
from mt_cli.config import Config
from mt_cli.config.loading import Settings, build_config, flatten
from mt_cli.corpus.pair import Pair
from mt_cli.corpus.records import TRAINING_KEYS_FILE
from mt_cli.engines.torch import TorchEngine
from mt_cli.errors import UserError
from mt_cli.evaluation.analysis import read_training_keys, seen_in_training
from mt_cli.evaluation.metrics import greedy_bleu
from mt_cli.io.console import note, warn
from mt_cli.io.files import write_bytes
from mt_cli.marian import CHINESE, TRADITIONAL, language_token
from mt_cli.model.transformer import Transformer
from mt_cli.text.profile import learn_profile
from mt_cli.text.tokenizer import BYTES, UNKNOWN, MarianTokenizer, Tokenizer
from mt_cli.text.vocabulary import Vocabulary, read_blocks, survey
from mt_cli.training.data import SAMPLE_FILE, CachedCorpus, Extra, TrainingData
from mt_cli.training.distributed import DistContext
from mt_cli.training.loop import Loop
from mt_cli.training.run import Progress
from mt_cli.training.sizing import MAX_EPOCHS
from mt_cli.training.step import Validator
from mt_cli.training.tying import LexiconTying
from mt_cli.translate.loading import open_engine, open_model

# The peak learning rates, as shares of those that the model was first trained with. The more of the new corpus's tokens
# are new pieces, the more there is to learn. Muon's rate is lower, as forgetting comes mostly from the layers.
NEW_SHARES, ADAM_SCALES, MUON_SCALES = (0.1, 0.3), (0.5, 1.25), (0.13, 0.5)
FIXED_VOCABULARY_SCALE = 0.3
EPOCHS = 10  # unless the user gave a budget
REHEARSAL, ANCHOR = 0.5, 0.01
MAX_BATCH_TOKENS = 2048
FINETUNE_DEFAULTS: Settings = {
    "model.dropout": 0.1,
    "train.subword_dropout": 0.0,
    "train.weight_decay": 0.0,  # it would shrink the weights that the new data do not use
    "train.warmup_steps": 10,
}
OLD_DEV_PAIRS = 250
_CHANGEABLE = ("model.dropout", "model.max_length")

MAX_BYTE_SHARE = 0.1  # of the tokens. Bytes lose nothing, but a hanzi takes three
MAX_UNKNOWN_SHARE = 0.01  # an unknown token loses its text
MAX_PIECES_PER_WORD = 3.0


class Initializer(ABC):
    """Where the vocabulary and the weights come from. The trainer calls these hooks in this order."""

    checksum: int | None = None  # of the starting weights, so that a run never resumes from other ones

    def settings(self, chosen: Settings) -> Settings:
        return chosen

    def extras(self, config: Config) -> list[Extra]:
        return []

    @abstractmethod
    def vocabulary(self, corpus: CachedCorpus, config: Config) -> Vocabulary: ...

    def defaults(self, sized: Settings, config: Config) -> Settings:
        return sized

    @abstractmethod
    def model(self, bundle: Bundle, device: torch.device, tying: LexiconTying | None) -> Transformer: ...

    def before_training(
        self, loop: Loop, bundle: Bundle, data: TrainingData, dist: DistContext, device: torch.device
    ) -> None:
        return None

    def after_training(self, bundle: Bundle, progress: Progress) -> Bundle:
        return bundle


class FromScratch(Initializer):
    def vocabulary(self, corpus: CachedCorpus, config: Config) -> Vocabulary:
        return corpus.vocabulary(config.tokenizer)

    def model(self, bundle: Bundle, device: torch.device, tying: LexiconTying | None) -> Transformer:
        model = new_model(bundle).to(device)
        if tying:
            tying.initialise(model)
        return model


class Pretrained(Initializer):
    """The model to fine-tune. It is only ever read."""

    def __init__(self, name: str, run_folder: Path) -> None:
        self.name, self.bundle = name, open_model(name)
        folder, out = self.bundle.folder, run_folder.resolve()
        holders = (folder.resolve(), folder.parent.resolve())  # they differ if the model's folder is a link
        if any(holder.is_relative_to(out) for holder in holders) or out.is_relative_to(folder.resolve()):
            raise UserError(f"Training into {run_folder} would change {name}, the starting model. Give another --out.")
        self.checksum = checksum(self.bundle.weights)
        self._old_dev: list[Pair] = []  # a sample of its own dev set, to measure how much it forgets
        self._old_bleu = 0.0
        self._new_share = 0.0

    def settings(self, chosen: Settings) -> Settings:
        """The user's settings, over those that come with the model. Its shape cannot change."""
        own = flatten(self.bundle.config)
        kept = ("model.", "tokenizer.", "decoding.", "data.direction", "data.script", "train.optimizer")
        settings = {key: own[key] for key in own if key.startswith(kept) and key != "model.dropout"}
        for key in chosen:
            fixed = key.startswith(("model.", "tokenizer.", "data.direction")) and key not in _CHANGEABLE
            if fixed and not _same(key, chosen[key], settings):
                raise UserError(f"{self.name} has {key} {own[key]}, which fine-tuning cannot change. Leave it out.")
        vocabulary, has_sample = self.bundle.vocabulary, self.bundle.run_data(SAMPLE_FILE)
        can_grow = vocabulary.speller is vocabulary.target and not isinstance(vocabulary.source, MarianTokenizer)
        # Old pairs in the other script would teach the model to mix the two.
        rehearses = has_sample and (
            "data.script" not in chosen or _same("data.script", chosen["data.script"], settings)
        )
        settings |= {"train.grow_vocabulary": can_grow, "train.rehearsal": REHEARSAL if rehearses else 0.0} | chosen
        train = build_config(settings).train
        if train.grow_vocabulary and not can_grow:
            raise UserError(f"{self.name} has a kind of vocabulary that cannot grow. Leave train.grow_vocabulary out.")
        if train.rehearsal and not has_sample:
            raise UserError(f"{self.name} has none of its old training pairs to mix in. Leave train.rehearsal out.")
        return {"train.anchor": 0.0 if train.rehearsal else ANCHOR} | settings

    def extras(self, config: Config) -> list[Extra]:
        sample = self.bundle.run_data(SAMPLE_FILE)
        return [Extra(sample, config.train.rehearsal, is_new=False)] if sample and config.train.rehearsal else []

    def vocabulary(self, corpus: CachedCorpus, config: Config) -> Vocabulary:
        """The pieces, the words and the lexicon of both corpora."""
        vocabulary = self.bundle.vocabulary
        source = vocabulary.source
        if isinstance(source, MarianTokenizer) and not config.data.from_chinese and config.data.script != "keep":
            codes = TRADITIONAL if config.data.script == "traditional" else CHINESE
            form = source.form._replace(language=language_token(source.ids, codes) or source.form.language)
            vocabulary = replace(vocabulary, source=MarianTokenizer(source.model, source.pieces, form))
        words, sample = survey(corpus.train_file)
        if config.train.grow_vocabulary:
            from mt_cli.text.growth import grown

            vocabulary = grown(vocabulary, *sample)
            is_new = np.array([piece not in source.ids for piece in vocabulary.source.pieces])
            self._new_share = is_new[list(chain(*vocabulary.source.encode_all([*sample[0], *sample[1]])))].mean()
        english, chinese = sample[::-1] if config.data.from_chinese else sample
        # If the old words are not known, as for a Marian model, no word can be called new.
        words = vocabulary.words and vocabulary.words.joined(words)
        return replace(vocabulary, words=words, profile=learn_profile(english, chinese, vocabulary.profile))

    def defaults(self, sized: Settings, config: Config) -> Settings:
        """`sized` is what training this shape from scratch would get."""
        first = self.bundle.config.train
        grows = config.train.grow_vocabulary
        if first.start_from:  # a fine-tuned model's rates are lowered already
            adam = muon = 1.0
        elif grows:
            adam, muon = (np.interp(self._new_share, NEW_SHARES, scales) for scales in (ADAM_SCALES, MUON_SCALES))
        else:
            adam = muon = FIXED_VOCABULARY_SCALE
        tuned: Settings = {
            "train.learning_rate": float(f"{adam * first.learning_rate:.3g}"),
            "train.muon_learning_rate": float(f"{muon * first.muon_learning_rate:.3g}"),
            "train.lexicon_tying": grows,
            "train.batch_tokens": min(sized.get("train.batch_tokens", config.train.batch_tokens), MAX_BATCH_TOKENS),
            "train.epochs": None if config.train.steps else MAX_EPOCHS if config.train.time else EPOCHS,
        }
        return sized | FINETUNE_DEFAULTS | tuned

    def model(self, bundle: Bundle, device: torch.device, tying: LexiconTying | None) -> Transformer:
        """A new piece's embedding starts from those of the pieces that spelled it."""
        old, new = self.bundle.vocabulary.source, bundle.vocabulary.source
        if bundle.config.train.grow_vocabulary:
            model, weights = new_model(bundle), load_model(self.bundle).state_dict()
            spellings = [[old.ids[piece]] if piece in old.ids else old.spelling(piece) for piece in new.pieces]
            for name, table in model.state_dict().items():
                if name in ("source_embedding", "own_output_weight", "output_bias"):
                    weights[name] = _rows(weights[name], spellings[: len(table)])
            model.load_state_dict(weights)
            return model.to(device)
        return load_model(replace(bundle, folder=self.bundle.folder)).to(device)

    def before_training(
        self, loop: Loop, bundle: Bundle, data: TrainingData, dist: DistContext, device: torch.device
    ) -> None:
        if dist.is_main:
            note(f"Starting from {self.name}.")
            self._inherit_training_keys(bundle)
            if seen := sum(seen_in_training(self.bundle, data.dev) or ()):
                warn(
                    f"{self.name} was trained on {seen:,} of the {len(data.dev):,} dev pairs, which flatters its "
                    "score. Give new pairs with --dev."
                )
            _warn_of_bad_fit(data.corpus.train_file, bundle)
        began = loop.seconds
        if dist.is_main:
            self._score_old_dev(bundle)
        if not loop.progress.validations:
            engine = open_engine(self.bundle, "ct2") if ExportRecord.current(self.bundle.folder) else None
            validator = Validator(self._as_it_was(bundle), data.validation_pairs(), engine)
            loop.validate_start(validator, load_model(self.bundle).to(device))
        loop.reserved_seconds = loop.seconds - began  # both sets are scored again at the end

    def after_training(self, bundle: Bundle, progress: Progress) -> Bundle:
        if not progress.best_step:  # the starting weights were kept, so it has not learned the new words
            bundle = self._as_it_was(bundle)
            bundle.save(self.bundle.weights.read_bytes())
        elif self._old_dev:
            progress.old_dev_bleu = self._old_bleu, _bleu(bundle, self._old_dev)
        return bundle

    def _as_it_was(self, tuned: Bundle) -> Bundle:
        old = self.bundle.vocabulary
        pieces = old if tuned.config.train.grow_vocabulary else tuned.vocabulary  # which may name another language
        return replace(tuned, vocabulary=replace(pieces, words=old.words, profile=old.profile))

    def _inherit_training_keys(self, tuned: Bundle) -> None:
        """So that `mt eval` also knows the test pairs that the starting model was trained on."""
        old, new = (bundle.run_data(TRAINING_KEYS_FILE) for bundle in (self.bundle, tuned))
        if old and new:
            write_bytes(new, np.hstack([read_training_keys(old), read_training_keys(new)]).tobytes())

    def _score_old_dev(self, tuned: Bundle) -> None:
        if pairs := self.bundle.held_out("dev"):
            seen = seen_in_training(tuned, pairs) or [False] * len(pairs)
            unseen = [pair for pair, is_seen in zip(pairs, seen, strict=True) if not is_seen]
            self._old_dev = unseen[:: 1 + len(unseen) // (OLD_DEV_PAIRS + 1)]
        if self._old_dev:
            self._old_bleu = _bleu(self.bundle, self._old_dev)


def _rows(table: Tensor, spellings: list[list[int]]) -> Tensor:
    """For each spelling, the mean of its rows. An id past the table's end is of a piece that only sources had."""
    rows = [
        table[known].mean(0) if (known := [one for one in ids if one < len(table)]) else table.mean(0)
        for ids in spellings
    ]
    return torch.stack(rows)


def _bleu(bundle: Bundle, pairs: Sequence[Pair]) -> float:
    return greedy_bleu(bundle, TorchEngine(load_model(bundle), bundle.vocabulary.target), pairs)[0]


def _same(key: str, value: object, settings: Settings) -> bool:
    """Whether `value`, which may still be text, means what `settings` have."""
    try:
        return build_config(settings | {key: value}) == build_config(settings)
    except UserError:
        return False


def _warn_of_bad_fit(corpus: Path, bundle: Bundle) -> None:
    """Each side is measured by its own tokenizer: a shared vocabulary's target lacks some of the source's pieces."""
    languages = ("Chinese", "English") if bundle.config.data.from_chinese else ("English", "Chinese")
    sides = zip(languages, next(read_blocks(corpus)), (bundle.vocabulary.source, bundle.vocabulary.target), strict=True)
    if found := [misfit for side in sides for misfit in _misfits(*side)]:
        warn(
            f"the starting model's vocabulary fits the new data badly: {'; '.join(found)}. "
            "A model of text more like yours, or one trained without --from, may do better."
        )


def _misfits(language: str, texts: Sequence[str], tokenizer: Tokenizer) -> Iterator[str]:
    pieces = [tokenizer.pieces[token] for ids in tokenizer.encode_all(texts) for token in ids]
    total, bytes_ = max(1, len(pieces)), frozenset(BYTES)
    if (share := pieces.count(UNKNOWN) / total) > MAX_UNKNOWN_SHARE:
        yield f"{share:.0%} of the {language} tokens are unknown to it"
    elif (share := sum(piece in bytes_ for piece in pieces) / total) > MAX_BYTE_SHARE:
        yield f"{share:.0%} of the {language} tokens are bytes of characters that it lacks"
    elif language == "English" and (cuts := total / sum(len(text.split()) for text in texts)) > MAX_PIECES_PER_WORD:
        yield f"an English word takes {cuts:.1f} pieces"
