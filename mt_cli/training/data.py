"""The clean corpus, its vocabulary and its token ids, each cached until the data or its settings change."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec
import numpy as np
from filelock import Timeout

from mt_cli.bundle import reads_matches
from mt_cli.config import Config, DataConfig, TokenizerConfig
from mt_cli.corpus.pair import Pair
from mt_cli.corpus.reading import local_files
from mt_cli.corpus.records import DROPPED_FILE, TRAINING_KEYS_FILE, dropped_row, load_audit, read_held_out, save_audit
from mt_cli.corpus.split import ORIGINS_FILE, parse_row, prepare_corpus
from mt_cli.errors import UserError
from mt_cli.io.files import PARTIAL_SUFFIX, atomic_write, cache_folder, cached_folder, digest, folder_lock, write_bytes
from mt_cli.text.vocabulary import BLOCK_BYTES, Vocabulary, learn_vocabulary, read_blocks
from mt_cli.training.augment import augmented_pairs
from mt_cli.training.batches import TokenizedPairs, flattened, tokenize
from mt_cli.training.memory import append_matches, corpus_as_memory

CORPORA_KEPT = 8
AUGMENTED_BLOCKS = 24  # spread evenly over a larger corpus: they give examples enough, and each costs half a second
_TOKEN_FILES = ("ids", "lengths", "augmented_ids", "augmented_lengths", "augmented_origins", "too_long")  # int32


def fingerprint(data: DataConfig) -> str:
    """A hash of the files' contents, so that moving or touching them changes nothing."""

    def content(path: Path) -> str:
        if not path.is_file():
            raise UserError(f"{path} is a pipe, and training reads its data twice. Give a file; it may be compressed.")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    kinds = (data.train, data.dev, data.test, *filter(None, [data.memory]))
    return digest([[content(path) for path in local_files(files)] for files in kinds])


class CachedCorpus:
    def __init__(self, data: DataConfig, data_fingerprint: str, max_length: int) -> None:
        # The code is part of the key, so an upgrade never trains on what older rules made.
        package, root = Path(__file__).parent.parent, cache_folder("corpora")
        parts = ("io", "documents", "corpus", "text", "training", "translate/memory")
        code = [path.read_bytes() for part in parts for path in sorted((package / part).rglob("*.py"))]
        key = digest(ascii(data), data_fingerprint, max_length, code)
        self.config = data
        corpora = tuple(dict.fromkeys(data.train + data.memory)) if data.memory else data.train
        whole = msgspec.structs.replace(data, train=corpora)
        self.folder = cached_folder(root / key, lambda to: prepare_corpus(whole, to, max_length))
        self.folder.touch()
        self.train_file = self.folder / "train.tsv"
        self._from_chinese = data.from_chinese
        _prune(root)

    def vocabulary(self, config: TokenizerConfig) -> Vocabulary:
        folder = self.folder / f"vocabulary-{digest(config)}"
        cached_folder(folder, lambda to: learn_vocabulary(self.train_file, config, self._from_chinese).save(to))
        return Vocabulary.load(folder)

    def tokenized(self, vocabulary: Vocabulary, config: Config) -> "TrainingData":
        max_length, augment, matches = config.model.max_length, config.train.augment, reads_matches(config, vocabulary)
        folder = self.folder / f"tokens-{digest(vocabulary.files(), max_length, augment)}"
        cached_folder(folder, lambda to: self._write_tokens(vocabulary, max_length, augment, matches, to))
        ids, lengths, augmented_ids, augmented_lengths, origins, too_long = (
            np.memmap(path, np.int32, "r") if path.stat().st_size else np.empty(0, np.int32)
            for path in map(folder.joinpath, _TOKEN_FILES)
        )
        pairs = TokenizedPairs(ids, lengths, TokenizedPairs(augmented_ids, augmented_lengths), origins)
        if len(too_long) > len(pairs):
            raise UserError(
                f"Only {len(pairs):,} of {len(pairs) + len(too_long):,} pairs are under {max_length} tokens. "
                "Split the text into sentences, or raise model.max_length."
            )
        return TrainingData(self, vocabulary, pairs, read_held_out(self.folder / "dev.jsonl"), set(too_long.tolist()))

    def _write_tokens(
        self, vocabulary: Vocabulary, max_length: int, augment: bool, matches: bool, folder: Path
    ) -> None:
        stride = 1 + self.train_file.stat().st_size // (BLOCK_BYTES * AUGMENTED_BLOCKS)
        with ExitStack() as stack:
            files = [stack.enter_context((folder / name).open("wb")) for name in _TOKEN_FILES]
            memory = stack.enter_context(corpus_as_memory(self.train_file, self._from_chinese)) if matches else None
            rows_read = pairs_written = 0
            for block, (sources, targets) in enumerate(read_blocks(self.train_file)):
                pairs = tokenize(sources, targets, vocabulary, max_length)
                augmented = {}
                if memory and block % stride == 0:
                    append_matches(pairs, sources, rows_read, memory, vocabulary, max_length)
                if augment and block % stride == 0:
                    texts = [sources[index] for index in pairs], [targets[index] for index in pairs]
                    augmented = augmented_pairs(*texts, vocabulary, max_length, self._from_chinese, Random(block))
                origins = [pairs_written + index for index in augmented]
                too_long = [rows_read + index for index in range(len(sources)) if index not in pairs]
                arrays = *flattened(pairs.values()), *flattened(augmented.values()), origins, too_long
                for file, array in zip(files, arrays, strict=True):
                    file.write(np.asarray(array, np.int32).tobytes())
                rows_read, pairs_written = rows_read + len(sources), pairs_written + len(pairs)

    def rows(self, indices: set[int]) -> Iterator[Pair]:
        """These rows of the training file, with the place in the user's files that each came from."""
        with self.train_file.open("rb") as rows, (self.folder / ORIGINS_FILE).open("rb") as origins:
            for index, row, origin in zip(range(max(indices, default=-1) + 1), rows, origins, strict=False):
                if index in indices:
                    yield parse_row(row, *msgspec.json.decode(origin))


class TrainingData(NamedTuple):
    corpus: CachedCorpus
    vocabulary: Vocabulary
    pairs: TokenizedPairs
    dev: list[Pair]
    too_long: set[int]  # the rows of the corpus that do not fit the model

    def save_records(self, folder: Path) -> None:
        """What a run keeps of its data: the held-out sets, and an account of every pair that it does not train on."""
        cache = self.corpus.folder
        for name in ("dev.jsonl", "test.jsonl", TRAINING_KEYS_FILE):
            write_bytes(folder / name, (cache / name).read_bytes())
        with atomic_write(folder / DROPPED_FILE) as dropped, (cache / DROPPED_FILE).open("rb") as earlier:
            shutil.copyfileobj(earlier, dropped)
            dropped.writelines(dropped_row("too_long", pair).encode() for pair in self.corpus.rows(self.too_long))
        audit = load_audit(cache)
        audit.drop_from_training("too_long", len(self.too_long))
        save_audit(audit, folder)


def prepared_corpus(
    data: DataConfig, data_fingerprint: str, max_length: int, resumed_data: Path | None
) -> CachedCorpus:
    """A resumed run keeps the held-out sets in `resumed_data`, even if an upgrade would now choose other pairs."""
    corpus = CachedCorpus(data, data_fingerprint, max_length)
    paths = {split: resumed_data / f"{split}.jsonl" for split in ("dev", "test")} if resumed_data else {}

    def texts(path: Path) -> list[tuple[str, str]]:
        return [(pair.source, pair.target) for pair in read_held_out(path)]

    if all(not path.exists() or texts(path) == texts(corpus.folder / path.name) for path in paths.values()):
        return corpus
    own = {split: getattr(data, split) or (str(path),) for split, path in paths.items()}
    data = msgspec.structs.replace(data, **own)
    return CachedCorpus(data, fingerprint(data), max_length)


def _prune(root: Path) -> None:
    folders = sorted((path for path in root.iterdir() if path.is_dir()), key=lambda path: -path.stat().st_mtime)
    for folder in folders[CORPORA_KEPT:]:
        with suppress(Timeout, OSError), folder_lock(folder, timeout=0):  # another run may be using it
            shutil.rmtree(folder.rename(folder.with_suffix(PARTIAL_SUFFIX)))
