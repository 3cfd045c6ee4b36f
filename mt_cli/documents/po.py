"""gettext PO files. polib parses them, and only the lines that change are rewritten, so a diff stays small."""

import re
import tempfile
from bisect import bisect_left
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

import polib

from mt_cli.documents import Document, Passage, Status, Target
from mt_cli.documents.messages import with_percents_doubled
from mt_cli.documents.po_message import Message, Mnemonics
from mt_cli.documents.source import Edit, Source
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile

Changes = dict[tuple[int, int], list[str]]  # new lines, by the range of lines that they replace

COMMENT = "# mt: "  # begins a comment of ours, which the next translation replaces
REPLACED = "# replaced: "  # begins a comment with a fuzzy entry's old text, which may be a person's draft
MAX_PLURAL_FORMS = 6  # Arabic's
_PLURAL_RULES = {"zh": "nplurals=1; plural=0;", "en": "nplurals=2; plural=(n != 1);"}
_PRINTF_FLAGS = {"c-format", "python-format", "php-format", "perl-format", "objc-format", "java-printf-format"}
# These ask the translator for a name or a setting.
_NOT_MESSAGES = re.compile("translator[-_]credits|default:LTR")
_CREDITS_CONTEXTS = ("NAME OF TRANSLATORS", "EMAIL OF TRANSLATORS")
_ESCAPED_BYTES = re.compile(r"\\\\|((?:\\(?:[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{1,2}|a))+)")


def parse(file: InputFile, target: Target) -> Document:
    source = Source.read(file)
    lines, po = source.text.split("\n"), read_po(source.text, str(file))
    entries = [entry for entry in po if entry.msgid and not entry.obsolete]
    is_copy = _is_in_source_language(po.metadata.get("Language", ""), entries, target, str(file))
    keeps_plurals = any(entry.msgid_plural and _is_done(entry, target, is_copy) for entry in entries)
    header = _new_header(po, target, keeps_plurals)
    forms, mnemonics = _plural_forms(header), Mnemonics([entry.msgid for entry in entries])
    starts = [index for index, line in enumerate(lines) if re.match(r"\s*msgid\b", line)]
    wanted = {
        starts[bisect_left(starts, (entry.linenum or 1) - 1)]: (
            entry,
            [Message(text, mnemonics) for text in _source_texts(entry, forms, is_copy)],
        )
        for entry in entries
        if not _is_done(entry, target, is_copy)
        and not (_NOT_MESSAGES.fullmatch(entry.msgid) or entry.msgctxt in _CREDITS_CONTEXTS)
    }
    passages = [
        Passage(start + 1, message.text, entry.msgctxt or "", raw=message.original)
        for start, (entry, messages) in wanted.items()
        for message in messages
    ]

    def render(texts: Sequence[str], statuses: Sequence[Status] = ()) -> bytes:
        changes, remaining = Changes(), zip(texts, statuses or repeat(Status()), strict=False)
        for start, (entry, messages) in wanted.items():
            new, own, replaced = [], [], _translations(entry) if entry.fuzzy else []
            for form, message in enumerate(messages):
                text, status = next(remaining)
                text = text if status.is_raw else message.write(text)
                if _PRINTF_FLAGS.intersection(entry.flags):
                    if status.kind == "exact" and _directives(text) != _directives(message.original):
                        status = Status("near", f"{status.comment}; its % directives differ from the message's")
                    text = text if status.kind == "exact" else with_percents_doubled(text)
                own.append(status)
                replaced = [old for old in replaced if old != text]
                name = f"msgstr[{form}]" if entry.msgid_plural else "msgstr"
                new += _field(name, text)
            changes[_translation_lines(lines, start)] = new
            changes |= _with_status(lines, start, own, replaced)
        if header != po.metadata:
            fields = _field("msgstr", "".join(f"{name}: {value}\n" for name, value in header.items()))
            if (header_start := next((start for start in starts if _is_header(lines, start)), None)) is None:
                top = next((place for place in changes if not place[0]), (0, 0))
                changes[top] = ['msgid ""', *fields, "", *changes.get(top, [])]
            else:
                changes[_translation_lines(lines, header_start)] = fields
        offsets = [0, *(match.end() for match in re.finditer("\n", source.text)), len(source.text)]
        return source.edited(
            Edit(offsets[first], offsets[end], "".join(line + "\n" for line in new))
            for (first, end), new in changes.items()
        )

    stale = sum(entry.fuzzy and bool(_translations(entry)) for entry, _ in wanted.values())
    notes = [f"fuzzy entries were translated again, and are still fuzzy unless approved: {stale:,}."] if stale else []
    return Document(passages, render, _has_same_ends, notes, render_with_status=render)


def read_po(text: str, name: str) -> polib.POFile:
    with tempfile.TemporaryDirectory() as folder:  # given a string, polib would end lines at U+2028
        copy = Path(folder, "copy.po")
        copy.write_bytes(_ESCAPED_BYTES.sub(_unescaped, text).encode())
        try:
            return polib.pofile(str(copy), encoding="utf-8")
        except (OSError, ValueError, LookupError) as error:
            line = re.search(r"\(line (\d+)\)", str(error))
            place = f"{name}, line {line[1]}" if line else name
            raise UserError(f"{place}: not valid gettext syntax. `msgfmt --check` says more.") from error


def _unescaped(match: re.Match[str]) -> str:
    """polib would read the escapes that it does not know, such as \\033, as a backslash and digits."""
    if not match[1]:
        return match[0]
    escapes = match[1].split("\\")[1:]
    content = bytes(7 if one == "a" else int(one[1:], 16) if one[0] == "x" else int(one, 8) for one in escapes)
    try:
        return polib.escape(content.decode())
    except UnicodeDecodeError:
        return polib.escape(content.decode("latin-1"))


def _translations(entry: polib.POEntry) -> list[str]:
    return list(filter(None, [entry.msgstr, *entry.msgstr_plural.values()]))


def _is_done(entry: polib.POEntry, target: Target, is_copy: bool) -> bool:
    """A translator may have started from the English file, and left its header as it was."""
    text = "".join(_translations(entry))
    return bool(text) and not entry.fuzzy and (not is_copy or target.translates(entry.msgid, text))


def _is_in_source_language(stated: str, entries: list[polib.POEntry], target: Target, name: str) -> bool:
    """Whether the msgstr fields hold the source text, as in a project's en.po. Other languages are refused."""
    filled = [entry for entry in entries if _translations(entry) and not _NOT_MESSAGES.fullmatch(entry.msgid)]
    are_copies = all({entry.msgid, entry.msgid_plural}.issuperset(_translations(entry)) for entry in filled)
    if target.is_named_by(stated):  # here a few copies are a translator's choice, as for "OK"
        return are_copies and len(filled) == len(entries) and not any(entry.fuzzy for entry in entries)
    if are_copies or stated[:2].lower() == "en":
        return True
    if stated:
        raise UserError(
            f"{name} holds translations into {stated}, and this model writes {target.locale}. "
            "Give the template (.pot) instead."
        )
    return False


def _source_texts(entry: polib.POEntry, forms: int, is_copy: bool) -> list[str]:
    """The source text for each plural form. A single form uses the plural, as the singular may lack the number."""
    # In the source language's own file, a msgid may be only a key.
    own = _translations(entry) if is_copy and not entry.fuzzy and " " not in entry.msgid else []
    texts = own or [entry.msgid, entry.msgid_plural or entry.msgid]
    return [texts[0]] * (forms > 1) + [texts[-1]] * max(forms - 1, 1) if entry.msgid_plural else texts[:1]


def _directives(text: str) -> list[str]:
    """Those of printf, without their positions. A stray % counts too."""
    return sorted(re.findall(r"%(?:\d+\$)?((?:\(\w+\))?[-+#\d.*hlzj]*[a-zA-Z@]?)", text.replace("%%", "")))


def _has_same_ends(passage: Passage, translation: str) -> bool:
    """msgfmt wants a translation to begin and end with a line break only if its message does."""
    return all((passage.text[end] == "\n") == (translation[end] == "\n") for end in (0, -1))


def _field(name: str, text: str) -> list[str]:
    parts = [f'"{_escaped(part)}"' for part in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return [f"{name} {parts[0]}"] if len(parts) == 1 else [f'{name} ""', *parts]


def _escaped(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", lambda c: r"\a" if c[0] == "\a" else f"\\{ord(c[0]):03o}", polib.escape(text))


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


def _with_status(lines: list[str], start: int, statuses: Sequence[Status], replaced: Sequence[str]) -> Changes:
    """The lines above an entry's msgid, with our comment first. All but approved translations are fuzzy."""
    first = start
    for index in range(start - 1, -1, -1):
        line = lines[index].strip()
        if line.startswith(("msgstr", "#~")):
            break
        if line.startswith(("#", "msgctxt")):
            first = index
    is_approved = all(status.kind == "exact" for status in statuses)
    # gettext keeps a previous msgid only while the entry is fuzzy.
    dropped = (COMMENT, REPLACED, "#|") if is_approved else (COMMENT, REPLACED) if replaced else (COMMENT,)
    above = [line for line in lines[first:start] if not line.lstrip().startswith(dropped)]
    old_flags = [index for index, line in enumerate(above) if line.lstrip().startswith("#,")]
    flags = [flag.strip() for index in old_flags for flag in above[index].lstrip()[2:].split(",") if flag.strip()]
    if is_approved == ("fuzzy" in flags):
        flags = ["fuzzy"] * (not is_approved) + [flag for flag in flags if flag != "fuzzy"]
        # Flags go after the other comments, and before the previous msgid and the context.
        later = (index for index, line in enumerate(above) if line.lstrip().startswith(("#,", "#|", "msgctxt")))
        place = next(later, len(above))
        above[place:] = [f"#, {', '.join(flags)}"] * bool(flags) + [
            one for one in above[place:] if "#," not in one.lstrip()[:2]
        ]
    comments = dict.fromkeys(COMMENT + status.comment for status in statuses if status.comment)
    drafts = [] if is_approved else [REPLACED + _escaped(text) for text in replaced]
    return {(first, start): [*comments, *drafts, *above]}


def _new_header(po: polib.POFile, target: Target, keeps_plurals: bool) -> dict[str, str]:
    """Return the header for the target language. The input may be a template or the source language's PO file."""
    header = dict(po.metadata)
    if is_new := not target.is_named_by(header.get("Language", "")):
        header["Language"] = target.locale
    if not _plural_forms(header) or (is_new and not keeps_plurals):
        header["Plural-Forms"] = _PLURAL_RULES[target.locale[:2]]
    if not re.search("charset=utf-8", header.get("Content-Type", ""), re.IGNORECASE):
        header["Content-Type"] = "text/plain; charset=UTF-8"
    return header


def _plural_forms(header: dict[str, str]) -> int:
    """The number of plural forms that the header states, or 0 if it states none."""
    stated = re.search(rf"nplurals\s*=\s*([1-{MAX_PLURAL_FORMS}])\b", header.get("Plural-Forms", ""))
    return int(stated[1]) if stated else 0
