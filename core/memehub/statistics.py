"""The arithmetic behind scores."""

from __future__ import annotations

import numpy as np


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
