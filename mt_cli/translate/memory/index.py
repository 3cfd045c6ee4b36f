"""One file of approved translations, indexed by tantivy and kept in the user's cache until the file changes."""

import hashlib
import mmap
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
import tantivy

from mt_cli.corpus.pair import key_hash
from mt_cli.io.files import cache_folder, cached_folder, digest
from mt_cli.text.profile import Entry, learn_profile
from mt_cli.text.sentences import split_sentences
from mt_cli.translate.memory.adapt import template
from mt_cli.translate.memory.words import compared_words, literal_kind, split

INDEX_VERSION = 3  # raise it when the same file would be read or indexed differently
INDEXES_KEPT = 32
HASHED_BYTES = 8 << 20  # a larger file is known by its size and times, as hashing it would slow every command
HEAP_BYTES = 256 << 20
RAREST_BIGRAMS, CANDIDATES, MAX_SAME = 8, 8, 50
MAX_WORDS = 300  # a longer text is matched exactly, or by its sentences
LEXICON_PAIRS, FEWEST_LEXICON_PAIRS = 30_000, 100

_UNITS, _LEXICON, _TANTIVY = "units.jsonl", "lexicon.json", "tantivy"


class Unit(msgspec.Struct, frozen=True, omit_defaults=True):
    """A translation unit: an approved pair."""

    source: str
    target: str
    origin: str = ""  # its file and line
    context: str = ""  # a PO context, or a key
    is_part: bool = False  # one sentence of a longer unit. Nobody approved that pairing, so it is never exact


_DECODER = msgspec.json.Decoder(Unit)


class Index:
    """tantivy finds a unit's offset in a file of JSON lines, where the units are in their original order."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.units_file = folder, folder / _UNITS
        index = tantivy.Index.open(str(folder / _TANTIVY))
        index.config_reader("manual")  # or it starts a thread that watches the folder
        self._schema, self._searcher = index.schema, index.searcher()
        with self.units_file.open("rb") as file:
            self._lines = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if self._searcher.num_docs else b""

    @classmethod
    def cached(
        cls, files: Sequence[Path], settings: object, read: Callable[[], Iterable[Unit]], from_chinese: bool
    ) -> Index:
        """`read` is called only if these files have changed, or have not been read with these settings."""
        root = cache_folder("memories")
        home = root / digest([os.fsencode(path.resolve()) for path in files], settings, from_chinese)
        folder = home / digest(list(map(_stamp, files)), INDEX_VERSION, tantivy.__version__)  # type: ignore[attr-defined]
        if not folder.is_dir():
            cached_folder(folder, lambda to: write_index(read(), to, from_chinese))
            outdated = [path for path in home.iterdir() if path.is_dir() and path != folder and not path.suffix]
            for path in (*outdated, *sorted(root.iterdir(), key=lambda path: -path.stat().st_mtime)[INDEXES_KEPT:]):
                shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            home.touch()
        return cls(folder)

    def units(self) -> Iterator[Unit]:
        with self.units_file.open("rb") as file:
            yield from (unit for unit in map(_DECODER.decode, file) if not unit.is_part)

    @cached_property
    def lexicon(self) -> dict[str, Entry]:
        """It knows the memory's own terms, which the model may never have seen."""
        return msgspec.json.decode((self.folder / _LEXICON).read_bytes(), type=dict[str, Entry])

    def same(self, source: str, context: str) -> list[Unit]:
        """The last units with this source, but for white space around it, and the last that also has this context."""
        found = self._with_key(_source_key(source), MAX_SAME)
        if len(found) == MAX_SAME:
            found += self._with_key(_source_key(source, f"[{context}]"), 1)
        return [unit for unit in found if unit.source.strip() == source.strip()]

    def with_template(self, words: str) -> list[Unit]:
        return self._with_key(key_hash(words), CANDIDATES)

    def similar(self, words: list[str]) -> list[Unit]:
        """The units that share most of the rarest pairs of neighbouring words. Common pairs only cost time."""
        bigrams, count = sorted(set(_bigrams(words))), self._searcher.doc_freq
        if len(bigrams) > RAREST_BIGRAMS:
            counted = sorted((count("bigrams", bigram), bigram) for bigram in bigrams)
            bigrams = [bigram for units, bigram in counted if units][:RAREST_BIGRAMS]
        terms = (tantivy.Query.term_query(self._schema, "bigrams", bigram, "freq") for bigram in bigrams)
        query = tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
        hits = self._searcher.search(query, CANDIDATES, count=False).hits
        offsets = self._searcher.fast_field_values("offset", [address for _, address in hits])
        return [self._unit(offset) for offset in sorted(offsets, reverse=True)]  # type: ignore[type-var, arg-type]

    def _with_key(self, key: int, limit: int) -> list[Unit]:
        if not (count := self._searcher.doc_freq("keys", key)):  # most lookups, and this is quicker than a search
            return []
        query = tantivy.Query.term_query(self._schema, "keys", key)
        hits = self._searcher.search(query, min(count, limit), count=False, order_by_field="offset").hits
        return [self._unit(offset) for offset, _ in hits]

    def _unit(self, offset: int) -> Unit:
        return _DECODER.decode(self._lines[offset : self._lines.find(b"\n", offset)])


def write_index(units: Iterable[Unit], folder: Path, from_chinese: bool, learn_lexicon: bool = True) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("bigrams", tokenizer_name="whitespace", index_option="freq")
    schema.add_integer_field(
        "keys", indexed=True
    )  # hashes of the source, alone and with its context, and of its template
    schema.add_unsigned_field("offset", fast=True)
    (folder / _TANTIVY).mkdir()
    writer = tantivy.Index(schema.build(), str(folder / _TANTIVY)).writer(HEAP_BYTES, 1)
    sample, stride, offset = list[Unit](), 1, 0
    try:
        with (folder / _UNITS).open("wb") as file:
            for count, unit in enumerate(
                part for whole in units for part in (*sentences_of(whole, from_chinese), whole)
            ):
                document, words = tantivy.Document(), compared_words(unit.source)
                document.add_text("bigrams", " ".join(_bigrams(words)) if len(words) <= MAX_WORDS else "")
                if not unit.is_part:
                    document.add_integer("keys", _source_key(unit.source))
                    document.add_integer("keys", _source_key(unit.source, f"[{unit.context}]"))
                    document.add_integer("keys", key_hash(template(unit.source)))
                document.add_unsigned("offset", offset)
                writer.add_document(document)
                offset += file.write(msgspec.json.encode(unit) + b"\n")
                if count % stride == 0:
                    sample.append(unit)
                    if len(sample) > 2 * LEXICON_PAIRS:  # an even sample, whatever the length
                        sample, stride = sample[::2], 2 * stride
        writer.commit()
    finally:
        writer.wait_merging_threads()
    lexicon = {}
    if learn_lexicon and len(sample) >= FEWEST_LEXICON_PAIRS:
        sides = [unit.source for unit in sample], [unit.target for unit in sample]
        lexicon = learn_profile(*(sides[::-1] if from_chinese else sides)).lexicon
    (folder / _LEXICON).write_bytes(msgspec.json.encode(lexicon))


def sentences_of(unit: Unit, from_chinese: bool) -> list[Unit]:
    """The sentences of a longer unit, if they pair up by number, by length, as questions, and by what they copy."""
    languages = ("zh", "en") if from_chinese else ("en", "zh")
    if len(sources := list(split_sentences(unit.source, languages[0]))) < 2:
        return []
    if len(targets := list(split_sentences(unit.target, languages[1]))) != len(sources):
        return []
    ratio = len(unit.target.encode()) / len(unit.source.encode())
    copied = set(filter(literal_kind, set(split(unit.source)).intersection(split(unit.target))))
    parts = []
    for source, target in zip(map(str.strip, sources), map(str.strip, targets), strict=True):
        is_like = 0.55 < (len(target.encode()) + 8) / (ratio * len(source.encode()) + 8) < 1.8
        is_like &= source.endswith(("?", "？")) == target.endswith(("?", "？"))
        if not (is_like and source and target) or any((word in source) != (word in target) for word in copied):
            return []
        parts.append(Unit(source, target, unit.origin, is_part=True))
    return parts


def _bigrams(words: list[str]) -> Iterator[str]:
    return map("+".join, zip(("", *words), (*words, ""), strict=True))


def _source_key(source: str, context: str = "") -> int:
    return key_hash(f"{context}={source.strip()}")


def _stamp(path: Path) -> object:
    """It changes whenever the file does."""
    status = path.stat()
    if status.st_size <= HASHED_BYTES:
        return hashlib.sha256(path.read_bytes()).digest()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
