"""Kernel ridge regression of what a review's decisions add to the scores that it began with.

Work is kept from one decision to the next: only what involves a new meme or example is computed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np

import memehub
from memehub_precedents.library import Library, Vectors, remember
from memehub_precedents.ridge import Ridge, likeness, likeness_between

# Memory grows with the examples times the memes. Past this, the oldest of the commonest labels go.
_MOST_EXAMPLES = 3000
# Harmful memes come in families, while a harmless one says little about its neighbours.
_HARMFUL_RIDGE, _OTHER_RIDGE = 1.0, 4.0
_SLOPE_VARIANCE = 1.0  # how far decisions may change the weight of the starting scores
_SOFTNESS = 0.05  # scores below about this fade to 0, and keep their order
_TYPICAL = 256  # memes that stand for the whole backlog
_TURNOVER = 0.25  # once this share has come or gone, what is typical is measured again
# The solver starts afresh after this many additions, or this many changes at once.
_SPARE, _MOST_CHANGES = 100, 20
# Likeness is most of a review's memory, so it is kept in 16 bits. It lies within ±10.6.
_STEP = np.float32(1 / 3000)


class Review:
    def __init__(self, tasks: tuple[memehub.Task, ...]) -> None:
        self._tasks, self._backlog = tasks, _Backlog()
        self._regressions: list[_Regression] = []
        self._ages: dict[str, int] = {}  # by digest; the first to be decided has 0

    def rescore(
        self, memes: memehub.Memes, targets: memehub.Targets, start: Mapping[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        if self._backlog.follow(memes):
            self._regressions = [_Regression(task, self._backlog) for task in self._tasks]
        examples = self._examples(memes, targets)
        self._backlog.keep(examples)
        answer = dict(start)
        for task, regression in zip(self._tasks, self._regressions, strict=True):
            rows, y = targets.take(examples).labelled(task)
            if len(rows):
                scores = regression.scores(examples[rows], y, start[task.name])
                positive = np.logaddexp(0, scores / _SOFTNESS)
                answer[task.name] = positive / positive.sum(axis=1, keepdims=True)
        return answer

    def _examples(self, memes: memehub.Memes, targets: memehub.Targets) -> np.ndarray:
        labels = np.column_stack([targets[task.name] for task in self._tasks])
        decided = np.flatnonzero((labels != memehub.MISSING).any(axis=1))
        digests = memes[decided].digests()
        ages = np.array([self._ages.setdefault(digest, len(self._ages)) for digest in digests])
        if len(decided) <= _MOST_EXAMPLES:
            return decided
        newest = decided[np.argsort(-ages)]
        kinds = np.unique(labels[newest], axis=0, return_inverse=True)[1].ravel()
        turns = np.empty(len(newest))
        for kind in range(kinds.max() + 1):
            turns[kinds == kind] = np.arange((kinds == kind).sum())
        return np.sort(newest[np.argsort(turns, kind="stable")[:_MOST_EXAMPLES]])


class _Backlog:
    """Memes are known by their rows. A likeness of 0 is as alike as two memes usually are."""

    def __init__(self) -> None:
        self._likeness: dict[int, np.ndarray] = {}  # of each example to every meme, in steps
        self._keys: list[tuple[str, str]] = []  # each picture's digest, and the text
        self._turnover = 0

    def follow(self, memes: memehub.Memes) -> bool:
        """Whether the memes have changed."""
        keys = list(zip(memes.digests(), memes.texts(), strict=True))
        if keys == self._keys:
            return False
        places = {key: row for row, key in enumerate(self._keys)}
        old = np.array([places.get(key, -1) for key in keys])
        arrived = int((old < 0).sum())
        self._turnover += arrived + max(len(self._keys) - len(keys) + arrived, 0)
        self._keys = keys
        if self._turnover > _TURNOVER * len(keys):
            self._start_afresh(memes)
        else:
            self._carry_over(memes, old)
        return True

    def keep(self, examples: np.ndarray) -> None:
        """Hold the likeness of these examples and no others."""
        kept = {row: self._likeness[row] for row in examples.tolist() if row in self._likeness}
        new = examples[~np.isin(examples, list(kept))]
        rows = self._centred(new, self._library.vectors, self._usual)
        self._likeness = kept | dict(zip(new.tolist(), rows, strict=True))

    def likeness_of(self, example: int, others: np.ndarray) -> np.ndarray:
        return _STEP * self._likeness[example][others]

    def weighted_sum(self, examples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Per meme, the examples' rows of weights, each times its likeness to that meme."""
        total = np.zeros((weights.shape[1], len(self._keys)), dtype=np.float32)
        for start in range(0, len(examples), 32):  # so few stay in the processor's cache
            part = slice(start, start + 32)
            rows = np.array([self._likeness[row] for row in examples[part]], dtype=np.float32)
            total += weights[part].T @ rows
        return _STEP * total.T

    def _start_afresh(self, memes: memehub.Memes) -> None:
        self._turnover, self._likeness = 0, {}
        self._library = Library(remember(memes, meaning=False))
        # By digest, so that the order of the files does not matter.
        typical = np.array(sorted(range(len(memes)), key=self._keys.__getitem__)[:_TYPICAL])
        self._typical = self._library.vectors[typical]
        self._usual = likeness_between(self._typical, self._library.vectors).mean(axis=0)
        self._overall = self._usual[typical].mean()

    def _carry_over(self, memes: memehub.Memes, old: np.ndarray) -> None:
        """`old` has each meme's earlier row, or -1."""
        new, rows = np.flatnonzero(old < 0), old.copy()
        arrivals = self._library.vectors_of(memes[new], grow=True)
        rows[new] = len(self._library.vectors) + np.arange(len(new))
        self._library.vectors = self._library.vectors.joined(arrivals)[rows]
        self._typical = self._typical.joined(arrivals[:0])  # which widens it for their new runs
        usual = likeness_between(self._typical, arrivals).mean(axis=0)
        self._usual = np.r_[self._usual, usual][rows]
        before, self._likeness = self._likeness, {}
        examples = np.flatnonzero(np.isin(old, list(before)))
        to_arrivals = self._centred(examples, arrivals, usual)
        for row, added in zip(examples.tolist(), to_arrivals, strict=True):
            if old[row] in before:  # taken out one by one, so that they are never held twice
                self._likeness[row] = np.r_[before.pop(old[row]), added][rows]

    def _centred(
        self, examples: np.ndarray, others: Vectors, usual: np.ndarray
    ) -> Iterator[np.ndarray]:
        blocks = map(likeness, self._library.vectors[examples].compare(others))
        for row, values in zip(examples, chain.from_iterable(blocks), strict=True):
            centred = values - usual - (self._usual[row] - self._overall)
            yield np.rint(centred / _STEP).astype(np.int16)


class _Regression:
    """For one task."""

    def __init__(self, task: memehub.Task, backlog: _Backlog) -> None:
        self._task, self._backlog = task, backlog
        # Decisions also show how common each label is, unless they were picked for being harmful.
        self._level = 0.0 if task.harmless else 1.0
        self._solver: Ridge | None = None
        self._places: dict[tuple[int, float], int] = {}  # in the solver, by example and ridge
        self._rows: list[int] = []  # the example at each place, even if it was removed

    def scores(self, examples: np.ndarray, y: np.ndarray, start: np.ndarray) -> np.ndarray:
        """A score per meme and label. An example gets the score that the other examples give it."""
        ridges = np.where(self._task.mask(self._task.harmful)[y], _HARMFUL_RIDGE, _OTHER_RIDGE)
        solver, places = self._updated(examples, ridges)
        truth, spread = np.eye(len(self._task.labels))[y], start - start.mean(axis=0)
        values = np.zeros((solver.size, 2 * truth.shape[1]))
        values[places] = np.c_[truth - start[examples], spread[examples]]
        duals, spread_duals = np.hsplit(solver.solve(values)[places], 2)
        # Per label, how much more or less than at first the starting scores should count.
        precision = 1 / _SLOPE_VARIANCE + (spread[examples] * spread_duals).sum(axis=0)
        slope = (spread[examples] * duals).sum(axis=0) / precision
        duals -= spread_duals * slope.astype(np.float32)
        learned = self._backlog.weighted_sum(examples, duals) + self._level * duals.sum(axis=0)
        scores = start + slope * spread + learned
        diagonal = solver.diagonal()[places, None] - spread_duals**2 / precision
        scores[examples] = truth - duals / diagonal
        return scores

    def _updated(self, examples: np.ndarray, ridges: np.ndarray) -> tuple[Ridge, list[int]]:
        """The solver for just these examples, and the place of each in it."""
        wanted = list(zip(examples.tolist(), ridges.tolist(), strict=True))
        solver, likeness_of = self._solver, self._backlog.likeness_of
        changes = sorted(self._places.keys() ^ set(wanted))
        if solver is None or len(changes) > min(solver.spare, _MOST_CHANGES):
            self._solver = solver = None  # frees the old one first
            gram = (likeness_of(row, examples) + self._level for row in examples)
            solver = self._solver = Ridge(gram, ridges, _SPARE)
            self._places = {example: place for place, example in enumerate(wanted)}
            self._rows, changes = examples.tolist(), []
        for row, ridge in changes:
            if (row, ridge) in self._places:
                solver.remove(self._places.pop((row, ridge)))
            else:
                self._places[row, ridge] = solver.size
                self._rows.append(row)
                own = likeness_of(row, np.array(self._rows)) + self._level
                solver.add(own[:-1], own[-1] + ridge)
        return solver, [self._places[example] for example in wanted]
