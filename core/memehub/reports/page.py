"""`evaluate --report`: one HTML file that needs nothing else."""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from memehub import statistics
from memehub.contracts.memes import Memes
from memehub.contracts.task import Task
from memehub.contracts.voter import Vote
from memehub.reports.metrics import Evaluation, Scores

_MISTAKES = 12
_PICTURE = (360, 540)
_CURVE_POINTS = 200


class Case(NamedTuple):
    id: str
    text: str
    meme: Memes

    def picture(self) -> str:
        image = self.meme.images()[0]
        image.thumbnail(_PICTURE)
        image.save(stream := io.BytesIO(), "JPEG", quality=70)
        return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"


@dataclass(frozen=True)
class TaskDetails:
    task: Task
    truth: np.ndarray
    vote: Vote
    ablation: dict[str, Scores]
    terms: dict[str, list[str]]
    cases: list[Case]

    def calibration(self) -> list[list[float]]:
        chances = self.vote.probabilities
        right = chances.argmax(axis=1) == self.truth
        return statistics.calibration_bins(chances.max(axis=1), right).tolist()

    def coverage(self) -> list[tuple[float, float]]:
        """The share of memes decided, surest first, and the error rate among them."""
        wrong = self.vote.decided() != self.truth
        _, sizes, rates = statistics.error_curve(self.vote.confidence(), wrong)
        shown = np.unique(np.linspace(0, len(sizes) - 1, _CURVE_POINTS).astype(int))
        return list(zip(sizes[shown] / len(wrong), rates[shown], strict=True))

    def mistakes(self) -> list[tuple[Case, str, str, float]]:
        """The surest wrong decisions: the meme, its label, the label chosen, the confidence."""
        chosen, confidence, labels = self.vote.decided(), self.vote.confidence(), self.task.labels
        wrong = sorted(np.flatnonzero(chosen != self.truth), key=lambda row: -confidence[row])
        return [
            (self.cases[row], labels[self.truth[row]], labels[chosen[row]], confidence[row])
            for row in wrong[:_MISTAKES]
        ]


def render(evaluation: Evaluation, details: Mapping[str, TaskDetails]) -> str:
    import jinja2

    source = files("memehub.reports").joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    return template.render(evaluation=evaluation, details=details)
