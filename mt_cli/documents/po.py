"""gettext catalogues. polib reads them, and only the lines that change are written anew, so a diff stays small."""

import re
from bisect import bisect_left
from collections.abc import Sequence

import polib

from mt_cli.corpus.decoding import whole_text
from mt_cli.corpus.formats.po import read_catalogue
from mt_cli.corpus.input_file import InputFile
from mt_cli.documents import Document, Passage, spliced
from mt_cli.documents.po_header import new_header, plural_forms
from mt_cli.documents.po_messages import as_translation, for_translation

Changes = dict[tuple[int, int], list[str]]


def parse(file: InputFile, language: str) -> Document:
    text = whole_text(file)
    lines, catalogue = text.split("\n") if text else [], read_catalogue(text, str(file))
    header = new_header(catalogue, language, str(file))
    forms = plural_forms(header)
    starts = [index for index, line in enumerate(lines) if re.match(r"\s*msgid\b", line)]
    empty = {
        starts[bisect_left(starts, (entry.linenum or 1) - 1)]: entry
        for entry in catalogue
        if entry.msgid and not (entry.obsolete or entry.msgstr or any(entry.msgstr_plural.values()))
    }
    passages = [
        Passage(start + 1, for_translation(message))
        for start, entry in empty.items()
        for message in _messages(entry, forms)
    ]

    def render(texts: Sequence[str]) -> str:
        changes, remaining, added_header = Changes(), iter(texts), ""
        if header != catalogue.metadata:
            fields = _field("msgstr", "".join(f"{name}: {value}\n" for name, value in header.items()))
            if (start := next((start for start in starts if _is_header(lines, start)), None)) is None:
                added_header = spliced(['msgid ""', *fields, ""], {})
            else:
                changes[_translation_lines(lines, start)] = fields
        for start, entry in empty.items():
            new = []
            for form, message in enumerate(_messages(entry, forms)):
                name = f"msgstr[{form}]" if entry.msgid_plural else "msgstr"
                new += _field(name, as_translation(next(remaining), message, entry.flags))
            changes[_translation_lines(lines, start)] = new
            if not entry.fuzzy:
                changes |= _marked_fuzzy(lines, start)
        return added_header + spliced(lines, changes)

    return Document(passages, render)


def _messages(entry: polib.POEntry, forms: int) -> list[str]:
    """The source for each form. A lone form is made from the plural, as the singular may lack the number."""
    if not entry.msgid_plural:
        return [entry.msgid]
    return [entry.msgid] * (forms > 1) + [entry.msgid_plural] * max(forms - 1, 1)


def _field(name: str, text: str) -> list[str]:
    parts = [f'"{polib.escape(part)}"' for part in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return [f"{name} {parts[0]}"] if len(parts) == 1 else [f'{name} ""', *parts]


def _is_header(lines: list[str], start: int) -> bool:
    message = lines[start : _translation_lines(lines, start)[0]]
    return not re.sub(r'^\s*msgid|["\s]', "", "".join(message))


def _translation_lines(lines: list[str], start: int) -> tuple[int, int]:
    first = start + 1
    while first < len(lines) and not re.match(r"\s*(?:msgstr|msgid\s|msgctxt|#)", lines[first]):
        first += 1
    end = first
    for index in range(first, len(lines)):
        if re.match(r'\s*(?:msgstr|")', lines[index]):
            end = index + 1
        elif lines[index].strip():
            break
    return first, end


def _marked_fuzzy(lines: list[str], start: int) -> Changes:
    """The flags come after the other comments, and before the earlier message and the context."""
    place = start
    for index in range(start - 1, -1, -1):
        line = lines[index].strip()
        if line.startswith("#,"):
            return {(index, index + 1): [f"#, fuzzy,{line[2:]}".removesuffix(",")]}
        if line.startswith(("msgctxt", "#|")):
            place = index
        elif line.startswith(("msgstr", "#~")):
            break
    return {(place, place): ["#, fuzzy"]}
