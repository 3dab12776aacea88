"""Results that do not depend on labels, keyed by content and by the component's fingerprint."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

import pydantic

from memehub.errors import UsageError
from memehub.progress import notice
from memehub.runtime.files import cache_folder

_DEFAULT_SIZE = "2GB"
_IN_MEMORY = 256 * 2**20  # bytes, for results that cannot be written
_SECONDS_UNSAVED = 5
_SECONDS_LOCKED = 20
_BETWEEN = "FROM results WHERE space = ? AND key >= ? AND key < ?"
# By hops along the index, where DISTINCT would read all of it.
_SPACES = """WITH RECURSIVE spaces (name) AS (
    SELECT min(space) FROM results UNION ALL
    SELECT (SELECT min(space) FROM results WHERE space > name) FROM spaces WHERE name NOTNULL
) SELECT name FROM spaces WHERE name NOTNULL"""


class Cache:
    """A key-value store in SQLite, safe to share and to kill. If it fails, the run goes on."""

    def __init__(self, *, persistent: bool = True) -> None:
        self._path = cache_folder() / "cache.sqlite"
        self._limit = _size_limit()
        self._reading = self._writing = persistent
        self._connection: sqlite3.Connection | None = None
        self._unsaved: dict[tuple[str, str], bytes] = {}
        self._unsaved_bytes = 0
        self._saved_at = time.monotonic()
        self._open_batches = 0
        self._open_forgettings = 0
        self._lasting: set[tuple[str, str]] = set()
        self._rebuilt = False
        self._lock = threading.RLock()

    def get(self, space: str, keys: Iterable[str]) -> dict[str, bytes]:
        query = "SELECT value FROM results WHERE space = ? AND key = ?"
        with self._lock:
            wanted = set(keys)
            found = {k: self._unsaved[space, k] for k in wanted if (space, k) in self._unsaved}
            if self._reading and len(found) < len(wanted):
                with self._tolerant(writing=False), self._connect() as db:
                    db.execute("BEGIN")
                    for key in wanted - found.keys():
                        row = db.execute(query, (space, key)).fetchone()
                        if row and isinstance(row[0], bytes) and row[0] == _signed(row[0][4:]):
                            found[key] = row[0][4:]
            return found

    def put(self, space: str, values: Mapping[str, bytes]) -> None:
        with self._lock:
            for key, value in values.items():
                self._drop((space, key))
                self._unsaved[space, key] = value
                self._unsaved_bytes += len(value)
            if not self._open_batches or time.monotonic() - self._saved_at > _SECONDS_UNSAVED:
                self._save()

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Write what this block puts together, since each commit waits for the disk."""
        with self._lock:
            self._open_batches += 1
        try:
            yield
        finally:
            with self._lock:
                self._open_batches -= 1
                if not self._open_batches:
                    self._save()

    @contextmanager
    def forgetting(self) -> Iterator[None]:
        """For a cache that is not persistent: keep nothing that this block puts."""
        with self._lock:
            if not self._open_forgettings:  # blocks overlap when they are in several threads
                self._lasting = set(self._unsaved)
            self._open_forgettings += 1
        try:
            yield
        finally:
            with self._lock:
                self._open_forgettings -= 1
                for entry in self._unsaved.keys() - self._lasting:
                    self._drop(entry)

    def erase(self, keys: Collection[str]) -> dict[tuple[str, str], bytes]:
        """Remove these keys, and their frames such as KEY/0, from every space. Gives the values.

        It raises OSError if they may still be on the disk.
        """
        with self._lock:
            wanted = set(keys)
            erased = {at: x for at, x in self._unsaved.items() if at[1].split("/")[0] in wanted}
            for entry in erased:
                self._drop(entry)
            try:
                if keys and self._path.exists():
                    erased |= self._delete(keys)
            except sqlite3.Error as error:
                if _is_damage(error):
                    self._discard()
                if self._path.exists():
                    raise OSError(f"{self._path} cannot be changed: {error}") from error
        return erased

    def _delete(self, keys: Collection[str]) -> dict[tuple[str, str], bytes]:
        deleted: dict[tuple[str, str], bytes] = {}
        with self._connect() as db:
            db.execute("BEGIN IMMEDIATE")
            for (space,) in db.execute(_SPACES).fetchall():
                for key in keys:
                    bounds = space, key, f"{key}0"  # "0" follows "/"
                    found = db.execute(f"SELECT key, value {_BETWEEN}", bounds)
                    deleted |= {(space, name): value[4:] for name, value in found}
                    db.execute(f"DELETE {_BETWEEN}", bounds)
        return deleted

    def _save(self) -> None:
        if self._writing and self._unsaved:
            rows = [(*entry, _signed(value)) for entry, value in self._unsaved.items()]
            with self._tolerant(writing=True):
                with self._connect() as db:
                    db.execute("BEGIN IMMEDIATE")
                    db.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", rows)
                    self._evict(db)
                self._unsaved, self._unsaved_bytes = {}, 0
        while self._unsaved_bytes > _IN_MEMORY:
            self._drop(next(iter(self._unsaved)))
        self._saved_at = time.monotonic()

    def _drop(self, entry: tuple[str, str]) -> None:
        self._unsaved_bytes -= len(self._unsaved.pop(entry, b""))

    def _evict(self, db: sqlite3.Connection) -> None:
        """Oldest first. SQLite reuses the pages, so the file stops growing."""
        used = (
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        oldest = (
            "DELETE FROM results WHERE rowid IN (SELECT rowid FROM results ORDER BY 1 LIMIT 16)"
        )
        while db.execute(used).fetchone()[0] > self._limit and db.execute(oldest).rowcount:
            pass

    @contextmanager
    def _tolerant(self, writing: bool) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if _is_damage(error) and not self._rebuilt:
                notice(f"The cache at {self._path} was damaged, so it starts afresh.")
                self._discard()
                return
            if self._writing:
                notice(
                    f"The cache at {self._path} cannot be used ({error}), so later runs will be "
                    "slower. MEMEHUB_CACHE chooses another folder."
                )
            self._reading, self._writing = self._reading and writing, False

    def _discard(self) -> None:
        self._rebuilt = True
        if self._connection:
            with closing(self._connection):
                self._connection = None
        with suppress(OSError):
            self._path.unlink()

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            # Private, because it holds the text of other people's memes.
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._path.exists():
                self._path.touch(mode=0o600)
            # The default journal, since write-ahead logging fails on network drives.
            self._connection = sqlite3.connect(
                self._path, _SECONDS_LOCKED, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA secure_delete = ON")  # so that an erased meme is gone
            self._connection.execute(
                "CREATE TABLE IF NOT EXISTS results "
                "(space TEXT, key TEXT, value BLOB, PRIMARY KEY (space, key))"
            )
        return self._connection


def _is_damage(error: Exception) -> bool:
    """Its subclasses are a full, locked or read-only file."""
    return type(error) is sqlite3.DatabaseError


def _signed(value: bytes) -> bytes:
    """SQLite does not notice damage inside a value."""
    return zlib.crc32(value).to_bytes(4) + value


def _size_limit() -> int:
    asked = os.environ.get("MEMEHUB_CACHE_SIZE") or _DEFAULT_SIZE
    try:
        return pydantic.TypeAdapter(pydantic.ByteSize).validate_python(asked)
    except pydantic.ValidationError:
        raise UsageError(f"MEMEHUB_CACHE_SIZE is a size such as 500MB, not '{asked}'") from None
