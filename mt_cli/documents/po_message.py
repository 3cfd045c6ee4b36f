"""What a PO message holds besides words: a menu's mnemonic, code samples and shell commands."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from mt_cli.documents.inline import Code, Inline, Part
from mt_cli.text.chinese import HANZI

_MAX_LABEL = 100  # characters
_QT_MNEMONIC = re.compile(r"(?<!&)&(?![A-Za-z]\w*;)[A-Za-z0-9]")
_GTK_MNEMONIC = re.compile(r"(?<![\w$%{@/.<\\=-])([A-Za-z]*+)(_[A-Za-z0-9])([a-z]*+|[A-Z]{1,4}+)(?![\w(}>/=]|\.\w)")
_TRAILING_MARKS = re.compile(r"(?:\.\.\.|[…：:]{1,2})? *(?=\t|\Z)")  # a shortcut follows a tab
_POD_EMPHASIS = re.compile(r"(?<![\w<])([BI]<)((?:[^<>\n]|<[^<>\n]*+>)++)>")  # as po4a writes a manual page

_PROMPT = re.compile(r"\s*(?:>>>|\$|\.\.\.(?= .*\n)) ")
_COMMENT = re.compile(r"(\s*+#++ ++)(\S.*)")
_LINE_OF_CODE = re.compile(
    r"\s*+(?:#|(?:import|from|raise|return|pass|def|class)\b(?!.*[a-z]{2} [a-z]+ [a-z]+ [a-z]+)"
    r"|(?:if|elif|else|for|while|try|except|finally|with)\b.*:$|[\w.\[\]]++ [-+]?= |[\w.]++\(.*[(),;:]$|[)\]}]|.*[{;]$)"
)
_COMMAND = re.compile(r"\s*+(?:\$ .*|[a-z./~][\w./-]*+(?: [a-z][\w-]*+){0,4} [\[(]?--?[A-Za-z].*)")
_PROSE = re.compile(
    r"(?<!\S)(?:the|an?|is|are|was|be|to|of|or|and|with|without|for|when|if|not|can|cannot|must|only|requires|use"
    r"|option|flag|invalid|unknown|missing)(?!\S)|\w[.!?]$"
)
_SENTENCE = re.compile(r"\s*+[A-Z][a-z]*+,? [a-z]|.*[a-z]{2} [a-z]++[.!?:]$")


class Mnemonics:
    """Finds the marked letter in &File and _File. The other messages tell Save_d from file_name."""

    def __init__(self, messages: Sequence[str]) -> None:
        self._labels = [message for message in messages if len(message) <= _MAX_LABEL]

    def place(self, message: str) -> int | None:
        """Where the message has the mark, if it has one."""
        if len(message) > _MAX_LABEL or HANZI.search(message) or re.search(r"[=`\n]|://|[A-Z]&[A-Z]\b|AT&T", message):
            return None
        if len(marks := list(_QT_MNEMONIC.finditer(message))) == 1:
            return marks[0].start()
        if message.count("_") != 1 or not (word := _GTK_MNEMONIC.search(message)):
            return None
        joined = word[0].replace("_", "")
        is_likely = not word[1] or len(word[1]) == 1 or joined.lower() in self._words
        if _is_surely_marked(word) or (is_likely and self._uses_underscores and message[0].isupper()):
            return word.start(2)
        return None

    @cached_property
    def _uses_underscores(self) -> bool:
        return any(_is_surely_marked(word) for label in self._labels for word in _GTK_MNEMONIC.finditer(label))

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\b[a-z]+\b", re.sub(r"\b_", "", " ".join(self._labels).lower())))


class Message:
    def __init__(self, original: str, mnemonics: Mnemonics) -> None:
        self.original, self._mnemonic = original, ""
        if (place := mnemonics.place(original)) is not None:
            self._mnemonic = f"({original[place : place + 2].upper()})"
            original = original[:place] + original[place + 1 :]
        self._inline = Inline(_parts(original))
        self.text = self._inline.text

    def write(self, translation: str) -> str:
        """Chinese has no letter to mark, so &File becomes 文件(&F)."""
        if translation == self.text:
            return self.original
        text = self._inline.write(translation)
        return _TRAILING_MARKS.sub(lambda end: self._mnemonic + end[0], text, count=1) if self._mnemonic else text


def _is_surely_marked(word: re.Match[str]) -> bool:
    joined = word[0].replace("_", "")
    return joined.istitle() or (not word[1] and (joined.isupper() or word[2][1].isdecimal()) and len(joined) <= 4)


def _parts(message: str) -> Iterator[Part]:
    """Commands and code are copied. The comments between them are words."""
    if _PROMPT.match(message):
        yield Code("break", message)
        return
    lines = message.split("\n")
    filled = [line for line in lines if line.strip()]
    is_sample = len(filled) > 1 and 2 * sum(bool(_LINE_OF_CODE.match(line[:200])) for line in filled) > len(filled)
    in_example = False  # in the lines after a comment or a command
    for index, line in enumerate(lines):
        yield "\n" * bool(index)
        if len(filled) > 1 and (comment := _COMMENT.fullmatch(line)):
            yield from (Code("break", comment[1]), comment[2])
            in_example = True
        elif line.strip() and (is_sample or _is_command(line[:300], in_example)):
            yield Code("break", line)
            in_example = in_example or line.endswith("\\")
        else:
            in_example = in_example and not line.strip()
            yield from _with_pod_codes(line)


def _is_command(line: str, in_example: bool) -> bool:
    return not _SENTENCE.match(line) if in_example else bool(_COMMAND.fullmatch(line) and not _PROSE.search(line))


def _with_pod_codes(line: str) -> Iterator[Part]:
    done = 0
    for found in _POD_EMPHASIS.finditer(line):
        yield line[done : found.start()]
        done = found.end()
        # One word in bold or italics is the name of a command, an option or an argument.
        is_phrase = re.fullmatch(r"[A-Za-z]+(?: [a-z]+)+", found[2])
        yield from (Code("open", found[1]), found[2], Code("close", ">")) if is_phrase else [Code("word", found[0])]
    yield line[done:]
