from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pydantic

import memehub
from memehub_precedents.library import LibraryExpert, remember, shares

_SHOWN = 3


class Precedents(LibraryExpert):
    """A vote of the most similar labelled memes."""

    name = "precedents"

    class Settings(memehub.Settings):
        neighbours: pydantic.PositiveInt = 30
        sharpness: pydantic.PositiveFloat = 5
        # Also compare text embeddings, which adds a sixth to each meme's time.
        meaning: bool = False

    def fit(self, memes: memehub.Memes, targets: memehub.Targets) -> None:
        self.learned = {
            "memes": remember(memes, self.settings.meaning),
            "ids": memes.ids(),
            "labels": dict(targets),
        }

    def predict_proba(self, memes: memehub.Memes) -> dict[str, np.ndarray]:
        parts: dict[str, list[np.ndarray]] = {task.name: [] for task in self.tasks}
        for similarity in self._similarities(memes):
            for task in self.tasks:
                y = self.learned["labels"][task.name]
                known = np.flatnonzero(y != memehub.MISSING)
                nearest = known[_top(similarity.take(known, axis=1), self.settings.neighbours)]
                closeness = np.take_along_axis(similarity, nearest, axis=1)
                weights = np.exp(self.settings.sharpness * closeness)
                ballots = np.eye(len(task.labels))[y[nearest]]
                # The labels' usual shares vote too, and prevail when nothing is close.
                votes = (weights[..., None] * ballots).sum(axis=1) + 5 * shares(task, y[known])
                parts[task.name].append(votes / votes.sum(axis=1, keepdims=True))
        return {name: np.concatenate(blocks) for name, blocks in parts.items()}

    def precedents(self, memes: memehub.Memes) -> list[list[memehub.Precedent]]:
        return [
            [self._precedent(index, row[index]) for index in sorted(nearest, key=lambda i: -row[i])]
            for similarity in self._similarities(memes)
            for row, nearest in zip(similarity, _top(similarity, _SHOWN), strict=True)
        ]

    def _precedent(self, index: int, similarity: float) -> memehub.Precedent:
        known = [(task, self.learned["labels"][task.name][index]) for task in self.tasks]
        return memehub.Precedent(
            self.learned["ids"][index],
            self.learned["memes"]["texts"][index],
            {task.name: task.labels[y] for task, y in known if y != memehub.MISSING},
            round(max(float(similarity), 0), 3),
        )

    def _similarities(self, memes: memehub.Memes) -> Iterator[np.ndarray]:
        """The caption outweighs the picture: a template says little about what is put on it."""
        for image, meaning, spelling in self.library.compare(memes):
            yield 0.45 * image.clip(min=0) + 0.2 * meaning.clip(min=0) + 0.35 * spelling


def _top(scores: np.ndarray, most: int) -> np.ndarray:
    if scores.shape[1] <= most:
        return np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    return np.argpartition(-scores, most, axis=1)[:, :most]
