"""When two sentences count as the same one."""

import re
import unicodedata
import zlib

TRAINING_KEYS_FILE = "train_keys.bin"  # `key_hash` of each training source, then of each target, as int64

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_ASCII_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())


def overlap_key(text: str) -> str:
    """Equal for sentences that differ only in case, spacing, punctuation or character width."""
    if text.isascii():  # the same result, several times faster
        key = text.encode().translate(None, _ASCII_NOT_ALPHANUMERIC).decode().lower()
    else:
        key = unicodedata.normalize("NFKC", _NOT_ALPHANUMERIC.sub("", text)).casefold()
    return key or text.strip()


def key_hash(key: str) -> int:
    """63 bits that, unlike `hash`, are the same in every process, so that they can be stored."""
    encoded = key.encode(errors="replace")
    return zlib.crc32(encoded) << 31 ^ zlib.crc32(encoded[::-1])
