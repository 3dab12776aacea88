"""Which case a tab gets next: the order that each decision teaches, and what overrides it."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

import sqlalchemy as sa
from threadpoolctl import threadpool_limits

from memehub import toolkit
from memehub.toolkit import StoreUnavailableError
from memehub_moderation.review.backlog import Backlog
from memehub_moderation.review.retraining import Retrainer
from memehub_moderation.store import queries, sql
from memehub_moderation.store.labels import broken
from memehub_moderation.store.schema import cases, posts

_REST = 4  # while memes only arrive, it rests this many times as long as it learns
_MOST_SKIPPED = 0.05  # of a random sample; with more gaps than this it is no longer random
_MOST_LEASED = 200  # of one flood; the rest are known by their likeness to these
_RELOAD_SECONDS = 5
# Short where that is safe, so that a killed server's memes are soon free. A browser may wake a
# hidden tab only once a minute.
_VISIBLE_SECONDS, _HIDDEN_SECONDS = 30, 150


class OrderLearner:
    """The job that learns from each decision, and works out how much harm is left."""

    def __init__(self, backlog: Backlog, retrainer: Retrainer, queue: toolkit.Queue) -> None:
        self.ranking: toolkit.Ranking | None = None
        self.remaining: toolkit.Remaining | None = None
        self.found: list[int] = []  # the harmful cases after each decided one
        self.fair: Counter[tuple] = Counter()  # the cases of the random sample, by their labels
        self.gaps: set[str] = set()  # the skipped ones that hold it up
        self._backlog, self._retrainer, self._queue = backlog, retrainer, queue
        self._classifier = retrainer.classifier
        self._learner = toolkit.Learner(self._classifier)
        self._learned, self._decision, self._rest_until = (-1, -1), -1, 0.0
        self._sampled: set[str] = set()

    @property
    def behind(self) -> bool:
        return self._learned != (self._backlog.changes, self._backlog.to_read)

    def step(self) -> bool:
        backlog, started = self._backlog, time.monotonic()
        resting = backlog.to_read and backlog.last_decision == self._decision
        if not self.behind or (resting and started < self._rest_until):
            return False
        try:
            # A core is left for the keys.
            with threadpool_limits(max(toolkit.threads() - 1, 1), "blas"):
                self._learn()
        finally:
            self.ranking = self.ranking or toolkit.Ranking.empty(backlog.tasks)
        self._rest_until = time.monotonic() + _REST * (time.monotonic() - started)
        return True

    def mark_fair_sample(self) -> None:
        """Store which of the folder's decisions are a random sample, as the folder may go."""
        backlog = self._backlog
        with backlog.lock:
            if backlog.to_read or backlog.to_compare:
                return
            known, files = backlog.cases, backlog.files
            decided = [x for x in known.labels if x in files and x not in known.open]
            undecided = [x for x in backlog.undecided if x in files]
            elsewhere = known.open - files.keys()
        skipped = known.skipped.keys() & undecided
        unseen = [case_id for case_id in undecided if case_id not in skipped]
        sample = self._queue.fair_sample([*decided, *skipped], unseen)
        gaps = sample & skipped
        self.gaps = gaps if len(gaps) > _MOST_SKIPPED * len(sample) else set()
        if self.gaps:
            sample = self._queue.fair_sample(decided, undecided)
        if new := self._despite_gone(sample - skipped - self._sampled, elsewhere):
            with backlog.store.database.write() as db:
                for chunk in sql.chunks(new):
                    db.execute(cases.update().where(cases.c.id.in_(chunk)).values(whole=True))
            self._sampled |= new

    def _despite_gone(self, sample: set[str], elsewhere: set[str]) -> set[str]:
        """A file that went undecided still ends the sample, for those that came before it."""
        if not (sample and elsewhere):
            return sample
        query = sa.select(posts.c.case_id, sa.func.min(posts.c.number)).group_by(posts.c.case_id)
        with self._backlog.store.read() as db:
            came = dict(db.execute(query.where(queries.in_inputs(self._backlog.places))).all())
        gone = elsewhere & came.keys()
        last = max(map(came.__getitem__, gone), default=0)
        return self._queue.fair_sample(sample, gone) | {x for x in sample if came.get(x, 0) > last}

    def _learn(self) -> None:
        backlog = self._backlog
        if self._classifier is not (classifier := self._retrainer.classifier):
            self._learner, self._classifier = toolkit.Learner(classifier), classifier
        with backlog.lock:
            version, decision = (backlog.changes, backlog.to_read), backlog.last_decision
            items, known, undecided = dict(backlog.items), backlog.cases, backlog.undecided
        entries = {case_id: item.entry for case_id, item in items.items()}
        self.ranking = ranking = self._learner.learn(entries, known.labels)
        self.remaining = ranking.remaining(undecided, version[1])
        finished = {x: known.labels[x] for x in known.counted if x not in known.open}
        self.found = toolkit.found_curve(backlog.tasks, finished)
        self.mark_fair_sample()
        with backlog.store.read() as db:
            fair = queries.representative(db).values()
        self.fair = Counter(tuple(labels.items()) for labels in fair)
        self._learned, self._decision = version, decision


class Offers:
    """Keeps tabs and floods apart. Call it with the backlog's lock held."""

    def __init__(self, backlog: Backlog, queue: toolkit.Queue) -> None:
        self._store, self._backlog, self._queue = backlog.store, backlog, queue
        self._seconds: dict[str, int] = {}  # how long each tab's leases last

    def greet(self, tab: str, visible: bool) -> None:
        self._seconds[tab] = _VISIBLE_SECONDS if visible else _HIDDEN_SECONDS

    def next(
        self, tab: str, ranking: toolkit.Ranking, withheld: Iterable[str], grid: Sequence[str]
    ) -> str | None:
        """Leased to the tab, with its flood."""
        leased = self.of_others(tab)
        passed = leased.union(withheld)
        while chosen := self._choose(ranking, passed):
            flood = [chosen, *self.flood(chosen)]
            if leased.isdisjoint(flood) and self._take(tab, flood[:_MOST_LEASED], grid):
                return chosen
            passed.update(flood)
        self._lease(tab, grid)
        return None

    def hold(self, tab: str, case_id: str | None, grid: Iterable[str] = ()) -> set[str]:
        """Gives those of the case, its flood and the grid that no other tab holds."""
        flood = (
            [case_id, *self.flood(case_id)] if case_id and case_id in self._backlog.items else []
        )
        return self._lease(tab, [*flood[:_MOST_LEASED], *grid])

    def of_others(self, tab: str) -> set[str]:
        return {lease.case_id for lease in self._store.leases() if lease.tab != tab}

    def leave(self, tab: str) -> None:
        """The tab is closing, or else reloading and about to ask for the same case."""
        held = [lease.case_id for lease in self._store.leases() if lease.tab == tab]
        self._store.lease(tab, held, _RELOAD_SECONDS)

    def free_all(self) -> None:
        """For when the server stops."""
        with suppress(StoreUnavailableError):
            for tab in self._seconds:
                self._lease(tab, [])

    def flood(self, case_id: str) -> list[str]:
        """The undecided cases that may be copies of it, or are like the same decided one."""
        backlog, items = self._backlog, self._backlog.items
        others = items.flood(case_id)
        if shared := items[case_id].like:
            others += [x for x in backlog.undecided if items[x].match and items[x].like & shared]
        return [x for x in dict.fromkeys(others) if x != case_id and backlog.is_undecided(x)]

    def _lease(self, tab: str, case_ids: Iterable[str]) -> set[str]:
        return self._store.lease(tab, case_ids, self._seconds.setdefault(tab, _HIDDEN_SECONDS))

    def _take(self, tab: str, flood: list[str], grid: Sequence[str]) -> bool:
        backlog = self._backlog
        if not self._lease(tab, [*flood, *grid]).issuperset(flood):
            return False
        # Another server may have decided it, or a copy, and let go of its lease only just now.
        was_doubted = flood[0] in backlog.to_compare
        backlog.follow()
        return backlog.is_undecided(flood[0]) and (
            was_doubted or flood[0] not in backlog.to_compare
        )

    def _choose(self, ranking: toolkit.Ranking, passed: set[str]) -> str | None:
        known, items = self._backlog.cases, self._backlog.items
        free = [case_id for case_id in self._backlog.undecided if case_id not in passed]
        if not (fresh := [case_id for case_id in free if case_id not in known.skipped]):
            return min(free, key=known.skipped.__getitem__, default=None)
        # It is half done, or else disputed, and its new posts wait for this.
        if begun := next((case_id for case_id in fresh if case_id in known.labels), None):
            return begun
        turn = self._backlog.progress["decided"] + len(known.skipped.keys() & known.open)
        if (offer := self._queue.next(ranking, fresh, turn)).spot_check:
            return offer.key
        # A service's spot checks watch over its limits, so they cannot wait behind the rest.
        if turn % 2 and known.checks and (due := set(fresh).intersection(known.checks)):
            return next(case_id for case_id in known.checks if case_id in due)
        # These are like a meme that was found harmful, or one over which decisions conflict.
        echoes = [
            case_id
            for case_id in fresh
            if (match := items[case_id].match)
            and (match.conflict or broken(self._backlog.tasks, match.labels))
        ]
        return ranking.most_urgent(echoes)[0] if echoes else offer.key
