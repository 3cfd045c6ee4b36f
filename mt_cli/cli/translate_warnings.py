"""`mt translate`'s warnings, on standard error: enough to act on, and never a flood."""

from collections import Counter

from mt_cli.console import note, warn
from mt_cli.translate.translator import UNKNOWN_WORDS, Translation

SHOWN = 10
WORDS_COUNTED = 10_000


class Warnings:
    def __init__(self, model_note: str, at_once: bool) -> None:
        """`at_once` is for a person's own sentences: every warning comes straight away, with no line number."""
        self._model_note, self._at_once = model_note, at_once
        self._count = 0
        self._unknown: Counter[str] = Counter()
        self._lines_with_unknown = 0

    def add(self, line: int, result: Translation) -> None:
        for warning in result.warnings:
            if self._at_once:
                warn(warning)
                if warning.startswith(UNKNOWN_WORDS):
                    self._show_note()
            elif warning.startswith(UNKNOWN_WORDS):
                self._lines_with_unknown += 1
                words = warning.removeprefix(UNKNOWN_WORDS).split(", ")
                self._unknown.update(
                    word for word in words if word in self._unknown or len(self._unknown) < WORDS_COUNTED
                )
            else:
                self._count += 1
                if self._count <= SHOWN:
                    warn(f"line {line}: {warning}")

    def summarise(self) -> None:
        if self._count > SHOWN:
            note(f"{self._count - SHOWN:,} more warnings; --json gives each with its line.")
        if lines := self._lines_with_unknown:
            commonest = ", ".join(word for word, _ in self._unknown.most_common(SHOWN))
            more = ", ..." if len(self._unknown) > SHOWN else ""
            warn(f"{lines:,} {'line has' if lines == 1 else 'lines have'} {UNKNOWN_WORDS}{commonest}{more}")
            self._show_note()

    def _show_note(self) -> None:
        if self._model_note:
            note(self._model_note)
            self._model_note = ""
