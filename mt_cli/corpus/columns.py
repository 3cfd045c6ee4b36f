"""Finds the English and the Chinese column of a table or of JSON-like records, by header or by script."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, product

from mt_cli.corpus.labels import label_of, name_both_sides, script_of, scripts_of
from mt_cli.corpus.pair import Pair
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile
from mt_cli.text.chinese import HANZI, LATIN, OTHER_SCRIPT, Script, is_chinese

Cells = Sequence[str]
Row = tuple[int, Cells]  # with its line number
Record = tuple[int, object]  # with its line or position
_Versions = list[tuple[int, Script | None]]  # the Chinese columns: one, or one for each script

SAMPLE_ROWS = 500
_DEEPEST_NESTING = 4
_MOST_FIELDS = 1000
_ID_OR_URL = re.compile(r"\d|://|^\S*[_@]\S*$")
_KEY_HEADER = re.compile(r"(?:(?:string|message|resource)[ _-]?)?(?:key|id|name)|msgctxt|context|resname|identifier")
_NAME_THE_COLUMNS = "Add a header that names two of them en and zh."


class NoPairsError(UserError):
    """The table has no English column, or no Chinese one."""


def pairs_from_rows(
    file: str,
    rows: Iterable[Row],
    header: Cells | None = None,
    separator: str | None = None,
    is_glossary: bool = False,
    references: str = "",
) -> Iterator[Pair]:
    """English-to-Chinese pairs. Give `separator` if a sentence may have been split at it by mistake.

    If `references` names a language, a row gives a pair for each column in that language.
    """
    filled = (row for row in rows if any(map(str.strip, row[1])))
    sample = list(islice(filled, SAMPLE_ROWS))
    if header is None:
        header, sample = _split_off_header(sample)
    if not sample:
        return
    table = [cells for _, cells in sample]
    try:
        englishes, versions = _find_columns(file, header, table, references)
    except NoPairsError:
        if not (is_glossary and _lists_latin_terms(table)):
            raise
        labels = [label_of(name) for name in header]
        is_named = {"source", "target"} <= set(labels)
        english, chinese = (labels.index("source"), labels.index("target")) if is_named else (0, 1)
        englishes, versions = [english], [(chinese, None)]
    width = len(header) or Counter(len(cells) for _, cells in sample).most_common(1)[0][0]
    needed = max(*englishes, *(index for index, _ in versions)) + 1
    keys = (index for index, name in enumerate(header) if _KEY_HEADER.fullmatch(name.strip().lower()))
    # A column of row numbers is no key.
    key = next((index for index in keys if any(LATIN.search("".join(row[index : index + 1])) for row in table)), None)
    for line, cells in chain(sample, filled):
        if separator and any(map(str.strip, cells[width:])):
            raise UserError(
                f"{file}, line {line}: {len(cells)} columns where {width} are expected. "
                f"Put quotes around text that holds {separator!r}."
            )
        if len(cells) < needed:
            cells = [*cells, *[""] * needed]
        if header and cells == header:  # as in files joined with `cat`
            continue
        context = cells[key].strip() if key is not None and key < len(cells) else ""
        for english, (chinese, script) in product(englishes, versions):
            if cells[english].strip() or cells[chinese].strip():
                yield Pair(cells[english], cells[chinese], file, line, "", script, context)


def pairs_from_records(input_file: InputFile, records: Iterable[Record]) -> Iterator[Pair]:
    file = str(input_file)
    flat = ((line, _fields(file, line, record)) for line, record in records)
    sample = list(islice(flat, SAMPLE_ROWS))
    paths = list(dict.fromkeys(path for _, fields in sample for path in fields))[:_MOST_FIELDS]
    if sample and not paths:
        raise UserError(f'{file} has no text in its records. Each should be like {{"en": "…", "zh": "…"}}.')
    are_arrays = all(path[0].isdigit() for path in paths)  # then the first one may be a header
    header = None if are_arrays else [next(filter(label_of, reversed(path)), path[-1]) for path in paths]

    def rows() -> Iterator[Row]:
        for line, fields in chain(sample, flat):
            cells = [fields.get(path, "") for path in paths]
            if not any(cells) and any(fields.values()):
                raise UserError(f"{file}, record {line}: its keys differ from those before it. Give all the same keys.")
            yield line, cells

    yield from pairs_from_rows(file, rows(), header, None, input_file.is_glossary, input_file.references)


def english_first(pairs: Iterator[Pair]) -> Iterator[Pair]:
    """Swap the sides if the sources are the Chinese ones, for formats that only name a source and a target."""
    sample = list(islice(pairs, SAMPLE_ROWS))
    is_reversed = sum(is_chinese(pair.source) - is_chinese(pair.target) for pair in sample) > 0
    yield from map(Pair.swapped, chain(sample, pairs)) if is_reversed else chain(sample, pairs)


def looks_like_a_pair(cells: Cells) -> bool:
    return any(map(is_chinese, cells)) and any(map(_is_english, cells))


def starts_with_header(table: list[Cells]) -> bool:
    return bool(_split_off_header(list(enumerate(table)))[0])


def _is_english(cell: str) -> bool:
    return bool(LATIN.search(cell)) and not HANZI.search(cell)


def _lists_latin_terms(table: list[Cells]) -> bool:
    """True of "k8s, Kubernetes". Other accented text is more likely to be Chinese in the wrong encoding."""
    return max(map(len, table)) > 1 and all("".join(cells).isascii() or cells[:1] == cells[1:2] for cells in table)


def _split_off_header(sample: list[Row]) -> tuple[Cells, list[Row]]:
    """Return the header, which is empty if there is none, and the data rows. Any title rows are left out."""
    pairs_seen = 0
    for index, (_, cells) in enumerate(sample):
        if _is_full_header(cells, sample) or (not pairs_seen and _is_partial_header(cells)):
            return cells, sample[index + 1 :]
        pairs_seen += looks_like_a_pair(cells)
        if pairs_seen == 2:  # one could be a title in both languages
            break
    return (), sample[_count_title_rows(sample) :]


def _is_full_header(cells: Cells, sample: list[Row]) -> bool:
    """True of "English, 中文", but not of the pair "Chinese, 中文", nor of language codes on every row."""
    labels = {
        label
        for index, cell in enumerate(cells)
        if (label := label_of(cell))
        and sum(cell in row[index : index + 1] for _, row in sample) <= max(1, len(sample) / 2)
    }
    return name_both_sides(labels)


def _is_partial_header(cells: Cells) -> bool:
    return any(map(label_of, cells)) and _count_filled(cells) > 1 and not looks_like_a_pair(cells)


def _count_filled(cells: Cells) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _count_title_rows(sample: list[Row]) -> int:
    """A single cell at the top is a title if it has no separator or an empty row follows. Else it is half a pair."""
    titles = 0
    for index, ((line, cells), (next_line, _)) in enumerate(pairwise(sample)):
        if _count_filled(cells) > 1:
            return titles
        if len(cells) == 1 or next_line > line + 1:
            titles = index + 1
    return titles


def _find_columns(file: str, header: Cells, table: list[Cells], references: str) -> tuple[list[int], _Versions]:
    width = max(len(header), *map(len, table))
    names = [*header, *[""] * (width - len(header))]
    labels = [label_of(name) or ("zh" if _names_a_script(name) else None) for name in names]
    columns = [
        [cells[index] for cells in table if index < len(cells) and cells[index].strip()] for index in range(width)
    ]
    if labels.count("en") == labels.count("zh") == 1:
        named_english, named_chinese = labels.index("en"), labels.index("zh")
        if _share(columns[named_english], is_chinese) <= _share(columns[named_chinese], is_chinese):
            return [named_english], [(named_chinese, None)]

    def likeliest(language: str, name: str, candidates: list[int]) -> list[int]:
        if not candidates:
            raise NoPairsError(
                f"{file} has no column of {name} text. Each row needs English and Chinese; "
                "if the file has both, name its encoding, as with --encoding gbk."
            )
        preferences: list[Callable[[int], bool]] = [
            lambda index: labels[index] == language,
            lambda index: labels[index] in ("source", "target"),
            lambda index: labels[index] is not None,
            lambda index: 2 * len(columns[index]) > len(table),  # not an occasional note
            lambda index: _share(columns[index], _ID_OR_URL.search) < 0.9,
            lambda index: 2 * len(set(columns[index])) > len(columns[index]),  # not a category
        ]
        for is_preferred in preferences:
            candidates = list(filter(is_preferred, candidates)) or candidates
        return candidates

    def ambiguity(name: str, candidates: list[int]) -> UserError:
        numbers = " and ".join(str(index + 1) for index in candidates[:5])
        return UserError(f"{file}: columns {numbers} could each be the {name} one. {_NAME_THE_COLUMNS}")

    chinese_shares = [_share(column, is_chinese) for column in columns]
    best_share = max(chinese_shares)
    chinese = likeliest("zh", "Chinese", [i for i, share in enumerate(chinese_shares) if share > best_share / 2])
    scripts = scripts_of([(names[index], "".join(columns[index])) for index in chinese])
    are_named = len(chinese) == 2 or all(script_of(names[index]) for index in chinese)
    are_scripts = len(chinese) > 1 and are_named and set(scripts) == set(OTHER_SCRIPT)
    if len(chinese) > 1 and not are_scripts and references != "zh":
        raise ambiguity("Chinese", chinese)
    latin = [i for i in range(width) if i not in chinese and _share(columns[i], _is_english) > 0.25]
    english = likeliest("en", "English", latin)
    if len(english) > 1 and references != "en":
        raise ambiguity("English", english)
    return english, list(zip(chinese, scripts if are_scripts else [None] * len(chinese), strict=True))


def _names_a_script(name: str) -> bool:
    """True of a header such as "Traditional" or "TW", which leaves the language unsaid."""
    return bool(script_of(name)) and label_of(f"zh {name}") == "zh"


def _share(column: Cells, test: Callable[[str], object]) -> float:
    return sum(bool(test(cell)) for cell in column) / max(len(column), 1)


def _fields(file: str, line: int, record: object) -> dict[tuple[str, ...], str]:
    if not isinstance(record, dict | list | tuple):
        raise UserError(f'{file}, record {line}: not a pair. Write it as {{"en": "…", "zh": "…"}}.')
    return dict(_leaves(record, ()))


def _leaves(value: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict | list | tuple):
        if len(path) < _DEEPEST_NESTING:
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from _leaves(item, (*path, str(key)))
    elif isinstance(value, str | int | float):
        yield path, str(value)
