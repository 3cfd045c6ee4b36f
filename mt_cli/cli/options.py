"""Options that several commands share."""

from typing import Annotated, Literal

import typer

Model = Annotated[
    str | None,
    typer.Option("--model", metavar="DIR", help="A run or an exported folder. Default: MT_MODEL, else the newest run."),
]
Beam = Annotated[int | None, typer.Option("--beam", metavar="N", help="Beam size; 1 is greedy. Default: 5.")]
Engine = Annotated[Literal["auto", "torch", "ct2"], typer.Option("--engine", help="auto is ct2 where it can serve.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
