"""The clean corpus, its vocabulary and its token ids, each cached until the data or its settings change."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from itertools import islice, repeat
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec
import numpy as np
from filelock import Timeout

from mt_cli.bundle import reads_matches
from mt_cli.config import Config, DataConfig, TokenizerConfig
from mt_cli.corpus.cleaning import normalise
from mt_cli.corpus.pair import Pair, key_hash, overlap_key, overlap_keys
from mt_cli.corpus.reading import local_files, users_files
from mt_cli.corpus.records import (
    DROPPED_FILE,
    TRAINING_KEYS_FILE,
    dropped_row,
    load_audit,
    read_held_out,
    save_audit,
    write_as_corpus,
)
from mt_cli.corpus.split import ORIGINS_FILE, TOO_FEW_TO_HOLD_OUT, parse_row, prepare_corpus
from mt_cli.errors import UserError
from mt_cli.evaluation.analysis import read_training_keys
from mt_cli.io.files import (
    PARTIAL_SUFFIX,
    atomic_write,
    cache_folder,
    cached_folder,
    digest,
    folder_lock,
    printable,
    write_bytes,
)
from mt_cli.text.vocabulary import BLOCK_BYTES, Vocabulary, learn_vocabulary, read_blocks
from mt_cli.training.augment import augmented_pairs
from mt_cli.training.batches import TokenizedPairs, flattened, tokenize
from mt_cli.training.memory import append_matches, corpus_as_memory

CORPORA_KEPT = 8
SAMPLE_FILE, SAMPLE_BYTES = "sample.tsv", 4_000_000  # of a run's pairs, for fine-tuning to rehearse
MIN_REHEARSED_BYTES, REHEARSED_RATIO = 1_000_000, 4  # or that many times the new pairs
AUGMENTED_BLOCKS = 24  # spread evenly over a larger corpus: they give examples enough, and each costs half a second
_MONO_SUFFIXES = (".txt", ".zh", ".en", ".md", ".markdown", ".mdx", ".html", ".htm", ".docx", ".srt", ".vtt", ".ass")
_TOKEN_FILES = (
    "ids",
    "lengths",
    "augmented_ids",
    "augmented_lengths",
    "augmented_origins",
    "too_long",
    "parts",
)  # int32

type FileHashes = list[list[tuple[Path, str]]]


class Extra(NamedTuple):
    """Pairs that are mixed into the corpus: back-translated ones, or old ones to rehearse."""

    file: Path
    share: float  # of the tokens in an epoch, unless that would repeat them
    is_new: bool  # then the vocabulary is learned from them too


def file_hashes(data: DataConfig) -> FileHashes:
    """The SHA-256 of each file, by the setting that names it."""

    def content(path: Path) -> str:
        if not path.is_file():
            raise UserError(f"{path} is a pipe, and training reads its data twice. Give a file; it may be compressed.")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    kinds = [local_files(files) for files in (data.train, data.dev, data.test)]
    kinds += [local_files(data.memory), mono_files(data.mono)] if data.memory or data.mono else []
    return [[(path, content(path)) for path in paths] for paths in kinds]


def fingerprint(data: DataConfig, hashes: FileHashes | None = None) -> str:
    """A hash of the files' contents, so that moving or touching them changes nothing."""
    return digest([[content for _, content in files] for files in hashes or file_hashes(data)])


def mono_files(locations: Sequence[str]) -> list[Path]:
    """In a folder, the documents and the plain text."""
    files = []
    for location in locations:
        if (folder := Path(location)).is_dir():
            visible = (Path(name) for name in users_files(folder) if "/." not in f"/{name}")
            files += sorted(folder / path for path in visible if path.suffix.lower() in _MONO_SUFFIXES)
        else:
            files += local_files([location])
    return files


class CachedCorpus:
    def __init__(self, data: DataConfig, data_fingerprint: str, max_length: int) -> None:
        # The code is part of the key, so an upgrade never trains on what older rules made.
        package, root = Path(__file__).parent.parent, cache_folder("corpora")
        parts = ("io", "documents", "corpus", "text", "training", "translate/memory")
        code = [path.read_bytes() for part in parts for path in sorted((package / part).rglob("*.py"))]
        key = digest(ascii(data), data_fingerprint, max_length, code)
        self.config = data
        corpora = tuple(dict.fromkeys(data.train + data.memory)) if data.memory else data.train
        if data.weights and len(data.weights) != len(data.train + data.memory):
            raise UserError(
                f"data.weights has {len(data.weights)} number(s), for {len(data.train + data.memory)} corpora. "
                "Give one for each --data, and then for each --memory."
            )
        self.extras: list[Extra] = []
        whole = msgspec.structs.replace(data, train=corpora)
        self.folder = cached_folder(root / key, lambda to: prepare_corpus(whole, to, max_length))
        self.folder.touch()
        self.train_file = self.folder / "train.tsv"
        self._from_chinese = data.from_chinese
        _prune(root)

    @property
    def new_files(self) -> list[Path]:
        return [self.train_file, *(extra.file for extra in self.extras if extra.is_new)]

    @property
    def size(self) -> int:
        """In bytes, of the text that a vocabulary is learned from."""
        return sum(path.stat().st_size for path in self.new_files)

    def held_out_keys(self) -> set[str]:
        """The overlap keys of the dev and test texts, and of each sentence in them."""
        pairs = (pair for split in ("dev", "test") for pair in read_held_out(self.folder / f"{split}.jsonl"))
        forms = (sides for pair in pairs for sides in (pair[:2], normalise(pair, self.config)[:2]))
        return overlap_keys(forms, self._from_chinese)

    def mix_in(self, extra: Extra) -> None:
        """`extra.file` is a prepared TSV. Its pairs that share a side with a dev or test pair are left out."""

        def write(folder: Path) -> None:
            held_out, rng = self.held_out_keys(), Random(0)
            wanted = max(MIN_REHEARSED_BYTES, REHEARSED_RATIO * self.size)  # preparing more would not pay
            share = 1 if extra.is_new else wanted / max(1, extra.file.stat().st_size)
            with extra.file.open("rb") as rows, (folder / "pairs.tsv").open("wb") as kept:
                chosen = (row for row in rows if row.endswith(b"\n") and rng.random() < share)
                sides = ((row, row.decode(errors="replace").split("\t")) for row in chosen)
                kept.writelines(
                    row for row, texts in sides if len(texts) == 2 and held_out.isdisjoint(map(overlap_key, texts))
                )

        with extra.file.open("rb") as file:
            folder = cached_folder(self.folder / f"extra-{hashlib.file_digest(file, 'sha256').hexdigest()[:20]}", write)
        if (folder / "pairs.tsv").stat().st_size:
            self.extras.append(extra._replace(file=folder / "pairs.tsv"))

    def vocabulary(self, config: TokenizerConfig) -> Vocabulary:
        def learn(folder: Path) -> None:
            corpus, *more = self.new_files
            if more:
                with (corpus := folder / "joined.tsv").open("wb") as joined:
                    joined.writelines(path.read_bytes() for path in self.new_files)
            learn_vocabulary(corpus, config, self._from_chinese).save(folder)

        folder = self.folder / f"vocabulary-{digest(config, [path.parent.name for path in self.new_files])}"
        return Vocabulary.load(cached_folder(folder, learn))

    def tokenized(self, vocabulary: Vocabulary, config: Config) -> TrainingData:
        max_length, augment, matches = config.model.max_length, config.train.augment, reads_matches(config, vocabulary)
        extras = [extra.file.parent.name for extra in self.extras]
        folder = self.folder / f"tokens-{digest(vocabulary.files(), max_length, augment, extras)}"
        cached_folder(folder, lambda to: self._write_tokens(vocabulary, max_length, augment, matches, to))
        ids, lengths, augmented_ids, augmented_lengths, origins, too_long, parts = (
            np.memmap(path, np.int32, "r") if path.stat().st_size else np.empty(0, np.int32)
            for path in map(folder.joinpath, _TOKEN_FILES)
        )
        pairs = TokenizedPairs(ids, lengths, TokenizedPairs(augmented_ids, augmented_lengths), origins)
        if self.config.weights or self.extras:
            own = np.array(self.config.weights or [1.0])
            tokens = np.bincount(parts, pairs.lengths[:, 1], len(own) + len(self.extras)).clip(1)  # in each part
            shares = np.array([extra.share for extra in self.extras])
            mixed = (own @ tokens[: len(own)] * shares / (1 - shares) / tokens[len(own) :]).clip(max=1)
            pairs.weights = np.append(own, mixed)[parts]
        if len(too_long) > len(pairs):
            raise UserError(
                f"Only {len(pairs):,} of {len(pairs) + len(too_long):,} pairs are under {max_length} tokens. "
                "Split the text into sentences, or raise model.max_length."
            )
        return TrainingData(self, vocabulary, pairs, read_held_out(self.folder / "dev.jsonl"), set(too_long.tolist()))

    def _write_tokens(
        self, vocabulary: Vocabulary, max_length: int, augment: bool, matches: bool, folder: Path
    ) -> None:
        paths = [self.train_file, *(extra.file for extra in self.extras)]
        stride = 1 + sum(path.stat().st_size for path in paths) // (BLOCK_BYTES * AUGMENTED_BLOCKS)
        blocks, own_parts = (
            ((extra, block) for extra, path in enumerate(paths) for block in read_blocks(path)),
            self._parts(),
        )
        with ExitStack() as stack:
            files = [stack.enter_context((folder / name).open("wb")) for name in _TOKEN_FILES]
            memory = stack.enter_context(corpus_as_memory(self.train_file, self._from_chinese)) if matches else None
            rows_read = pairs_written = 0
            for block, (extra, (sources, targets)) in enumerate(blocks):
                pairs = tokenize(sources, targets, vocabulary, max_length)
                augmented = {}
                if memory and not extra and block % stride == 0:
                    append_matches(pairs, sources, rows_read, memory, vocabulary, max_length)
                if augment and block % stride == 0:
                    texts = [sources[index] for index in pairs], [targets[index] for index in pairs]
                    augmented = augmented_pairs(*texts, vocabulary, max_length, self._from_chinese, Random(block))
                origins = [pairs_written + index for index in augmented]
                too_long = [rows_read + index for index in range(len(sources)) if index not in pairs and not extra]
                parts = (
                    [len(self.config.weights or [1]) - 1 + extra] * len(sources)
                    if extra
                    else list(islice(own_parts, len(sources)))
                )
                arrays = (
                    *flattened(pairs.values()),
                    *flattened(augmented.values()),
                    origins,
                    too_long,
                    [parts[index] for index in pairs],
                )
                for file, array in zip(files, arrays, strict=True):
                    file.write(np.asarray(array, np.int32).tobytes())
                rows_read, pairs_written = rows_read + len(sources), pairs_written + len(pairs)

    def _parts(self) -> Iterator[int]:
        """For each row of the training file, the number of the corpus that it came from, if corpora have weights."""
        if not self.config.weights:
            yield from repeat(0)
        corpora = self.config.train + self.config.memory
        numbers = {
            printable(path): number for number, location in enumerate(corpora) for path in local_files([location])
        }

        @cache
        def number_of(origin: str) -> int:  # an origin may go on with a sheet, a member of a zip, or a partner
            return numbers.get(max((path for path in numbers if origin.startswith(path)), key=len, default=""), 0)

        with (self.folder / ORIGINS_FILE).open("rb") as origins:
            yield from (number_of(msgspec.json.decode(origin)[0]) for origin in origins)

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

    def validation_pairs(self) -> list[Pair]:
        """With no dev set, the first training pairs show how well the model repeats what it is taught."""
        return self.dev or list(self.corpus.rows(set(range(TOO_FEW_TO_HOLD_OUT))))

    def save_records(self, folder: Path) -> None:
        """What a run keeps of its data: the held-out sets, a sample, and an account of the pairs that it leaves out."""
        cache = self.corpus.folder
        for name in ("dev.jsonl", "test.jsonl", TRAINING_KEYS_FILE):
            write_bytes(folder / name, (cache / name).read_bytes())
        with atomic_write(folder / DROPPED_FILE) as dropped, (cache / DROPPED_FILE).open("rb") as earlier:
            shutil.copyfileobj(earlier, dropped)
            dropped.writelines(dropped_row("too_long", pair).encode() for pair in self.corpus.rows(self.too_long))
        audit = load_audit(cache)
        audit.drop_from_training("too_long", len(self.too_long))
        save_audit(audit, folder)
        if blocks := [block for path in self.corpus.new_files[1:] for block in read_blocks(path)]:
            keys = [[key_hash(overlap_key(text)) for block in blocks for text in block[side]] for side in (0, 1)]
            write_bytes(
                folder / TRAINING_KEYS_FILE, np.hstack([read_training_keys(cache / TRAINING_KEYS_FILE), keys]).tobytes()
            )
        real = [self.corpus.train_file, *(extra.file for extra in self.corpus.extras if not extra.is_new)]
        with atomic_write(folder / SAMPLE_FILE) as sample:
            for path in real:
                share, rng = SAMPLE_BYTES / len(real) / path.stat().st_size, Random(0)
                with path.open("rb") as rows:
                    sample.writelines(row for row in rows if rng.random() < share)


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
    for split, path in paths.items():
        if texts(path) and not getattr(data, split):
            copy = corpus.folder / f"{split}-{digest(texts(path))}.jsonl"
            write_as_corpus(copy, read_held_out(path), data.encoding)
            data = msgspec.structs.replace(data, **{split: (str(copy),)})
    return CachedCorpus(data, fingerprint(data), max_length)


def _prune(root: Path) -> None:
    folders = sorted((path for path in root.iterdir() if path.is_dir()), key=lambda path: -path.stat().st_mtime)
    for folder in folders[CORPORA_KEPT:]:
        with suppress(Timeout, OSError), folder_lock(folder, timeout=0):  # another run may be using it
            shutil.rmtree(folder.rename(folder.with_suffix(PARTIAL_SUFFIX)))
