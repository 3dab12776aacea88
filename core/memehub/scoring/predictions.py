"""Per-meme results on labelled memes, from which every score is made."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from memehub.contracts.task import Task
from memehub.contracts.voter import Vote
from memehub.datasets.formats import writers
from memehub.registry.options import ErrorLimits, Metric


@dataclass(frozen=True)
class ReviewOutcomes:
    """What becomes of the memes under one set of limits. Each array has an entry per meme."""

    choices: dict[Task, np.ndarray] = field(default_factory=dict)
    needs_review: dict[Task, np.ndarray] = field(default_factory=dict)
    why_not: dict[Task, list[str]] = field(default_factory=dict)  # a kind is never automatic

    def flagged(self, *tasks: Task) -> np.ndarray:
        """Called harmful with no review, by one of these tasks or else by any."""
        by_task = [
            task.mask(task.harmful)[self.choices[task]] & ~self.needs_review[task]
            for task in tasks or self.choices
        ]
        return np.any(by_task, axis=0)

    @property
    def reviewed(self) -> np.ndarray:
        return np.any(list(self.needs_review.values()), axis=0)

    @property
    def cleared(self) -> np.ndarray:
        """No person sees these, and no task flags them. A harmful one is missed."""
        return ~self.reviewed & ~self.flagged()


@dataclass(frozen=True)
class TaskPredictions:
    """Each array has one entry for each of `rows`."""

    task: Task
    rows: np.ndarray  # places among all the memes
    truth: np.ndarray
    vote: Vote  # a meme that nobody judged has the task's default label
    unjudged: np.ndarray  # a column per label
    experts: dict[str, np.ndarray]  # NaN where one abstained
    asked: np.ndarray | None  # by the cascade
    metric: Metric
    weights: dict[str, float]
    dropped: list[str]

    @property
    def wrong(self) -> np.ndarray:
        return np.asarray(self.vote.decided() != self.truth)

    @property
    def harmful(self) -> np.ndarray:
        """By the true label. None is, in a task with no benign label."""
        return self.task.mask(self.task.harmful)[self.truth]

    @property
    def not_judged(self) -> np.ndarray:
        """The memes for which no harmful label was judged."""
        return np.asarray(self.unjudged[:, ~self.task.mask(self.task.harmless)].all(axis=1))

    def where(self, chosen: np.ndarray) -> TaskPredictions:
        """`chosen` is a mask over all the memes."""
        return self.take(chosen[self.rows])

    def take(self, kept: np.ndarray) -> TaskPredictions:
        return replace(
            self,
            rows=self.rows[kept],
            truth=self.truth[kept],
            vote=self.vote.take(kept),
            unjudged=self.unjudged[kept],
            experts={name: values[kept] for name, values in self.experts.items()},
            asked=None if self.asked is None else self.asked[kept],
        )


@dataclass(frozen=True)
class Predictions:
    ids: list[str]
    texts: list[str]
    groups: np.ndarray
    folds: list[str]  # a fold's number, "holdout", or empty outside training
    in_training: np.ndarray
    slices: dict[str, list[str]]  # by column
    tasks: list[TaskPredictions]
    limits: ErrorLimits
    outcomes: dict[ErrorLimits, ReviewOutcomes]  # under these limits, and under others to compare

    def headline(self, scored: TaskPredictions) -> TaskPredictions:
        """The memes that do not occur in training, unless all of them do."""
        unseen = scored.where(~self.in_training)
        return unseen if len(unseen.rows) else scored

    def harm_by_meme(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the scored memes that are harmful for any task, and of the harmless ones."""
        labelled, harmful = np.zeros((2, len(self.ids)), dtype=bool)
        for scored in map(self.headline, self.tasks):
            labelled[scored.rows] |= bool(scored.task.harmless)
            harmful[scored.rows] |= scored.harmful
        return np.flatnonzero(harmful), np.flatnonzero(labelled & ~harmful)

    def columns(self) -> dict[str, tuple[type, list[Any]]]:
        """A table, as each column's type and cells."""
        table: dict[str, tuple[type, list[Any]]] = {
            "id": (str, self.ids),
            "fold": (str, self.folds),
            "in_training": (bool, self.in_training.tolist()),
        }
        for scored in self.tasks:
            for name, kind, values in _task_columns(scored, self.outcomes[self.limits]):
                cells: list[Any] = [None] * len(self.ids)
                for row, value in zip(scored.rows, values, strict=True):
                    cells[row] = None if value != value else value
                table[name] = kind, cells
        sliced = {f"by {x}" if x in table else x: (str, cells) for x, cells in self.slices.items()}
        return {**sliced, **table}


def write_predictions(path: str | PathLike[str], parts: list[Predictions]) -> None:
    tables = [part.columns() for part in parts]
    kinds = {name: kind for table in tables for name, (kind, _) in table.items()}
    header = ["id", *(name for name in kinds if name != "id")]
    rows = [
        [table[name][1][row] if name in table else None for name in header]
        for part, table in zip(parts, tables, strict=True)
        for row in range(len(part.ids))
    ]
    writers.write_table(Path(path), header, rows, kinds=[kinds[name] for name in header])


def _task_columns(
    scored: TaskPredictions, outcomes: ReviewOutcomes
) -> Iterator[tuple[str, type, list[Any]]]:
    task = scored.task
    yield f"{task.name}.truth", str, [task.labels[index] for index in scored.truth]
    yield f"{task.name}.predicted", str, [task.labels[index] for index in scored.vote.decided()]
    yield f"{task.name}.needs_review", bool, outcomes.needs_review[task][scored.rows].tolist()
    unjudged = ["; ".join(np.array(task.labels)[row]) for row in scored.unjudged]
    yield f"{task.name}.unjudged", str, unjudged
    if task.harmless:
        yield f"{task.name}.harm", float, task.harm(scored.vote.probabilities).tolist()
    sources = {task.name: scored.vote.probabilities}
    sources |= {f"{task.name}.{name}": values for name, values in scored.experts.items()}
    for prefix, values in sources.items():
        for label, column in zip(task.labels, values.T, strict=True):
            yield f"{prefix}.p({label})", float, column.tolist()
