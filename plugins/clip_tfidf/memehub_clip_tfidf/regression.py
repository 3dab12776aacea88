"""Balanced logistic regression, kept as plain arrays."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import memehub

Head = dict[str, Any]


def heads(
    task: memehub.Task, matrix: Any, y: np.ndarray, grid: Sequence[float], max_iter: int = 2000
) -> Iterator[Head]:
    """One for each value of C."""
    from sklearn.linear_model import LogisticRegression

    present = np.unique(y)
    regression = LogisticRegression(class_weight="balanced", max_iter=max_iter, warm_start=True)
    for c in grid:
        weights = np.zeros((matrix.shape[1], len(task.labels)), dtype=np.float32)
        bias = np.full(len(task.labels), -10.0)  # for labels that this fold lacks
        bias[present] = 0
        if len(present) > 1 and matrix.shape[1]:
            with warnings.catch_warnings(action="ignore"):  # about very small samples
                regression.set_params(C=c).fit(matrix, y)
            fitted = present[-len(regression.coef_) :]  # two labels have one set of weights
            weights[:, fitted], bias[fitted] = regression.coef_.T, regression.intercept_
        yield {"weights": weights, "bias": bias, "c": c}


def logits(head: Head, matrix: Any) -> np.ndarray:
    return matrix @ head["weights"] + head["bias"]


def sharpness(validated: np.ndarray, y: np.ndarray) -> float:
    """The scale of logits with the least log loss.

    Folds choose different values of C. Without this their logits differ a hundredfold, and
    a voter fitted on them misjudges the final model.
    """
    weights = len(y) / len(np.unique(y)) / np.bincount(y)[y]

    def loss(scale: float) -> float:
        probabilities = memehub.softmax(scale * validated.astype(np.float64))[np.arange(len(y)), y]
        return np.log(scale) ** 2 / 2 - weights @ np.log(probabilities + 1e-9)

    return float(min(np.geomspace(0.1, 300, 60), key=loss))


def top_terms(task: memehub.Task, head: Head, terms: Sequence[str]) -> dict[str, list[str]]:
    """The terms are the matrix's last columns."""
    if not terms:
        return {}
    weights = head["weights"][-len(terms) :]
    leads = (weights - weights.mean(axis=1, keepdims=True)).T
    return {
        label: [str(terms[index]) for index in np.argsort(-lead)[:15] if lead[index] > 0]
        for label, lead in zip(task.labels, leads, strict=True)
    }
