"""One thread that classifies whatever is waiting, and a bound on how much may wait."""

from __future__ import annotations

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from fastapi import HTTPException, Request

from memehub import limits
from memehub.errors import MemehubError
from memehub.features.extractor import BATCH
from memehub.inference.classifier import Classifier
from memehub.inference.rows import Row
from memehub.media.meme import Meme
from memehub.service.metrics import Metrics

_HELD_BYTES = 8 * limits.REQUEST_BYTES


class Result(NamedTuple):
    rows: list[Row]
    classifier: Classifier  # one request is never split between two models


@dataclass
class _Job:
    memes: Sequence[Meme]
    explain: bool
    answer: Future[Result] = field(default_factory=Future)


class Batcher:
    """Its counts are touched only by the event loop, so they need no lock."""

    def __init__(
        self,
        current: Callable[[], Classifier],
        engine: threading.Lock,
        capacity: int,
        metrics: Metrics,
    ) -> None:
        """`engine` is held while the networks run."""
        self.capacity = capacity
        self._current, self._engine, self._metrics = current, engine, metrics
        self._waiting: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._memes = self._bytes = 0
        metrics.waiting.set_function(lambda: self._memes)
        metrics.held.set_function(lambda: self._bytes)
        threading.Thread(target=self._work, name="memehub-batcher", daemon=True).start()

    @property
    def full(self) -> bool:
        return self._memes >= self.capacity

    @asynccontextmanager
    async def receiving(self, request: Request) -> AsyncIterator[list[bytes]]:
        """Yield the body's chunks. Only bytes that have come count, so a stalled client is free."""
        if self.full:
            raise _overload()
        chunks, size = [], 0
        try:
            async for chunk in request.stream():
                if self._bytes + len(chunk) > _HELD_BYTES:
                    raise _overload()
                chunks.append(chunk)
                size, self._bytes = size + len(chunk), self._bytes + len(chunk)
            yield chunks
        finally:
            self._bytes -= size

    async def classify(self, memes: Sequence[Meme], explain: bool = False) -> Result:
        if len(memes) > (most := min(limits.REQUEST_IMAGES, self.capacity)):
            raise HTTPException(413, f"a request may hold {most} images, not {len(memes)}")
        if self._memes + len(memes) > self.capacity:
            raise _overload()
        self._memes += len(memes)
        try:
            self._waiting.put(job := _Job(memes, explain))
            return await asyncio.wrap_future(job.answer)
        finally:
            self._memes -= len(memes)

    def _work(self) -> None:
        while True:
            jobs = [self._waiting.get()]
            with self._engine:
                while sum(len(job.memes) for job in jobs) < BATCH and not self._waiting.empty():
                    jobs.append(self._waiting.get())
                jobs = [job for job in jobs if job.answer.set_running_or_notify_cancel()]
                self._metrics.batches.observe(sum(len(job.memes) for job in jobs))
                for explain in (False, True):
                    self._answer([job for job in jobs if job.explain == explain], explain)
            del jobs

    def _answer(self, jobs: list[_Job], explain: bool) -> None:
        classifier = self._current()
        try:
            with classifier.features.forgetting():
                memes = [meme for job in jobs for meme in job.memes]
                rows = iter(list(classifier.classify(memes, explain=explain)))
        except Exception as error:
            if len(jobs) > 1:  # so that one client's meme cannot fail another's
                for job in jobs:
                    self._answer([job], explain)
            elif jobs:
                # Only its kind: a plugin's message could quote the meme.
                cause = type(error.__cause__ or error).__name__
                jobs[0].answer.set_exception(MemehubError(f"classifying failed with {cause}"))
            return
        for job in jobs:
            job.answer.set_result(Result(list(islice(rows, len(job.memes))), classifier))


def _overload() -> HTTPException:
    return HTTPException(429, "too many memes are waiting; try again shortly", {"Retry-After": "2"})
