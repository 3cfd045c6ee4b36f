"""Listening on a port until a signal comes, with limits on each connection."""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mt_cli.errors import UserError
from mt_cli.server import limits
from mt_cli.server.gate import is_loopback


class LimitedConnection(HttpToolsProtocol):
    """Limits the size of the headers, and the time to send a request or read a response.

    uvicorn has no option for these time limits, and middleware sees neither unfinished headers nor unread responses.
    The methods overridden here are not public, so tests/server/test_guards.py checks that they still exist and work.
    """

    _receiving: asyncio.TimerHandle | None = None
    _sending: asyncio.TimerHandle | None = None
    _head_bytes: int | None = 0  # None while a body arrives

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # so that any unsent byte starts the clock
        self._receiving = self._deadline()

    def data_received(self, data: bytes | memoryview) -> None:
        self._receiving = self._receiving or self._deadline()
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > limits.HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The URL and headers are over {limits.HEAD_BYTES >> 10} KB.")

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        _cancel(self._receiving)
        self._receiving, self._head_bytes = None, 0
        super().on_message_complete()

    def pause_writing(self) -> None:
        self._sending = self._deadline()
        super().pause_writing()

    def resume_writing(self) -> None:
        _cancel(self._sending)
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        _cancel(self._receiving)
        _cancel(self._sending)
        super().connection_lost(exc)

    def shutdown(self) -> None:
        """A request that is still arriving has not been accepted, and must not hold up the exit."""
        if self._head_bytes is None:
            self.transport.close()
        else:
            super().shutdown()

    def _deadline(self) -> asyncio.TimerHandle:
        return self.loop.call_later(limits.TRANSFER_SECONDS, self.transport.abort)


def _cancel(deadline: asyncio.TimerHandle | None) -> None:
    if deadline:
        deadline.cancel()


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


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def http_server(app: FastAPI) -> uvicorn.Server:
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # its warnings quote bytes of the body
    config = uvicorn.Config(
        app,
        http=LimitedConnection,
        ws="none",
        lifespan="off",
        access_log=False,  # a URL can hold a text or a key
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
