"""The thread that learns from each decision, and works out how much harm is left."""

from __future__ import annotations

import threading
import time
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from memehub.toolkit import (
    Learner,
    Queue,
    Ranking,
    Remaining,
    describe,
    found_curve,
    inform,
    threads,
)
from memehub_moderation.review.automation import needs
from memehub_moderation.review.backlog import Backlog
from memehub_moderation.review.retraining import Retrainer
from memehub_moderation.store.records import Record
from memehub_moderation.store.store import Store

_REST = 4  # while memes only arrive, it rests this many times as long as it learns
_SECONDS_AFTER_FAILURE = 5
_MOST_SKIPPED = 0.05  # of a random sample; with more gaps than this it is no longer random


class Findings(NamedTuple):
    ranking: Ranking
    remaining: Remaining | None
    found: list[int]  # the harmful memes after each decided one


class Study:
    def __init__(self, store: Store, backlog: Backlog, retrainer: Retrainer, queue: Queue) -> None:
        self.findings: Findings | None = None
        self.needs: list[str] = []  # before a model may decide alone
        self.gaps: set[str] = set()  # the skipped memes that hold up the random sample
        self.problem: str | None = None
        self._store, self._backlog, self._retrainer, self._queue = store, backlog, retrainer, queue
        self._classifier = retrainer.classifier
        self._learner = Learner(self._classifier)
        self._learned = (0, 0)  # the backlog's counts of changes that `findings` take in
        self._sampled: set[str] = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="memehub-learning", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        with self._backlog.lock:
            self._stopping.set()
            self._backlog.changed.notify_all()
        self._thread.join(60)

    @property
    def behind(self) -> bool:
        return self._learned != (self._backlog.label_changes, self._backlog.item_changes)

    def learn(self) -> None:
        backlog = self._backlog
        if self._classifier is not (classifier := self._retrainer.classifier):
            self._learner, self._classifier = Learner(classifier), classifier
        with backlog.lock:
            version = backlog.label_changes, backlog.item_changes
            items, records = dict(backlog.items), list(backlog.records.values())
            standing, unread = backlog.standing(), backlog.to_read
        entries = {d: item.entry for d, item in items.items()}
        labelled = sorted((record for record in records if record.labels), key=first_labelled)
        labels = {record.digest: record.labels for record in labelled}
        ranking = self._learner.learn(entries, labels)
        here = set(standing.decided)
        self.findings = Findings(
            ranking,
            ranking.remaining(standing.undecided, unread),
            found_curve(backlog.tasks, {d: given for d, given in labels.items() if d in here}),
        )
        self.gaps = self.mark_fair_sample()
        limits, fair = self._classifier.config.limits, self._store.representative()
        self.needs = needs(backlog.tasks, limits, labels, fair, len(self.gaps))
        self._learned = version

    def mark_fair_sample(self) -> set[str]:
        """Store which of the folder's decisions are a random sample, as the folder may go.

        Gives the skipped memes in it, if they are too many for it to count.
        """
        backlog = self._backlog
        with backlog.lock:
            if backlog.unread:
                return set()
            standing = backlog.standing()
            decided, undecided = (
                [digest for digest in digests if backlog.items[digest].files]
                for digests in (standing.decided, standing.undecided)
            )
            undecided += backlog.missing
            skipped = {digest for digest in undecided if backlog.record(digest).skipped}
        unseen = [digest for digest in undecided if digest not in skipped]
        sample = self._queue.fair_sample([*decided, *skipped], unseen)
        gaps = sample & skipped
        if too_many := len(gaps) > _MOST_SKIPPED * len(sample):
            sample = self._queue.fair_sample(decided, undecided)
        if new := sample - skipped - self._sampled:
            self._store.mark_whole(new)
            self._sampled |= new
        return gaps if too_many else set()

    def _run(self) -> None:
        backlog, took = self._backlog, 0.0

        def is_urgent() -> bool:
            return self._stopping.is_set() or backlog.label_changes != self._learned[0]

        while True:
            with backlog.lock:
                backlog.changed.wait_for(lambda: self.behind or self._stopping.is_set())
                backlog.changed.wait_for(
                    lambda: is_urgent() or not backlog.is_filling, _REST * took
                )
            if self._stopping.is_set():
                return
            started = time.monotonic()
            try:
                # One core is left for answering keys.
                with threadpool_limits(max(threads() - 1, 1), "blas"):
                    self.learn()
                self.problem = None
            except Exception as error:
                self.problem = f"The order has stopped learning for now: {describe(error)}"
                inform(self.problem)
                self.findings = self.findings or Findings(Ranking.empty(backlog.tasks), None, [])
                self._stopping.wait(_SECONDS_AFTER_FAILURE)
            took = time.monotonic() - started


def first_labelled(record: Record) -> int:
    """Its place among the decided memes, which a later change of its label does not move."""
    return next((entry.number for entry in record.entries if entry.kind == "label"), 0)
