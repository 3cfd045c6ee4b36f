"""What a person should check: a count of exact, near and new translations, and a page with the least sure first."""

import heapq
from collections import Counter
from pathlib import Path

from mt_cli.translate.translator import Translation

MAX_LISTED = 5000


class Review:
    def __init__(self, page: Path | None = None) -> None:
        self.counts = Counter(exact=0, near=0, new=0, to_check=0)
        self._page, self._added = page, 0
        self._least_sure: list[tuple[float, int, str, Translation]] = []  # a heap, with the surest of them on top

    def add(self, result: Translation, place: str = "") -> None:
        if not result.source.strip():
            return
        self._added += 1
        self.counts[result.kind] += 1
        self.counts["to_check"] += result.needs_check
        if self._page:
            push = heapq.heappush if len(self._least_sure) < MAX_LISTED else heapq.heappushpop
            push(self._least_sure, (-result.confidence, -self._added, place, result))

    def summary(self) -> str:
        return "{exact:,} exact, {near:,} near, {new:,} new; {to_check:,} to be checked.".format_map(self.counts)

    def write_page(self) -> None:
        if self._page:
            from mt_cli.pages import write_page
            from mt_cli.translate.memory.words import marked

            rows = [(place, result) for _, _, place, result in sorted(self._least_sure, reverse=True)]
            values = {"rows": rows, "counts": self.counts, "total": self._added, "marked": marked}
            write_page(self._page, "evaluation/review.html", **values)
