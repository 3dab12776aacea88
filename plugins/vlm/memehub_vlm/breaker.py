"""A circuit breaker: stop asking a server that keeps failing, and try it again later."""

from __future__ import annotations

import threading
from time import monotonic

from memehub import toolkit
from memehub_vlm.errors import LongWaitError, NoAnswerError, ServerError

_FAILURES, _REJECTIONS = 5, 3  # in a row
_FIRST_PAUSE, _LONGEST_PAUSE = 60, 600  # seconds


class CircuitBreaker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures = self._rejections = 0
        self._has_warned = False
        self._pause = 0.0  # 0 while the server is working
        self._closed_at = 0.0

    def check(self) -> None:
        if self._pause and monotonic() < self._closed_at:
            raise NoAnswerError("not asked, since the server keeps failing")

    def record_success(self) -> None:
        with self._lock:
            self._rejections = 0
            if self._pause and monotonic() < self._closed_at:
                return  # it was sent before the pause began
            if self._pause:
                toolkit.notice("The server of vlm answers again.")
            self._failures, self._pause = 0, 0

    def record_rejection(self) -> None:
        """It goes on asking, or anyone could stop it by posting memes that the server rejects."""
        with self._lock:
            self._rejections += 1
            if self._rejections >= _REJECTIONS and not self._has_warned:
                self._has_warned = True
                # Without the server's words, which may quote a meme: a service logs this.
                toolkit.notice(
                    f"The server of vlm has rejected {_REJECTIONS} requests in a row. Such memes "
                    "need review, and `abstained` in their results says why."
                )

    def record_failure(self, error: ServerError) -> None:
        wait = error.seconds if isinstance(error, LongWaitError) else 0
        with self._lock:
            self._failures += 1
            if self._pause and monotonic() < self._closed_at:
                self._closed_at = max(self._closed_at, monotonic() + wait)
            elif self._pause or self._failures >= _FAILURES or wait:
                if not self._pause:
                    toolkit.notice(
                        f"vlm has stopped asking for now: {error}. Until the server answers "
                        "again, the memes that it would judge need review."
                    )
                self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)
                self._closed_at = monotonic() + max(self._pause, wait)
