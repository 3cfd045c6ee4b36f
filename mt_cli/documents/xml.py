"""XML as a tree of places in its text, so that it can be edited without being written anew. expat parses it."""

import html
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from xml.parsers import expat

from mt_cli.documents import MAX_NESTING, too_deep
from mt_cli.documents.inline import Code, Inline, Part, split_at
from mt_cli.documents.source import Edit
from mt_cli.errors import UserError
from mt_cli.io.input_file import InputFile

_START_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(r"""\s++([^\s=]++)\s*+=\s*+(?:"[^"]*+"|'[^']*+')""")
_NOT_TEXT = re.compile(r"<!\[CDATA\[(?P<data>.*?)\]\]>|<!--.*?-->|<\?.*?\?>|&(?P<entity>[^;]++);", re.DOTALL)
_ENCODING = re.compile(r"""\s*<\?xml[^>]*?encoding\s*=\s*["']((?!utf-8)[\w.-]+)""", re.IGNORECASE)
_PREDEFINED = {"lt": "<", "gt": ">", "amp": "&", "quot": '"', "apos": "'"}
_LONGEST_ENTITY = 200  # a product's name, as Android projects declare it


@dataclass(slots=True, eq=False)
class Element:
    document: str
    tag: str  # with its prefix
    attributes: dict[str, str]
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    children: list[Element] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.tag.rpartition(":")[2]

    @property
    def prefix(self) -> str:
        return self.tag.removesuffix(self.name)

    @property
    def raw(self) -> str:
        return self.document[self.start : self.end]

    @property
    def inner(self) -> str:
        return self.document[self.inner_start : self.inner_end]

    @property
    def text(self) -> str:
        parts = self.parts(lambda child: iter([child.text]))
        return "".join(part if isinstance(part, str) else part.text for part in parts)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    def find(self, name: str) -> Element | None:
        return next((child for child in self.children if child.name == name), None)

    def descendants(self, name: str) -> Iterator[Element]:
        """Those with this name, except any that are inside another."""
        for child in self.children:
            if child.name == name:
                yield child
            elif child.children:
                yield from child.descendants(name)

    def parts(self, of_child: Callable[[Element], Iterator[Part]]) -> Iterator[Part]:
        done = self.inner_start
        for child in self.children:
            yield from split_at(_NOT_TEXT, self.document[done : child.start], _as_part)
            yield from of_child(child)
            done = child.end
        yield from split_at(_NOT_TEXT, self.document[done : self.inner_end], _as_part)

    def as_pair(self, of_child: Callable[[Element], Iterator[Part]]) -> Iterator[Part]:
        yield Code("open", self.document[self.start : self.inner_start], self.tag)
        yield from self.parts(of_child)
        yield Code("close", self.document[self.inner_end : self.end], self.tag)

    def start_tag(self, changes: Mapping[str, str]) -> str:
        """The start tag, with these attributes set. That of an empty element is given as one that has content."""
        tag = self.document[self.start : self.inner_start].removesuffix(">").removesuffix("/").rstrip()
        new = {name: f' {name}="{html.escape(value)}"' for name, value in changes.items()}
        return _ATTRIBUTE.sub(lambda old: new.pop(old[1], old[0]), tag) + "".join(new.values()) + ">"

    def with_attributes(self, changes: Mapping[str, str]) -> Edit:
        tag = self.start_tag(changes)
        return Edit(self.start, self.inner_start, tag[:-1] + "/>" if self.inner_start == self.end else tag)

    def content(self, inline: Inline, translation: str, own_escape: Callable[[str], str] = str) -> str:
        """The translation of this element's content, as CDATA if that is how the file has it."""
        if (only := _NOT_TEXT.fullmatch(self.inner.strip())) and only["data"] and "]]>" not in only["data"]:
            return "<![CDATA[{}]]>".format(inline.write(translation, own_escape).replace("]]>", "]]]]><![CDATA[>"))
        return inline.write(translation, lambda text: escape(own_escape(text)))


def escape(text: str) -> str:
    return html.escape(text, quote=False).replace("\r", "&#13;")


def declare_utf8(text: str) -> list[Edit]:
    return [Edit(*declared.span(1), "UTF-8")] if (declared := _ENCODING.match(text)) else []


def parse_xml(text: str, file: InputFile) -> Element:
    """Return the root. Entities in text are not expanded, and expat opens no file or URL."""
    # XML allows nothing before the declaration, but people leave a blank line there.
    characters_read = len(text) - len(text.lstrip())
    content, bytes_read = text[characters_read:].encode(), 0
    skipped_lines = text.count("\n", 0, characters_read)
    parser = expat.ParserCreate("utf-8")  # the text is decoded already, whatever the file declares
    opened = [Element(text, "", {}, 0, 0)]

    def place() -> int:
        nonlocal characters_read, bytes_read
        characters_read += len(content[bytes_read : parser.CurrentByteIndex].decode())
        bytes_read = parser.CurrentByteIndex
        return characters_read

    def on_start(tag: str, attributes: dict[str, str]) -> None:
        if len(opened) > MAX_NESTING:
            raise too_deep(file, parser.CurrentLineNumber)
        start_tag = _START_TAG.match(text, place())
        assert start_tag
        opened[-1].children.append(element := Element(text, tag, attributes, *start_tag.span()))
        opened.append(element)

    def on_end(tag: str) -> None:
        element = opened.pop()
        if text[element.inner_start - 2] == "/":
            element.inner_end = element.end = element.inner_start
        else:
            element.inner_end = place()
            element.end = text.index(">", element.inner_end) + 1

    def on_entity(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if is_parameter or value is None or len(value) > _LONGEST_ENTITY or re.search("&(?!amp;)", value):
            raise UserError(f"{file}, line {parser.CurrentLineNumber}: the entity {name} is not a short, plain text.")

    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = on_start, on_end, on_entity
    parser.DefaultHandler = len  # with any default handler, expat leaves entities as they are
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        line, cause = error.lineno + skipped_lines, expat.ErrorString(error.code)
        raise UserError(f"{file}, line {line}: cannot read this XML ({cause}). Fix it, or export it again.") from error
    return opened[0].children[0]


def _as_part(match: re.Match[str]) -> Part:
    if not (entity := match["entity"]):
        return Code("break", match[0]) if match["data"] is None else match["data"]
    if entity[0] == "#":
        return chr(int(entity[2:], 16) if entity[1] == "x" else int(entity[1:].lstrip("0")))
    return _PREDEFINED.get(entity) or Code("word", match[0], text=match[0])
