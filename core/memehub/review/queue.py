"""Which meme comes next, and who is looking at which."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from memehub.inference.rows import Row

Order = Literal["harmful", "useful"]

_SAMPLE = 300  # of each kind of meme, so that a pick takes the same time in any folder
_SELF = 3.5  # the kernel of a meme with itself
_NOISE = 2.0
_LEASE_SECONDS = 150  # a browser may wake a hidden tab only once a minute
_RELOAD_SECONDS = 5


class Lease(NamedTuple):
    digest: str
    until: float


class Leases:
    """A meme that one tab shows is not handed to another."""

    def __init__(self) -> None:
        self._by_tab: dict[str, Lease] = {}

    def hold(self, tab: str, digest: str | None, seconds: float = _LEASE_SECONDS) -> None:
        now = time.monotonic()
        self._by_tab = {t: own for t, own in self._by_tab.items() if t != tab and own.until > now}
        if digest:
            self._by_tab[tab] = Lease(digest, now + seconds)

    def leave(self, tab: str) -> None:
        """The tab is closing, or else reloading and about to ask for the same meme."""
        self.hold(tab, self.own(tab), _RELOAD_SECONDS)

    def own(self, tab: str) -> str | None:
        lease = self._by_tab.get(tab)
        return lease.digest if lease else None

    def others(self, tab: str) -> set[str]:
        now = time.monotonic()
        return {own.digest for t, own in self._by_tab.items() if t != tab and own.until > now}


def uncertainty(row: Row) -> float:
    return sum(1 - max(decision.probabilities.values()) for decision in row.tasks.values())


def most_useful(
    candidates: np.ndarray, urgency: np.ndarray, decided: np.ndarray, vectors: np.ndarray
) -> int:
    """Among the more urgent half, the meme whose label would say most about the others.

    That is the one that most lowers a Gaussian process's variance. Urgency alone would
    offer many memes of one kind, and learn more slowly than chance.
    """
    urgent = candidates[np.argsort(-urgency, kind="stable")[: -(-len(candidates) // 2)]]
    chosen = [_thinned(rows) for rows in (urgent, decided, np.arange(len(vectors)))]
    points = vectors[np.concatenate(chosen)].astype(np.float32)
    points -= points[-len(chosen[2]) :].mean(axis=0)
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-6)
    offered, known, sample = np.split(points, np.cumsum([len(rows) for rows in chosen[:2]]))
    ties = _kernel(offered, known)
    explained = np.linalg.solve(_kernel(known, known) + _NOISE * np.eye(len(known)), ties.T).T
    covariance = _kernel(offered, sample) - explained @ _kernel(known, sample)
    variance = _SELF + _NOISE - (explained * ties).sum(axis=1)
    return int(chosen[0][((covariance**2).sum(axis=1) / variance).argmax()])


def _thinned(rows: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.asarray(rows[:: len(rows) // _SAMPLE + 1], dtype=np.int64)


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    cosines = first @ second.T
    return 0.5 + cosines + 2 * np.exp(-3 * np.sqrt((1 - cosines).clip(min=0)))
