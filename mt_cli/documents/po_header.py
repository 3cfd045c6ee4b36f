"""A catalogue's header, as it must be once the catalogue is translated."""

import re

import polib

from mt_cli.errors import UserError

MAX_PLURAL_FORMS = 6  # Arabic's
_PLURAL_RULES = {"zh": "nplurals=1; plural=0;", "en": "nplurals=2; plural=(n != 1);"}


def new_header(catalogue: polib.POFile, language: str, name: str) -> dict[str, str]:
    """A template, or the source language's own catalogue, becomes the target language's."""
    header = dict(catalogue.metadata)
    stated = header.get("Language", "").lower()[:2]
    other_script = stated == language[:2] == "zh" and _is_traditional(header["Language"]) != _is_traditional(language)
    if (other_script or (stated and stated not in _PLURAL_RULES)) and catalogue.translated_entries():
        raise UserError(
            f"{name} holds translations into {header['Language']}, and this model writes {language}. "
            "Give the template (.pot) instead."
        )
    is_new = stated != language[:2] or other_script
    if is_new:
        header["Language"] = language
    has_plurals = any(any(entry.msgstr_plural.values()) for entry in catalogue if not entry.obsolete)
    if not plural_forms(header) or (is_new and not has_plurals):
        header["Plural-Forms"] = _PLURAL_RULES[language[:2]]
    if not re.search("charset=utf-8", header.get("Content-Type", ""), re.IGNORECASE):
        header["Content-Type"] = "text/plain; charset=UTF-8"
    return header


def _is_traditional(locale: str) -> bool:
    return bool(re.match("zh[-_](?:hant|tw|hk|mo)", locale, re.IGNORECASE))


def plural_forms(header: dict[str, str]) -> int:
    """0 if the header does not say."""
    stated = re.search(rf"nplurals\s*=\s*([1-{MAX_PLURAL_FORMS}])\b", header.get("Plural-Forms", ""))
    return int(stated[1]) if stated else 0
