"""Arrays of probabilities: fitting them, checking them, and scoring their choices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from memehub.contracts.task import Task


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def answered(probabilities: np.ndarray) -> np.ndarray:
    """Which rows hold an answer. The others are NaN."""
    return np.isfinite(probabilities).all(axis=1)


def checked_probabilities(values: Any, size: int, task: Task, gaps: bool = False) -> np.ndarray:
    """`gaps` allows rows of NaN."""
    rows = np.asarray(values, dtype=np.float64)
    if rows.shape != (size, len(task.labels)):
        raise ValueError(
            f"its answer for '{task.name}' has shape {rows.shape}, not {(size, len(task.labels))}"
        )
    given = rows[~np.isnan(rows).all(axis=1)] if gaps else rows
    if not ((given >= 0).all() and np.allclose(given.sum(axis=1), 1, atol=1e-2)):
        raise ValueError(f"its answer for '{task.name}' is not probabilities that sum to 1")
    return rows / rows.sum(axis=1, keepdims=True)


def macro_f1(truth: np.ndarray, chosen: np.ndarray) -> float:
    """The mean F1 over labels, given two arrays of label indices."""
    if not len(truth):
        return 0.0
    labels = np.union1d(truth, chosen)[:, None]
    true, given = truth == labels, chosen == labels
    return float(np.mean(2 * (true & given).sum(axis=1) / (true.sum(axis=1) + given.sum(axis=1))))


class Prior(NamedTuple):
    """A normal prior. Each field is one number, or one for each feature, scale or label."""

    mean: float | np.ndarray = 0.0
    precision: float | np.ndarray = 1.0  # 1 / variance
    lowest: float | np.ndarray = -np.inf
    lasso: float | np.ndarray = 0.0  # a cost per unit, for values that `lowest` keeps positive


class Logistic(NamedTuple):
    """Its logits are `features @ weights + scores @ scales + bias`."""

    weights: np.ndarray
    scales: np.ndarray
    bias: np.ndarray
    loss: float  # the summed log loss, without the priors


_UNIT = Prior()


def fit_logistic(
    y: np.ndarray,
    labels: int,
    *,
    features: Sequence[Any] = (),
    scores: np.ndarray | None = None,
    weights: Prior = _UNIT,
    scales: Prior = _UNIT,
    bias: Prior = _UNIT,
    row_weights: np.ndarray | None = None,
    start: Logistic | None = None,
    tolerance: float = 1e-12,
    max_iter: int = 15_000,
) -> Logistic:
    """Multinomial logistic regression of the label indices `y`, with a prior on each part.

    `features` are matrices, dense or sparse, to lay side by side. Each column gets a weight per
    label. `scores` has the shape (memes, labels, sources), as several experts' log-odds do, and
    each source gets one scale. The search ends at a gradient of `tolerance` per meme.
    """
    from scipy.optimize import Bounds, minimize

    size = len(y)
    scores = np.zeros((size, labels, 0)) if scores is None else scores
    row_weights = np.ones(size) if row_weights is None else row_weights
    edges = np.cumsum([0, *(block.shape[1] for block in features)])
    width, sources = int(edges[-1]), scores.shape[2]
    mean, precision, lowest, lasso = (
        np.r_[np.full(width, w).repeat(labels), np.full(sources, s), np.full(labels, b)]
        for w, s, b in zip(weights, scales, bias, strict=True)
    )

    def unpack(values: np.ndarray, loss: float = 0.0) -> Logistic:
        by_feature, by_source, by_label = np.split(values, [width * labels, -labels])
        return Logistic(by_feature.reshape(width, labels), by_source, by_label, loss)

    def log_loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        head = unpack(values)
        # Column by column in memory, since NumPy is slow to reduce many short rows.
        logits = np.asfortranarray(np.tensordot(scores, head.scales, 1) + head.bias)
        for block, first in zip(features, edges, strict=False):
            # In the block's own precision, or NumPy would convert the whole block each time.
            logits += block @ head.weights[first : first + block.shape[1]].astype(block.dtype)
        errors = softmax(logits)
        loss = -row_weights @ np.log(errors[np.arange(size), y] + 1e-300)
        errors[np.arange(size), y] -= 1
        errors *= row_weights[:, None]
        by_feature = [(errors.T.astype(block.dtype) @ block).T.ravel() for block in features]
        gradient = [*by_feature, np.tensordot(errors, scores, 2), errors.sum(axis=0)]
        return float(loss), np.concatenate(gradient)

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = log_loss(values)
        pull = precision * (values - mean)
        return loss + pull @ (values - mean) / 2 + lasso @ values, gradient + pull + lasso

    best = minimize(
        objective,
        mean if start is None else np.r_[start.weights.ravel(), start.scales, start.bias],
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lowest) if np.isfinite(lowest).any() else None,
        options={"ftol": 1e-12, "gtol": tolerance * size, "maxiter": max_iter},
    ).x
    return unpack(best, log_loss(best)[0])


def balanced_weights(y: np.ndarray) -> np.ndarray:
    """Per meme, a weight that makes every label count alike. Their mean is 1."""
    counts = np.bincount(y)
    return len(y) / (np.count_nonzero(counts) * counts[y])
