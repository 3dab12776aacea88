"""Connections to PostgreSQL that never wait for ever. Imported only if psycopg is installed."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict

from memehub import UsageError
from memehub_moderation.store import address

T = TypeVar("T")

_DEFAULTS = {
    "application_name": "memehub",
    "client_encoding": "utf8",
    "connect_timeout": 4,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}
SECONDS_SILENT = 20


class _Connection(psycopg.Connection[Any]):
    """TCP's timeouts miss a server or a proxy that is stuck but whose machine still answers."""

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._impatient(gen), *args, **kwargs)

    def _impatient(self, steps: PQGen[T]) -> PQGen[T]:
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while time.monotonic() - heard < SECONDS_SILENT:
                if ready := (yield wanted):  # psycopg also wakes it when nothing is ready
                    heard = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as done:
            return done.value
        self.pgconn.finish()
        raise psycopg.OperationalError(f"the server has not answered for {SECONDS_SILENT} seconds")


def connector(name: str) -> Callable[[], psycopg.Connection[Any]]:
    try:
        settings: dict[str, Any] = _DEFAULTS | conninfo_to_dict(name) | address.secrets_of(name)
    except psycopg.ProgrammingError as error:
        raise UsageError(f"that is not a PostgreSQL address: {str(error).strip()}") from None
    # Behind a pooler, the next transaction may get a session that lacks what this one prepared.
    return lambda: _Connection.connect(**settings, prepare_threshold=None)
