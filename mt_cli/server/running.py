"""Listening on a port until a signal comes, then finishing what was accepted."""

import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from mt_cli.errors import UserError
from mt_cli.server.connection import LimitedConnection
from mt_cli.server.gate import is_loopback


def listen(host: str, port: int, api_key: str) -> socket.socket:
    if not api_key and not is_loopback(host):
        raise UserError(f"Other machines could reach --host {host!r}. Set MT_API_KEY to a long secret first.")
    if not api_key.isprintable():
        raise UserError("MT_API_KEY has a character that cannot be typed. Set it again.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "No such host"
        raise UserError(f"Cannot listen on {host} port {port}: {reason}. Give another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else a body waits 40 ms behind its headers
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def http_server(app: FastAPI) -> uvicorn.Server:
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # its warnings quote bytes of the body
    config = uvicorn.Config(
        app,
        http=LimitedConnection,
        ws="none",
        lifespan="off",
        access_log=False,  # an address can hold a text or a key
        log_level="error",
        server_header=False,
        headers=[("X-Content-Type-Options", "nosniff"), ("X-Frame-Options", "DENY")],
    )
    return uvicorn.Server(config)


def serve(app: FastAPI, listener: socket.socket, announce: Callable[[], None]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):  # uvicorn raises the signal again once it has finished
        announce()
        http_server(app).run([listener])
