"""Whether the store answers, so that requests need not each wait to find out."""

from __future__ import annotations

import math
import time

from memehub import MemehubError
from memehub.toolkit import StoreUnavailableError
from memehub_moderation.store.store import Store

_SECONDS_TO_ANSWER = 10


class Pulse:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._failed, self._asked_at = False, math.inf

    def take(self) -> None:
        """For one thread, which waits for as long as the database hangs."""
        self._asked_at = time.monotonic()
        try:
            self._store.ping()
            self._failed = False
        except MemehubError:
            self._failed = True
        self._asked_at = math.inf

    def is_regular(self) -> bool:
        return not self._failed and not self._hangs()

    def require(self) -> None:
        """Ask afresh, so that the first request after an outage succeeds."""
        if self._hangs():
            raise StoreUnavailableError(f"the store at {self._store.name} does not answer")
        self._store.ping()
        self._failed = False

    def _hangs(self) -> bool:
        return time.monotonic() - self._asked_at > _SECONDS_TO_ANSWER
