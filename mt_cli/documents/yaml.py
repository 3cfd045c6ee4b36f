"""A program's messages in YAML. PyYAML finds the values, which are replaced where they stand, each in its own style."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import yaml

from mt_cli.documents import MAX_NESTING, Document, Target, too_deep
from mt_cli.documents.messages import Value, from_values
from mt_cli.documents.source import Source
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STRING = "tag:yaml.org,2002:str"
_PROPERTIES = re.compile(r"(?:[&!]\S*+(?:\s++|#.*+)*+)*+")  # an anchor and a tag


@dataclass
class _Level:
    is_mapping: bool
    is_flow: bool
    nodes: int = 0  # that have ended in it so far
    key: str = ""

    @property
    def is_at_key(self) -> bool:
        return self.is_mapping and self.nodes % 2 == 0


def parse(file: InputFile, target: Target) -> Document:
    source = Source.read(file)
    try:
        return from_values(file, source, list(_values(source.text, file)), target)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else source.line_at(getattr(error, "position", 0))
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise UserError(f"{file}, line {line}: not valid YAML ({cause}). Fix it.") from error


def _values(text: str, file: InputFile) -> Iterator[Value]:
    """Events are read, and no object is built, so an alias is never expanded and a tag never runs."""
    levels, resolver = list[_Level](), yaml.resolver.Resolver()
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            levels.append(_Level(isinstance(event, yaml.MappingStartEvent), bool(event.flow_style)))
            if len(levels) > MAX_NESTING:
                raise too_deep(file, event.start_mark.line + 1 if event.start_mark else 1)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            levels.pop()
        elif isinstance(event, yaml.ScalarEvent) and levels and event.start_mark and event.end_mark:
            tag = event.tag or resolver.resolve(yaml.ScalarNode, event.value, event.implicit)
            if levels[-1].is_at_key:
                levels[-1].key = event.value
            elif tag in (_STRING, "!") and not any(level.is_at_key for level in levels):
                path = tuple(level.key if level.is_mapping else str(level.nodes) for level in levels)
                properties = _PROPERTIES.match(text, event.start_mark.index)
                assert properties
                start = properties.end()
                old = text[start : event.end_mark.index].rstrip(" \n")
                write = partial(_scalar, old, levels[-1].is_flow)
                yield Value(path, event.value, start, start + len(old), write)
        if levels and isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
            levels[-1].nodes += 1


def _scalar(old: str, is_flow: bool, value: str) -> str:
    """`value` in the style of `old`, if it reads back the same. Otherwise in double quotation marks."""
    header, expected = old.partition("\n")[0], value
    if old[0] in "|>" and (indent := re.search(r"\n( +)\S", old)) and not re.match(r".[-+]?\d", header):
        expected = value.rstrip("\n")  # the header says how the block ends
        body = re.sub(r"(?<=[^\n])\n", "\n\n", expected) if old[0] == ">" else expected
        new = header + "\n" + re.sub("(?m)^(?=.)", indent[1], body)
    else:
        new = "'{}'".format(value.replace("'", "''")) if old[0] == "'" else value
    try:
        events = list(yaml.parse(f"[{new}]" if is_flow else f"key: {new}", _LOADER))[4 - is_flow : -3]
    except yaml.YAMLError:
        events = []
    # Text in ASCII could be read as a number, a date or a truth value, unless it is quoted.
    is_plain = new == value and (old[0] in '"|>' or value.isascii() or "\n" in value)
    if not is_plain and [getattr(event, "value", None) for event in events] == [expected]:
        return new
    comment = header[header.find(" #") :] if old[0] in "|>" and " #" in header else ""
    return str(yaml.dump(value, default_style='"', allow_unicode=True, width=1 << 30)).rstrip("\n") + comment
