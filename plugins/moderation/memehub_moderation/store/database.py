"""Transactions on SQLite or PostgreSQL, in which writers take turns."""

from __future__ import annotations

import os
import re
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from memehub import MemehubError, MissingComponentError, UsageError, install_hint
from memehub.toolkit import DATABASES, StoreUnavailableError
from memehub_moderation.store import address, migrations, schema

_SECONDS_LOCKED = 15
_POOL: dict[str, Any] = {"poolclass": sa.QueuePool, "pool_timeout": _SECONDS_LOCKED}
# One writer at a time, so that rows are committed in the order of their numbers. A writer that
# hangs is cut off, and loses its turn.
_TAKE_TURN = (
    f"SELECT set_config('lock_timeout', '{_SECONDS_LOCKED}s', true), "
    "set_config('idle_in_transaction_session_timeout', '60s', true), "
    f"pg_advisory_xact_lock({migrations.APPLICATION})"
)
_AWAY = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError)


class Database:
    """Threads and processes may share it. A change is on disk when its transaction ends."""

    def __init__(self, place: address.Place, *, read_only: bool = False) -> None:
        self.name = address.parse(place)
        self.is_server = address.is_server(self.name)
        self.is_snapshot = False  # of an older file, which is left as it is
        self._open, self._turn = threading.local(), threading.RLock()
        self._engine = _server(self.name) if self.is_server else _file(self.name, not read_only)
        weakref.finalize(self, self._engine.dispose)
        try:
            self._bring_up_to_date(read_only)
        except StoreUnavailableError as error:
            if self.is_server:
                raise
            raise UsageError(str(error)) from None

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Every statement in it sees the store as it was at one moment."""
        with self._transaction(writing=False) as db:
            yield db

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """All or nothing. Reads and writes within the block join it."""
        # Threads queue here, since SQLite would have them poll, and each would hold a connection.
        if not self._turn.acquire(timeout=_SECONDS_LOCKED):
            raise StoreUnavailableError(f"the decisions in {self.name} are busy")
        try:
            with self._transaction(writing=True) as db:
                yield db
        finally:
            self._turn.release()

    def ensure(self, *tables: sa.Table) -> None:
        with self.write() as db:
            schema.metadata.create_all(db, tables)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[sa.Connection]:
        if outer := getattr(self._open, "db", None):
            assert self._open.writing or not writing, "a read cannot become a write"
            yield outer
            return
        try:
            with self._engine.connect() as db:
                if not self.is_server:
                    db.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
                elif writing:
                    db.exec_driver_sql(_TAKE_TURN)
                else:
                    db.execution_options(isolation_level="REPEATABLE READ")
                self._open.db, self._open.writing = db, writing
                try:
                    yield db
                finally:
                    self._open.db = None
                db.commit()
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            raise self._explained(error) from None

    def _explained(self, error: sa.exc.SQLAlchemyError) -> MemehubError:
        cause = str(getattr(error, "orig", "every connection is busy")).partition("\n")[0]
        message = f"the decisions in {self.name} cannot be used: {cause}"
        if not isinstance(error, _AWAY):
            return MemehubError(message)
        if not self.is_snapshot:
            self._engine.dispose()  # its connections may be to a server or file that is no more
        return StoreUnavailableError(message)

    def _bring_up_to_date(self, read_only: bool) -> None:
        with self.read() as db:
            found = migrations.format_of(db, self.name)
        if found == schema.FORMAT:
            return
        if read_only and self.is_server:
            raise UsageError(f"there are no decisions at {self.name}")
        if read_only:
            self._engine.dispose()
            self._engine, self.is_snapshot = _temporary_copy(Path(self.name)), True
        with self.write() as db:
            # Asked again, now that no other process can write.
            migrations.migrate(db, migrations.format_of(db, self.name))


def _server(name: str) -> sa.Engine:
    if not find_spec("psycopg"):
        raise MissingComponentError(f"PostgreSQL needs psycopg. Run: {install_hint('postgres')}")
    from memehub_moderation.store import postgres

    return sa.create_engine(
        "postgresql+psycopg://",
        creator=postgres.connector(name),
        pool_pre_ping=True,
        hide_parameters=True,
        **_POOL,
    )


def _file(name: str, create: bool) -> sa.Engine:
    if re.search(r"^[\w+]{2,}:/|password=", name):  # the name is not repeated, as it may hold one
        raise UsageError("decisions are kept in a file, or at postgresql://USER@HOST/DATABASE")
    path = Path(name).absolute()
    try:
        if create and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except OSError as error:
        raise UsageError(f"cannot keep decisions in {name}: {error}") from error
    if path.is_file() and path.stat().st_size and not address.is_store(path):
        raise UsageError(f"cannot keep decisions in {name}: it is not a database")
    DATABASES.add(os.path.realpath(path))
    uri = address.file_uri(path)
    return sa.create_engine(
        "sqlite://", creator=lambda: _connect(uri), hide_parameters=True, **_POOL
    )


def _temporary_copy(path: Path) -> sa.Engine:
    def copy() -> sqlite3.Connection:
        with closing(_connect(address.file_uri(path))) as db:
            db.backup(temporary := _connect(""))  # SQLite deletes it when it is closed
        return temporary

    return sa.create_engine("sqlite://", creator=copy, pool_size=1, max_overflow=0, **_POOL)


def _connect(uri: str) -> sqlite3.Connection:
    # With the default journal, since write-ahead logging fails on network drives.
    db = sqlite3.connect(
        uri, _SECONDS_LOCKED, isolation_level=None, check_same_thread=False, uri=True
    )
    db.execute("PRAGMA synchronous = EXTRA")
    db.execute("PRAGMA secure_delete = ON")  # so that an erased meme is gone
    return db
