"""Listen, on loopback unless there is a token."""

from __future__ import annotations

import socket
from typing import Any

import uvicorn

from memehub.errors import UsageError
from memehub.web.guard import is_loopback


def listen(host: str, port: int, token: str | None) -> tuple[socket.socket, str]:
    """Done first, so that a port in use is reported before networks are loaded."""
    if not token and not is_loopback(host):
        raise UsageError(
            f"other machines could reach {host or 'every address'}, so it needs a token. "
            "Set MEMEHUB_TOKEN to a long random secret."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UsageError(f"cannot listen on {host}:{port}: {error}. Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if ":" in host else host
    return listener, f"http://{shown}:{listener.getsockname()[1]}/"


def run(app: Any, listener: socket.socket) -> None:
    # No access log: an address can hold a token.
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none")
    try:
        uvicorn.Server(config).run([listener])
    except KeyboardInterrupt:  # the usual way to stop; uvicorn has already finished its requests
        pass
