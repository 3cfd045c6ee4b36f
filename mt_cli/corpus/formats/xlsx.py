"""Excel workbooks: every visible sheet that has an English and a Chinese column."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import openpyxl

from mt_cli.corpus.columns import NoPairsError, Row, pairs_from_rows
from mt_cli.corpus.pair import Pair
from mt_cli.errors import UserError
from mt_cli.io.console import warn
from mt_cli.io.input_file import InputFile, checked_zip

_EXCEL_ROWS = 1 << 20


def read(file: InputFile) -> Iterator[Pair]:
    with checked_zip(file), file.path.open("rb") as stored:
        with _library_errors(file), warnings.catch_warnings(action="ignore"):  # about styles that it skips
            workbook = openpyxl.load_workbook(stored, read_only=True, data_only=True, keep_links=False)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            name = f"{file} [{sheet.title}]" if len(sheets) > 1 else str(file)
            try:
                yield from pairs_from_rows(
                    name,
                    _rows(file, sheet),
                    is_glossary=file.is_glossary and len(sheets) == 1,
                    references=file.references,
                )
            except NoPairsError:
                if len(sheets) == 1:
                    raise
                warn(f"Left out {name}: it does not have both an English and a Chinese column.")


def _rows(file: InputFile, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut rows off
    with _library_errors(file):
        for number, values in enumerate(islice(sheet.iter_rows(values_only=True), _EXCEL_ROWS), 1):
            # _x000D_ is Excel's escape for CR, which openpyxl keeps.
            yield number, ["" if value is None else str(value).replace("_x000D_", "\r") for value in values]


@contextmanager
def _library_errors(file: InputFile) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl has no error type of its own
        raise UserError(f"{file} is damaged or is not a workbook. Save it again as .xlsx or .csv.") from error
