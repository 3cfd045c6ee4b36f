"""Inline codes: a format's markup inside a sentence, which the translator sees as numbered tags.

<1> and </1> are a pair around words, <2/> stands for a word, and <br 3/> is a break that nothing moves past.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Literal, NamedTuple

TAG = re.compile(r"(</?\d{1,9}>|<(?:br )?\d{1,9}/>)")


class Code(NamedTuple):
    role: Literal["open", "close", "word", "break"]
    raw: str  # as the file has it
    name: str = ""  # the same for the two ends of a pair
    text: str = ""  # what a reader sees in its place
    style: str | None = None  # of the words in a pair, in a format where each run of text states its own


Part = str | Code


class Inline:
    """Text and codes as one passage. Spaces, breaks and pairs that are around all of its words stay out of it."""

    def __init__(self, parts: Iterable[Part]) -> None:
        items = _trimmed_runs(parts)
        partners = _partners(items)
        start, end = 0, len(items)
        while start < end:
            if _is_edge(items, start, partners):
                start += 1
            elif _is_edge(items, end - 1, partners):
                end -= 1
            elif partners.get(start) == end - 1:
                start, end = start + 1, end - 1
            else:
                break
        self._before, self._after = items[:start], items[end:]

        taken = {tag.strip("<br />") for item in items if isinstance(item, str) for tag in TAG.findall(item)}
        numbers = (number for number in map(str, count(1)) if number not in taken)
        self._codes: dict[str, Code] = {}
        written: dict[int, str] = {}
        for index, item in enumerate(items[start:end], start):
            if isinstance(item, str):
                written[index] = item
                continue
            if index in partners:
                tag = f"<{next(numbers)}>" if item.role == "open" else written[partners[index]].replace("<", "</")
            else:
                tag = f"<{next(numbers)}/>" if item.role == "word" else f"<br {next(numbers)}/>"
            written[index], self._codes[tag] = tag, item
        self.text = "".join(written.values())
        self.plain = "".join(item if isinstance(item, str) else item.text for item in items[start:end])
        self.has_words = any(isinstance(item, str) and item.strip() for item in items)

    def parts(self, translation: str) -> Iterator[Part]:
        pieces = (self._codes.get(piece, piece) for piece in TAG.split(translation) if piece)
        yield from _joined([*self._before, *pieces, *self._after])

    def renumbered(self, other: Inline) -> str | None:
        """A translation's text, with the tags that the same codes have here. None unless it has just those codes."""
        if list(self._codes) == list(other._codes) and list(self._codes) in (["<1/>"], ["<1>", "</1>"]):
            return other.text  # one code cannot be mistaken, although a link's address may have been localised
        unused = defaultdict[tuple[str, str, str | None], list[str]](list)
        for tag, code in self._codes.items():
            unused[code.role, code.raw, code.style].append(tag)
        tags: dict[str, str] = {}
        for tag, code in other._codes.items():
            if code.role == "close" and (opening := tags.get(tag.replace("/", ""))):
                tags[tag] = opening.replace("<", "</")
            elif same := unused[code.role, code.raw, code.style]:
                tags[tag] = same.pop(0)
        text = TAG.sub(lambda tag: tags.get(tag[0], tag[0]), other.text)
        return text if len(tags) == len(other._codes) and sorted(tags.values()) == sorted(self._codes) else None

    def write(self, translation: str, escape: Callable[[str], str] = str) -> str:
        return "".join(escape(part) if isinstance(part, str) else part.raw for part in self.parts(translation))


def split_at(pattern: re.Pattern[str], text: str, code: Callable[[re.Match[str]], Part]) -> Iterator[Part]:
    """`text`, with each match replaced by what `code` makes of it."""
    done = 0
    for match in pattern.finditer(text):
        yield from (text[done : match.start()], code(match))
        done = match.end()
    yield text[done:]


def with_words(pattern: re.Pattern[str], parts: Iterable[Part]) -> Iterator[Part]:
    """The parts, with each match in their text as a code that stands for a word."""
    for part in parts:
        if isinstance(part, str):
            yield from split_at(pattern, part, lambda match: Code("word", match[0], text=match[0]))
        else:
            yield part


def has_same_codes(source: str, translation: str) -> bool:
    return ("<" not in source and "<" not in translation) or _structure(source) == _structure(translation)


def _structure(text: str) -> object:
    """Each tag with the pair around it, and the order of the breaks. Where pairs cross, the order of all tags."""
    tags, opened, parents = TAG.findall(text), [""], Counter[tuple[str, str]]()
    for tag in tags:
        if tag[1] == "/" and opened.pop() != tag.replace("/", ""):
            return tags
        parents[tag, opened[-1]] += 1
        if "/" not in tag:
            opened.append(tag)
    return tags if len(opened) > 1 else (parents, [tag for tag in tags if tag.startswith("<br")])


def _joined(parts: Iterable[Part]) -> Iterator[Part]:
    run: list[str] = []
    for part in [*parts, None]:
        if isinstance(part, str):
            run.append(part)
            continue
        yield from filter(None, ("".join(run), part))
        run = []


def _trimmed_runs(parts: Iterable[Part]) -> list[Part]:
    """The parts, with the spaces at each end of a run of text as parts of their own."""
    items: list[Part] = []
    for part in _joined(parts):
        items += filter(None, part.partition(part.strip())) if isinstance(part, str) and part.strip() else [part]
    return items


def _partners(items: list[Part]) -> dict[int, int]:
    """Map each end of a well-nested pair to the other."""
    partners: dict[int, int] = {}
    opened, depths = list[tuple[str, int]](), Counter[str]()
    for index, item in enumerate(items):
        if isinstance(item, str):
            continue
        if item.role == "open":
            opened.append((item.name, index))
            depths[item.name] += 1
        elif item.role == "close" and depths[item.name]:
            name = None
            while name != item.name:
                name, start = opened.pop()
                depths[name] -= 1
            partners |= {start: index, index: start}
    return partners


def _is_edge(items: list[Part], index: int, partners: dict[int, int]) -> bool:
    item = items[index]
    return not item.strip() if isinstance(item, str) else item.role != "word" and index not in partners
