"""The glossary: terms that must always get a given translation."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec

from mt_cli.config import DataConfig
from mt_cli.errors import UserError
from mt_cli.io.console import warn

MAX_TERM_WORDS = 50
GlossarySource = str | os.PathLike[str] | Mapping[str, str]

# A word, or any other character. Chinese has no spaces, so there each character is a word.
_TOKEN = re.compile(r"[^\W_\u2e80-\U0010ffff]+|\S")
_IRREGULAR = {"child": "children", "person": "people", "mouse": "mice", "foot": "feet", "tooth": "teeth"}
_PLURAL_ENDINGS = (
    (re.compile(r"(?<![sxz])(?<![cs]h)$", re.I), "s"),  # pods
    (re.compile(r"(?:(?<=[sxzo])|(?<=[cs]h))$", re.I), "es"),  # boxes
    (re.compile(r"(?<=[^aeiou])y$", re.I), "ies"),  # policies
    (re.compile(r"(?<=[lai])fe?$", re.I), "ves"),  # shelves
    (re.compile(r"(?<=[sx])is$", re.I), "es"),  # analyses
    (re.compile(r"(?<=[dtr])[ei]x$", re.I), "ices"),  # indices
    (re.compile(r"man$", re.I), "men"),  # women
)
# These look like plurals, but are other words.
_NOT_PLURALS = {"news", "goods", "means", "does", "has", "was", "his", "its", "as", "is", "us", "yes", "uses", "odds"}

Words = tuple[str, ...]


class _Entry(NamedTuple):
    written: str  # the term with its capitals, and without its spaces
    translation: str
    is_plural: bool


def _key(tokens: Iterable[str]) -> Words:
    return tuple(token.casefold().replace("’", "'") for token in tokens)


def _plurals(words: Words) -> Iterator[Words]:
    """Yield each form that the plural of a term may have: pod templates, points of sale."""
    for head in {len(words) - 1, words.index("of", 1) - 1 if "of" in words[1:] else len(words) - 1}:
        word = words[head]
        if word.isascii() and word.isalpha():
            forms = {ending.sub(plural, word) for ending, plural in _PLURAL_ENDINGS}
            forms.add(word[0] + _IRREGULAR.get(word.lower(), word)[1:])
            for form in forms - {word}:
                if form.lower() not in _NOT_PLURALS:
                    yield (*words[:head], form, *words[head + 1 :])


class Glossary:
    def __init__(self, entries: Iterable[tuple[str, str, str]]) -> None:
        """Each entry is a term, its translation, and its location for messages. The first entry for a term wins."""
        self._translations: dict[Words, str] = {}
        self._entries: dict[Words, list[_Entry]] = {}  # by the term or its plural, in lower case
        self._lengths: dict[str, set[int]] = {}  # by a term's first word
        skipped = []
        for term, raw_translation, place in entries:
            key, translation = tuple(_TOKEN.findall(term)), " ".join(raw_translation.split())
            if len(key) > MAX_TERM_WORDS:
                raise UserError(f"{place}: a term of over {MAX_TERM_WORDS} words. A glossary lists terms, not texts.")
            if not key or not translation:
                skipped.append(f"{place}: one side is blank")
            elif (earlier := self._translations.setdefault(key, translation)) != translation:
                skipped.append(f"{place}: {term.strip()!r} is {earlier} already")
            else:
                for form in (key, *_plurals(key)):
                    folded = _key(form)
                    self._entries.setdefault(folded, []).append(_Entry("".join(form), translation, form != key))
                    self._lengths.setdefault(folded[0], set()).add(len(form))
        if skipped:
            others = f", like {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
            warn(f"{skipped[0]}, so this entry is not used{others}.")

    @classmethod
    def load(cls, source: GlossarySource, data: DataConfig | None = None, encoding: str | None = None) -> Glossary:
        """From a mapping, or from a file in any corpus format. `data` gives the model's direction and script."""
        if isinstance(source, Mapping):
            return cls((term, translation, "The glossary") for term, translation in source.items())
        from mt_cli.corpus.reading import read_accepted_pairs

        data = msgspec.structs.replace(data or DataConfig(), encoding=encoding)
        pairs = read_accepted_pairs([os.fspath(source)], data, is_glossary=True)
        glossary = cls((pair.source, pair.target, f"{pair.file}, line {pair.line}") for pair in pairs)
        if not glossary:
            raise UserError(f"{source} has no terms. Give a term, a tab and its translation on each line.")
        return glossary

    def __len__(self) -> int:
        return len(self._translations)

    def occurrences(self, text: str) -> list[tuple[int, int, str]]:
        """Return the start, end and translation of each term in `text`, the longest first. They may overlap."""
        tokens = list(_TOKEN.finditer(text))
        words = _key(token[0] for token in tokens)
        found = []
        for first, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                end = first + length
                entries = self._entries.get(words[first:end]) if end <= len(words) else None
                if entries and words[end : end + 2] != ("'", "t"):  # there is no "can" in "can't"
                    written = "".join(token[0] for token in tokens[first:end])
                    if translation := _best_translation(entries, written):
                        found.append((tokens[first].start(), tokens[end - 1].end(), translation))
        return sorted(found, key=lambda term: (term[0] - term[1], term[0]))


def _best_translation(entries: list[_Entry], written: str) -> str | None:
    """An entry fits if the text has all its capitals. A listed form beats a plural; then the most capitals win."""
    fitting = [
        entry
        for entry in entries
        if all(given.isupper() for wanted, given in zip(entry.written, written, strict=False) if wanted.isupper())
    ]
    fitting.sort(key=lambda entry: (entry.is_plural, -sum(map(str.isupper, entry.written))))
    return fitting[0].translation if fitting else None
