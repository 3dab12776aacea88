"""With --decisions: count the traffic, and stop deciding alone where spot checks say so."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime

from prometheus_client.core import GaugeMetricFamily as Gauge

from memehub import Classifier, Row
from memehub.toolkit import StoreUnavailableError, describe, inform, notice
from memehub_moderation.service.answers import is_settled
from memehub_moderation.service.deployment import Deployment
from memehub_moderation.service.pulse import Pulse
from memehub_moderation.store import overview
from memehub_moderation.store.checks import SIDES, Outcome
from memehub_moderation.store.oversight import Oversight, Stop
from memehub_moderation.store.store import Store

LIMIT_BROKEN = "spot checks show a broken limit"
_SECONDS_BETWEEN_LOOKS = 1
_WEEKS_IN_METRICS = 8


class Overseer:
    """Replicas share their counts and stops through the store. Requests use only memory."""

    def __init__(self, store: Store, deployment: Deployment) -> None:
        self.oversight, self.pulse, self._deployment = Oversight(store), Pulse(store), deployment
        self._counts: Counter[tuple[str, str, str]] = Counter()  # not yet in the store
        self._counting, self._stopping = threading.Lock(), threading.Event()
        self._stopped: set[tuple[str, str, str]] = set()  # by model, task and side
        self._model, self._tested = "", -1
        self._said: set[Stop] = set()
        self._failing = False
        self._read_stops()

    @asynccontextmanager
    async def running(self, _app: object) -> AsyncIterator[None]:
        """The server's lifespan."""
        threads = [
            threading.Thread(target=work, name="memehub-overseer", daemon=True)
            for work in (self._oversee, self._listen)
        ]
        for thread in threads:
            thread.start()
        yield
        self._stopping.set()
        threads[0].join(10)

    def restrained(self, row: Row, classifier: Classifier) -> Row:
        """With a request for review wherever this model may no longer decide alone."""
        decisions = dict(row.tasks)
        for task in classifier.tasks if decisions else ():
            side = SIDES.get(Outcome.of(task, decision := decisions[task.name]))
            stopped = (classifier.model_id, task.name, side) in self._stopped
            if stopped and not is_settled(row, task.name):
                decisions[task.name] = replace(decision, review_reasons=(LIMIT_BROKEN,))
        return replace(row, tasks=decisions)

    def count(self, rows: Sequence[Row], classifier: Classifier) -> None:
        for row in rows:
            for task in classifier.tasks if row.tasks else ():
                outcome = Outcome.of(task, row.tasks[task.name])
                self._add(task.name, Outcome.REPOST if is_settled(row, task.name) else outcome)

    def count_appeals(self, rows: Sequence[Row], labels: dict[str, str]) -> None:
        """`rows` are what the service would have answered, before it was given these labels."""
        for row in rows:
            for task, decision in row.tasks.items():
                if not decision.needs_review and labels.get(task) not in (None, decision.label):
                    self._add(task, Outcome.APPEALED)

    def collect(self) -> Iterator[Gauge]:
        """For Prometheus. The weeks are those of all replicas together."""
        classifier = self._deployment.classifier
        stopped = Gauge(
            "memehub_automation_stopped", "1 once a limit is broken", labels=["task", "side"]
        )
        for task in classifier.tasks:
            for side in SIDES.values():
                is_stopped = (classifier.model_id, task.name, side) in self._stopped
                stopped.add_metric([task.name, side], is_stopped)
        yield stopped
        works = self.pulse.is_regular() and not self._failing
        yield Gauge("memehub_store_available", "Whether the store works", works)
        if self.pulse.is_regular():
            with suppress(StoreUnavailableError):
                self._save_counts()
                yield from _gauges(self.oversight.weeks())

    def _add(self, task: str, outcome: Outcome) -> None:
        with self._counting:
            self._counts[overview.monday(datetime.now(UTC).date()), task, outcome] += 1

    def _listen(self) -> None:
        while not self._stopping.wait(_SECONDS_BETWEEN_LOOKS):
            self.pulse.take()

    def _oversee(self) -> None:
        while not self._stopping.wait(_SECONDS_BETWEEN_LOOKS):
            try:
                self._look()
            except Exception as error:
                if not self._failing:
                    notice(f"Will keep trying the store of decisions: {describe(error)}")
                self._failing = True
            else:
                if self._failing:
                    inform("The store of decisions works again.")
                self._failing = False
        with suppress(StoreUnavailableError):
            self._save_counts()

    def _look(self) -> None:
        classifier = self._deployment.classifier
        if (model := classifier.model_id) != self._model:
            self.oversight.take_up(model, classifier.tasks)
            self._model, self._tested = model, -1
            self._said.clear()
        self._save_counts()
        if (cursor := self.oversight.catch_up()) != self._tested:
            self.oversight.stop_if_broken(model, classifier.tasks, classifier.config.limits)
            self._tested = cursor
        for stop in self._read_stops():
            if stop.model == model and stop not in self._said:
                self._said.add(stop)
                notice(stop.message)

    def _read_stops(self) -> list[Stop]:
        """Those of every model, so that they hold from the moment that one comes back."""
        stops = self.oversight.stops(replaced=True)
        self._stopped = {(stop.model, stop.task, stop.side) for stop in stops}
        return stops

    def _save_counts(self) -> None:
        with self._counting:
            counts, self._counts = self._counts, Counter()
        try:
            if counts:
                self.oversight.count(counts)
        except StoreUnavailableError:
            with self._counting:
                self._counts += counts
            raise


def _gauges(weeks: Sequence[overview.Week]) -> Iterator[Gauge]:
    names = ["week", "task", "figure"]
    counts = Gauge("memehub_week_count", "The overview's counts", labels=names)
    shares = Gauge("memehub_week_share", "Its shares, with 95% intervals", labels=[*names, "bound"])
    latest = sorted({week.week for week in weeks})[-_WEEKS_IN_METRICS:]
    for week in (week for week in weeks if week.week in latest):
        for name in overview.COUNTS:
            counts.add_metric([week.week, week.task, name], getattr(week, name))
        for name in overview.SHARES:
            if (share := getattr(week, name)).total:
                for bound in ("value", "low", "high"):
                    shares.add_metric([week.week, week.task, name, bound], getattr(share, bound))
    yield from (counts, shares)
