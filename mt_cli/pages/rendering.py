"""Filling a template. Every value is escaped, so users' text stays text."""

from pathlib import Path

import jinja2

from mt_cli.files import write_bytes

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent.parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["thousands"] = "{:,}".format


def render_page(template: str, **values: object) -> bytes:
    """`template` is a path inside the package, such as "explain/page.html"."""
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")  # a file's name may be no UTF-8


def write_page(path: Path, template: str, **values: object) -> None:
    write_bytes(path, render_page(template, **values))
