"""The limits on a connection that uvicorn lacks: a deadline for slow clients, and a size for the headers."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mt_cli.server import limits


class LimitedConnection(HttpToolsProtocol):
    _receiving: asyncio.TimerHandle | None = None
    _sending: asyncio.TimerHandle | None = None
    _head_bytes: int | None = 0  # None while a body arrives

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # so that any unsent byte starts the clock
        self._receiving = self._deadline()

    def data_received(self, data: bytes) -> None:
        self._receiving = self._receiving or self._deadline()
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > limits.HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The address and headers are over {limits.HEAD_BYTES >> 10} KB.")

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
