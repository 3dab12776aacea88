"""How good a set of decisions was. These classes are the shape of `evaluate --json`."""

from __future__ import annotations

import numpy as np
import pydantic

from memehub import statistics
from memehub.contracts.task import Task
from memehub.contracts.voter import Vote


class Failure(pydantic.BaseModel):
    id: str
    source: str
    error: str


class LabelScores(pydantic.BaseModel):
    precision: float
    recall: float
    f1: float
    support: int
    auroc: float | None


class Scores(pydantic.BaseModel):
    memes: int
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    auroc: float | None  # the mean over labels of one against the rest
    calibration_error: float
    intervals: dict[str, tuple[float, float]]  # 95%, for accuracy, macro_f1 and auroc
    labels: dict[str, LabelScores]
    confusion: list[list[int]]  # rows are true labels; columns are chosen ones


class Automation(pydantic.BaseModel):
    """The decisions that needed no review."""

    max_error: float
    share: float
    error: float | None
    harm_missed: float | None  # the share of harmful memes passed as benign with no review

    def describe(self) -> str:
        if self.error is None:
            return f"No decision is automatic at an accepted error of {100 * self.max_error:g}%."
        missed = f" {self.harm_missed or 0:.1%} of harmful memes pass unreviewed."
        return (
            f"{self.share:.0%} of decisions are automatic, and {self.error:.1%} of those are wrong "
            f"({100 * self.max_error:g}% is accepted).{missed * (self.harm_missed is not None)}"
        )


class TaskScores(pydantic.BaseModel):
    ensemble: Scores
    experts: dict[str, Scores]
    weights: dict[str, float]
    dropped: list[str]
    automatic: Automation
    unseen: Scores | None = None  # without the memes that occur in training, if some do


class Evaluation(pydantic.BaseModel):
    tasks: dict[str, TaskScores]
    failed: list[Failure] = []
    also_in_training: int = 0

    @pydantic.computed_field  # type: ignore[prop-decorator]
    @property
    def mean_macro_f1(self) -> float | None:
        values = [task.ensemble.macro_f1 for task in self.tasks.values()]
        return sum(values) / len(values) if values else None


def automation(
    task: Task, truth: np.ndarray, vote: Vote, automatic: np.ndarray, max_error: float
) -> Automation:
    benign = task.labels.index(task.benign) if task.benign else None
    passed = (automatic & (vote.decided() == benign))[truth != benign]
    return Automation(
        max_error=max_error,
        share=automatic.mean(),
        error=(vote.decided() != truth)[automatic].mean() if automatic.any() else None,
        harm_missed=passed.mean() if task.benign and len(passed) else None,
    )


def score(task: Task, truth: np.ndarray, vote: Vote, groups: np.ndarray) -> Scores:
    chances = vote.probabilities
    sizes, claimed, held = statistics.calibration_bins(
        chances.max(axis=1), chances.argmax(axis=1) == truth
    ).T
    matrix = statistics.confusion(truth, vote.decided(), len(task.labels))
    table = statistics.precision_recall_f1(matrix)
    macro = table[:, statistics.occurring(matrix)].mean(axis=1)
    areas = [statistics.auroc(truth == i, column) for i, column in enumerate(vote.probabilities.T)]
    defined = [area for area in areas if area is not None]
    return Scores(
        memes=len(truth),
        accuracy=matrix.trace() / len(truth),
        macro_precision=macro[0],
        macro_recall=macro[1],
        macro_f1=macro[2],
        auroc=sum(defined) / len(defined) if defined else None,
        calibration_error=sizes @ abs(claimed - held) / len(truth),
        intervals=statistics.bootstrap(truth, vote.decided(), chances, groups),
        labels={
            label: LabelScores(precision=p, recall=r, f1=f1, support=int(support), auroc=area)
            for label, (p, r, f1), support, area in zip(
                task.labels, table.T, matrix.sum(axis=1), areas, strict=True
            )
        },
        confusion=matrix.tolist(),
    )
