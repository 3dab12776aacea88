"""The expert contract: memes to probabilities."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from memehub.contracts.component import Component
from memehub.contracts.memes import Memes
from memehub.contracts.task import Targets, Task
from memehub.data import arrays
from memehub.progress import progress_bar


class Fold(NamedTuple):
    train: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True)
class Precedent:
    id: str
    text: str
    labels: dict[str, str]  # by task
    similarity: float  # 0 to 1


class Expert(Component, ABC):
    """Keep what `fit` learns in `self.learned`, and saving and loading need no code."""

    costly: ClassVar[bool] = False  # if so, it trains without a GPU only when it is named
    adjustable: ClassVar[frozenset[str]] = frozenset()  # settings that may change after training

    def __init__(self, tasks: Sequence[Task], seed: int = 42, /, **settings: Any) -> None:
        super().__init__(**settings)
        self.tasks = tuple(tasks)
        self.seed = seed
        self.learned: dict[str, Any] = {}  # JSON values and NumPy arrays, nested at will
        self.workspace: Path | None = None  # for checkpoints; core keeps it until training ends

    @abstractmethod
    def fit(self, memes: Memes, targets: Targets) -> None:
        """Learn every task afresh. A fold may hold no meme of a label, or of a whole task."""

    @abstractmethod
    def predict_proba(self, memes: Memes) -> dict[str, np.ndarray]:
        """For each task's name, a row per meme and a column per label. Rows sum to 1."""

    def cross_fit(
        self, memes: Memes, targets: Targets, folds: Sequence[Fold]
    ) -> dict[str, np.ndarray]:
        """Train for good, and predict each meme by a model that never saw it.

        Override this to validate on fewer folds, leaving NaN in the other rows,
        or to keep the fold models.
        """
        held_out = self.unpredicted(len(memes))
        with progress_bar(f"Training {self.name}", len(folds) + 1) as advance:
            for fold in folds:
                expert = self.untrained()
                expert.fit(memes[fold.train], targets.take(fold.train))
                for task, rows in expert.checked_proba(memes[fold.held_out]).items():
                    held_out[task][fold.held_out] = rows
                advance(1)
            self.fit(memes, targets)
            advance(1)
        return held_out

    def precedents(self, memes: Memes) -> list[list[Precedent]]:
        """For `--explain`: per meme, the labelled memes that it was judged by, if any."""
        return [[] for _ in range(len(memes))]

    def telling_terms(self, task: Task) -> dict[str, list[str]]:
        """For the report: per label, the words that speak for it most, if any do."""
        return {}

    def save(self, folder: Path) -> None:
        """Write JSON, npz or safetensors files into an empty folder."""
        arrays.save(self.learned, folder / "learned")

    def load(self, folder: Path) -> None:
        self.learned = arrays.load(folder / "learned")

    def untrained(self) -> Self:
        return type(self)(self.tasks, self.seed, **self.settings.model_dump())

    def unpredicted(self, size: int) -> dict[str, np.ndarray]:
        return {task.name: np.full((size, len(task.labels)), np.nan) for task in self.tasks}

    def checked_proba(self, memes: Memes) -> dict[str, np.ndarray]:
        """`predict_proba`, refusing an answer that breaks the contract."""
        answer = self.predict_proba(memes)
        return {t.name: probabilities(answer.get(t.name), len(memes), t) for t in self.tasks}


def probabilities(values: Any, size: int, task: Task) -> np.ndarray:
    rows = np.asarray(values, dtype=np.float64)
    if rows.shape != (size, len(task.labels)):
        raise ValueError(
            f"its answer for '{task.name}' has shape {rows.shape}, not {(size, len(task.labels))}"
        )
    sums = rows.sum(axis=1, keepdims=True)
    if not ((rows >= 0).all() and np.allclose(sums, 1, atol=1e-2)):
        raise ValueError(f"its answer for '{task.name}' is not probabilities that sum to 1")
    return rows / sums
