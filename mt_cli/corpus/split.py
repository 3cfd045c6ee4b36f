"""Splits the clean corpus into training, dev and test sets that share no sentence, and writes them to a folder.

Pairs are held out by a hash of their text, so neither the seed nor the order of lines matters.
"""

import heapq
import tempfile
import zlib
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, compress
from pathlib import Path
from typing import IO

import msgspec

from mt_cli.config import DataConfig, ModelConfig
from mt_cli.corpus import records
from mt_cli.corpus.cleaning import CleanPair, CorpusFilter, normalise
from mt_cli.corpus.pair import Pair, key_hash
from mt_cli.corpus.reading import read_accepted_pairs
from mt_cli.errors import UserError
from mt_cli.io.console import note, warn
from mt_cli.io.files import atomic_write, write_bytes
from mt_cli.text.chinese import OTHER_SCRIPT, is_written_in

ORIGINS_FILE = "origins.jsonl"  # for each row of train.tsv, the file and the line that it came from

LARGEST_HELD_OUT_SET = 1000
TOO_FEW_TO_HOLD_OUT = 100  # pairs; so few could not be scored, and each is needed
_HELD_OUT_SHARE = 0.05
_CANDIDATES = 8 * LARGEST_HELD_OUT_SET
_FEWEST_UNALTERED = 0.25  # below this share, the pairs that needed no fixing are not typical of the corpus
_ALTERED = 1 << 32  # added to a 32-bit rank


def prepare_corpus(data: DataConfig, folder: Path, max_length: int = ModelConfig().max_length) -> records.Audit:
    """Write train.tsv with its keys and origins, dev.jsonl, test.jsonl, dropped.tsv and, last, audit.json."""
    locations = {"dev": data.dev, "test": data.test}
    references = {name: read_references(given, data) for name, given in locations.items() if given}

    with atomic_write(folder / records.DROPPED_FILE) as dropped, tempfile.TemporaryFile(dir=folder) as scratch:
        dropped.write(records.DROPPED_HEADER.encode())
        splitter = Splitter(scratch)
        for pair in chain.from_iterable(references.values()):
            splitter.exclude(normalise(pair, data))  # normalised, so that an overlap is found across scripts too

        def on_drop(reason: str, pair: Pair) -> None:
            dropped.write(records.dropped_row(reason, pair).encode())
            if reason == "duplicate":
                splitter.note_duplicate(pair)

        corpus_filter = CorpusFilter(data, on_drop, max_length)
        for clean in corpus_filter.clean_pairs(references.values(), folder):
            splitter.add(clean)
        corpus_filter.check_losses()

        missing = [name for name in locations if name not in references]
        sets = splitter.hold_out(len(missing), data.held_out)
        references |= {name: list(pairs.values()) for name, pairs in zip(missing, sets, strict=True)}
        held_out = set(chain.from_iterable(sets))  # the indices of the pairs
        if any(map(splitter.is_altered, held_out)):
            note("Cleaning changed most of the pairs, so the dev and test pairs are cleaned in the same way.")

        trained = bytearray(len(splitter))
        with atomic_write(folder / "train.tsv") as train, atomic_write(folder / ORIGINS_FILE) as origins:
            for index, (row, overlaps) in enumerate(splitter.rows()):
                if not overlaps:
                    train.write(row)
                    origins.write(msgspec.json.encode(splitter.origin(index)) + b"\n")
                    trained[index] = True
                elif index not in held_out:
                    corpus_filter.drop("overlap", parse_row(row, *splitter.origin(index)))
        write_bytes(folder / records.TRAINING_KEYS_FILE, splitter.hashes(trained))

    audit = corpus_filter.audit()
    audit.train = audit.kept - len(held_out)
    audit.dev, audit.test = len(references["dev"]), len(references["test"])
    if not audit.train:
        raise UserError(
            f"{', '.join(data.train)}: too few distinct pairs ({len(splitter):,} usable) to train on, once "
            "dev and test sentences are taken out. Add pairs, or give --dev and --test with other sentences."
        )
    for name, pairs in references.items():
        records.write_held_out(folder / f"{name}.jsonl", pairs)
    records.save_audit(audit, folder)
    return audit


def read_references(locations: Sequence[str], data: DataConfig) -> list[Pair]:
    """Read a dev or test set that the user gave. Pairs are not altered, but those with a blank side are left out."""
    pairs: list[Pair] = []
    blank: list[Pair] = []
    for pair in read_accepted_pairs(locations, data):
        (pairs if pair.source.strip() and pair.target.strip() else blank).append(pair)
    name = ", ".join(locations)
    if not pairs:
        raise UserError(f"{name} has no pair with text on both sides. Fill it, or leave it out.")
    if blank:
        warn(f"{blank[0].file}, line {blank[0].line}: a blank side. Left out {len(blank):,} such pair(s).")
    _check_script(name, pairs, data)
    return pairs


def _check_script(name: str, pairs: list[Pair], data: DataConfig) -> None:
    if not data.clean or data.script == "keep" or data.from_chinese:
        return
    other = OTHER_SCRIPT[data.script]
    count = sum(is_written_in(other, pair.target) for pair in pairs)
    mismatch = f"{name}: {count:,} of {len(pairs):,} references are {other}, but training is in {data.script}"
    if count > len(pairs) / 2 and not sum(is_written_in(data.script, p.target) for p in pairs) > count / 4:
        raise UserError(f"{mismatch}. Add --set data.script={other}, or give {data.script} references.")
    if count > len(pairs) / 20:
        warn(f"{mismatch}, so scores will be too low. `mt data check --output` converts a file.")


class Splitter:
    """Keeps the clean pairs in a temporary TSV file, with their hashes and origins in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sources, self._targets = array("q"), array("q")  # hashes of the overlap keys
        self._ranks, self._lines = array("q"), array("q")
        self._file_names: list[str] = []
        self._duplicate_ranks: set[int] = set()
        self._held_sources, self._held_targets = set[int](), set[int]()  # hashes of dev and test sentences

    def __len__(self) -> int:
        return len(self._ranks)

    def add(self, pair: CleanPair) -> None:
        row = _row(pair)
        self._file.write(row)
        is_altered = pair.source != pair.original.source or pair.target != pair.original.target
        self._sources.append(key_hash(pair.source_key))
        self._targets.append(key_hash(pair.target_key))
        self._ranks.append(zlib.crc32(row) + is_altered * _ALTERED)
        self._lines.append(pair.original.line)
        self._file_names.append(pair.original.file)

    def exclude(self, pair: CleanPair) -> None:
        """Keep both sentences of a dev or test pair that the user gave out of training."""
        self._held_sources.add(key_hash(pair.source_key))
        self._held_targets.add(key_hash(pair.target_key))

    def note_duplicate(self, original: Pair) -> None:
        """A pair counts as unaltered if any copy of it is, whichever came first."""
        self._duplicate_ranks.add(zlib.crc32(_row(original)))

    def rows(self) -> Iterator[tuple[bytes, bool]]:
        """Yield each TSV row, and whether it shares a sentence with a dev or test pair."""
        self._file.seek(0)
        for row, source, target in zip(self._file, self._sources, self._targets, strict=True):
            yield row, source in self._held_sources or target in self._held_targets

    def hashes(self, wanted: bytearray) -> bytes:
        """The key hashes of the wanted pairs: first all the sources, then all the targets."""
        return b"".join(array("q", compress(side, wanted)) for side in (self._sources, self._targets))

    def origin(self, index: int) -> tuple[str, int]:
        return self._file_names[index], self._lines[index]

    def is_altered(self, index: int) -> bool:
        rank = self._ranks[index]
        return rank >= _ALTERED and rank - _ALTERED not in self._duplicate_ranks

    def hold_out(self, sets: int, size: int | None) -> list[dict[int, Pair]]:
        """Choose `sets` sets of `size` pairs, by index. No two dev or test pairs share a sentence."""
        if size is None:
            size = min(LARGEST_HELD_OUT_SET, int(len(self) * _HELD_OUT_SHARE)) if len(self) > TOO_FEW_TO_HOLD_OUT else 0
        chosen: list[tuple[int, Pair]] = []
        for index, row in self._candidates() if sets and size else ():
            if self._sources[index] not in self._held_sources and self._targets[index] not in self._held_targets:
                self._held_sources.add(self._sources[index])
                self._held_targets.add(self._targets[index])
                chosen.append((index, parse_row(row, *self.origin(index))))
                if len(chosen) == sets * size:
                    break
        return [dict(chosen[start::sets]) for start in range(sets)]

    def _candidates(self) -> list[tuple[int, bytes]]:
        """List candidates, best first: pairs that cleaning left unchanged, then those that overlap fewest others."""
        ranks = array("q", (rank if self.is_altered(i) else rank % _ALTERED for i, rank in enumerate(self._ranks)))
        if sum(rank < _ALTERED for rank in ranks) < _FEWEST_UNALTERED * len(self):
            ranks = array("q", (rank % _ALTERED for rank in ranks))
        highest = max(heapq.nsmallest(_CANDIDATES, ranks), default=0)
        self._file.seek(0)
        rows = dict(compress(enumerate(self._file), (rank <= highest for rank in ranks)))
        sources, targets = (
            Counter(filter({side[index] for index in rows}.__contains__, side))
            for side in (self._sources, self._targets)
        )

        def preference(index: int) -> tuple[bool, int, int, bytes]:
            sharing = max(sources[self._sources[index]], targets[self._targets[index]])
            return ranks[index] >= _ALTERED, sharing, ranks[index], rows[index]

        return [(index, rows[index]) for index in sorted(rows, key=preference)]


def _row(pair: Pair | CleanPair) -> bytes:
    return f"{pair.source}\t{pair.target}\n".encode()


def parse_row(row: bytes, file: str, line: int) -> Pair:
    source, target = row.decode().removesuffix("\n").split("\t")
    return Pair(source, target, file, line)
