"""Listen, on loopback unless there is a token."""

from __future__ import annotations

import asyncio
import socket
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from memehub import UsageError
from memehub.toolkit import limits
from memehub_moderation.web.addresses import is_loopback


def listen(host: str, port: int, token: str | None) -> tuple[socket.socket, str]:
    """Done first, so that a port in use is reported before networks are loaded."""
    if not token and not is_loopback(host):
        raise UsageError(
            f"other machines could reach {host or 'every address'}, so it needs a token. "
            "Set MEMEHUB_TOKEN to a long random secret."
        )
    if token and (not token.isprintable() or token != token.strip()):
        raise UsageError(
            "no client could send this token: it holds a line break or another unprintable "
            "character, or has a space at one end. Set MEMEHUB_TOKEN without it."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UsageError(f"cannot listen on {host}:{port}: {error}. Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if ":" in host else host
    return listener, f"http://{shown}:{listener.getsockname()[1]}/"


def create(app: Any) -> uvicorn.Server:
    # No access log: an address can hold a token.
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", http=_Protocol)
    return uvicorn.Server(config)


def run(server: uvicorn.Server, listener: socket.socket) -> None:
    try:
        server.run([listener])
    except KeyboardInterrupt:  # the usual way to stop; uvicorn has already finished its requests
        pass


class _Protocol(H11Protocol):
    """uvicorn would wait for ever for headers that are half sent."""

    _deadline: asyncio.TimerHandle

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._deadline = self.loop.call_later(limits.HEADER_SECONDS, self._close_if_idle)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._deadline.cancel()
        self._deadline = self.loop.call_later(limits.HEADER_SECONDS, self._close_if_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
