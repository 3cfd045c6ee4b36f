"""`mt serve`."""

import os
from typing import Annotated

import typer

from mt_cli.cli import options
from mt_cli.console import note


def command(
    model: options.Model = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs MT_API_KEY set.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 5000,
    glossary: options.Glossary = None,
    engine: options.Engine = "auto",
) -> None:
    """Serve a model through a web page and LibreTranslate's API."""
    from mt_cli.server.app import create_app
    from mt_cli.server.running import address, listen, serve
    from mt_cli.translate.translator import Translator

    api_key = os.environ.get("MT_API_KEY", "").strip()  # never an option, which other users could read with ps
    with listen(host, port, api_key) as listener:
        translator = Translator.load(model, engine, glossary)
        app = create_app(translator, api_key)
        serve(app, listener, lambda: note(f"Serving {translator.bundle.folder} at {address(listener)} (Ctrl-C stops)"))
