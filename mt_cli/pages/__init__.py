"""What all HTML pages share: filling a template, with every value escaped, and laying out a chart."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import jinja2

from mt_cli.io.files import write_bytes

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent.parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["thousands"] = "{:,}".format

Point = tuple[float, float]

LEFT, RIGHT, TOP, BOTTOM = 56, 400, 10, 190  # the plot's edges, in a picture of 420 by 216
MAX_POINTS = 300


def render_page(template: str, **values: object) -> bytes:
    """`template` is a path inside the package, such as "explain/page.html"."""
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")  # a file's name may not be UTF-8


def write_page(path: Path, template: str, **values: object) -> None:
    write_bytes(path, render_page(template, **values))


class Chart(NamedTuple):
    curves: dict[str, list[Point]]
    x_ticks: dict[str, float]
    y_ticks: dict[str, float]
    best_x: float | None


def lay_out(curves: Mapping[str, Sequence[Point]], best_step: float | None = None) -> Chart:
    """Both axes start at 0. `best_step` is marked with a line."""
    sampled = {name: _downsampled(points) for name, points in curves.items() if points}
    shown = [(best_step or 0, 0), *(point for points in sampled.values() for point in points)]
    xs, ys = (_ticks(max(point[axis] for point in shown), least) for axis, least in ((0, 4), (1, 1e-9)))

    def place(x: float, y: float) -> Point:
        return round(LEFT + x / xs[-1] * (RIGHT - LEFT), 1), round(BOTTOM - y / ys[-1] * (BOTTOM - TOP), 1)

    return Chart(
        {name: [place(*point) for point in points] for name, points in sampled.items()},
        {_label(x): place(x, 0)[0] for x in xs},
        {_label(y): place(0, y)[1] for y in ys},
        None if best_step is None else place(best_step, 0)[0],
    )


def _downsampled(points: Sequence[Point]) -> list[Point]:
    """Average neighbouring points, so that the page's size does not grow with the length of a run."""
    size = math.ceil(len(points) / MAX_POINTS)
    groups = (zip(*points[start : start + size], strict=True) for start in range(0, len(points), size))
    return [(fmean(xs), fmean(ys)) for xs, ys in groups]


def _ticks(highest: float, least: float) -> list[float]:
    """Up to five round steps, from 0 to `highest` or just past it."""
    highest = max(highest or 1, least) * (1 - 1e-9)  # a BLEU of 100.00000000000004 needs no further step
    power = 10.0 ** math.floor(math.log10(highest / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= highest)
    return [index * step for index in range(math.ceil(highest / step) + 1)]


def _label(value: float) -> str:
    if value >= 1e9:  # the loss of a run that diverges
        return f"{value:.2g}"
    if value >= 1e6:
        return f"{value / 1e6:g}M"
    return f"{value / 1e3:g}k" if value >= 1e3 else f"{value:g}"
