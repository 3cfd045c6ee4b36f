"""Middleware that checks each request's host, origin and size, and keeps users' text out of the log."""

import asyncio
import ipaddress
import traceback
from urllib.parse import urlsplit

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mt_cli.io.console import note
from mt_cli.io.input_file import MEGABYTE
from mt_cli.server import limits
from mt_cli.server.scheduler import busy


class Gate:
    """Starlette's own host and size checks answer in plain text, which LibreTranslate's clients cannot read."""

    def __init__(self, app: ASGIApp, local_only: bool) -> None:
        self._app, self._local_only = app, local_only
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        limit = limits.FILE_BODY_BYTES if scope["path"] == "/translate_file" else limits.TEXT_BODY_BYTES
        received, arriving = 0, True

        async def receive_within_limits() -> Message:
            nonlocal received, arriving
            message = await receive()
            size, arriving = len(message.get("body", b"")), message.get("more_body", False)
            received += size
            self._held_bytes += size
            _check_size(received, limit)  # a chunked body declares no length
            if size and received > limits.SMALL_BODY_BYTES and self._held_bytes > limits.HELD_BODY_BYTES:
                raise busy()
            return message

        async def send_then_drain(message: Message) -> None:
            # Many clients send the whole body before reading, and would see a reset instead of an early error.
            if arriving and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                while (await receive()).get("more_body"):
                    pass
                message = {"type": "http.response.body"}
            await send(message)

        try:
            if self._local_only:
                _check_local(headers)
            _check_size(int(headers.get("content-length", 0)), limit)
            await self._app(scope, receive_within_limits, send_then_drain)
        except HTTPException as refusal:
            await error_response(refusal)(scope, receive, send_then_drain)
        except ClientDisconnect:
            pass
        except asyncio.CancelledError:  # a second Ctrl-C
            await error_response(HTTPException(503, "The server was stopped."))(scope, receive, send)
        except Exception as error:
            # An exception's message may quote the request. Its type and its frames cannot.
            note(f"error: {type(error).__name__} in a request\n{''.join(traceback.format_tb(error.__traceback__))}")
            failure = HTTPException(500, "The server could not answer this request.")
            await error_response(failure)(scope, receive, send_then_drain)
        finally:
            self._held_bytes -= received


def error_response(refusal: HTTPException) -> JSONResponse:
    return JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)


def is_loopback(host: str) -> bool:
    """Decide by the name alone: a DNS lookup would trust whoever controls the name."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"The request is over {limit // MEGABYTE} MB. Send it in parts.")


def _check_local(headers: Headers) -> None:
    """Another site can point its own name at 127.0.0.1 (DNS rebinding), or post a form here."""
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name):
        raise HTTPException(403, "With no API key, this server answers only as localhost. Set MT_API_KEY.")
    origin = headers.get("origin", "")
    # Other schemes are browser extensions and desktop programs, which the user installed.
    if origin.startswith(("http:", "https:", "null")) and origin != f"http://{host}":
        raise HTTPException(403, "Pages of another origin may not use this server.")
