"""The arithmetic behind scores and their 95% intervals.

Related memes are right or wrong together, so groups are what gets counted.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from memehub.contracts.voter import Vote

Interval = tuple[float, float]

FIGURES = ("accuracy", "macro_f1", "weighted_f1", "auroc")
LEAST_GROUPS = 10  # with fewer, a sample cannot show how much groups differ
_DRAWS_AT_ONCE = 50
_STANDARD_ERRORS = 1.96


def auroc(positive: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a positive outranks a negative; None unless there are both."""
    if positive.all() or not positive.any():
        return None
    own, others = scores[positive], np.sort(scores[~positive])
    below, up_to = others.searchsorted(own, "left"), others.searchsorted(own, "right")
    return float(np.mean(below + up_to) / 2 / len(others))  # a tie counts for half


def calibration_bins(probabilities: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """For each tenth of probability in use: its memes, its mean claim, and how often it held."""
    tenth = np.minimum((probabilities * 10).astype(int), 9)
    sizes, claimed, held = (np.bincount(tenth, w, 10) for w in (None, probabilities, happened))
    used = sizes > 0
    return np.stack([sizes[used], claimed[used] / sizes[used], held[used] / sizes[used]], axis=1)


def error_curve(confidence: np.ndarray, wrong: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each threshold from high to low: it, the memes that reach it, and their error rate."""
    order = np.argsort(-confidence)
    ends = np.flatnonzero(np.diff(confidence[order], append=-1))
    return confidence[order][ends], ends + 1, np.cumsum(wrong[order])[ends] / (ends + 1)


def safe_confidence(confidence: np.ndarray, wrong: np.ndarray, max_error: float) -> float:
    """The lowest threshold whose error rate is within `max_error` by two accounts.

    One is Wilson's upper bound on the errors seen. The other is what the probabilities
    themselves claim, which guards against a lucky run among so many thresholds.
    """
    thresholds, sizes, rates = error_curve(confidence, wrong)
    upper = wilson(rates, sizes)[1]
    claimed = error_curve(confidence, 1 - confidence)[2]
    return float(thresholds[np.maximum(upper, claimed) <= max_error].min(initial=np.inf))


def wilson(share: Any, size: Any) -> tuple[Any, Any]:
    """The 95% interval for a share of independent trials."""
    pull = _STANDARD_ERRORS**2 / size
    spread = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + sign * spread) / (1 + pull) for sign in (-1, 1))
    return np.clip(low, 0, 1), np.clip(high, 0, 1)


def effective_size(groups: np.ndarray) -> int:
    """How many unrelated memes these are worth if each group acts as one (Kish's formula)."""
    sizes = np.unique(groups, return_counts=True)[1]
    return int(len(groups) ** 2 // max((sizes**2).sum(), 1))


def score_intervals(truth: np.ndarray, vote: Vote, groups: np.ndarray) -> dict[str, Interval]:
    """The bootstrap's, widened to Wilson's where few errors would make it collapse."""
    if (size := effective_size(groups)) < LEAST_GROUPS:
        return {}
    group, observed = np.unique(groups, return_inverse=True)[1], figures(truth, vote)
    parts = [weighted(times[:, group], truth, vote) for times in bootstrap(group.max() + 1, 500)]
    draws = dict(zip(FIGURES, np.concatenate(parts, axis=1), strict=True))
    counts = np.bincount(truth)
    counts = counts[counts > 0]
    # Means over labels are about as certain as a share of this many memes.
    balanced = len(counts) ** 2 / (1 / counts).sum()
    found = {}
    for name, memes in zip(FIGURES, (len(truth), balanced, len(truth), balanced), strict=True):
        if np.isfinite(observed[name]):
            low, high = percentiles(draws[name], size)
            floor, ceiling = wilson(observed[name], memes)
            found[name] = min(low, float(floor)), max(high, float(ceiling))
    return found


def figures(truth: np.ndarray, vote: Vote) -> dict[str, float]:
    observed = weighted(np.ones((1, len(truth))), truth, vote)[:, 0]
    return dict(zip(FIGURES, observed.tolist(), strict=True))


def effective_trials(happened: np.ndarray, groups: np.ndarray) -> float:
    """How many independent trials these are worth, by how much the groups differ."""
    if (size := effective_size(groups)) < LEAST_GROUPS:
        return size
    share, group = happened.mean(), np.unique(groups, return_inverse=True)[1]
    variance = (np.bincount(group, happened - share) ** 2).sum() / len(happened) ** 2
    trials = min(share * (1 - share) / variance, len(happened)) if variance > 1e-15 else size
    return trials / small_sample_factor(size) ** 2 if size < len(happened) else trials


def small_sample_factor(groups: int) -> float:
    """How much wider Student's interval is than the bootstrap's over so few groups."""
    from scipy.special import ndtri, stdtrit

    return float(np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, 0.975) / ndtri(0.975))


def percentiles(draws: np.ndarray, groups: int) -> Interval:
    from scipy.special import ndtr, ndtri

    tail = ndtr(ndtri(0.025) * small_sample_factor(groups))
    low, high = np.nanquantile(draws, [tail, 1 - tail])
    return float(low), float(high)


def bootstrap(groups: int, draws: int) -> Iterator[np.ndarray]:
    """How often each draw holds each group, a few draws at a time."""
    random, chances = np.random.default_rng(0), np.full(groups, 1 / groups)
    for _ in range(draws // _DRAWS_AT_ONCE):
        yield random.multinomial(groups, chances, _DRAWS_AT_ONCE).astype(np.float32)


def weighted(times: np.ndarray, truth: np.ndarray, vote: Vote) -> np.ndarray:
    """A row for each of FIGURES, and a column per draw. scikit-learn takes one draw at a time.

    `times` says how often each draw holds each meme.
    """
    one_hot = np.eye(vote.probabilities.shape[1], dtype=np.float32)
    true, said = one_hot[truth], one_hot[vote.decided()]
    right, support, chosen = times @ (true * said), times @ true, times @ said
    by_meme = np.ascontiguousarray(times.T)
    areas = [_aurocs(by_meme, truth == x, vote.probabilities[:, x]) for x in np.unique(truth)]
    with np.errstate(invalid="ignore"):
        f1, memes = 2 * right / (support + chosen), support.sum(axis=1)
        return np.array(
            [
                right.sum(axis=1) / memes,
                np.nansum(f1, axis=1) / np.isfinite(f1).sum(axis=1),
                np.nansum(f1 * support, axis=1) / memes,
                np.nansum(areas, axis=0) / np.isfinite(areas).sum(axis=0),
            ]
        )


def _aurocs(by_meme: np.ndarray, positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    others = np.flatnonzero(~positive)
    others = others[np.argsort(scores[others])]
    below = np.zeros((len(others) + 1, by_meme.shape[1]), dtype=by_meme.dtype)
    np.cumsum(by_meme[others], axis=0, out=below[1:])
    # The mean of the two counts makes a tie half a win.
    lower = np.searchsorted(scores[others], scores[positive], "left")
    upper = np.searchsorted(scores[others], scores[positive], "right")
    ours = by_meme[positive]
    wins = (ours * (below[lower] + below[upper])).sum(axis=0, dtype=np.float64) / 2
    with np.errstate(invalid="ignore"):
        return wins / ours.sum(axis=0) / below[-1]
