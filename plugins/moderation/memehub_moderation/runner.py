"""Background work, for the page and the service alike."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from memehub.toolkit import StoreUnavailableError, describe, inform

T = TypeVar("T")

_SECONDS_AFTER_FAILURE = 10
_SECONDS_TO_STOP = 60


class Job:
    """A step that one thread takes again and again. A step that fails is tried again."""

    def __init__(self, name: str, step: Callable[[], object], pause: float) -> None:
        """A step that returns true has more to do. Otherwise it rests for `pause` seconds."""
        self.name, self._step, self._pause = name, step, pause
        self.problem: str | None = None
        self._calls: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"memehub: {name}", daemon=True)

    def wake(self) -> None:
        self._woken.set()

    def call(self, work: Callable[[], T]) -> Future[T]:
        """Have its thread do this between two steps."""
        self._calls.append((work, future := Future[T]()))
        self.wake()
        if self._stopping.is_set():
            future.cancel()
        return future

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            while self._calls:
                work, future = self._calls.popleft()
                try:
                    if future.set_running_or_notify_cancel():
                        future.set_result(work())
                except Exception as error:
                    future.set_exception(error)
            self._woken.wait(self._take_step())
        for _, future in list(self._calls):
            future.cancel()

    def _take_step(self) -> float:
        """Gives the seconds until the next."""
        try:
            has_more = self._step()
        except Exception as error:
            problem = f"{self.name} has stopped for now: {describe(error)}"
            if problem != self.problem and not self._stopping.is_set():
                inform(problem)
            self.problem = problem
            is_away = isinstance(error, StoreUnavailableError)
            return self._pause if is_away else max(self._pause, _SECONDS_AFTER_FAILURE)
        if self.problem:
            inform(f"{self.name} works again.")
        self.problem = None
        return 0 if has_more else self._pause


class Runner:
    """The jobs run while it is entered."""

    def __init__(self, *jobs: Job) -> None:
        self._jobs = jobs

    @property
    def problems(self) -> list[str]:
        return [job.problem for job in self._jobs if job.problem]

    def __enter__(self) -> Runner:
        for job in self._jobs:
            job._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """It waits for the steps in hand, whose networks' threads would outlive Python."""
        for job in self._jobs:
            job._stopping.set()
            job.wake()
        for job in self._jobs:
            job._thread.join(_SECONDS_TO_STOP)
