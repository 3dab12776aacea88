"""Which meme a tab gets. The queue gives the order; this keeps tabs and floods apart."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

from memehub.toolkit import Offer, Queue, Ranking, StoreUnavailableError, is_harmful
from memehub_moderation.review.backlog import Backlog
from memehub_moderation.store.records import SpotCheck
from memehub_moderation.store.store import Store

_MOST_LEASED = 200  # of one flood; the rest are known by their likeness to these
_RELOAD_SECONDS = 5
# Short where that is safe, so that a killed server's memes are soon free. A browser may wake a
# hidden tab only once a minute.
_VISIBLE_SECONDS, _HIDDEN_SECONDS = 30, 150


class Offers:
    """Call it with the backlog's lock held."""

    def __init__(self, store: Store, backlog: Backlog, queue: Queue) -> None:
        self._store, self._backlog, self._queue = store, backlog, queue
        self._seconds: dict[str, int] = {}  # how long each tab's leases last

    def greet(self, tab: str, visible: bool) -> None:
        self._seconds[tab] = _VISIBLE_SECONDS if visible else _HIDDEN_SECONDS

    def next(
        self, tab: str, ranking: Ranking, withheld: Iterable[str], grid: Sequence[str]
    ) -> str | None:
        """Leased to the tab, with its flood."""
        leased = self._store.leased(tab)
        passed = leased.union(withheld)
        while offer := self._choose(ranking, passed):
            case = [offer.key, *self.flood(offer.key)]
            if leased.isdisjoint(case) and self._take(tab, case, grid):
                if offer.chance is not None:
                    self._store.spot_check(offer.key, SpotCheck(offer.chance, fair=False))
                return offer.key
            passed.update(case)
        self._lease(tab, grid)
        return None

    def hold(self, tab: str, digest: str | None, grid: Iterable[str] = ()) -> set[str]:
        """Gives those of the meme, its flood and the grid that no other tab holds."""
        case = [digest, *self.flood(digest)] if digest and digest in self._backlog.items else []
        return self._lease(tab, [*case[:_MOST_LEASED], *grid])

    def leave(self, tab: str) -> None:
        """The tab is closing, or else reloading and about to ask for the same meme."""
        self._store.lease(tab, self._store.leases_of(tab), _RELOAD_SECONDS)

    def free_all(self) -> None:
        """For when the server stops."""
        with suppress(StoreUnavailableError):
            for tab in self._seconds:
                self._store.lease(tab, [])

    def flood(self, digest: str) -> list[str]:
        """The undecided memes that are one case with it: copies, or like the same decided one."""
        backlog = self._backlog
        others = backlog.items.flood(digest)
        if shared := set(backlog.items[digest].ruled.keys) - {""}:
            undecided = backlog.standing().undecided
            others += [d for d in undecided if not shared.isdisjoint(backlog.items[d].ruled.keys)]
        return [
            other for other in dict.fromkeys(others) if other != digest and backlog.is_open(other)
        ]

    def _lease(self, tab: str, digests: Iterable[str]) -> set[str]:
        return self._store.lease(tab, digests, self._seconds.setdefault(tab, _HIDDEN_SECONDS))

    def _take(self, tab: str, case: list[str], grid: Sequence[str]) -> bool:
        backlog, wanted = self._backlog, case[:_MOST_LEASED]
        if not self._lease(tab, [*wanted, *grid]).issuperset(wanted):
            return False
        # Another server may have decided it, or a copy, and let go of its lease only just now.
        was_unsettled = case[0] in backlog.unsettled
        backlog.follow()
        return backlog.is_open(case[0]) and (was_unsettled or case[0] not in backlog.unsettled)

    def _choose(self, ranking: Ranking, passed: set[str]) -> Offer | None:
        backlog = self._backlog
        skipped, begun, checks, turn = {}, set(), {}, 0
        for digest, record in backlog.records.items():
            turn += bool(record.labels or record.skipped)
            if record.skipped:
                skipped[digest] = record.skipped
            elif record.labels:
                begun.add(digest)
            elif record.spot_check and record.spot_check.fair:
                checks[digest] = record.spot_check.number
        free = [digest for digest in backlog.standing().undecided if digest not in passed]
        if not (fresh := [digest for digest in free if digest not in skipped]):
            return Offer(min(free, key=skipped.__getitem__)) if free else None
        if half_done := next((digest for digest in fresh if digest in begun), None):
            return Offer(half_done)
        if (offer := self._queue.next(ranking, fresh, turn)).spot_check:
            return offer
        # A service's spot checks watch over its limits, so they cannot wait behind the rest.
        if turn % 2 and (due := [digest for digest in fresh if digest in checks]):
            return Offer(min(due, key=checks.__getitem__))
        if disputed := [digest for digest in fresh if self._echoes_harm(digest)]:
            return Offer(ranking.most_urgent(disputed)[0])
        return offer

    def _echoes_harm(self, digest: str) -> bool:
        """Whether it is like a meme that was found harmful, or over which decisions conflict."""
        match, _, _, conflict = self._backlog.items[digest].ruled
        return bool(conflict or (match and is_harmful(self._backlog.tasks, match.labels)))
