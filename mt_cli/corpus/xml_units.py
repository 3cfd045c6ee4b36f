"""Streams the units of an XML file. Entities are refused, and no other file or address is opened."""

from collections.abc import Iterator

from lxml import etree

from mt_cli.corpus.decoding import text_blocks
from mt_cli.corpus.input_file import InputFile
from mt_cli.corpus.limits import MAX_UNSTREAMED_BYTES, MEGABYTE
from mt_cli.errors import UserError

Element = etree._Element

# These hold the formatting codes of the original document, not words.
_NATIVE_CODE = {"bpt", "ept", "it", "ph", "ut"}


def units(file: InputFile, *names: str) -> Iterator[Element]:
    """Each element with one of `names`, in any namespace. It is emptied when the next one is asked for."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        encoding="utf-8",  # the text is decoded already, whatever the file declares
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    held_bytes, has_begun = 0, False
    try:
        for text in text_blocks(file):
            block = (text if has_begun else text.lstrip()).encode()
            has_begun = True
            parser.feed(block)
            held_bytes += len(block)
            for _, unit in parser.read_events():
                assert isinstance(unit, Element)
                _refuse_entities(file, unit)
                yield unit
                held_bytes = 0
                _free(unit)
            if held_bytes > MAX_UNSTREAMED_BYTES:
                raise UserError(f"{file} has over {MAX_UNSTREAMED_BYTES // MEGABYTE} MB with no <{names[0]}> in it.")
        parser.close()
    except etree.XMLSyntaxError as error:
        cause = str(error.msg).partition("\n")[0].partition(", ")[0]
        raise UserError(f"{file}, line {error.lineno}: cannot read this XML ({cause}). Export it again.") from error


def text_of(element: Element | None) -> str:
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        if etree.QName(child).localname not in _NATIVE_CODE:
            parts.append(text_of(child))
        parts.append(child.tail or "")
    return "".join(parts)


def line_of(element: Element) -> int:
    line: object = element.sourceline
    return line if isinstance(line, int) else 0


def _refuse_entities(file: InputFile, unit: Element) -> None:
    if (entity := next(unit.iter(etree.Entity), None)) is not None:
        raise UserError(f"{file}, line {line_of(unit)}: the entity {entity.text} is not read. Write out its text.")


def _free(unit: Element) -> None:
    unit.clear()
    for element in (unit, *unit.iterancestors()):
        while (parent := element.getparent()) is not None and element.getprevious() is not None:
            del parent[0]
