"""An analysis as a page, with every sentence and its differences marked."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from mt_cli.evaluation.analysis import Analysis
from mt_cli.evaluation.metrics import LABELS
from mt_cli.pages.rendering import write_page

_WORD_OR_CHARACTER = re.compile(r"[A-Za-zÀ-ɏ0-9]+|.", re.DOTALL)

Marked = list[tuple[str, bool]]  # stretches of a text, and whether each differs


def write_analysis(path: Path, analysis: Analysis) -> None:
    first, *others = analysis.trial.systems
    rivals = others[0].texts if others else [pair.target for pair in analysis.trial.pairs]
    marked = [differences(text, rival) for text, rival in zip(first.texts, rivals, strict=True)]
    write_page(path, "evaluation/page.html", analysis=analysis, marked=marked, labels=LABELS)


def differences(left: str, right: str) -> tuple[Marked, Marked]:
    a, b = _WORD_OR_CHARACTER.findall(left), _WORD_OR_CHARACTER.findall(right)
    edits = SequenceMatcher(None, a, b).get_opcodes()
    return (
        [("".join(a[start:end]), kind != "equal") for kind, start, end, _, _ in edits if end > start],
        [("".join(b[start:end]), kind != "equal") for kind, _, _, start, end in edits if end > start],
    )
