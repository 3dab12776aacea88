"""The arithmetic behind scores."""

from __future__ import annotations

import numpy as np

_CAUTION = 1.96  # standard errors
_RESAMPLES = 500


def confusion(truth: np.ndarray, chosen: np.ndarray, labels: int) -> np.ndarray:
    """Rows are true labels; columns are chosen ones."""
    return np.bincount(truth * labels + chosen, minlength=labels**2).reshape(labels, labels)


def precision_recall_f1(matrix: np.ndarray) -> np.ndarray:
    """Three rows, with a column per label. Undefined values are 0."""
    right, true, chosen = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    return np.array([right, right, 2 * right]) / np.maximum([chosen, true, true + chosen], 1)


def occurring(matrix: np.ndarray) -> np.ndarray:
    """Macro averages cover the labels that are true or chosen at least once."""
    return matrix.sum(axis=0) + matrix.sum(axis=1) > 0


def macro_f1(truth: np.ndarray, chosen: np.ndarray) -> float:
    """The mean F1 over labels, given two arrays of label indices."""
    if not len(truth):
        return 0.0
    matrix = confusion(truth, chosen, max(truth.max(), chosen.max()) + 1)
    return float(precision_recall_f1(matrix)[2, occurring(matrix)].mean())


def auroc(positive: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a positive outranks a negative; None unless there are both."""
    others = np.sort(scores[~positive])
    if not len(others) or not positive.any():
        return None
    below = [np.searchsorted(others, scores[positive], side) for side in ("left", "right")]
    return float(np.mean(below) / len(others))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def calibration_bins(chances: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """For each tenth of probability in use: its memes, its mean claim, and how often it held."""
    tenth = np.minimum((chances * 10).astype(int), 9)
    sizes, claimed, held = (np.bincount(tenth, w, 10) for w in (None, chances, happened))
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
    pull = _CAUTION**2 / sizes
    upper = (rates + pull / 2 + np.sqrt(pull * rates * (1 - rates) + pull**2 / 4)) / (1 + pull)
    claimed = error_curve(confidence, 1 - confidence)[2]
    return float(thresholds[np.maximum(upper, claimed) <= max_error].min(initial=np.inf))


def bootstrap(
    truth: np.ndarray, chosen: np.ndarray, chances: np.ndarray, groups: np.ndarray
) -> dict[str, tuple[float, float]]:
    """95% intervals. Related memes are drawn together, since they are right or wrong together."""
    _, group = np.unique(groups, return_inverse=True)
    size, random = group.max() + 1, np.random.default_rng(0)
    true, said = (np.eye(chances.shape[1], dtype=np.float32)[y] for y in (truth, chosen))
    found: dict[str, list[np.ndarray]] = {"accuracy": [], "macro_f1": [], "auroc": []}
    for _ in range(_RESAMPLES // 50):
        draws = [np.bincount(random.integers(size, size=size), minlength=size) for _ in range(50)]
        times = np.array(draws, dtype=np.float32)[:, group]
        right, either = times @ (true * said), times @ (true + said)
        areas = [_aurocs(times, truth == label, chances[:, label]) for label in np.unique(truth)]
        found["accuracy"].append(right.sum(axis=1) / times.sum(axis=1))
        with np.errstate(invalid="ignore"):
            found["macro_f1"].append(np.nanmean(2 * right / either, axis=1))
            found["auroc"].append(np.nansum(areas, axis=0) / np.isfinite(areas).sum(axis=0))
    intervals = {}
    for name, parts in found.items():
        if np.isfinite(values := np.concatenate(parts)).any():
            low, high = np.nanquantile(values, [0.025, 0.975])
            intervals[name] = float(low), float(high)
    return intervals


def _aurocs(times: np.ndarray, positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    order = np.argsort(scores)
    ties = np.flatnonzero(np.diff(scores[order], prepend=-1))
    ours, others = (
        np.add.reduceat((times * side)[:, order], ties, axis=1) for side in (positive, ~positive)
    )
    wins = (ours * (others.cumsum(axis=1) - others / 2)).sum(axis=1)
    with np.errstate(invalid="ignore"):
        return wins / ours.sum(axis=1) / others.sum(axis=1)
