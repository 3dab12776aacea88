"""The expert: the model's own choice of label, or a regression on its answers to questions."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import memehub
from memehub import toolkit
from memehub_vlm import prompts
from memehub_vlm.replies import NoAnswerError
from memehub_vlm.settings import VlmSettings

if TYPE_CHECKING:
    from memehub_vlm.server import Server

_STEP = 64  # memes between updates of the progress bar
_connecting = threading.Lock()
Regression = Mapping[str, np.ndarray]

_LEAST_SPREAD = 1.0  # in log-odds, so that an answer that hardly varies is not magnified
_NOTICEABLE = 0.1  # log-odds per standard deviation


class Vlm(memehub.Expert):
    """Asks a vision-language model on your own OpenAI-compatible server."""

    name = "vlm"
    Settings = VlmSettings
    needs_training = False
    opt_in = True
    costly = True
    uses_encoder = False
    adjustable = frozenset({"concurrency", "timeout", "retries", "thinking_tokens"})
    _connected: Server | None = None

    def check(self) -> None:
        self._server  # noqa: B018

    def judges(self, task: memehub.Task) -> Sequence[str]:
        return task.labels

    def fit(self, memes: memehub.Memes, targets: memehub.Targets) -> None:
        self.cross_fit(memes, targets, [])

    def cross_fit(
        self, memes: memehub.Memes, targets: memehub.Targets, folds: Sequence[memehub.Fold]
    ) -> memehub.Answer:
        """Ask once for all folds: failures are not cached, so each fold would repeat them."""
        held_out, regressions = memehub.Answer(self.tasks, len(memes)), {}
        validated = np.zeros(len(memes), dtype=bool)
        for fold in folds:
            validated[fold.held_out] = True
        for task in self.tasks:
            truth, labels = targets[task.name], len(task.labels)
            questions = task.questions if self.settings.questions else ()
            needed = truth != memehub.MISSING
            if not questions:
                needed &= validated
            answers, failures = self._ask_with_progress(memes, needed, task, questions)
            answered = np.isfinite(answers).all(axis=1)
            for fold in folds:
                train, check = (rows[answered[rows]] for rows in fold)
                fitted = _fit(answers[train], truth[train], labels) if questions else None
                held_out[task.name][check] = _predict(fitted, answers[check], labels)
            for row in np.flatnonzero(validated & ~answered).tolist():
                if row in failures:
                    held_out.fail(row, failures[row], task)
                else:
                    held_out.abstain(row, "it has no label for this task", task)
            if questions:
                regressions[task.name] = _fit(answers[answered], truth[answered], labels)
        self.learned = {"regressions": regressions, "logprobs": self._server.dialect.logprobs}
        return held_out

    def predict_proba(self, memes: memehub.Memes) -> memehub.Answer:
        answer = memehub.Answer(self.tasks, len(memes))
        logprobs = self._server.dialect.logprobs
        if self.learned.get("logprobs", logprobs) != logprobs:
            raise memehub.ModelError(
                f"vlm was trained {'without' if logprobs else 'with'} log-probabilities, and this "
                f"server gives {'them' if logprobs else 'none'}, so the model's limits on errors "
                "would not hold. Train again, or use a server like the one in training."
            )
        for task in self.tasks:
            fitted = self._regression(task)
            answers, failures = self._ask(memes, task, task.questions if fitted else ())
            answer[task.name][:] = _predict(fitted, answers, len(task.labels))
            for row, reason in failures.items():
                answer.fail(row, reason, task)
        return answer

    def explain(
        self, memes: memehub.Memes, task: memehub.Task, labels: Sequence[str]
    ) -> list[memehub.Evidence | None]:
        evidence: list[memehub.Evidence | None] = [None] * len(memes)
        for label in dict.fromkeys(labels):
            rows = [row for row, given in enumerate(labels) if given == label]
            reasons = self._server.reasons(memes[rows], prompts.reason_prompt(task, label))
            for row, reason in zip(rows, reasons, strict=True):
                if isinstance(reason, NoAnswerError):
                    reason = f"it gave no reason: {reason}"
                evidence[row] = memehub.Evidence(reason=reason)
        return evidence

    def telling_terms(self, task: memehub.Task) -> dict[str, list[str]]:
        """Per label, the questions whose yes speaks for it, strongest first."""
        if not (fitted := self._regression(task)):
            return {}
        weights = fitted["weights"][:, len(task.labels) :]
        return {
            label: [task.questions[i] for i in np.argsort(-row) if row[i] >= _NOTICEABLE]
            for label, row in zip(task.labels, weights, strict=True)
        }

    def __getstate__(self) -> dict[str, Any]:
        """A copy in another process makes its own connection."""
        return {name: value for name, value in vars(self).items() if name != "_connected"}

    @property
    def _server(self) -> Server:
        from memehub_vlm.server import Server

        if self._connected is None:
            with _connecting:
                self._connected = self._connected or Server(self.settings)
        return self._connected

    def _regression(self, task: memehub.Task) -> Regression | None:
        return self.learned.get("regressions", {}).get(task.name)

    def _ask(
        self, memes: memehub.Memes, task: memehub.Task, questions: Sequence[str]
    ) -> tuple[np.ndarray, dict[int, str]]:
        """Rows of each label's probability and each question's of yes; and why any are NaN."""
        labels = len(task.labels)
        answers = np.full((len(memes), labels + len(questions)), np.nan)
        failures: dict[int, str] = {}
        for row, reply in enumerate(self._server.answers(memes, [prompts.label_question(task)])):
            if isinstance(reply, NoAnswerError):
                failures[row] = str(reply)
            else:
                answers[row, :labels] = reply
        rows = [row for row in range(len(memes)) if row not in failures]
        if questions and rows:
            asked = [prompts.yes_no_question(text) for text in questions]
            for row, reply in zip(rows, self._server.answers(memes[rows], asked), strict=True):
                if isinstance(reply, NoAnswerError):
                    failures[row] = str(reply)
                else:
                    answers[row, labels:] = reply[::2]  # each yes
        return answers, failures

    def _ask_with_progress(
        self, memes: memehub.Memes, needed: np.ndarray, task: memehub.Task, questions: Sequence[str]
    ) -> tuple[np.ndarray, dict[int, str]]:
        answers = np.full((len(memes), len(task.labels) + len(questions)), np.nan)
        failures: dict[int, str] = {}
        rows = np.flatnonzero(needed).tolist()
        with memehub.progress_bar(f"Asking vlm about '{task.name}'", len(rows)) as advance:
            for start in range(0, len(rows), _STEP):
                part = rows[start : start + _STEP]
                answers[part], failed = self._ask(memes[part], task, questions)
                failures |= {part[index]: reason for index, reason in failed.items()}
                advance(len(part))
        return answers, failures


def _fit(answers: np.ndarray, truth: np.ndarray, labels: int) -> Regression | None:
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


def _predict(regression: Regression | None, answers: np.ndarray, labels: int) -> np.ndarray:
    if regression is None:
        return answers[:, :labels]
    features = (_log_odds(answers) - regression["mean"]) / regression["scale"]
    return memehub.softmax(features @ regression["weights"].T + regression["bias"])


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities / (1 - probabilities))
