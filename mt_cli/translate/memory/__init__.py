"""The translation memory: approved pairs, which are looked up before the model is asked."""

from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath

import msgspec

from mt_cli.bundle import Bundle, damaged, memory_name
from mt_cli.config import DataConfig
from mt_cli.corpus.pair import Pair, overlap_key, overlap_keys
from mt_cli.documents.inline import TAG
from mt_cli.errors import UserError
from mt_cli.io.console import note, warn
from mt_cli.io.files import atomic_write, printable
from mt_cli.text.chinese import HANZI
from mt_cli.text.profile import Entry
from mt_cli.translate.confidence import Match
from mt_cli.translate.memory.adapt import adapted, template, with_spaces_of
from mt_cli.translate.memory.index import MAX_WORDS, Index, Unit
from mt_cli.translate.memory.words import compared_words, literal_kind, split

MIN_SIMILARITY = 0.6  # of a near match: one less the share of words that must be inserted, deleted or replaced
MAX_NEAR_SIMILARITY = 0.99  # 1 is kept for exact matches
FEWEST_MISALIGNED, CHECKED_FOR_ALIGNMENT = 50, 20_000  # pairs


@dataclass(frozen=True)
class Memory:
    indexes: Sequence[Index]  # a later one overrides an earlier one
    from_chinese: bool
    hidden: frozenset[str] = frozenset()  # the overlap keys of sentences that must not be found

    @classmethod
    def of(cls, bundle: Bundle, locations: Sequence[str] = (), encoding: str | None = None) -> Memory:
        """The model's own memory, if it has one, and after it the files at `locations`."""
        data = bundle.config.data
        own = list(_own_indexes(bundle))
        given = (_index(group, msgspec.structs.replace(data, encoding=encoding)) for group in _groups(locations))
        return cls([*own, *given], data.from_chinese)

    def without(self, pairs: Iterable[Pair]) -> Memory:
        """This memory, less every unit that shares a sentence with these pairs."""
        return replace(self, hidden=self.hidden | overlap_keys((pair[:2] for pair in pairs), self.from_chinese))

    def save(self, folder: Path) -> None:
        """As JSON lines, which any later version can read, unlike an index."""
        for number, index in enumerate(self.indexes, 1):
            with atomic_write(folder / memory_name(number)) as file:
                file.writelines(msgspec.json.encode(unit) + b"\n" for unit in index.units())

    @cached_property
    def lexicon(self) -> ChainMap[str, Entry]:
        return ChainMap(*sorted((index.lexicon for index in self.indexes), key=len, reverse=True))

    def exact(self, text: str, context: str = "") -> Match | None:
        if not text.strip() or not (unit := self._unit_for(text, context)):
            return None
        target = unit.target if unit.source == text else with_spaces_of(text, unit.target)
        return Match(unit.source, target, 1.0, unit.origin)

    def approved(self, text: str, context: str = "") -> tuple[str, Match] | None:
        """The translation of an exact match, or of one that can be adapted by rule."""
        if match := self.exact(text, context):
            return match.text, match
        if not (plain := template(text)):
            return None
        words = compared_words(text)
        units = [unit for index in self.indexes[::-1] for unit in self._visible(index.with_template(plain))]
        for source in sorted(dict.fromkeys(unit.source for unit in units), key=lambda one: -_similarity(words, one)):
            if (unit := self._unit_for(source, context)) and (target := adapted(unit.source, unit.target, text)):
                return target, Match(unit.source, unit.target, _similarity(words, source), unit.origin)
        return None

    def nearest(self, text: str, own_origin: str | None = None) -> Match | None:
        """`own_origin` is for training, where a pair must not find its own translation."""
        if not 1 <= len(words := compared_words(text)) <= MAX_WORDS:
            return None
        units = [unit for index in self.indexes[::-1] for unit in index.similar(words)]
        if not TAG.search(text):  # a unit with inline codes has a plain twin, which is the one that a test set hides
            units = [unit for unit in units if not TAG.search(unit.source)]
        near = [(share, unit) for unit in units if (share := _similarity(words, unit.source)) >= MIN_SIMILARITY]
        for share, unit in sorted(near, key=lambda one: -one[0]):
            if own_origin and (unit.origin == own_origin or compared_words(unit.source) == words):
                continue
            if chosen := unit if own_origin else self._latest(unit):
                return Match(chosen.source, chosen.target, share, chosen.origin)
        return None

    def _latest(self, unit: Unit) -> Unit | None:
        """A later file may have corrected it."""
        return self._unit_for(unit.source, "") or (unit if unit.is_part and self._visible([unit]) else None)

    def _unit_for(self, source: str, context: str) -> Unit | None:
        """The context chooses among several translations. Otherwise the latest wins."""
        latest = None
        for index in self.indexes[::-1]:
            if not (units := self._visible(index.same(source, context))):
                continue
            units.sort(key=lambda unit: (unit.context != context, bool(unit.context), unit.source != source))
            # A later pair with no context is a correction, unless this file tells the contexts apart.
            tells_apart = any(unit.target != units[0].target for unit in units)
            is_chosen = context and units[0].context == context and latest and latest.context != context
            if not latest or (is_chosen and (latest.context or tells_apart)):
                latest = units[0]
            if not context:
                break
        return latest

    def _visible(self, units: list[Unit]) -> list[Unit]:
        if not self.hidden:
            return units
        return [unit for unit in units if self.hidden.isdisjoint(map(overlap_key, (unit.source, unit.target)))]


def _similarity(words: list[str], source: str) -> float:
    from rapidfuzz.distance import Levenshtein  # an exact match need not wait for it

    return min(MAX_NEAR_SIMILARITY, round(Levenshtein.normalized_similarity(words, compared_words(source)), 4))


def trained_on(data: DataConfig) -> Memory:
    return Memory([_index(group, data) for group in _groups(data.memory)], data.from_chinese)


def _own_indexes(bundle: Bundle) -> Iterator[Index]:
    """A run reads the files that it was trained with while they exist, so a correction in them takes effect."""
    data, copies = bundle.config.data, bundle.memory_files()
    groups = _groups(data.memory) if copies and copies[0].parent != bundle.folder else []
    for number, copy in enumerate(copies):
        if len(groups) == len(copies) and all(Path(location).exists() for location in groups[number]):
            try:
                yield _index(groups[number], data)
                continue
            except (UserError, OSError) as error:
                warn(f"{error} The run's own copy of that memory is used.")
        yield Index.cached([copy], None, lambda copy=copy: _read_copy(copy), data.from_chinese)  # type: ignore[misc]


def _read_copy(path: Path) -> Iterator[Unit]:
    with path.open("rb") as file:
        try:
            yield from map(msgspec.json.Decoder(Unit).decode, file)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise damaged(path, error) from None


def _groups(locations: Sequence[str]) -> list[list[str]]:
    """Each file of pairs has its own index, so a small one can change without a large one being indexed again.

    Neighbours that may each hold one language, as en.json and zh.json do, are read together.
    """
    groups, was_whole = list[list[str]](), True
    for location in locations:
        is_whole = not _WHOLE_FORMATS.isdisjoint(PurePath(location.lower()).suffixes[-2:])
        if is_whole or was_whole:
            groups.append([])
        groups[-1].append(location)
        was_whole = is_whole
    return groups


_WHOLE_FORMATS = {".tsv", ".csv", ".xlsx", ".jsonl", ".parquet", ".tmx", ".po", ".xliff", ".xlf", ".sdlxliff", ".zip"}


def _index(locations: Sequence[str], data: DataConfig) -> Index:
    files = [Path(location).expanduser() for location in locations]
    if not all(map(Path.is_file, files)):
        from mt_cli.corpus.reading import local_files

        files = local_files(locations)
    if pipe := next((path for path in files if not path.is_file()), None):
        raise UserError(f"{pipe} is a pipe, and a memory is read more than once. Give a file.")
    return Index.cached(files, (data.encoding, data.script), lambda: _read(locations, data), data.from_chinese)


def _read(locations: Sequence[str], data: DataConfig) -> Iterator[Unit]:
    from mt_cli.corpus.alignment import warn_if_misaligned
    from mt_cli.corpus.reading import read_pairs

    first, kept, left_out, names = list[Pair](), 0, Counter[str](), dict[str, str]()
    coded: dict[tuple[str, int], tuple[str, str]] = {}
    for pair in read_pairs(locations, data, is_glossary=True):  # a correction may have no hanzi, as a term may
        is_other_script = pair.script and data.script not in ("keep", pair.script)
        if (
            reason := pair.rejected
            or "other_script" * bool(is_other_script)
            or "blank" * (not all(map(str.strip, pair[:2])))
        ):
            left_out[reason] += 1
            continue
        if (kept := kept + 1) <= CHECKED_FOR_ALIGNMENT:
            first.append(pair)
        elif kept == CHECKED_FOR_ALIGNMENT + 1:
            note(f"Indexing {', '.join(locations)}. This is not repeated unless the files change.")
        if pair.file not in names:  # no folders: a path may hold a user's name
            names[pair.file] = printable(PurePath(pair.file.partition(" + ")[0]).name)
            coded |= _with_inline_codes(pair.file, data)
        origin = f"{names[pair.file]}, line {pair.line}"
        for form in filter(None, (*_forms(pair, data), coded.pop((pair.context, pair.line), None))):
            yield Unit(*form, origin, pair.context)
    reasons = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in left_out.items())
    if not kept and left_out.keys() & {"other_script", "wrong_language"}:
        raise UserError(f"{', '.join(locations)} has no {data.script} Chinese, which this model is for ({reasons}).")
    if left_out:
        note(f"{', '.join(locations)}: left out of the memory: {reasons}.")
    if len(first) >= FEWEST_MISALIGNED:
        warn_if_misaligned(first, data.from_chinese, "its matches will be wrong")


def _forms(pair: Pair, data: DataConfig) -> list[tuple[str, str]]:
    """Chinese has one form for a plural message. It is the singular's too, unless that leaves out the number."""
    if not pair.plural or HANZI.search(pair.plural):
        return [pair[:2]]
    if data.from_chinese:
        return [(pair.source, pair.plural)]
    singular, plural = (sorted(filter(literal_kind, split(text))) for text in (pair.source, pair.plural))
    return [pair[:2]] * (singular == plural) + [(pair.plural, pair.target)]


def _with_inline_codes(file: str, data: DataConfig) -> dict[tuple[str, int], tuple[str, str]]:
    """An XLIFF file's pairs as `mt translate` sees its passages, with numbered tags, by their ids and lines."""
    from mt_cli.documents.xliff import coded_pairs
    from mt_cli.io.input_file import InputFile

    if not file.lower().endswith((".xlf", ".xliff")) or not Path(file).is_file():
        return {}
    try:
        return dict(coded_pairs(InputFile(Path(file), data.encoding)))
    except UserError:  # it is too large to hold whole, or has a fault that costs the streaming reader only one unit
        return {}
