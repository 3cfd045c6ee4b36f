"""Attention weights in a terminal. Widths are counted in cells, of which a Chinese character takes two."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

SHADES = (195, 153, 111, 69, 27)  # blues of the 256-colour palette
FAINTEST = 0.05
MOST_ROWS = 24  # in all blocks; a larger map leaves out the rows that have nothing to show


def right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def left(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def wrapped(widths: Sequence[int], room: int) -> Iterator[range]:
    """Runs of columns, each of which fits in `room`."""
    start = 0
    for end in range(1, len(widths) + 1):
        if end == len(widths) or sum(widths[start : end + 1]) > room:
            yield range(start, end)
            start = end


def heat_map(weights: list[list[float]], rows: Sequence[str], columns: Sequence[str], room: int) -> Iterator[Text]:
    """Percentages, shaded where there is colour. Columns that do not fit go on in a block below."""
    margin = 2 + max(map(cell_len, rows))
    widths = [1 + max(3, cell_len(label)) for label in columns]
    blocks = list(wrapped(widths, room - margin))
    whole = len(blocks) * len(rows) <= MOST_ROWS
    if not whole:
        yield Text(f"  Rows that stay under {FAINTEST:.0%} are left out.")
    for block in blocks:
        yield Text(" " * margin + "".join(right(columns[column], widths[column]) for column in block))
        for label, row in zip(rows, weights, strict=True):
            if whole or any(row[column] >= FAINTEST for column in block):
                yield Text.assemble(right(label, margin), *(_cell(row[column], widths[column]) for column in block))


def _cell(weight: float, width: int) -> tuple[str, str]:
    if weight < FAINTEST:
        return right("." if weight else "", width), "dim"
    shade = min(int(weight * len(SHADES)), len(SHADES) - 1)
    return right(f"{100 * weight:.0f}", width), f"color({16 if shade < 4 else 231}) on color({SHADES[shade]})"
