"""Threads that classify whatever is waiting, and a bound on how much may wait."""

from __future__ import annotations

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from fastapi import HTTPException, Request

from memehub import Classifier, Meme, MemehubError, Row
from memehub.toolkit import BATCH, limits
from memehub_moderation.service.metrics import Metrics

_HELD_BYTES = 8 * limits.REQUEST_BYTES


class Result(NamedTuple):
    rows: list[Row]
    classifier: Classifier  # one request is never split between two models


class Batcher:
    """Every meme goes to the quick experts. Those that want a costly one then wait in a lane of
    their own, which may take half of the room, so that they hold up no others.

    Its counts are touched only by the event loop, so they need no lock.
    """

    def __init__(
        self,
        current: Callable[[], Classifier],
        engine: threading.Lock,
        capacity: int,
        metrics: Metrics,
    ) -> None:
        """`engine` is held while the quick experts run."""
        self.capacity, self._current = capacity, current
        self._quick = _Lane(engine, metrics, costly=False)
        self._costly = _Lane(nullcontext(), metrics, costly=True)
        self._memes = self._bytes = 0
        self._costly_memes = self._costly_bytes = 0
        metrics.waiting.set_function(lambda: self._memes)
        metrics.held.set_function(lambda: self._bytes)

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

    async def classify(
        self, memes: Sequence[Meme], explain: bool = False, costly: bool = True
    ) -> Result:
        if len(memes) > (most := min(limits.REQUEST_IMAGES, self.capacity)):
            raise HTTPException(413, f"a request may hold {most} images, not {len(memes)}")
        if self._memes + len(memes) > self.capacity:
            raise _overload()
        self._memes += len(memes)
        try:
            classifier = self._current()
            rows = await self._quick.classify(_Job(memes, classifier, explain))
            if costly and any(map(_wants_costly, rows)):
                rows = await self._ask_costly(_Job(memes, classifier, explain), rows)
            return Result(rows, classifier)
        finally:
            self._memes -= len(memes)

    async def _ask_costly(self, job: _Job, rows: list[Row]) -> list[Row]:
        count, size = len(rows), sum(meme.file.size() for meme in job.memes if meme.file)
        crowded = self._costly_memes + count > self.capacity / 2
        if self._costly_memes and (crowded or self._costly_bytes + size > _HELD_BYTES / 2):
            raise _overload()
        job.memes = [meme for meme, row in zip(job.memes, rows, strict=True) if _wants_costly(row)]
        self._costly_memes += count
        self._costly_bytes += size
        try:
            answered = iter(await self._costly.classify(job))
        finally:
            self._costly_memes -= count
            self._costly_bytes -= size
        return [next(answered) if _wants_costly(row) else row for row in rows]


@dataclass
class _Job:
    memes: Sequence[Meme]
    classifier: Classifier
    explain: bool
    answer: Future[list[Row]] = field(default_factory=Future)


class _Lane:
    def __init__(self, turn: AbstractContextManager, metrics: Metrics, costly: bool) -> None:
        self._turn, self._metrics, self._costly = turn, metrics, costly
        self._waiting: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        threading.Thread(target=self._work, name="memehub-batcher", daemon=True).start()

    async def classify(self, job: _Job) -> list[Row]:
        self._waiting.put(job)
        return await asyncio.wrap_future(job.answer)

    def _work(self) -> None:
        while True:
            self._answer_waiting()  # a call of its own, so that no meme outlives its answer

    def _answer_waiting(self) -> None:
        jobs = [self._waiting.get()]
        with self._turn:
            while sum(len(job.memes) for job in jobs) < BATCH and not self._waiting.empty():
                jobs.append(self._waiting.get())
            alike: dict[tuple[Classifier, bool], list[_Job]] = {}
            for job in jobs:
                if job.answer.set_running_or_notify_cancel():
                    alike.setdefault((job.classifier, job.explain), []).append(job)
            for batch in alike.values():
                self._metrics.batches.observe(sum(len(job.memes) for job in batch))
                self._answer(batch)

    def _answer(self, jobs: list[_Job]) -> None:
        classifier, explain = jobs[0].classifier, jobs[0].explain
        try:
            with classifier.features.forgetting():
                memes = [meme for job in jobs for meme in job.memes]
                rows = iter(list(classifier.classify(memes, explain=explain, costly=self._costly)))
        except Exception as error:
            if len(jobs) > 1:  # so that one client's meme cannot fail another's
                for job in jobs:
                    self._answer([job])
            else:
                # Only its kind: a plugin's message could quote the meme.
                cause = type(error.__cause__ or error).__name__
                jobs[0].answer.set_exception(MemehubError(f"classifying failed with {cause}"))
            return
        for job in jobs:
            job.answer.set_result(list(islice(rows, len(job.memes))))


def is_settled(row: Row, task: str) -> bool:
    """Whether its label is a person's."""
    return bool(row.match and task in row.match.labels and not row.tasks[task].needs_review)


def _wants_costly(row: Row) -> bool:
    return row.awaits_costly and not all(is_settled(row, task) for task in row.tasks)


def _overload() -> HTTPException:
    return HTTPException(429, "too many memes are waiting; try again shortly", {"Retry-After": "2"})
