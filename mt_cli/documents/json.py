"""A program's messages in JSON. Strings are replaced where they stand, so layout, order and comments stay."""

import json
import re
from collections.abc import Iterator
from functools import partial

from mt_cli.documents import MAX_NESTING, Document, Target, too_deep
from mt_cli.documents.messages import Value, from_values
from mt_cli.documents.source import Source
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(rf"{_STRING}|[{{}}\[\],:]")
# JSON has neither comments nor trailing commas, but many of its readers take them.
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*+|/\*.*?(?:\*/|\Z))", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])")
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse(file: InputFile, target: Target) -> Document:
    source = Source.read(file)
    text = _TRAILING_COMMA.sub(_blanked, _COMMENT.sub(_blanked, source.text))
    strings = list(_strings(text, source, file))  # first, as it bounds the nesting
    try:
        json.loads(text, parse_int=len, parse_float=len)
    except json.JSONDecodeError as error:
        raise UserError(f"{file}, line {error.lineno}: not valid JSON ({error.msg}). Fix it.") from error
    values = []
    for path, string in strings:
        keys = tuple(str(step) if isinstance(step, int) else json.loads(step) for step in path)
        if not _SURROGATE.search("".join([*keys, value := json.loads(string[0])])):
            values.append(Value(keys, value, *string.span(), partial(json.dumps, ensure_ascii=False)))
    return from_values(file, source, values, target)


def _blanked(match: re.Match[str]) -> str:
    return re.sub(".", " ", match[1]) if match[1] else match[0]


def _strings(text: str, source: Source, file: InputFile) -> Iterator[tuple[tuple[str | int, ...], re.Match[str]]]:
    """Each string that is not a key, with the keys (still quoted) and the indices that lead to it."""
    path: list[str | int] = []
    previous = ""
    for token in _TOKEN.finditer(text):
        if token[0] in "{[":
            path.append(0 if token[0] == "[" else '""')
            if len(path) > MAX_NESTING:
                raise too_deep(file, source.line_at(token.start()))
        elif token[0] in "]}":
            del path[-1:]
        elif token[0] == "," and path and isinstance(path[-1], int):
            path[-1] += 1
        elif token[0][0] == '"':
            if path and isinstance(path[-1], str) and previous != ":":
                path[-1] = token[0]
            else:
                yield tuple(path), token
        previous = token[0]
