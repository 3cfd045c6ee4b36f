"""gettext catalogues, without their fuzzy, obsolete and untranslated entries."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polib

from mt_cli.corpus.columns import pairs_from_rows
from mt_cli.corpus.decoding import whole_text
from mt_cli.corpus.input_file import InputFile
from mt_cli.corpus.pair import Pair
from mt_cli.errors import UserError


def read(file: InputFile) -> Iterator[Pair]:
    # Chinese has no plural, so its one form translates the English singular as well.
    rows = (
        (entry.linenum or 1, (entry.msgid, entry.msgstr or entry.msgstr_plural.get(0, "")))
        for entry in read_catalogue(whole_text(file), str(file)).translated_entries()
    )
    return pairs_from_rows(str(file), rows, header=("en", "zh"))


def read_catalogue(text: str, name: str) -> polib.POFile:
    with tempfile.TemporaryDirectory() as folder:  # given a string, polib would end lines at U+2028
        copy = Path(folder, "copy.po")
        copy.write_bytes(text.encode())
        try:
            return polib.pofile(str(copy), encoding="utf-8")
        except (OSError, ValueError, LookupError) as error:
            line = re.search(r"\(line (\d+)\)", str(error))
            place = f"{name}, line {line[1]}" if line else name
            raise UserError(f"{place}: not valid gettext syntax. `msgfmt --check` says more.") from error
