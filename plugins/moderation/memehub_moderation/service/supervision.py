"""With --decisions: watch the store, count the traffic, and obey the spot checks."""

from __future__ import annotations

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from prometheus_client.core import GaugeMetricFamily as Gauge

from memehub import Classifier, MemehubError, Row
from memehub.toolkit import StoreUnavailableError, notice
from memehub_moderation.runner import Job
from memehub_moderation.service.batcher import is_settled
from memehub_moderation.service.deployment import Deployment
from memehub_moderation.store import spot_checks, sql
from memehub_moderation.store.erasing import CacheCleaner
from memehub_moderation.store.limit_test import SIDES, Outcome
from memehub_moderation.store.schema import decisions, events, stops
from memehub_moderation.store.store import Store

LIMIT_BROKEN = "spot checks show a broken limit"
_SECONDS_BETWEEN_LOOKS = 1
_SECONDS_TO_ANSWER = 10
_WEEKS_IN_METRICS = 8


class Supervision:
    """Replicas share their counts and stops through the store. Requests use only memory."""

    def __init__(self, store: Store, deployment: Deployment) -> None:
        self._store, self._deployment = store, deployment
        self._counts: Counter[tuple[str, str, str]] = Counter()  # not yet in the store
        self._counting = threading.Lock()
        self._model, self._tested = "", (-1, -1)
        self._said: set[str] = set()
        self._failed, self._asked_at = False, math.inf
        self._read_stops()
        self.jobs = [
            Job("Watching the spot checks", self._look, _SECONDS_BETWEEN_LOOKS),
            Job("Watching the store", self._probe, _SECONDS_BETWEEN_LOOKS),
            Job(
                "Clearing erased memes from the cache",
                CacheCleaner(store).clear,
                _SECONDS_BETWEEN_LOOKS,
            ),
        ]

    @property
    def store_is_up(self) -> bool:
        return not self._failed and time.monotonic() - self._asked_at < _SECONDS_TO_ANSWER

    def refuse_if_hanging(self) -> None:
        if time.monotonic() - self._asked_at > _SECONDS_TO_ANSWER:
            raise StoreUnavailableError(f"the store at {self._store.name} does not answer")

    def require_store(self) -> None:
        """Ask afresh, so that the first request after an outage succeeds."""
        self.refuse_if_hanging()
        self._store.database.check_writable()
        self._failed = False

    def restrained(self, row: Row, classifier: Classifier) -> Row:
        """With a request for review wherever this model may no longer decide alone."""
        ruled = dict(row.tasks)
        for task in classifier.tasks if ruled else ():
            side = SIDES.get(Outcome.of(task, decision := ruled[task.name]))
            stopped = (classifier.model_id, task.name, side) in self._stopped
            if stopped and not is_settled(row, task.name):
                ruled[task.name] = replace(decision, review_reasons=(LIMIT_BROKEN,))
        return replace(row, tasks=ruled)

    def count(self, task: str, outcome: Outcome) -> None:
        with self._counting:
            self._counts[spot_checks.this_week(), task, outcome] += 1

    def finish(self) -> None:
        with suppress(StoreUnavailableError):
            self._save_counts()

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
        yield Gauge("memehub_store_available", "Whether the store works", self.store_is_up)
        if self.store_is_up:
            with suppress(StoreUnavailableError):
                self._save_counts()
                with self._store.read() as db:
                    weeks = spot_checks.weeks(db)
                yield from _gauges(weeks)

    def _probe(self) -> None:
        """It waits for as long as the database hangs, so that requests need not."""
        self._asked_at = time.monotonic()
        try:
            self._store.database.check_writable()
            self._failed = False
        except MemehubError:
            self._failed = True
            raise
        finally:
            self._asked_at = math.inf

    def _look(self) -> None:
        classifier, database = self._deployment.classifier, self._store.database
        served = classifier.model_id, classifier.tasks, classifier.config.limits
        if classifier.model_id != self._model:
            with database.write() as db:
                spot_checks.take_up(db, *served)
            self._model, self._tested = classifier.model_id, (-1, -1)
            self._said.clear()
        self._save_counts()
        with database.read() as db:
            latest = sql.last_number(db, decisions), sql.last_number(db, events)
            found = [] if latest == self._tested else spot_checks.find_breaches(db, *served)
        for task, breach in found:
            with database.write() as db:
                spot_checks.stop(db, self._model, task, breach)
        self._tested = latest
        for stop in self._read_stops():
            if stop.model == self._model and stop.message not in self._said:
                self._said.add(stop.message)
                notice(stop.message)

    def _read_stops(self) -> Sequence[sql.Row]:
        """Those of every model, so that they hold from the moment that one comes back."""
        with self._store.read() as db:
            found = sql.select(db, stops)
        self._stopped = {(stop.model, stop.task, stop.side) for stop in found}
        return found

    def _save_counts(self) -> None:
        with self._counting:
            counts, self._counts = self._counts, Counter()
        try:
            if counts:
                with self._store.database.write() as db:
                    spot_checks.count_traffic(db, counts)
        except StoreUnavailableError:
            with self._counting:
                self._counts += counts
            raise


def _gauges(weeks: Sequence[spot_checks.Week]) -> Iterator[Gauge]:
    names = ["week", "task", "figure"]
    counts = Gauge("memehub_week_count", "The overview's counts", labels=names)
    shares = Gauge("memehub_week_share", "Its shares, with 95% intervals", labels=[*names, "bound"])
    latest = sorted({week.week for week in weeks})[-_WEEKS_IN_METRICS:]
    for week in (week for week in weeks if week.week in latest):
        for name in spot_checks.COUNTS:
            counts.add_metric([week.week, week.task, name], getattr(week, name))
        for name in spot_checks.SHARES:
            if (share := getattr(week, name)).total:
                for bound in ("value", "low", "high"):
                    shares.add_metric([week.week, week.task, name, bound], getattr(share, bound))
    yield from (counts, shares)
