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
from memehub.registry.specs import ErrorLimits


@dataclass(frozen=True)
class TaskPredictions:
    """Each array has one entry for each of `rows`."""

    task: Task
    rows: np.ndarray  # places among all the memes
    truth: np.ndarray
    groups: np.ndarray
    vote: Vote
    experts: dict[str, np.ndarray]  # NaN where one abstained
    limits: ErrorLimits
    automatic: dict[ErrorLimits, np.ndarray]  # under these limits, and under others to compare
    why_not: list[str]
    weights: dict[str, float]
    dropped: list[str]
    asked: np.ndarray | None  # by the cascade

    def where(self, chosen: np.ndarray) -> TaskPredictions:
        """`chosen` is a mask over all the memes."""
        kept = chosen[self.rows]
        return replace(
            self,
            rows=self.rows[kept],
            truth=self.truth[kept],
            groups=self.groups[kept],
            vote=self.vote.take(kept),
            experts={name: values[kept] for name, values in self.experts.items()},
            automatic={limits: mask[kept] for limits, mask in self.automatic.items()},
            asked=None if self.asked is None else self.asked[kept],
        )


@dataclass(frozen=True)
class Predictions:
    ids: list[str]
    texts: list[str]
    groups: np.ndarray
    folds: list[str]  # a fold's number, "holdout", or empty outside training
    in_training: np.ndarray
    tasks: list[TaskPredictions]
    slices: dict[str, list[str]] = field(default_factory=dict)  # by column

    def headline(self, own: TaskPredictions) -> TaskPredictions:
        """The memes that do not occur in training, unless all of them do."""
        unseen = own.where(~self.in_training)
        return unseen if len(unseen.rows) else own

    def columns(self) -> dict[str, tuple[type, list[Any]]]:
        """A table, as each column's type and cells."""
        table: dict[str, tuple[type, list[Any]]] = {
            "id": (str, self.ids),
            "fold": (str, self.folds),
            "in_training": (bool, self.in_training.tolist()),
        }
        for own in self.tasks:
            for name, kind, values in _task_columns(own):
                cells: list[Any] = [None] * len(self.ids)
                for row, value in zip(own.rows, values, strict=True):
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


def _task_columns(own: TaskPredictions) -> Iterator[tuple[str, type, list[Any]]]:
    task = own.task
    yield f"{task.name}.truth", str, [task.labels[index] for index in own.truth]
    yield f"{task.name}.predicted", str, [task.labels[index] for index in own.vote.decided()]
    yield f"{task.name}.needs_review", bool, (~own.automatic[own.limits]).tolist()
    if task.harmless:
        yield f"{task.name}.harm", float, task.harm(own.vote.probabilities).tolist()
    sources = {task.name: own.vote.probabilities}
    sources |= {f"{task.name}.{name}": values for name, values in own.experts.items()}
    for prefix, values in sources.items():
        for label, column in zip(task.labels, values.T, strict=True):
            yield f"{prefix}.p({label})", float, column.tolist()
