from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from math import ceil

import numpy as np
import pydantic

import memehub
from memehub_precedents.library import LibraryExpert, Vectors, remember, shares
from memehub_precedents.review import Review
from memehub_precedents.ridge import Ridge, likeness, likeness_between

# Solving takes the cube of the memes, so a larger set is solved in parts, which are averaged.
_LARGEST_PART = 3200
_STRIP = 800
# From regression scores to logits. At even odds, least squares itself implies 1 before shrinkage.
_SLOPE = 1.8


class ClipKernel(LibraryExpert):
    """Kernel ridge regression on picture, meaning, spelling, and their product."""

    name = "clip_kernel"
    continuous = True

    class Settings(memehub.Settings):
        ridge: pydantic.PositiveFloat = 2
        # Also compare text embeddings, which adds a sixth to each meme's time.
        meaning: bool = False

    def fit(self, memes: memehub.Memes, targets: memehub.Targets) -> None:
        priors = {task.name: shares(task, targets.labelled(task)[1]) for task in self.tasks}
        duals = {t.name: np.zeros((len(memes), len(t.labels)), np.float32) for t in self.tasks}
        self.learned = {
            "memes": remember(memes, self.settings.meaning),
            "priors": priors,
            "duals": duals,
        }
        count = ceil(len(memes) / _LARGEST_PART)
        for part in np.array_split(np.random.default_rng(self.seed).permutation(len(memes)), count):
            gram = _lower_gram(self.library.vectors[part])
            for task in self.tasks:
                rows, y = targets.take(part).labelled(task)
                if len(rows):
                    ridges = np.full(len(rows), self.settings.ridge / count)
                    solver = Ridge((gram[row].take(rows) for row in rows), ridges)
                    surprise = np.eye(len(task.labels))[y] - priors[task.name]
                    duals[task.name][part[rows]] = solver.solve(surprise) / count

    def predict_proba(self, memes: memehub.Memes) -> dict[str, np.ndarray]:
        parts: dict[str, list[np.ndarray]] = {task.name: [] for task in self.tasks}
        for kernel in map(likeness, self.library.compare(memes)):
            for name, prior in self.learned["priors"].items():
                scores = kernel @ self.learned["duals"][name] / np.sqrt(prior * (1 - prior))
                parts[name].append(memehub.softmax(np.log(prior) + _SLOPE * scores))
        return {name: np.concatenate(blocks) for name, blocks in parts.items()}

    def rescore(
        self, memes: memehub.Memes, targets: memehub.Targets, start: Mapping[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        return self._review.rescore(memes, targets, start)

    @cached_property
    def _review(self) -> Review:
        return Review(self.tasks)


def _lower_gram(vectors: Vectors) -> np.ndarray:
    """The memes' likeness to each other. The solver needs only the lower triangle."""
    gram = np.zeros((len(vectors), len(vectors)), dtype=np.float32)
    for start in range(0, len(vectors), _STRIP):
        strip = slice(start, start + _STRIP)
        gram[start:, strip] = likeness_between(vectors[start:], vectors[strip])
    return gram
