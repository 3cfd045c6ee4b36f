"""XLIFF 1.2 and 2, without the units that are not translated yet."""

from collections.abc import Iterator

from mt_cli.corpus.columns import Row, pairs_from_rows
from mt_cli.corpus.input_file import InputFile
from mt_cli.corpus.pair import Pair
from mt_cli.corpus.xml_units import line_of, text_of, units

_UNTRANSLATED = ("new", "needs-translation")


def read(file: InputFile) -> Iterator[Pair]:
    return pairs_from_rows(str(file), _rows(file), header=("en", "zh"))


def _rows(file: InputFile) -> Iterator[Row]:
    for unit in units(file, "trans-unit", "segment"):
        target = unit.find("{*}target")
        if target is None or target.get("state") in _UNTRANSLATED or unit.get("translate") == "no":
            continue
        if (translation := text_of(target)).strip():
            yield line_of(unit), (text_of(unit.find("{*}source")), translation)
