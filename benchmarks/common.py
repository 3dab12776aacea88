"""One task of a data set, for benchmarks that train on many subsets of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import memehub
from memehub.datasets.dataset import Dataset
from memehub.datasets.tasks import tasks_to_learn
from memehub.features.extractor import Features
from memehub.model.corpus import Corpus
from memehub.model.training import Training
from memehub.registry import config
from memehub.registry.options import Options
from memehub.registry.sources import open_inputs


@dataclass
class Labelled:
    dataset: Dataset
    task: memehub.Task
    corpus: Corpus
    features: Features

    @property
    def truth(self) -> np.ndarray:
        return self.corpus.targets[self.task.name]

    @property
    def harmful(self) -> np.ndarray:
        return ~self.task.mask(self.task.harmless)[self.truth]

    def train(self, rows: np.ndarray, **options: Any) -> memehub.Model:
        subset = replace(
            self.dataset,
            memes=[self.corpus.items[row] for row in rows],
            labels={self.task.name: [self.task.labels[y] for y in self.truth[rows]]},
            groups=list(map(str, self.corpus.targets.groups[rows])),
        )
        run = config.for_training(Options(**options))
        return Training([subset], [self.task], run, features=self.features).run()

    def decide(
        self, model: memehub.Model, rows: np.ndarray, **options: Any
    ) -> list[memehub.Decision]:
        classifier = memehub.Classifier(model, features=self.features, **options)
        found = classifier.classify(self.corpus.items[row] for row in rows)
        return [row.tasks[self.task.name] for row in found]


def load(path: str, task: str | None = None, policy: str | None = None, **data: Any) -> Labelled:
    """With `policy`, the task's harmful and benign labels become that policy's two."""
    options = memehub.DataOptions(tasks=[task] if task else (), **data)
    (dataset,) = open_inputs(path, "train", options)
    own = tasks_to_learn([dataset], options)[0]
    if policy:
        (new,) = memehub.zero_shot(policy).tasks
        cells = dataset.labels[own.name]
        renamed = [new.harmless[0] if cell in own.harmless else new.hostile[0] for cell in cells]
        dataset, own = replace(dataset, labels={new.name: renamed}), new
    training = Training([dataset], [own], config.for_training(Options()))
    return Labelled(dataset, own, training.corpus, training.features)
