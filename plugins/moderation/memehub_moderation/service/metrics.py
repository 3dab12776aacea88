"""What the service counts, for Prometheus."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memehub import Row

# A full queue can take minutes.
_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 60, 120, 300, 600)
_MOST_REASONS = 100  # rules may add reasons without end, and each is a series to keep


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "memehub_requests", "Requests", ["path", "status"], registry=registry
        )
        self.seconds = Histogram(
            "memehub_request_seconds",
            "Time to answer",
            ["path"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.batches = Histogram(
            "memehub_batch_memes",
            "Memes per batch",
            buckets=(1, 2, 4, 8, 16, 32),
            registry=registry,
        )
        self.waiting = Gauge(
            "memehub_queue_memes", "Memes accepted and not yet done", registry=registry
        )
        self.held = Gauge("memehub_held_bytes", "Bytes of requests in hand", registry=registry)
        self.model = Info("memehub_model", "The model in use", registry=registry)
        self.updates = Counter("memehub_updates", "Model updates", ["result"], registry=registry)
        self.kept = Counter(
            "memehub_review_memes", "Memes for review", ["result"], registry=registry
        )
        self._memes = Counter("memehub_memes", "Memes", ["status"], registry=registry)
        self._labels = Counter("memehub_labels", "Decisions", ["task", "label"], registry=registry)
        self._reasons = Counter(
            "memehub_review_reasons", "Reasons for review", ["task", "reason"], registry=registry
        )
        self._seen: set[str] = set()

    def count(self, rows: Sequence[Row]) -> None:
        for row in rows:
            self._memes.labels(row.status).inc()
            for task, decision in row.tasks.items():
                self._labels.labels(task, decision.label or "not judged").inc()
                for reason in decision.review_reasons:
                    if len(self._seen) < _MOST_REASONS:
                        self._seen.add(reason)
                    self._reasons.labels(task, reason if reason in self._seen else "other").inc()


class CountRequests:
    """Outermost, so that the guard's refusals are counted too."""

    def __init__(self, app: ASGIApp, metrics: Metrics, paths: Collection[str]) -> None:
        self._app, self._metrics, self._paths = app, metrics, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"] if scope["path"] in self._paths else "other"
        status, started = 500, time.monotonic()

        async def watched(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, watched)
        finally:
            self._metrics.requests.labels(path, status).inc()
            self._metrics.seconds.labels(path).observe(time.monotonic() - started)
