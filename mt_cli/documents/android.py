"""Android string resources: the strings, plurals and string arrays of a strings.xml."""

import re
from collections.abc import Iterator

from mt_cli.documents import Document, Passage, Slot, Target, UnsupportedFormatError, from_slots
from mt_cli.documents.inline import Code, Inline, Part, with_words
from mt_cli.documents.messages import is_message, with_percents_doubled
from mt_cli.documents.source import Source
from mt_cli.documents.xml import Element, declare_utf8, parse_xml
from mt_cli.io.input_file import InputFile

_SYNTAX = re.compile(r'\\u(?P<code>(?![dD][89a-fA-F])[0-9a-fA-F]{4})|\\(?P<escaped>[^u])|(?P<quote>")|[ \t\n]+')
_TO_ESCAPE = re.compile(r"""\\(?!u[dD][89a-fA-F])|['"\n\t]|^[@?]|[\x00-\x1f\ufffe\uffff]|(?<= ) """)
_ESCAPES = {"\n": r"\n", "\t": r"\t"} | {character: "\\" + character for character in "\\'\"@?"}
_REFERENCE = re.compile(r"\s*[@?][\w.:+*/]+\s*")  # @string/name
_TEMPLATE_ARGUMENT = re.compile(r"\^[1-9]")  # of TextUtils.expandTemplate
_FORMAT_ARGUMENT = re.compile(r"%(?:\d+\$)?[-#+0,(]*\d*(?:\.\d+)?[sdfx%]")


def parse(file: InputFile, target: Target) -> Document:
    source = Source.read(file)
    if "<resources" not in source.text or (root := parse_xml(source.text, file)).name != "resources":
        raise UnsupportedFormatError(file, "the only .xml that mt knows is Android's, whose root is <resources>")
    slots = (_slot(source, key, element) for key, element in _strings(root))
    return from_slots(source, filter(None, slots), declare_utf8(source.text))


def _strings(root: Element) -> Iterator[tuple[str, Element]]:
    for resource in root.children:
        name = "/".join(filter(None, (resource.get("name"), resource.get("product"))))
        if "false" in (resource.get("translatable").lower(), root.get("translatable")):
            continue
        if resource.name == "string" or (resource.name, resource.get("type")) == ("item", "string"):
            yield name, resource
        elif resource.name in ("plurals", "string-array"):
            for index, item in enumerate(resource.children):
                yield f"{name}[{item.get('quantity') or index}]", item


def _slot(source: Source, key: str, element: Element) -> Slot | None:
    inline = Inline(with_words(_TEMPLATE_ARGUMENT, _unescaped(element.parts(_markup))))
    if not inline.has_words or _REFERENCE.fullmatch(element.inner) or not is_message(key, inline.text):
        return None
    is_format = element.get("formatted") != "false" and _FORMAT_ARGUMENT.search(element.inner)

    def write(translation: str) -> str:
        content = element.content(inline, with_percents_doubled(translation) if is_format else translation, _escaped)
        return re.sub(r"\A | \Z", r"\\u0020", content)

    passage = Passage(source.line_at(element.start), inline.text, key, plain=inline.plain, inline=inline)
    return Slot(element.inner_start, element.inner_end, passage, write)


def _markup(element: Element) -> Iterator[Part]:
    if element.name == "g":  # <xliff:g> marks what must not be translated
        yield Code("word", element.raw, text=element.text)
    elif element.inner:
        yield from element.as_pair(_markup)
    else:
        yield Code("break", element.raw, text=" ")


def _unescaped(parts: Iterator[Part]) -> list[Part]:
    """Read the text as Android does: outside quotation marks, a run of spaces is one, and at the ends it is none."""
    is_quoted = False

    def meaning(syntax: re.Match[str]) -> str:
        nonlocal is_quoted
        if syntax["quote"]:
            is_quoted = not is_quoted
            return ""
        if syntax["escaped"]:
            return {"n": "\n", "t": "\t"}.get(syntax["escaped"], syntax["escaped"])
        return chr(int(syntax["code"], 16)) if syntax["code"] else syntax[0] if is_quoted else " "

    items = [part for part in parts if part]
    for index, strip in ((0, str.lstrip), (-1, str.rstrip)) if items else ():
        if isinstance(edge := items[index], str):
            items[index] = strip(edge, " \t\n")
    return [_SYNTAX.sub(meaning, item) if isinstance(item, str) else item for item in items]


def _escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda match: _ESCAPES.get(match[0], f"\\u{ord(match[0]):04x}"), text)
