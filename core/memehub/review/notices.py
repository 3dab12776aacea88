"""Whatever the terminal warns of, kept for the page too."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from memehub import progress

_KEPT = 50


class Notices(logging.Filter):
    """It also drops repeats, since a watched folder is listed again and again."""

    def __init__(self) -> None:
        super().__init__()
        self._levels: dict[str, int] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self._levels
        self._levels[record.getMessage()] = record.levelno
        return new

    def warnings(self) -> list[str]:
        levels = dict(self._levels)
        return [message for message, level in levels.items() if level >= logging.WARNING][-_KEPT:]

    @contextmanager
    def listening(self) -> Iterator[None]:
        progress.log.addFilter(self)
        try:
            yield
        finally:
            progress.log.removeFilter(self)
