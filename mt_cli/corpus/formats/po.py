"""gettext PO files."""

from collections.abc import Iterator

import polib

from mt_cli.corpus.columns import english_first
from mt_cli.corpus.pair import Pair
from mt_cli.documents.po import read_po
from mt_cli.documents.source import Source
from mt_cli.io.input_file import InputFile


def read(file: InputFile) -> Iterator[Pair]:
    name = str(file)
    return english_first(_pair(entry, name) for entry in read_po(Source.read(file).text, name) if not entry.obsolete)


def _pair(entry: polib.POEntry, file: str) -> Pair:
    # Chinese has no plural, so its one form translates the English singular as well.
    translation = entry.msgstr or entry.msgstr_plural.get(0, "")
    rejected = "untranslated" if not translation.strip() else "unapproved" if entry.fuzzy else ""
    return Pair(
        entry.msgid, translation, file, entry.linenum or 1, rejected, None, entry.msgctxt or "", entry.msgid_plural
    )
