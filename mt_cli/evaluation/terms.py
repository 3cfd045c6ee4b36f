"""Term accuracy: how often a glossary's terms come out in their given form."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mt_cli.translate.glossary import Glossary
from mt_cli.translate.protection import terms_in


class TermAccuracy(NamedTuple):
    found: int
    expected: int

    @property
    def percent(self) -> float | None:
        """None if no source has a term."""
        return 100 * self.found / self.expected if self.expected else None

    def __str__(self) -> str:
        if self.percent is None:
            return "none occurs in the sources"
        return f"{self.percent:.1f}% ({self.found:,} of {self.expected:,})"


def term_accuracy(
    glossary: Glossary, sources: Sequence[str], hypotheses: Sequence[str], from_chinese: bool = False
) -> TermAccuracy:
    """Each use of a term in a source, found as the pipeline finds it, needs a use of its own in the translation."""
    found = expected = 0
    for source, hypothesis in zip(sources, hypotheses, strict=True):
        due = Counter(terms_in(source, glossary, from_chinese))
        for term in sorted(due, key=len, reverse=True):  # the 容器 in 容器组 must not count for "container" too
            found += min(due[term], hypothesis.count(term))
            hypothesis = hypothesis.replace(term, "\n", due[term])
        expected += due.total()
    return TermAccuracy(found, expected)
