"""When two sentences count as the same one."""

import re
import unicodedata

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_ASCII_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())


def overlap_key(text: str) -> str:
    """Equal for sentences that differ only in case, spacing, punctuation or character width."""
    if text.isascii():  # the same result, several times faster
        key = text.encode().translate(None, _ASCII_NOT_ALPHANUMERIC).decode().lower()
    else:
        key = unicodedata.normalize("NFKC", _NOT_ALPHANUMERIC.sub("", text)).casefold()
    return key or text.strip()
