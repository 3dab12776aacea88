"""Transactions on SQLite or PostgreSQL, in which writers take turns."""

from __future__ import annotations

import os
import re
import secrets
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
_SESSION = (
    "SELECT current_setting('server_encoding'), quote_ident(current_user), "
    "coalesce(quote_ident(current_schema()), "
    "regexp_replace(current_setting('search_path'), '.*, *', ''))"
)
_DENIED = ("42501", "3F000")  # no privilege; no schema that the user may use
_PICTURE_BYTES = 2 * 2**20
_AWAY = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError)


class Database:
    """Threads and processes may share it. A change is on disk when its transaction ends."""

    def __init__(self, place: address.Place, *, read_only: bool = False) -> None:
        self.name = address.parse(place)
        self.is_server = address.is_server(self.name)
        self.is_snapshot = False  # of an older store, which is left as it is
        self._write_failed, self._grant = False, ""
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
        except StoreUnavailableError:
            self._write_failed = True
            raise
        finally:
            self._turn.release()

    def check_writable(self) -> None:
        """Raise if a write would fail, as on a full disk or a read-only database.

        It tries a small one and takes it back. Once a write has failed, it also asks for as much
        room as a picture takes, which only a commit proves.
        """
        about = schema.about
        with self.write() as db:
            filler = secrets.token_hex(_PICTURE_BYTES // 2) if self._write_failed else ""
            db.execute(about.insert(), {"key": "probe", "value": filler})
            db.execute(about.delete().where(about.c.key == "probe"))
            if not filler:
                db.rollback()
        self._write_failed = False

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
                if db.dialect.name == "sqlite":
                    db.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
                elif writing:
                    # Whatever the database's default, a writer must see what it waited for.
                    db.execution_options(isolation_level="READ COMMITTED")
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
        cause = getattr(error, "orig", "every connection is busy")
        message = f"the decisions in {self.name} cannot be used: {cause}".partition("\n")[0]
        if getattr(cause, "sqlstate", None) in _DENIED:
            return MemehubError(
                f"{message}. Have the database's owner run: {self._grant} "
                "If another user made the memehub_ tables, connect as that user."
            )
        if not isinstance(error, _AWAY):
            return MemehubError(message)
        if not self.is_snapshot:
            self._engine.dispose()  # its connections may be to a server or file that is no more
        return StoreUnavailableError(message)

    def _bring_up_to_date(self, read_only: bool) -> None:
        with self.read() as db:
            if self.is_server:
                self._inspect_server(db, read_only)
            found = migrations.format_of(db, self.name)
        if found == schema.FORMAT:
            return
        if not read_only:
            with self.write() as db:
                # Asked again, now that no other process can write.
                migrations.migrate(db, migrations.format_of(db, self.name))
            return
        if self.is_server and not found:
            raise UsageError(f"there are no decisions at {self.name}")
        with self.read() as db:
            found, copy = migrations.format_of(db, self.name), _temporary_copy(db)
        self._engine.dispose()
        self._engine, self.is_snapshot = copy, True
        with self.write() as db:
            migrations.migrate(db, found)

    def _inspect_server(self, db: sa.Connection, read_only: bool) -> None:
        encoding, user, namespace = db.exec_driver_sql(_SESSION).one()
        self._grant = f"GRANT USAGE, CREATE ON SCHEMA {namespace} TO {user};"
        if encoding not in ("UTF8", "SQL_ASCII") and not read_only:  # the latter keeps any bytes
            raise UsageError(
                f"{self.name} is encoded as {encoding}, which cannot hold every language. Make "
                "another with: CREATE DATABASE memehub ENCODING 'UTF8' LOCALE 'C' TEMPLATE "
                "template0; `memehub copy-decisions` moves earlier decisions there."
            )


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


def _temporary_copy(source: sa.Connection) -> sa.Engine:
    file = _connect("")  # SQLite deletes it when it is closed
    copy = sa.create_engine("sqlite://", creator=lambda: file, pool_size=1, max_overflow=0, **_POOL)
    if isinstance(original := source.connection.driver_connection, sqlite3.Connection):
        original.backup(file)
        return copy
    found = sa.MetaData()
    found.reflect(source, only=lambda name, _: name.startswith("memehub_"))
    with copy.begin() as db:
        db.exec_driver_sql("BEGIN")
        for table in found.tables.values():
            columns = (
                sa.Column(x.name, x.type.as_generic(), primary_key=x.primary_key) for x in table.c
            )
            (twin := sa.Table(table.name, sa.MetaData(), *columns)).create(db)
            rows = source.execute(table.select().execution_options(yield_per=50))
            for chunk in rows.mappings().partitions():
                db.execute(twin.insert(), [dict(row) for row in chunk])
    return copy


def _connect(uri: str) -> sqlite3.Connection:
    # With the default journal, since write-ahead logging fails on network drives.
    db = sqlite3.connect(
        uri, _SECONDS_LOCKED, isolation_level=None, check_same_thread=False, uri=True
    )
    db.execute("PRAGMA synchronous = EXTRA")
    db.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync stops at the drive's cache
    db.execute("PRAGMA secure_delete = ON")  # so that an erased meme is gone
    return db
