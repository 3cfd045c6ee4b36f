"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mt_cli.errors import UserError
from mt_cli.io.files import refuse_read_only


def output_file(help: str, metavar: str = "FILE") -> Any:
    return typer.Option(metavar=metavar, callback=_writable, help=help)


def memory_source(files: list[str] | None, no_memory: bool) -> list[str] | bool:
    if files and no_memory:
        raise UserError("Give --memory or --no-memory, not both.")
    return files or not no_memory


def _writable(path: Path | None) -> Path | None:
    if path:
        refuse_read_only(path)
    return path


def _writable_page(page: Path | None) -> Path | None:
    if page and page.is_file() and page.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{page} is not a page, and would be lost. Give a name that ends in .html.")
    return _writable(page)


_MODEL_HELP = "A run's folder, an export or an OPUS-MT model. Default: $MT_MODEL, or the newest finished run."
Model = Annotated[str | None, typer.Option("--model", metavar="DIR", help=_MODEL_HELP)]
Models = Annotated[list[str] | None, typer.Option("--model", metavar="DIR", help=f"{_MODEL_HELP} It may be repeated.")]
Beam = Annotated[
    int | None,
    typer.Option("--beam", metavar="N", help="How many translations the search keeps; 1 is greedy. Default: 5."),
]
Engine = Annotated[
    Literal["auto", "torch", "ct2"],
    typer.Option(
        "--engine", help="What runs the model: PyTorch, or CTranslate2, which is faster. Default: ct2 if possible."
    ),
]
Encoding = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="Such as utf-8 or gbk. Default: detected.")
]
Glossary = Annotated[
    Path | None, typer.Option("--glossary", metavar="FILE", help="Terms that must be translated as this file says.")
]
Html = Annotated[
    Path | None,
    typer.Option("--html", metavar="FILE", callback=_writable_page, help="Also write the result as a web page."),
]
Config = Annotated[
    str | None, typer.Option("--config", metavar="FILE", help="A YAML file of settings, such as base.yaml.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. `mt settings` lists them.")
]
Review = Annotated[
    Path | None,
    typer.Option(
        "--review",
        metavar="PAGE.html",
        callback=_writable_page,
        help="Write a web page of the translations, with the least sure first.",
    ),
]
Memory = Annotated[
    list[str] | None,
    typer.Option(
        "--memory",
        metavar="FILE",
        help="Approved translations to reuse. It may be repeated, and later files take priority.",
    ),
]
NoMemory = Annotated[bool, typer.Option("--no-memory", help="Do not use the model's own translation memory.")]
NoRerank = Annotated[
    bool, typer.Option("--no-rerank", help="Take the likeliest translation, even if it fails a check.")
]
