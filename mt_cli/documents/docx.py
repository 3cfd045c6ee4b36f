"""Word documents. The runs of each paragraph are written anew, and all else in the package stays byte for byte."""

import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from io import BytesIO
from itertools import groupby, islice
from typing import Literal, NamedTuple

from mt_cli.documents import Document, Passage, Slot, Target, slot_edits
from mt_cli.documents.inline import Code, Inline, Part
from mt_cli.documents.source import Source
from mt_cli.documents.xml import Element, declare_utf8, escape, parse_xml
from mt_cli.errors import UserError
from mt_cli.io.input_file import DAMAGED_ARCHIVE, MAX_UNSTREAMED_BYTES, MEGABYTE, FileInMemory, InputFile, checked_zip

MAX_UNPACKED_BYTES = 4 * MAX_UNSTREAMED_BYTES  # with its pictures

_TEXT_PART = re.compile(r"word/(?:document|header|footer|footnotes|endnotes)\d*\.xml", re.IGNORECASE)
_WRAPPERS = ("hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "sdtContent", "dir", "bdo")
_BREAKS = ("br", "cr", "tab", "ptab")
_DROPPED = ("proofErr", "lastRenderedPageBreak", "softHyphen")  # Word works these out again
# These show nothing, and may be in the middle of a word. They move to the ends of the passage.
_UNSEEN = re.compile(r"(?:bookmark|commentRange|move\w+Range|perm)(?:Start|End)|commentReference|del|moveFrom")
_PROOFING = re.compile(r'<\w+:(?:lang|noProof)\b[^<>]*/>|<\w+:rFonts \w+:hint="\w+"/>|</?\w+:rPr/?>|\s')
_CODE_STYLE = re.compile(r'[pr]Style \w+:val="[^"]*(?:Code|Verbatim|Preformatted|SourceText)')
_SETTLED = "settled"  # in place of the style of text that is inside a pair which gives it one
_FIELD_WITH_TEXT = re.compile(r"\s*(?:HYPERLINK|TOC)\b")  # other fields compute what they show


class _Text(NamedTuple):
    text: str
    style: str  # its run's <w:rPr>


def parse(file: InputFile, target: Target) -> Document:
    package = file.in_memory()
    if package.content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(f"{file} has a password, or is in Word's old format. Save it as .docx with no password.")
    sources = _read_parts(package)
    slots, number = dict[str, list[Slot]](), 0
    for name, source in sources.items():
        root, slots[name] = parse_xml(source.text, InputFile(file.path, member=name)), []
        for paragraph, stretch in _stretches(root, root.prefix):
            if slot := _slot(paragraph, stretch, number + 1):  # a paragraph's number stands for its line
                slots[name].append(slot)
                number += 1

    def render(texts: Sequence[str]) -> bytes:
        remaining, changed = iter(texts), {}
        for name, source in sources.items():
            if edits := slot_edits(slots[name], list(islice(remaining, len(slots[name])))):
                changed[name] = source.edited(edits + declare_utf8(source.text))
        return _repacked(package, changed) if changed else package.content

    return Document([slot.passage for own in slots.values() for slot in own], render)


def _read_parts(package: FileInMemory) -> dict[str, Source]:
    with checked_zip(package) as archive:
        parts = [archive.getinfo(name) for name in sorted(set(archive.namelist())) if _TEXT_PART.fullmatch(name)]
        if not any("document" in part.filename.lower() for part in parts):
            raise UserError(f"{package} is not a Word document: it has no word/document.xml.")
        for members, limit in ((parts, MAX_UNSTREAMED_BYTES), (archive.infolist(), MAX_UNPACKED_BYTES)):
            if sum(member.file_size for member in members) > limit:
                raise UserError(f"{package} unpacks to over {limit // MEGABYTE} MB. Split it into several files.")
        try:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(damaged)
        except (*DAMAGED_ARCHIVE, NotImplementedError, ValueError) as error:
            raise UserError(f"Cannot read {package}: it is damaged or cut short ({error}).") from error
        contents = {part.filename: archive.read(part) for part in parts}
    return {name: Source.read(FileInMemory(package.path / name, content=xml)) for name, xml in contents.items()}


def _repacked(package: FileInMemory, changed: dict[str, bytes]) -> bytes:
    with checked_zip(package) as old, zipfile.ZipFile(result := BytesIO(), "w") as new:
        for name in dict.fromkeys(old.namelist()):
            content = BytesIO(changed[name]) if name in changed else old.open(name)
            with content, new.open(copy(old.getinfo(name)), "w") as member:
                shutil.copyfileobj(content, member)
    return result.getvalue()


def _stretches(element: Element, w: str) -> Iterator[tuple[Element, list[Element]]]:
    """Each paragraph with its content. A text box has paragraphs of its own, and so divides the one that it is in."""
    if element.tag != f"{w}p":
        for child in element.children:
            yield from _stretches(child, w)
        return
    content = (child for child in element.children if child.name != "pPr")
    for has_text_box, group in groupby(content, lambda child: f"</{w}p>" in child.raw):
        if has_text_box:
            yield from (stretch for child in group for stretch in _stretches(child, w))
        else:
            yield element, list(group)


def _slot(paragraph: Element, stretch: list[Element], number: int) -> Slot | None:
    properties, unseen = paragraph.find("pPr"), list[Code]()
    style, parts = _styled(_content(stretch, unseen))
    inline = Inline(parts)
    if not inline.has_words or (properties and _CODE_STYLE.search(properties.raw)):
        return None
    named_style = properties and properties.find("pStyle")
    level = named_style and re.fullmatch(r"(?:[Hh]eading)?(\d)", named_style.get(f"{paragraph.prefix}val"))
    passage = Passage(number, inline.text, kind=f"h{level[1]}" if level else "p", plain=inline.plain, inline=inline)
    return Slot(stretch[0].start, stretch[-1].end, passage, partial(_runs, inline, style, unseen, paragraph.prefix))


def _content(elements: list[Element], unseen: list[Code]) -> list[_Text | Code]:
    items: list[_Text | Code] = []
    field: list[str] = []  # the runs of a field, as far as they are kept together
    depth, instruction = 0, ""
    atoms = list(_atoms(elements))
    has_text = dict(_bookmarks(element for element, _, _ in atoms))
    for element, style, raw in atoms:
        name = element.name
        step = element.get(f"{element.prefix}fldCharType") if name == "fldChar" else ""
        if field or step == "begin":
            field.append(raw)
            depth += {"begin": 1, "end": -1}.get(step, 0)
            instruction += element.text if name == "instrText" and len(instruction) < 100 else ""
            if not depth or (depth == 1 and step == "separate" and _FIELD_WITH_TEXT.match(instruction)):
                items.append(Code("open" if depth else "word", "".join(field), "field"))
                field, depth, instruction = [], 0, ""
        elif step or name == "instrText":
            items.append(Code("close" if step == "end" else "break", raw, "field"))
        elif name == "t" and element.text.strip() and _CODE_STYLE.search(style):
            items.append(Code("word", raw, text=element.text))
        elif name in ("t", "noBreakHyphen"):
            items.append(_Text(element.text if name == "t" else "-", style))
        elif has_text.get(element):  # a cross-reference shows this text, such as "Figure 1" of a caption
            role: Literal["open", "close"] = "open" if name == "bookmarkStart" else "close"
            items.append(Code(role, raw, f"bookmark {element.get(f'{element.prefix}id')}"))
        elif _UNSEEN.fullmatch(name):
            unseen.append(Code("open" if name.endswith("Start") or element in has_text else "close", raw))
        elif name in _WRAPPERS and element.children:
            items += _wrapped(element, unseen)
        elif name not in _DROPPED:
            items.append(Code("break", raw, text=" ") if name in _BREAKS else Code("word", raw))
    return items + [Code("break", "".join(field))] * bool(field)


def _bookmarks(elements: Iterable[Element]) -> Iterator[tuple[Element, bool]]:
    """Both ends of each bookmark that is wholly among these elements, and whether it holds any text."""
    starts, texts = dict[str, tuple[Element, int]](), 0
    for element in elements:
        texts += element.name in ("t", "fldSimple")
        if element.name == "bookmarkStart":
            starts[element.get(f"{element.prefix}id")] = element, texts
        elif element.name == "bookmarkEnd" and (start := starts.get(element.get(f"{element.prefix}id"))):
            yield from ((end, texts > start[1]) for end in (start[0], element))


def _atoms(elements: list[Element]) -> Iterator[tuple[Element, str, str]]:
    """Each thing in a run, with the run's style and as a run of its own, and each other element."""
    for element in elements:
        if element.name != "r" or element.get("xmlns"):
            yield element, "", element.raw
            continue
        style = properties.raw if (properties := element.find("rPr")) else ""
        for child in element.children:
            if child is not properties:
                yield child, style, f"{element.start_tag({})}{style}{child.raw}</{element.tag}>"


def _wrapped(element: Element, unseen: list[Code]) -> list[_Text | Code]:
    """A link, a tracked insertion or a content control, as a pair of codes with the style of its words."""
    content = [child for child in element.children if not child.name.endswith("Pr")]
    style, parts = _styled(_content(content, unseen))
    if not content or not Inline(parts).has_words:
        return [Code("word", element.raw)]
    opening = Code("open", element.document[element.start : content[0].start], element.tag, style=style)
    closing = Code("close", element.document[content[-1].end : element.end], element.tag, style=style)
    return [opening, *(_Text(part, _SETTLED) if isinstance(part, str) else part for part in parts), closing]


def _styled(items: list[_Text | Code]) -> tuple[str, list[Part]]:
    """The style that most of the text has, and the items with a pair of codes around text in any other."""

    def look(item: _Text | Code) -> str | None:
        return _PROOFING.sub("", item.style) if isinstance(item, _Text) and item.style != _SETTLED else None

    sizes, styles = Counter[str | None](), dict[str | None, str]()
    for item in items:
        if isinstance(item, _Text) and item.style != _SETTLED:
            sizes[look(item)] += len(item.text)
            styles.setdefault(look(item), item.style)
    # Unformatted words are the base if there are any, so that the words which the model adds are not formatted.
    usual = "" if sizes[""] else max(sizes, key=sizes.__getitem__, default=None)
    parts: list[Part] = []
    for own, group in groupby(items, look):
        found = [item.text if isinstance(item, _Text) else item for item in group]
        if own in (None, usual) or not (text := "".join(map(str, found))).strip():
            parts += found
        else:
            before, words, after = text.partition(text.strip())
            parts += before, Code("open", "", "r", style=styles[own]), words, Code("close", "", "r", style=""), after
    return styles.get(usual, ""), parts


def _runs(inline: Inline, style: str, unseen: list[Code], w: str, translation: str) -> str:
    styles, written = [style], [code.raw for code in unseen if code.role == "open"]
    for part in inline.parts(translation):
        if isinstance(part, str):
            written.append(f'<{w}r>{styles[-1]}<{w}t xml:space="preserve">{escape(part)}</{w}t></{w}r>')
            continue
        written.append(part.raw)
        if part.style is not None:
            styles = [*styles, part.style] if part.role == "open" else styles[:-1] or styles
    return "".join(written + [code.raw for code in unseen if code.role == "close"])
