"""Whatever the terminal warns of, kept for the page too."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from memehub.toolkit import progress

_KEPT = 50


class Notices(logging.Filter):
    """It also drops repeats, since a watched folder is listed again and again."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, tuple[int, str | None]] = {}  # the level and thread, by message

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self._said
        self._said[record.getMessage()] = record.levelno, record.threadName
        return new

    def warnings(self) -> list[str]:
        said = dict(self._said).items()
        return [message for message, (level, _) in said if level >= logging.WARNING][-_KEPT:]

    def forget(self, thread: str) -> None:
        """For a job that is run again, so that what it warned of last time does not stay."""
        self._said = {message: x for message, x in dict(self._said).items() if x[1] != thread}

    @contextmanager
    def listening(self) -> Iterator[None]:
        progress.log.addFilter(self)
        try:
            yield
        finally:
            progress.log.removeFilter(self)
