"""A PDQ list as a source, read again whenever its file changes."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import numpy as np

import memehub
from memehub_known import pdq
from memehub_known.index import HashIndex


class HashList:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp: tuple[int, int] | None = None
        self._load()

    def refresh(self) -> None:
        # A list that is being replaced may be missing for a moment.
        with suppress(FileNotFoundError):
            if (stamp := self._current()) != self._stamp:
                try:
                    self._load()
                except memehub.MemehubError as error:
                    self._stamp = stamp
                    memehub.notice(f"Going on with the list as it was before: {error}")

    def find(self, hash: bytes) -> str | None:
        """The nearest entry that matches, as the file's name and the line's number."""
        found = self._index.nearest(hash, 1, pdq.MAX_DISTANCE)
        return f"{self._path.name}:{self._lines[found[0]]}" if found else None

    def _current(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_mtime_ns, status.st_size

    def _load(self) -> None:
        stamp = self._current()
        lines = pdq.read_list(self._path)
        self._index = HashIndex(np.frombuffer(bytearray().join(lines), np.uint8).reshape(-1, 32))
        self._lines, self._stamp = list(lines.values()), stamp
