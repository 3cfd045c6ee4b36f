"""gettext PO files."""

import re
from collections.abc import Iterator

import polib

from mt_cli.corpus.columns import english_first
from mt_cli.corpus.labels import language_of, script_of
from mt_cli.corpus.pair import Pair
from mt_cli.documents.po import read_po
from mt_cli.documents.source import Source
from mt_cli.io.input_file import InputFile


def read(file: InputFile) -> Iterator[Pair]:
    name = str(file)
    po = read_po(Source.read(file).text, name)
    language = po.metadata.get("Language", "")
    return english_first(_pair(entry, name, language) for entry in po if not entry.obsolete)


def _pair(entry: polib.POEntry, file: str, language: str) -> Pair:
    # Chinese has no plural, so its one form translates the English singular as well.
    translation = entry.msgstr or entry.msgstr_plural.get(0, "")
    rejected = "untranslated" if not translation.strip() else "unapproved" if entry.fuzzy else ""
    if re.match(r"[a-z]{2,3}(?![a-z])", language) and not language_of(language):  # as in a project's locale folder
        rejected = "wrong_language"
    context = entry.msgctxt or ""
    return Pair(
        entry.msgid, translation, file, entry.linenum or 1, rejected, script_of(language), context, entry.msgid_plural
    )
