"""The report of `mt data check`, laid out for a terminal."""

from collections.abc import Iterator
from pathlib import PurePath

from mt_cli.corpus.cleaning import on_one_line
from mt_cli.corpus.report import Example, Report

_EXAMPLE_CHARACTERS = 70
_BAR_CHARACTERS = 40


def render(report: Report) -> str:
    lines = [f"Read {report.read:,} pairs", f"Kept {_count(report.kept, report.read)}"]
    lines += map(_example, report.examples.get("kept", []))
    for title, counts in (("Dropped", report.dropped), ("Mended", report.altered)):
        for kind, count in counts.items():
            lines += ["", f"{title}, {kind.replace('_', ' ')}: {_count(count, report.read)}"]
            lines += map(_example, report.examples[kind])
    if report.kept:
        lines += ["", "English words in a pair", *_histogram(report.english_words)]
        lines += ["", "Chinese script, as read", *_histogram(report.scripts)]
    return "\n".join(lines)


def _count(count: int, total: int) -> str:
    return f"{count:,} ({count / max(total, 1):.1%})"


def _example(example: Example) -> str:
    place = _shortened(f"{PurePath(example.file).name}:{example.line}")
    mended = f"  ->  {_shortened(example.mended)}" if example.mended else ""
    return f"  {place}  {_shortened(example.source)}  |  {_shortened(example.target)}{mended}"


def _shortened(text: str) -> str:
    text = on_one_line(text)  # also removes escape codes, which a terminal would obey
    return text if len(text) <= _EXAMPLE_CHARACTERS else text[: _EXAMPLE_CHARACTERS - 1] + "…"


def _histogram(counts: dict[str, int]) -> Iterator[str]:
    largest = max(counts.values())
    for name, count in counts.items():
        yield f"  {name:>11} {count:>10,} {'#' * round(_BAR_CHARACTERS * count / largest)}".rstrip()
