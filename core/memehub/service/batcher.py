"""One thread that classifies whatever is waiting, and a bound on how much may wait."""

from __future__ import annotations

import asyncio
import queue
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager

from fastapi import HTTPException
from prometheus_client import CollectorRegistry, Gauge, Histogram

from memehub import limits
from memehub.errors import MemehubError
from memehub.features.extractor import BATCH
from memehub.inference.classifier import Classifier
from memehub.inference.rows import Row
from memehub.media.meme import Meme

_HELD_BYTES = 8 * limits.REQUEST_BYTES


class Batcher:
    """Its counts are touched only by the event loop, so they need no lock."""

    def __init__(self, classifier: Classifier, capacity: int, metrics: CollectorRegistry) -> None:
        self.capacity = capacity
        self._classifier = classifier
        self._waiting: queue.SimpleQueue[tuple[Meme, Future[Row]]] = queue.SimpleQueue()
        self._memes = self._bytes = 0
        self._sizes = Histogram(
            "memehub_batch_memes", "Memes per batch", buckets=(1, 2, 4, 8, 16), registry=metrics
        )
        waiting = Gauge("memehub_queue_memes", "Memes accepted and not yet done", registry=metrics)
        waiting.set_function(lambda: self._memes)
        threading.Thread(target=self._work, name="memehub-batcher", daemon=True).start()

    @contextmanager
    def admitted(self, size: int) -> Iterator[None]:
        """Entered before a body is read, so that overload costs no memory."""
        if self._memes >= self.capacity or self._bytes + size > _HELD_BYTES:
            raise _overload()
        self._bytes += size
        try:
            yield
        finally:
            self._bytes -= size

    async def classify(self, memes: Sequence[Meme]) -> list[Row]:
        if self._memes + len(memes) > self.capacity:
            raise _overload()
        self._memes += len(memes)
        try:
            jobs = [(meme, Future[Row]()) for meme in memes]
            for job in jobs:
                self._waiting.put(job)
            return await asyncio.gather(*(asyncio.wrap_future(answer) for _, answer in jobs))
        finally:
            self._memes -= len(memes)

    def _work(self) -> None:
        while True:
            jobs = [self._waiting.get()]
            while len(jobs) < BATCH and not self._waiting.empty():
                jobs.append(self._waiting.get())
            self._sizes.observe(len(jobs))
            self._answer([job for job in jobs if job[1].set_running_or_notify_cancel()])
            del jobs

    def _answer(self, jobs: list[tuple[Meme, Future[Row]]]) -> None:
        try:
            with self._classifier.features.forgetting():
                rows = list(self._classifier.classify(meme for meme, _ in jobs))
        except Exception as error:
            if len(jobs) > 1:  # so that one client's meme cannot fail another's
                for job in jobs:
                    self._answer([job])
            elif jobs:
                # Only its kind: a plugin's message could quote the meme.
                cause = type(error.__cause__ or error).__name__
                jobs[0][1].set_exception(MemehubError(f"classifying failed with {cause}"))
            return
        for (_, answer), row in zip(jobs, rows, strict=True):
            answer.set_result(row)


def _overload() -> HTTPException:
    return HTTPException(429, "too many memes are waiting; try again shortly", {"Retry-After": "2"})
