"""What a catalogue's translator knows: code samples are copied, shortcut keys go last, and % must not stray."""

import re
from collections.abc import Sequence

from mt_cli.text.chinese import HANZI

_PROMPT = re.compile(r"\s*(?:>>>|\$|\.\.\.(?= .*\n)) ")
_LINE_OF_CODE = re.compile(
    r"\s*+(?:#|(?:import|from|raise|return|pass|def|class)\b(?!.*[a-z]{2} [a-z]+ [a-z]+ [a-z]+)"
    r"|(?:if|elif|else|for|while|try|except|finally|with)\b.*:$|[\w.\[\]]++ [-+]?= |[\w.]++\(.*[(),;:]$|[)\]}]|.*[{;]$)"
)
_SHORTCUT = re.compile(r"(?<!&)&(?![A-Za-z]\w*;)([A-Za-z])")
_ENDING = re.compile(r"(?:\.\.\.|[…：:]{1,2})?\Z")
MAX_LABEL = 60  # characters in a menu's item


def for_translation(message: str) -> str:
    if _is_code(message):
        return ""
    return _SHORTCUT.sub(r"\1", message) if _shortcut(message) else message


def as_translation(text: str, message: str, flags: Sequence[str]) -> str:
    if not text:
        return message
    if key := _shortcut(message):
        text = _ENDING.sub(rf"(&{key.upper()})\g<0>", text, count=1) if text != for_translation(message) else message
    if {"c-format", "python-format"} & set(flags):  # "50 percent" may have become 50%
        text = re.sub(r"%%|(?<=\d)%(?![!-~])", "%%", text)
    return text


def _shortcut(message: str) -> str | None:
    """The F of &File, which Chinese writes as 文件(&F)."""
    is_label = len(message) <= MAX_LABEL and not HANZI.search(message) and not re.search(r"[=`\n]|[A-Z]&[A-Z]", message)
    keys = _SHORTCUT.findall(message) if is_label else []
    return keys[0] if len(keys) == 1 else None


def _is_code(message: str) -> bool:
    """Sphinx makes a message of each code block."""
    lines = [line for line in message.split("\n") if line.strip()]
    if _PROMPT.match(message):
        return True
    return len(lines) > 1 and 2 * sum(bool(_LINE_OF_CODE.match(line[:200])) for line in lines) > len(lines)
