"""How many harmful memes are still undecided.

It is adapted from the Bayesian penalised spline predictive estimator of Chen, Elliott and Little
(Survey Methodology 36, 2010), with a logistic link, and the learner's score in place of the chance
of selection. Decisions show how harm depends on the score; each plausible curve then predicts the
undecided memes. Spot checks are what pins the curve down at low scores.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from memehub.contracts.task import Task

Labels = Mapping[str, Mapping[str, str]]  # by meme, then by task; oldest first

_TAIL = 0.025
_PROPOSALS, _DRAWS = 1500, 1000
# Memes are binned by the normal score of their rank, so that no expert's scale matters.
_CENTRES = np.linspace(-3.1, 3.1, 32)
_EDGES = (_CENTRES[1:] + _CENTRES[:-1]) / 2
# The prior, in log odds of harm: a line, and smooth bends away from it.
_MIDDLE, _MIDDLE_SPREAD = -2.2, 4.0  # wide, since a raid can make half of a backlog harmful
_SLOPE, _SLOPE_SPREAD = 0.45, 0.45
_BEND_SPREAD, _BEND_LENGTH = 1.1, 1.3
_TERMS = 12
# The paper's selection does not depend on labels, and ours does. So undecided memes may differ
# from decided ones of the same score, by about this much in log odds.
_SHIFT = 0.65
# They can be far less harmful while few have been found, or when the last few have.
_DOWNWARD_WHEN_FEW = 4.0


class Remaining(NamedTuple):
    """With a 95% interval."""

    low: int
    estimate: int
    high: int


class HarmCurve:
    """The odds of harm at each score, as draws from their posterior."""

    def __init__(self, backlog: np.ndarray, decided: np.ndarray, harmful: np.ndarray) -> None:
        """`backlog` and `decided` are scores. None may draw on its own meme's label."""
        self._backlog = np.sort(backlog)
        random = np.random.default_rng(0)
        self._odds = np.exp(
            _posterior(self._binned(decided), self._binned(decided[harmful]), random)
        )
        self._found = int(harmful.sum())

    def count(self, scores: np.ndarray, unscored: int = 0) -> Remaining:
        """The harmful memes among those with these scores, and `unscored` more."""
        size = len(scores) + unscored
        if not size:
            return Remaining(0, 0, 0)
        usual = self._binned(self._backlog if len(self._backlog) else np.zeros(1))
        shares = (self._binned(scores) + unscored * usual / usual.sum()) / size

        def share(odds: np.ndarray) -> np.ndarray:
            return ((odds / (1 + odds)) @ shares).clip(max=1)

        estimate = round(size * float(np.median(share(self._odds))))
        downward = _SHIFT + _DOWNWARD_WHEN_FEW / np.sqrt(1 + min(self._found, estimate))
        random = np.random.default_rng(1)
        shifts = random.standard_normal((_DRAWS, 1))
        shifts *= np.where(shifts > 0, _SHIFT, downward)
        totals = random.binomial(size, share(self._odds * np.exp(shifts)))
        low, high = map(int, np.quantile(totals, [_TAIL, 1 - _TAIL], method="nearest"))
        # One more, since no score rules out a harmful meme that looks like nothing seen so far.
        return Remaining(min(low, estimate), estimate, min(max(high, estimate) + 1, size))

    def _binned(self, scores: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        below = np.searchsorted(self._backlog, scores, "left")
        up_to = np.searchsorted(self._backlog, scores, "right")
        ranks = (below + up_to + 1) / (2 * len(self._backlog) + 2)
        return np.bincount(np.searchsorted(_EDGES, ndtri(ranks)), minlength=len(_CENTRES))


def _posterior(seen: np.ndarray, found: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Log odds, with a row per draw and a column per bin, by importance sampling near the mode."""
    from scipy.special import expit

    basis, prior = _basis(), _MIDDLE + _SLOPE * _CENTRES
    mode = np.zeros(_TERMS)
    for _ in range(50):
        chances = expit(prior + basis @ mode)
        curvature = np.eye(_TERMS) + (basis.T * seen * chances * (1 - chances)) @ basis
        step = np.linalg.solve(curvature, basis.T @ (found - seen * chances) - mode)
        change = np.abs(basis @ step).max()
        mode += step / max(change, 1)  # full steps overshoot where a bin has one label only
        if change < 1e-3:
            break
    noise = random.standard_normal((_PROPOSALS, _TERMS))
    drawn = mode + noise @ np.linalg.inv(np.linalg.cholesky(curvature))
    logits = prior + drawn @ basis.T
    likelihood = logits @ found - np.log1p(np.exp(logits)) @ seen
    log_weights = likelihood + (noise**2 - drawn**2).sum(axis=1) / 2
    weights = np.exp(log_weights - log_weights.max())
    return logits[random.choice(_PROPOSALS, _DRAWS, p=weights / weights.sum())]


@cache
def _basis() -> np.ndarray:
    """Curves whose coefficients have standard normal priors. The bends are a Matérn spline."""
    apart = np.sqrt(3) * np.abs(_CENTRES[:, None] - _CENTRES) / _BEND_LENGTH
    line = _MIDDLE_SPREAD**2 + _SLOPE_SPREAD**2 * np.outer(_CENTRES, _CENTRES)
    variances, curves = np.linalg.eigh(line + _BEND_SPREAD**2 * (1 + apart) * np.exp(-apart))
    return curves[:, -_TERMS:] * np.sqrt(variances[-_TERMS:])


def is_harmful(tasks: Sequence[Task], labels: Mapping[str, str]) -> bool:
    return any(labels.get(task.name) in task.harmful for task in tasks)


def found_curve(tasks: Sequence[Task], labels: Labels) -> list[int]:
    """The harmful memes found after each decided meme."""
    return np.cumsum([is_harmful(tasks, given) for given in labels.values()], dtype=int).tolist()
