"""Document formats. Each finds the text of a file, to translate or to train from, and puts translations in its place.

To add a format, write a module here with `parse(file, target) -> Document`, and add its extension to
`MODULE_BY_SUFFIX`. `android.py` is a short example. Files that hold both languages are read in `corpus/formats/`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from typing import Literal, NamedTuple

from mt_cli.documents.inline import Inline, has_same_codes
from mt_cli.documents.source import Edit, Source
from mt_cli.errors import UserError
from mt_cli.io.encoding import text_blocks
from mt_cli.io.input_file import InputFile
from mt_cli.text.chinese import HANZI

MODULE_BY_SUFFIX = {
    **dict.fromkeys((".po", ".pot"), "po"),
    **dict.fromkeys((".xliff", ".xlf", ".xlif"), "xliff"),
    **dict.fromkeys((".json", ".arb"), "json"),
    **dict.fromkeys((".yaml", ".yml"), "yaml"),
    ".xml": "android",
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".html", ".htm"), "html"),
    ".docx": "docx",
    **dict.fromkeys((".srt", ".vtt"), "subtitles"),
    **dict.fromkeys((".ass", ".ssa"), "ass"),
}
MAX_NESTING = 100

# Extensions of plain text: none, .txt, a number, and those that corpora have, as in test.en, dev.zh-CN or valid.src.
_PLAIN_SUFFIX = re.compile(
    r"(\.(te?xt|\d+|(en|eng|zh[ost]?|cmn|cn)([-_][a-z]{2,4})*|src|source|tgt|trg|target|ref|hyp|in|input|out|output"
    r"|train|dev|devtest|valid|test|raw|plain|lines|sent|tok|detok))?"
)
# How structured formats begin, for a file whose name does not tell.
_STRUCTURED_START = re.compile(
    r"""\s*(?: <\?xml | <!doctype | <html[\s>] | WEBVTT | %PDF- | \{\\rtf | \#!/ | \[Script\ Info\]
    | (?:\[\s*)? \{\s*"[^"\n]*"\s*: | \[\s*"[^"\n]*"\s*[,\]]   # JSON
    | (?:(?:\#.*)?\n)*+ msg(?:id|ctxt)\ " | \d+\s*\n[\d:,]+\ -->  )""",
    re.VERBOSE | re.IGNORECASE,
)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


class UnsupportedFormatError(UserError):
    """The file is not in a format that can be translated, which is not to say that it is damaged."""

    def __init__(self, file: InputFile, problem: str) -> None:
        super().__init__(
            f"{file}: {problem}. mt translates {', '.join(MODULE_BY_SUFFIX)} and plain text (.txt). "
            "If this file is plain text, add --as-text."
        )


class Target(NamedTuple):
    locale: str  # to translate into: zh_CN, zh_TW or en
    linked: frozenset[str] = frozenset()  # the anchors that other files link to

    @property
    def tag(self) -> str:
        return self.locale.replace("_", "-")

    def is_named_by(self, locale: str) -> bool:
        """Whether a file's own locale, such as zh-Hans or en_GB, is this language in this script."""
        is_traditional = bool(re.match("zh[-_](?:hant|tw|hk|mo)", locale, re.IGNORECASE))
        return locale[:2].lower() == self.locale[:2] and is_traditional == (self.locale == "zh_TW")

    def translates(self, source: str, text: str) -> bool:
        """Whether `text` is in this language and its source is not, whatever language their file claims."""
        return bool(HANZI.search(source)) != bool(HANZI.search(text)) == self.locale.startswith("zh")


class Passage(NamedTuple):
    line: int
    text: str  # what is translated, with any inline codes as numbered tags
    key: str = ""  # a PO context, a JSON or YAML path, an Android name or an XLIFF id
    kind: str = ""  # its place in the structure, such as "h2", "li" or "td"
    plain: str | None = None  # the text without inline codes, if it can have any
    times: tuple[int, int] | None = None  # a subtitle's start and end, in milliseconds
    raw: str = ""  # a PO message as the file has it, with its mnemonic
    inline: Inline | None = None  # its codes, where a translated document's can be matched with them

    @property
    def prose(self) -> str:
        return self.text if self.plain is None else self.plain


class Status(NamedTuple):
    """What a translator's file records of a passage's translation."""

    kind: Literal["exact", "near", "new"] = "new"
    comment: str = ""
    is_raw: bool = False  # it translates `Passage.raw`, so it is written as it is


class Document(NamedTuple):
    passages: list[Passage]
    render: Callable[[Sequence[str]], bytes]  # returns the file, given an accepted translation for each passage
    fits: Callable[[Passage, str], bool] = lambda passage, translation: True  # the format's own part of `accepts`
    notes: Sequence[str] = ()  # what the user should know about this file
    anchors: Sequence[str] = ()  # those that `render` keeps because something links to them
    render_with_status: Callable[[Sequence[str], Sequence[Status]], bytes] | None = None

    def accepts(self, passage: Passage, translation: str) -> bool:
        """Whether the translation can stand in the passage's place without changing the document's structure."""
        if translation == passage.text:
            return True
        controls = _CONTROL.findall(translation)
        if not translation.strip() or (controls and Counter(controls) - Counter(passage.text)):
            return False
        return has_same_codes(passage.text, translation) and self.fits(passage, translation)


class Slot(NamedTuple):
    """The stretch of a file's text that a passage fills."""

    start: int
    end: int
    passage: Passage
    write: Callable[[str], str] = str  # gives a translation in the file's syntax


def from_slots(source: Source, slots: Iterable[Slot], header: Sequence[Edit] = ()) -> Document:
    """A document whose passages are replaced where they stand. `header` is edited too, if any of them changes."""
    slots = list(slots)

    def render(texts: Sequence[str]) -> bytes:
        edits = slot_edits(slots, texts)
        return source.edited([*header, *edits] if edits else [])

    return Document([slot.passage for slot in slots], render)


def slot_edits(slots: Sequence[Slot], texts: Sequence[str]) -> list[Edit]:
    filled = zip(slots, texts, strict=True)
    return [Edit(slot.start, slot.end, slot.write(text)) for slot, text in filled if text != slot.passage.text]


def is_document(file: InputFile) -> bool:
    """False for plain text. Any other format is refused, as translating it line by line would break it."""
    suffix = file.unpacked_name.suffix
    if suffix in MODULE_BY_SUFFIX:
        return True
    if not _PLAIN_SUFFIX.fullmatch(suffix):
        raise UnsupportedFormatError(file, f"mt cannot translate {suffix} files without breaking them")
    if file.path.is_file() and _STRUCTURED_START.match(next(text_blocks(file), "")):  # a pipe cannot be read twice
        raise UnsupportedFormatError(
            file, "its content is structured, not plain text, and translating it line by line would break it"
        )
    return False


def parse(file: InputFile, target: Target) -> Document:
    if not (name := MODULE_BY_SUFFIX.get(file.unpacked_name.suffix)):
        return parse_lines(file)
    document: Document = import_module(f"{__name__}.{name}").parse(file, target)
    return document


def parse_lines(file: InputFile) -> Document:
    """Plain text, in which each line is a passage."""
    source = Source.read(file)
    return from_slots(source, (Slot(*line.span(), Passage(n, line[0])) for n, line in enumerate(source.lines(), 1)))


def too_deep(file: InputFile, line: int) -> UserError:
    return UserError(f"{file}, line {line}: nested over {MAX_NESTING} levels deep, which real files are not.")
