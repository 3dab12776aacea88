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
    labels: dict[str, LabelScores]
    confusion: list[list[int]]  # rows are true labels; columns are chosen ones


class TaskScores(pydantic.BaseModel):
    ensemble: Scores
    experts: dict[str, Scores]
    weights: dict[str, float]
    dropped: list[str]


class Evaluation(pydantic.BaseModel):
    tasks: dict[str, TaskScores]
    failed: list[Failure] = []

    @pydantic.computed_field  # type: ignore[prop-decorator]
    @property
    def mean_macro_f1(self) -> float | None:
        values = [task.ensemble.macro_f1 for task in self.tasks.values()]
        return sum(values) / len(values) if values else None


def score(task: Task, truth: np.ndarray, vote: Vote) -> Scores:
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
        labels={
            label: LabelScores(precision=p, recall=r, f1=f1, support=int(support), auroc=area)
            for label, (p, r, f1), support, area in zip(
                task.labels, table.T, matrix.sum(axis=1), areas, strict=True
            )
        },
        confusion=matrix.tolist(),
    )
