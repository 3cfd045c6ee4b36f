"""TSV, CSV and similar files. The separator and the quoting come from the content, not from the file's name."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

from mt_cli.corpus.columns import SAMPLE_ROWS, Cells, Row, looks_like_a_pair, pairs_from_rows, starts_with_header
from mt_cli.corpus.formats import typed
from mt_cli.corpus.labels import label_of, name_both_sides
from mt_cli.corpus.pair import Pair
from mt_cli.errors import UserError
from mt_cli.io.encoding import text_lines
from mt_cli.io.input_file import MAX_LINE_CHARACTERS, InputFile
from mt_cli.text.chinese import HANZI

# Separators that are rare inside sentences come first.
_SEPARATORS = ("\t", " ||| ", "|||", "|", ";", ",")
_CSV_SEPARATORS = (",", ";")  # with these, a quotation mark around a cell is never part of it
_HEADER_LINES = 10
_CR_STAND_IN = "\0"  # csv would end a row at a lone CR; text_lines lets no NUL through


def read(file: InputFile) -> Iterator[Pair]:
    lines = text_lines(file)
    sample = take_sample(lines)
    if len(sample) == 1:  # "CSV (Macintosh)" ends its lines with CR alone
        rows = sample[0].split("\r")
        sample = rows if separator_of_pairs(rows, share=0.6) or typed.reader_for(rows) else sample
    if not any(map(str.strip, sample)):
        return
    separator = _separator_of_header(sample)
    if not separator and (read_typed := typed.reader_for(sample)):
        yield from read_typed(str(file), chain(sample, lines))
        return
    separator = separator or separator_of_pairs(sample) or _commonest_separator(file, sample)
    numbered = _rows(file, chain(sample, lines), separator)
    yield from pairs_from_rows(
        str(file), numbered, None, None if separator == "\t" else separator, file.is_glossary, file.references
    )


def tsv_lines(rows: Iterator[Cells]) -> Iterator[str]:
    """Lines that `read` turns back into `rows`. They are plain, unless they would be misread that way."""
    top = list(islice(rows, SAMPLE_ROWS))
    if starts_with_header(top):  # the pair "English, 中文" would be taken for one
        top.insert(0, ("source", "target"))
    rows = chain(top, rows)
    for cells in rows:
        if '"' in (line := "\t".join(cells)):
            ahead = [cells, *islice(rows, SAMPLE_ROWS)]  # the lines by which `_rows` decides
            needs_quotes = _quotes_its_cells(["\t".join(row) for row in ahead], "\t")
            for row in chain(ahead, rows):
                yield "\t".join(map(_quoted, row) if needs_quotes else row) + "\n"
            return
        yield line + "\n"


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if '"' in cell else cell


def take_sample(lines: Iterator[str]) -> list[str]:
    sample, filled, characters = [], 0, 0
    for line in lines:
        sample.append(line)
        filled += bool(line.strip())
        characters += len(line)
        if filled >= SAMPLE_ROWS or (filled > 1 and characters > MAX_LINE_CHARACTERS):
            break
    return sample


def separator_of_pairs(sample: list[str], share: float = 0.0) -> str | None:
    """The separator that best splits lines into English and Chinese, if it does so in over `share` of them."""
    lines = [line for line in sample if line.strip()]
    counts = {
        separator: sum(separator in line and looks_like_a_pair(line.split(separator)) for line in lines)
        for separator in _SEPARATORS
    }
    if all(re.search(r",[^\s\d]", line) and not re.search(r";\S", line) for line in lines):
        counts[";"] = 0  # a space follows the semicolon of a sentence, but not the comma of a CSV file
    # Commas in English split off "English" cells too, so a rarer separator wins unless it is far behind.
    enough = max(max(counts.values()) / 2, share * len(lines))
    return next((separator for separator, count in counts.items() if count > enough), None)


def _separator_of_header(sample: list[str]) -> str | None:
    top = takewhile(lambda line: not HANZI.search(line), sample[:_HEADER_LINES])
    headers = (mark for line in top for mark in _SEPARATORS if name_both_sides(map(label_of, line.split(mark))))
    return next(headers, None)


def _commonest_separator(file: InputFile, sample: list[str]) -> str:
    separator = max(_SEPARATORS, key=lambda separator: sum(separator in line for line in sample))
    if not any(separator in line for line in sample):
        raise UserError(f"{file} has one column. Put a tab between the English and the Chinese of each line.")
    return separator


def _rows(file: InputFile, lines: Iterator[str], separator: str) -> Iterator[Row]:
    """Until a quotation mark turns up, it makes no difference whether the file quotes its cells."""
    if separator in _CSV_SEPARATORS:
        yield from _quoted_rows(file, lines, separator, 1)
        return
    for number, line in enumerate(lines, 1):
        if '"' in line and len(separator) == 1:
            ahead = [line, *islice(lines, SAMPLE_ROWS)]
            rest = chain(ahead, lines)
            if _quotes_its_cells(ahead, separator):
                yield from _quoted_rows(file, rest, separator, number)
            else:
                yield from enumerate((line.split(separator) for line in rest), number)
            return
        yield number, line.split(separator)


def _quotes_its_cells(lines: list[str], separator: str) -> bool:
    """Whether a spreadsheet wrote these quotation marks, or they are part of the sentences."""
    mark = re.escape(separator)
    inner = '[^"\t]' if separator == "\t" else '[^"]'  # an open quote must not swallow the rows below it
    cell = re.compile(rf'(?:"((?:{inner}|"")*+)"|([^"{mark}\n]*+))[{mark}\n]')
    text, position = "\n".join(lines) + "\n", 0
    quoted: list[str] = []
    bare: list[str] = []
    while match := cell.match(text, position):
        position = match.end()
        if match[1] is None:
            bare.append(match[2])
        else:
            quoted.append(match[1])
    is_truncated = len(lines) > SAMPLE_ROWS and text.count("\n", position) < SAMPLE_ROWS // 10
    if not quoted or (position < len(text) and not is_truncated):
        return False
    if any(character in content for content in quoted for character in ('"', "\n", separator)):
        return True
    quotes_all_text = len(quoted) > 2 and not any(re.search(r"[^\W\d]", content) for content in bare)
    quotes_commas = len(quoted) > 2 and all("," in cell for cell in quoted) and "," not in "".join(bare)
    return quotes_all_text or quotes_commas  # as R does, and as Excel does


def _quoted_rows(file: InputFile, lines: Iterable[str], separator: str, first_line: int) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    ended = (line.replace("\r", _CR_STAND_IN) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, strict=True, skipinitialspace=separator in _CSV_SEPARATORS)
    line = first_line
    try:
        for cells in reader:
            yield line, [cell.replace(_CR_STAND_IN, "\r") for cell in cells]
            line = first_line + reader.line_num
    except csv.Error as error:
        raise UserError(
            f"{file}, line {line}: a quoted cell does not end where it should. "
            'Close the quote, and write a quotation mark inside a cell as "".'
        ) from error
