"""One session: the memes, the model of the moment, and which meme comes next."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from memehub.datasets.dataset import Dataset
from memehub.datasets.policy import DEFAULT_POLICY, read_policy
from memehub.errors import MemehubError, UsageError, describe
from memehub.features.extractor import BATCH
from memehub.inference.classifier import Classifier
from memehub.inference.rows import Row
from memehub.media.meme import Meme
from memehub.model import folder, training
from memehub.model.model import Model
from memehub.progress import notice
from memehub.registry import config
from memehub.registry.options import TRAINING, parse_options
from memehub.review import queue
from memehub.review.store import Store

_OUTPUTS = Path("memehub-model"), Path("memehub-review-model")
_LEAST_PER_LABEL = 2


@dataclass(frozen=True)
class Item:
    meme: Meme  # with its corrected text, if it has one
    row: Row
    place: np.ndarray  # see queue.places


class ReviewSession:
    def __init__(
        self,
        memes: Sequence[Meme],
        store: Store,
        *,
        policy: str | None = None,
        model: Path | None = None,
        output: Path | None = None,
        **options: Any,
    ) -> None:
        if policy and model:
            raise UsageError("give --model or --policy, not both")
        self.memes, self.store = memes, store
        self._options = {name: value for name, value in options.items() if value is not None}
        self.output = output or self._free_output()
        folder.check_writable(self.output)
        start = Model.load(model) if model else None
        asked = start.tasks if start else read_policy(policy) if policy else store.tasks()
        self.tasks = asked or read_policy(DEFAULT_POLICY)
        store.set_tasks(self.tasks)
        if not start and self._is_ours(self.output):
            start = own if (own := Model.load(self.output)).tasks == self.tasks else None
        start = start or Model.untrained(self.tasks)
        self.classifier = Classifier(start, **self._options)
        self.items: dict[str, Item] = {}  # by digest, so copies of a file are decided once
        self.failed: list[Row] = []
        self.looked = 0
        self.problem: str | None = None
        self._engine = threading.Lock()  # the networks do one thing at a time
        self._stopping = False

    def look_at_all(self) -> None:
        """Meant for a thread: memes join the queue as they are read."""
        try:
            for start in range(0, len(self.memes), BATCH):
                with self._engine:
                    if self._stopping:
                        return
                    self._judge(batch := self.memes[start : start + BATCH])
                    self.looked += len(batch)
                time.sleep(0.002)  # locks are not fair, and a retraining may be waiting
        except Exception as error:
            self.problem = describe(error)
            notice(f"Stopped reading memes: {self.problem}")

    def stop(self) -> None:
        self._stopping = True
        with self._engine:  # wait for the batch in hand, or its threads would outlive Python
            pass

    def labels(self) -> dict[str, dict[str, str]]:
        return {digest: own for digest, own in self.store.labels().items() if digest in self.items}

    def next(self) -> str | None:
        items, labels, skipped = dict(self.items), self.labels(), self.store.skipped()
        passed = set(skipped)
        begun = (d for d, own in labels.items() if len(own) < len(self.tasks) and d not in passed)
        if unfinished := next(begun, None):
            return unfinished
        digests = list(items)
        seen = np.array([digest in labels or digest in passed for digest in digests], dtype=bool)
        if seen.all():
            return next((d for d in skipped if d in items and d not in labels), None)
        trained = self.classifier.model.is_trained
        urgency = np.array([queue.urgency(item.row, trained) for item in items.values()])
        places = [item.place for item in items.values()]
        return digests[queue.most_useful(urgency, places, seen)]

    def similar(self, digest: str, most: int = 3) -> list[str]:
        place = self.items[digest].place
        others = [other for other in self.labels() if other != digest]
        return sorted(others, key=lambda other: -float(self.items[other].place @ place))[:most]

    def correct(self, digest: str, text: str) -> None:
        self.store.correct(digest, text)
        with self._engine:
            self._judge([self.items[digest].meme])

    def retrain(self) -> None:
        with self._engine:
            labels = self.labels()
            self._check_enough(labels)
            columns = {t.name: [own.get(t.name, "") for own in labels.values()] for t in self.tasks}
            dataset = Dataset(self.store.path, [self.items[d].meme for d in labels], columns)
            given = parse_options(self._options, TRAINING)
            run, features = (
                config.for_training(given, self.classifier.model.meta),
                self.classifier.features,
            )
            model = training.Training([dataset], self.tasks, run, features=features).run(
                self.store.id
            )
            model.save(self.output)
            self.classifier = Classifier(model, features=features, **self._options)
            self._judge([item.meme for item in self.items.values()])

    def _check_enough(self, labels: dict[str, dict[str, str]]) -> None:
        for task in self.tasks:
            counts = Counter(own[task.name] for own in labels.values() if task.name in own)
            if sum(memes >= _LEAST_PER_LABEL for memes in counts.values()) < 2:
                raise UsageError(
                    f"To train, '{task.name}' needs {_LEAST_PER_LABEL} memes each of two labels."
                )

    def _judge(self, memes: Sequence[Meme]) -> None:
        features, texts = self.classifier.features, self.store.texts()
        for start in range(0, len(memes), 8 * BATCH):
            batch = [_corrected(meme, texts) for meme in memes[start : start + 8 * BATCH]]
            pairs = list(zip(batch, self.classifier.classify(batch), strict=True))
            self.failed += [row for _, row in pairs if row.error]
            if good := [(meme, row) for meme, row in pairs if not row.error]:
                places = queue.places(
                    features.image_embeddings([meme for meme, _ in good]),
                    features.text_embeddings([row.text for _, row in good]),
                )
                for (meme, row), place in zip(good, places, strict=True):
                    self.items[meme.digest()] = Item(meme, row, place)

    def _free_output(self) -> Path:
        """Retraining must not replace a model that came from elsewhere, unless -o says so."""
        usable = [path for path in _OUTPUTS if self._is_ours(path)]
        usable += [path for path in _OUTPUTS if not folder.exists(path)]
        if not usable:
            raise UsageError(f"{_OUTPUTS[0]} holds another model. Give -o DIR for retraining.")
        return usable[0]

    def _is_ours(self, path: Path) -> bool:
        try:
            return folder.open_model(path)[1].get("review") == self.store.id
        except MemehubError:
            return False


def _corrected(meme: Meme, texts: dict[str, str]) -> Meme:
    try:
        return replace(meme, text=texts[digest]) if (digest := meme.digest()) in texts else meme
    except MemehubError:
        return meme
