"""Whatever the terminal warns of, kept for the page too."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from memehub.toolkit import progress

_KEPT = 50
topic = ContextVar("topic", default="")  # the work that this thread's messages are about


class Notices(logging.Filter):
    """It also drops repeats, since a watched folder is listed again and again."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, tuple[int, str]] = {}  # the level and topic, by message

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self._said
        self._said[record.getMessage()] = record.levelno, topic.get()
        return new

    def warnings(self, work: str) -> list[str]:
        """Those about that work, or with "" about none."""
        said = dict(self._said).items()
        return [text for text, x in said if x[0] >= logging.WARNING and x[1] == work][-_KEPT:]

    def forget(self, work: str) -> None:
        """For work that is done again, so that what it warned of last time does not stay."""
        self._said = {message: x for message, x in dict(self._said).items() if x[1] != work}

    @contextmanager
    def about(self, work: str) -> Iterator[None]:
        self.forget(work)
        before = topic.set(work)
        try:
            yield
        finally:
            topic.reset(before)

    @contextmanager
    def listening(self) -> Iterator[None]:
        progress.log.addFilter(self)
        try:
            yield
        finally:
            progress.log.removeFilter(self)
