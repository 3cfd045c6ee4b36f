"""`mt explain`."""

from typing import Annotated

import typer

from mt_cli.cli import options
from mt_cli.console import note, warn
from mt_cli.errors import UserError

MOST_CHARACTERS = 1000


def command(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="One sentence.")],
    model: options.Model = None,
    config: Annotated[str | None, typer.Option(metavar="FILE", help="Use this config's model, untrained.")] = None,
    target: Annotated[str | None, typer.Option(metavar="TEXT", help="Feed the decoder this translation.")] = None,
    layer: Annotated[int | None, typer.Option(metavar="N", min=1, help="Open this layer, from 1.")] = None,
    head: Annotated[int | None, typer.Option(metavar="N", min=1, help="Open this head, from 1.")] = None,
    token: Annotated[int | None, typer.Option(metavar="N", min=1, help="Whose values to print. Default: 2.")] = None,
    beam: options.Beam = None,
    html: options.Html = None,
    as_json: options.Json = False,
) -> None:
    """Walk one sentence through the model, with its real numbers."""
    if model and config:
        raise UserError("Give --model or --config, not both.")
    if max(len(text), len(target or "")) > MOST_CHARACTERS:
        raise UserError(f"mt explain takes at most {MOST_CHARACTERS:,} characters. Give one sentence.")
    if any("\ud800" <= character <= "\udfff" for character in text + (target or "")):
        raise UserError("The text is not valid UTF-8. Set the terminal's encoding to UTF-8.")

    import msgspec
    from rich.console import Console

    from mt_cli.explain import models
    from mt_cli.explain.explanation import Focus, explain
    from mt_cli.explain.record import as_record
    from mt_cli.explain.terminal import as_lines

    explanation = explain(models.untrained(config) if config else models.trained(model), text, beam, target)
    focus = Focus(*(None if number is None else number - 1 for number in (layer, head, token)))
    explanation.check(focus)
    if explanation.subject.trained:
        for warning in explanation.translation.warnings:
            warn(warning)
    elif target is None:
        note("An untrained model writes nonsense, so it is stopped early. --target TEXT traces a real translation.")
    if html:
        from mt_cli.explain.page import write_explanation

        write_explanation(html, explanation, focus)
        note(f"Wrote {html}")
    if as_json:
        print(msgspec.json.encode(as_record(explanation, focus)).decode())
    else:
        console = Console(soft_wrap=True, markup=False, emoji=False, highlight=False)
        console.print(*as_lines(explanation, focus, console.width), sep="\n")
