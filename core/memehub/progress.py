"""Progress and notices, for core and plugins alike. A front end decides how they look."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Advance = Callable[[int], None]
Display = Callable[[str, int], AbstractContextManager[Advance]]

log = logging.getLogger("memehub")
display: ContextVar[Display | None] = ContextVar("display", default=None)


def inform(message: str) -> None:
    """Say what is going on. The command line shows it; a program need not."""
    log.info("%s", message)


def notice(message: str) -> None:
    """Tell the user something that they should not miss."""
    log.warning("%s", message)


@contextmanager
def recording(notices: list[str]) -> Iterator[None]:
    """Add each notice to the list, as well as showing it."""

    def record(entry: logging.LogRecord) -> bool:
        if entry.levelno >= logging.WARNING:
            notices.append(entry.getMessage())
        return True

    log.addFilter(record)
    try:
        yield
    finally:
        log.removeFilter(record)


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Advance]:
    """Yield a function that takes the number of steps just finished."""
    show = display.get()
    if show is None or not total:
        yield lambda steps: None
    else:
        with show(description, total) as advance:
            yield advance


def tracked(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with progress_bar(description, total) as advance:
        for item in items:
            advance(1)
            yield item
