"""The difference between two sets of answers about the same memes, and whether it could be luck."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pydantic

from memehub.contracts.voter import Vote
from memehub.progress import progress_bar
from memehub.scoring import statistics

_DRAWS = 2000
_ROUNDING = 1e-6  # of float32, in which the draws are scored


class Pair(NamedTuple):
    """Two models' answers in one test, or in one repeat of a cross-validation."""

    rows: np.ndarray  # places among all the memes
    truth: np.ndarray
    first: Vote
    second: Vote


class Difference(pydantic.BaseModel):
    """Means over the repeats."""

    first: float
    second: float
    difference: float  # second minus first
    # Both are None where there are too few unrelated memes.
    interval: tuple[float, float] | None  # 95%, by a paired bootstrap
    p_value: float | None  # two-sided, by a paired permutation test
    by_repeat: list[float]  # the difference in each


def differences(pairs: Sequence[Pair], groups: np.ndarray) -> dict[str, Difference]:
    """A group is drawn or swapped in all repeats at once, so repeats never count as more memes."""
    used = np.unique(np.concatenate([pair.rows for pair in pairs]))
    group = np.zeros(len(groups), dtype=np.int64)
    group[used] = np.unique(groups[used], return_inverse=True)[1]
    size = statistics.effective_size(group[used])
    gains, p_values = _tests(pairs, group) if size >= statistics.LEAST_GROUPS else ({}, {})
    firsts = [statistics.figures(pair.truth, pair.first) for pair in pairs]
    seconds = [statistics.figures(pair.truth, pair.second) for pair in pairs]
    found = {}
    for name in statistics.FIGURES:
        before, after = (np.array([x[name] for x in repeats]) for repeats in (firsts, seconds))
        if np.isfinite(after - before).all():
            found[name] = Difference(
                first=before.mean(),
                second=after.mean(),
                difference=(after - before).mean(),
                interval=statistics.percentiles(gains[name], size) if gains else None,
                p_value=p_values.get(name),
                by_repeat=(after - before).tolist(),
            )
    return found


def _tests(
    pairs: Sequence[Pair], group: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """For each figure, the gain in each bootstrap draw, and the p-value."""
    size, random = group.max() + 1, np.random.default_rng(1)
    pooled = list(map(_pooled, pairs))

    def gaps(swapped: np.ndarray) -> np.ndarray:
        by_repeat = [_gap(swapped[:, group[rows]], truth, vote) for rows, truth, vote in pooled]
        return abs(np.mean(by_repeat, axis=0))

    observed = gaps(np.zeros((1, size), dtype=np.float32)) - _ROUNDING
    gains, as_large = [], np.zeros(len(statistics.FIGURES))
    with progress_bar("Comparing", _DRAWS) as advance:
        for times in statistics.bootstrap(size, _DRAWS):
            gains.append(np.mean([_gain(times[:, group[x.rows]], x) for x in pairs], axis=0))
            swapped = random.integers(2, size=times.shape).astype(np.float32)
            as_large += (gaps(swapped) >= observed).sum(axis=1)
            advance(len(times))
    return (
        dict(zip(statistics.FIGURES, np.concatenate(gains, axis=1), strict=True)),
        dict(zip(statistics.FIGURES, ((as_large + 1) / (_DRAWS + 1)).tolist(), strict=True)),
    )


def _gain(times: np.ndarray, pair: Pair) -> np.ndarray:
    before, after = (statistics.weighted(times, pair.truth, x) for x in (pair.first, pair.second))
    return after - before


def _pooled(pair: Pair) -> tuple[np.ndarray, np.ndarray, Vote]:
    """The first model's answers, then the second's. A swap is then only a choice of weights."""
    from scipy.stats import rankdata

    votes = pair.first, pair.second
    # As ranks, since two models' probabilities need not be on one scale.
    ranks = np.concatenate([rankdata(vote.probabilities, axis=0) for vote in votes])
    choices = np.concatenate([vote.decided() for vote in votes])
    return pair.rows, np.tile(pair.truth, 2), Vote(ranks, choices)


def _gap(swapped: np.ndarray, truth: np.ndarray, pooled: Vote) -> np.ndarray:
    second = np.hstack([swapped, 1 - swapped])
    return statistics.weighted(second, truth, pooled) - statistics.weighted(
        1 - second, truth, pooled
    )
