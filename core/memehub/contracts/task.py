"""What is asked about a meme, and the known answers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

MISSING = -1


@dataclass(frozen=True)
class Task:
    """The order of `labels` is the order of columns in every array of probabilities."""

    name: str
    labels: tuple[str, ...]
    descriptions: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    benign: str | None = None

    def __post_init__(self) -> None:
        if len(self.labels) < 2 or len(set(self.labels)) < len(self.labels):
            raise ValueError(f"the task '{self.name}' needs two or more different labels")
        if self.benign not in (None, *self.labels):
            raise ValueError(f"'{self.benign}' is not a label of the task '{self.name}'")


class Targets(Mapping[str, np.ndarray]):
    """For each task's name, an index into its labels per meme, or MISSING."""

    def __init__(self, columns: Mapping[str, np.ndarray], groups: np.ndarray | None = None) -> None:
        self._columns = {name: np.asarray(y, dtype=np.int64) for name, y in columns.items()}
        size = len(next(iter(self._columns.values())))
        # Memes that share a number are related, and belong on one side of any split.
        self.groups = np.arange(size) if groups is None else np.asarray(groups)

    def labelled(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have a label for this task, and those labels."""
        rows = np.flatnonzero(self[task.name] != MISSING)
        return rows, self[task.name][rows]

    def take(self, rows: np.ndarray) -> Targets:
        return Targets({name: y[rows] for name, y in self.items()}, self.groups[rows])

    def __getitem__(self, task: str) -> np.ndarray:
        return self._columns[task]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)
