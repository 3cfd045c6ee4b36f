"""A request's texts as the passages to translate and the layout between them, which comes back as it was."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from mt_cli.server.shapes import Format
from mt_cli.translate.translator import Translation

_LINE_BREAKS = re.compile("([\n\r\u2028\u2029]+)")
# The translator carries inline tags through a sentence. Any other tag ends the sentence.
_INLINE = "a|abbr|b|bdi|big|cite|code|del|em|font|i|img|ins|kbd|mark|q|s|samp|small|span|strong|sub|sup|time|u|var|wbr"
_UNTRANSLATED = "|".join(rf"<{name}\b.*?(?:</{name}\s*>|\Z)" for name in ("script", "style", "pre", "svg", "math"))
_BLOCK_MARKUP = re.compile(
    rf"""(<!--.*?(?:-->|\Z)|{_UNTRANSLATED}|<[/!?]?(?!(?:{_INLINE})[\s/>])[a-z](?:[^<>"']|"[^"<]*"|'[^'<]*')*+>)""",
    re.IGNORECASE | re.DOTALL,
)


class Rendered(NamedTuple):
    text: str
    alternatives: list[str]
    warnings: list[str]


class Layout:
    def __init__(self, texts: Sequence[str], format: Format) -> None:
        # In each text's parts, the even ones lie between layout and the odd ones are layout.
        self._texts = [(_BLOCK_MARKUP if format == "html" else _LINE_BREAKS).split(text) for text in texts]
        # A line break that is left is in HTML, where it is only a space.
        self.passages = [_LINE_BREAKS.sub(" ", part.strip()) for parts in self._texts for part in parts[::2]]

    def render(self, results: Sequence[Translation]) -> list[Rendered]:
        remaining = iter(results)
        return [_render(parts, list(islice(remaining, len(parts[::2])))) for parts in self._texts]


def _render(parts: list[str], results: list[Translation]) -> Rendered:
    ranks = max(len(result.nbest) for result in results)
    best, *others = dict.fromkeys(_fill(parts, results, rank) for rank in range(ranks))
    return Rendered(best, others, list(dict.fromkeys(warning for result in results for warning in result.warnings)))


def _fill(parts: list[str], results: list[Translation], rank: int) -> str:
    filled = parts.copy()
    filled[::2] = [
        part.replace(part.strip(), result.nbest[rank].text if rank < len(result.nbest) else result.text, 1)
        for part, result in zip(parts[::2], results, strict=True)
    ]
    return "".join(filled)
