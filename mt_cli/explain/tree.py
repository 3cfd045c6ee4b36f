"""The beam's history as a tree: a node for each hypothesis at each step."""

from itertools import groupby
from typing import NamedTuple

from mt_cli.explain.explanation import Explanation
from mt_cli.explain.search_history import Prefix


class Node(NamedTuple):
    token: str
    text: str  # the whole hypothesis so far
    total: float  # its summed log-probability
    parent: int | None  # its place in the step before
    finished: bool
    chosen: bool  # on the way to the translation


def search_tree(explanation: Explanation) -> list[list[Node]]:
    """Step 0 is the start symbol. In each step the likeliest comes first."""
    search = explanation.search
    ordered = sorted(search.held, key=lambda prefix: (len(prefix), -search.held[prefix]))
    steps = [list(step) for _, step in groupby(ordered, key=len)]

    def node(prefix: Prefix) -> Node:
        return Node(
            explanation.piece(prefix[-1] if prefix else explanation.target_ids[0]),
            explanation.text_of(prefix),
            search.held[prefix],
            steps[len(prefix) - 1].index(prefix[:-1]) if prefix else None,
            prefix in search.finished,
            prefix == explanation.chosen[: len(prefix)],
        )

    return [[node(prefix) for prefix in step] for step in steps]
