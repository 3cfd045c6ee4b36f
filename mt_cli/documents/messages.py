"""What the files of a program's messages share: which values are text for people, and how they are keyed."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mt_cli.documents import Document, Passage, Slot, Target, UnsupportedFormatError, from_slots
from mt_cli.documents.inline import Code, Inline, split_at
from mt_cli.documents.source import Edit, Source
from mt_cli.io.input_file import InputFile

_LOCALE = re.compile(r"(?:en|zh)(?:[-_][A-Za-z]{2,4}){0,2}")
_NOT_WORDS = re.compile(
    r"""[a-z\d]++(?:[._/:][a-zA-Z\d]++|-[a-z\d]++(?<!e-mail))++ | \#[\da-fA-F]{3,8} | \w++://\S++
      | ltr | rtl | true | false | null
      | (?=.*(?:yy|YY|MM|dd|DD|mm)) (?:([yYMdDEHhmsaALZ])\1*+o?\b|[\W\d])++   # a date's format""",
    re.VERBOSE,
)
# Under these keys, one word in lower case is a name that a program reads.
_SETTING = re.compile(r"(?:^|[._])(?:id|key|type|kind|icon|slug|href|url|path|layout|color|class|className|variant)$")
_METADATA = re.compile(r"@|\$schema$|_+comments?|//|.*___DESCRIPTION$")  # as in ARB and Docusaurus
_SETTINGS_FILE = re.compile(
    r"(?:package(?:-lock)?|[jt]sconfig(?:\..*)?|composer|mkdocs|_config|hugo|(?:docker-)?compose|pubspec|pnpm-lock)"
)
_SETTINGS_KEYS = {"apiVersion", "openapi", "swagger", "manifest_version", "lockfileVersion"}
_PLURAL_SEPARATOR = re.compile(r" \|+ ")  # "one file | {n} files", in vue-i18n and Polyglot
_MESSAGE_FIELDS = ("message", "defaultMessage")


class Value(NamedTuple):
    """A string in a tree of JSON or YAML."""

    path: tuple[str, ...]
    text: str
    start: int
    end: int
    write: Callable[[str], str]


def from_values(file: InputFile, source: Source, values: Sequence[Value], target: Target) -> Document:
    roots = {value.path[0] for value in values if value.path}
    settings = (value for value in values if len(value.path) == 1 and value.path[0] in _SETTINGS_KEYS)
    if _SETTINGS_FILE.fullmatch(file.unpacked_name.stem) or any(re.search(r"\d", value.text) for value in settings):
        raise UnsupportedFormatError(file, "it holds a tool's settings, not messages")
    # A file that still named the source's locale would replace the program's English messages.
    header = [
        Edit(value.start, value.end, value.write(target.locale))
        for value in values
        if value.path == ("@@locale",) and not target.is_named_by(value.text)
    ]
    if len(roots) == 1 and _LOCALE.fullmatch(root := min(roots)) and all(len(value.path) > 1 for value in values):
        values = [value._replace(path=value.path[1:]) for value in values]  # as Rails has it
        if not target.is_named_by(root) and (
            key := re.search(rf"""(?m)^[-\s{{]*+["']?({root})["']?\s*:""", source.text)
        ):
            header.append(Edit(*key.span(1), target.tag))
    # In Chrome's, Docusaurus's and FormatJS's files, the other fields of a message are notes for the translator.
    messages = [value for value in values if len(value.path) == 2 and value.path[1] in _MESSAGE_FIELDS]
    if messages and {value.path[0] for value in messages} == roots - {"$schema"}:
        values = [value._replace(path=value.path[:1]) for value in messages]
    slots = (_slot(source, value) for value in values if not any(map(_METADATA.match, value.path)))
    return from_slots(source, filter(None, slots), header)


def _slot(source: Source, value: Value) -> Slot | None:
    if not is_message(key := ".".join(value.path), value.text):
        return None
    inline = Inline(split_at(_PLURAL_SEPARATOR, value.text, lambda bar: Code("break", bar[0], text=bar[0])))
    passage = Passage(source.line_at(value.start), inline.text, key, plain=inline.plain)
    return Slot(value.start, value.end, passage, lambda translation: value.write(inline.write(translation)))


def is_message(key: str, text: str) -> bool:
    is_setting = text.isascii() and text.isalpha() and text.islower() and _SETTING.search(key)
    is_code = len(text) < 200 and (_NOT_WORDS.fullmatch(text) or _LOCALE.fullmatch(text))
    return bool(text.strip()) and not is_setting and not is_code


def with_percents_doubled(translation: str) -> str:
    """For a printf format, in which "50 percent" may have become 50%."""
    return re.sub(r"%%|(?<=\d)%(?![!-~])", "%%", translation)
