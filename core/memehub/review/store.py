"""A reviewer's decisions, in SQLite. Memes are known by their content, so renaming is harmless."""

from __future__ import annotations

import sqlite3
import threading
import uuid
from collections import defaultdict
from collections.abc import Container
from pathlib import Path
from typing import Any

import pydantic

from memehub.contracts.task import Task
from memehub.errors import MemehubError, UsageError

FORMAT = 1
_APPLICATION = 0x6D656D65  # "meme"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE texts (digest TEXT PRIMARY KEY, text TEXT NOT NULL);
-- A later decision overrides an earlier one. With no task and no label, it is a skip.
CREATE TABLE decisions (
    number INTEGER PRIMARY KEY, digest TEXT NOT NULL, task TEXT, label TEXT,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_TASKS = pydantic.TypeAdapter(list[Task])


class Store:
    """Every change is on disk when its method returns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)
            self._db = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                self._db.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"cannot keep decisions in {path}: {error}") from error
        if self._run("PRAGMA application_id") != [(_APPLICATION,)]:
            raise UsageError(f"{path} is another program's database. Choose another --decisions.")
        if (found := self._run("PRAGMA user_version")[0][0]) != FORMAT:
            raise UsageError(
                f"{path} has format {found}, and this memehub reads format {FORMAT}. "
                "Upgrade memehub."
            )
        self._run("PRAGMA synchronous = FULL")
        self._run("INSERT OR IGNORE INTO about VALUES ('id', ?)", uuid.uuid4().hex)
        self.id: str = self._run("SELECT value FROM about WHERE key = 'id'")[0][0]

    def tasks(self) -> list[Task]:
        found = self._run("SELECT value FROM about WHERE key = 'tasks'")
        return _TASKS.validate_json(found[0][0]) if found else []

    def set_tasks(self, tasks: list[Task]) -> None:
        offered = {(task.name, label) for task in tasks for label in task.labels}
        used = {pair for own in self.labels().values() for pair in own.items()}
        if lost := sorted(used - offered):
            raise UsageError(
                f"{self.path} holds decisions with the label '{lost[0][1]}' for '{lost[0][0]}', "
                "which this policy lacks. Add it, or start afresh with another --decisions FILE."
            )
        self._run("REPLACE INTO about VALUES ('tasks', ?)", _TASKS.dump_json(tasks).decode())

    def decide(self, digest: str, task: str | None, label: str | None) -> None:
        self._run(
            "INSERT INTO decisions (digest, task, label) VALUES (?, ?, ?)", digest, task, label
        )

    def last(self) -> str | None:
        found = self._run("SELECT digest FROM decisions ORDER BY number DESC LIMIT 1")
        return found[0][0] if found else None

    def undo(self, among: Container[str]) -> str | None:
        """Take back the last decision or skip on any of these memes, and say which meme."""
        for number, digest in self._run("SELECT number, digest FROM decisions ORDER BY 1 DESC"):
            if digest in among:
                self._run("DELETE FROM decisions WHERE number = ?", number)
                return digest
        return None

    def labels(self) -> dict[str, dict[str, str]]:
        """By digest, then by task."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        query = "SELECT digest, task, label FROM decisions WHERE task NOTNULL ORDER BY number"
        for digest, task, label in self._run(query):
            found[digest][task] = label
        return dict(found)

    def skipped(self) -> list[str]:
        """Longest ago first."""
        query = "SELECT digest FROM decisions WHERE task ISNULL GROUP BY 1 ORDER BY max(number)"
        return [digest for (digest,) in self._run(query)]

    def correct(self, digest: str, text: str) -> None:
        self._run("REPLACE INTO texts VALUES (?, ?)", digest, text)

    def texts(self) -> dict[str, str]:
        return dict(self._run("SELECT digest, text FROM texts"))

    def _run(self, query: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._db.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise MemehubError(f"the decisions in {self.path} cannot be used: {error}") from error
