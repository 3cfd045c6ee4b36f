"""Whether the model put each span in a proper place, and mending a translation in which it did not."""

from collections.abc import Iterable, Sequence

from mt_cli.translate.carriers import STRAY, Parts
from mt_cli.translate.spans import ANY_MARK, Mark, Masked, Span

_CLAUSE_ENDS = "，。；：？！,.;:?!"


def misplaced(parts: Parts, spans: Sequence[Span]) -> set[int]:
    """The spans that are missing, doubled, in another pair than before, or out of their order."""
    written = [part for part in parts if isinstance(part, int) and part != STRAY]
    faulty = {index for index in range(len(spans)) if written.count(index) != 1}
    expected = _parents(range(len(spans)), spans)
    found = _parents((index for index in written if index not in faulty), spans)
    faulty |= {index for index, parent in found.items() if parent != expected[index]}
    ordered = [index for index in written if spans[index].ordered]
    faulty |= {index for index, due in zip(ordered, sorted(ordered), strict=True) if index != due}
    filled = [part for part in parts if part != STRAY and (isinstance(part, int) or part.strip())]
    for one, other in zip(filled, filled[1:], strict=False):  # noqa: RUF007
        if isinstance(other, int) and spans[other].mark == Mark.CLOSE and one == expected[other]:
            faulty.add(other)  # a pair around nothing
    return faulty


def _parents(order: Iterable[int], spans: Sequence[Span]) -> dict[int, int | None]:
    """For each span the innermost pair that is open there. A pair's closing end counts as inside it."""
    parents: dict[int, int | None] = {}
    opened: list[int] = []
    for index in order:
        parents[index] = opened[-1] if opened else None
        if spans[index].mark == Mark.OPEN:
            opened.append(index)
        elif spans[index].mark == Mark.CLOSE and opened:
            opened.pop()
    return parents


def mended(parts: Parts, sentence: Masked) -> Parts:
    """Each span once, and those that have an order in it. For a sentence with no pairs."""
    missing = [index for index in range(len(sentence.spans)) if index not in parts]
    result: Parts = []
    for part in parts:
        if isinstance(part, str):
            result += part  # a character at a time, so that a span can go anywhere
        elif part != STRAY and part not in result:
            result.append(part)
        elif missing:  # most likely the model mistook one symbol for another
            result.append(missing.pop(0))
    places = [mark.start() for mark in ANY_MARK.finditer(sentence.text)]
    for index in missing:
        before, after = len(sentence.text[: places[index]]), len(sentence.text[places[index] + 1 :].strip(_CLAUSE_ENDS))
        result.insert(_place_near(result, before / max(before + after, 1)), index)
    ordered = iter(index for index, span in enumerate(sentence.spans) if span.ordered)
    joined: Parts = []
    for part in result:
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        else:
            joined.append(next(ordered) if isinstance(part, int) and sentence.spans[part].ordered else part)
    return joined


def _place_near(characters: Parts, share: float) -> int:
    """The start or end of a clause, since anywhere else may be inside a Chinese word."""
    breaks = {place for place, part in enumerate(characters) if isinstance(part, str) and part in "，；：。？！ "}
    end = len(characters)
    while end and str(characters[end - 1]) in _CLAUSE_ENDS:
        end -= 1
    places = {0, end, *breaks, *(place + 1 for place in breaks)}
    return min(sorted(place for place in places if place <= end), key=lambda place: abs(place - share * end))
