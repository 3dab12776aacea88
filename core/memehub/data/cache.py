"""Results that do not depend on labels, keyed by content and by the component's fingerprint."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from memehub.errors import MemehubError


def cache_folder() -> Path:
    chosen = os.environ.get("MEMEHUB_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("memehub")


class Cache:
    """A key-value store in SQLite, whose transactions make it safe to share and to kill."""

    def __init__(self, *, persistent: bool = True) -> None:
        self._path = cache_folder() / "cache.sqlite" if persistent else None
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def get(self, space: str, keys: Iterable[str]) -> dict[str, bytes]:
        query = "SELECT value FROM results WHERE space = ? AND key = ?"
        with self._transaction("BEGIN") as db:
            found = ((key, db.execute(query, (space, key)).fetchone()) for key in set(keys))
            return {key: row[0] for key, row in found if row}

    def put(self, space: str, values: Mapping[str, bytes]) -> None:
        with self._transaction("BEGIN IMMEDIATE") as db:
            db.executemany(
                "INSERT OR REPLACE INTO results VALUES (?, ?, ?)",
                [(space, key, value) for key, value in values.items()],
            )

    @contextmanager
    def forgetting(self) -> Iterator[None]:
        with self._transaction("BEGIN") as db:
            (last,) = db.execute("SELECT coalesce(max(rowid), 0) FROM results").fetchone()
        try:
            yield
        finally:
            with self._transaction("BEGIN IMMEDIATE") as db:
                db.execute("DELETE FROM results WHERE rowid > ?", (last,))

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connect() as db:
                db.execute(begin)
                yield db
        except (sqlite3.Error, OSError) as error:
            raise MemehubError(
                f"the cache at {self._path} cannot be used: {error}. "
                "Delete that file, or set MEMEHUB_CACHE to another folder."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            if self._path:
                # Private, because it holds the text of other people's memes.
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not self._path.exists():
                    self._path.touch(mode=0o600)
            # The default journal, since write-ahead logging fails on network drives.
            db = sqlite3.connect(
                self._path or ":memory:", timeout=120, isolation_level=None, check_same_thread=False
            )
            db.execute(
                "CREATE TABLE IF NOT EXISTS results "
                "(space TEXT, key TEXT, value BLOB, PRIMARY KEY (space, key))"
            )
            self._connection = db
        return self._connection
