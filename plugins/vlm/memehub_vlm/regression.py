"""From the model's answers to the labels that people gave.

A row of `answers` holds each label's probability, then each question's probability of yes.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

import memehub
from memehub import toolkit

Regression = Mapping[str, np.ndarray]

_LEAST_SPREAD = 1.0  # in log-odds, so that an answer that hardly varies is not magnified
_NOTICEABLE = 0.1  # log-odds per standard deviation


def fit(answers: np.ndarray, truth: np.ndarray, labels: int) -> Regression | None:
    """None if there is nothing to tell apart."""
    if len(np.unique(truth)) < 2:
        return None
    features = _log_odds(answers)
    mean, scale = features.mean(axis=0), features.std(axis=0).clip(min=_LEAST_SPREAD)
    # One made-up meme per label, which the model gets right, so that no label is unknown.
    made_up = np.tile(mean, (labels, 1))
    made_up[:, :labels] = _log_odds(0.9 * np.eye(labels) + 0.1 / labels)
    head = toolkit.fit_logistic(
        np.r_[truth, :labels],
        labels,
        features=[(np.vstack([features, made_up]) - mean) / scale],
        weights=toolkit.Prior(precision=2 if labels == 2 else 1),  # two labels share one contrast
        bias=toolkit.Prior(precision=0),
    )
    return {"mean": mean, "scale": scale, "weights": head.weights.T, "bias": head.bias}


def predict(regression: Regression | None, answers: np.ndarray, labels: int) -> np.ndarray:
    if regression is None:
        return answers[:, :labels]
    features = (_log_odds(answers) - regression["mean"]) / regression["scale"]
    return memehub.softmax(features @ regression["weights"].T + regression["bias"])


def telling_questions(regression: Regression, task: memehub.Task) -> dict[str, list[str]]:
    """Per label, the questions whose yes speaks for it, strongest first."""
    weights = regression["weights"][:, len(task.labels) :]
    return {
        label: [task.questions[i] for i in np.argsort(-row) if row[i] >= _NOTICEABLE]
        for label, row in zip(task.labels, weights, strict=True)
    }


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities / (1 - probabilities))
