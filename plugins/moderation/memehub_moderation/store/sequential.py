"""A test that an error rate stays within a limit, valid however often it is looked at.

It is the Shiryaev-Roberts e-detector of Shin, Ramdas and Rinaldo, "E-detectors: a nonparametric
framework for sequential change detection": a sum of likelihood ratios, one begun at each trial, so
a long good stretch hides no change. Here their weights add up to 1. The sum is then an e-process,
and by Ville's inequality it ever reaches 1 / risk with a chance of at most that risk.
"""

from __future__ import annotations

import numpy as np

_ODDS_RATIOS = np.array([1.25, 2, 4, 16, 64])  # how far over the limit the rate might be
_DECAY = 0.25  # the trials after the nth share a weight of (n + 1) ** -_DECAY


def log_evidence(
    numbers: np.ndarray, wrong: np.ndarray, limit: float, start: int = 0
) -> np.ndarray:
    """The log of the e-value after each trial, against an error rate of at most `limit`.

    `numbers` are the trials' rising places in a stream, after `start`. What lies between them
    is no evidence either way.
    """
    rates = _ODDS_RATIOS * limit / (1 - limit + _ODDS_RATIOS * limit)
    steps = np.where(wrong[:, None], np.log(rates / limit), np.log((1 - rates) / (1 - limit)))
    after = np.cumsum(steps, axis=0)
    # A ratio begun in a gap equals the one begun at the next trial, which takes its weight.
    left = (np.r_[start, numbers] + 1.0) ** -_DECAY
    weights = np.log(-np.diff(left))[:, None]
    sums = after + np.logaddexp.accumulate(weights - (after - steps), axis=0)
    return np.logaddexp.reduce(sums, axis=1) - np.log(len(rates))
