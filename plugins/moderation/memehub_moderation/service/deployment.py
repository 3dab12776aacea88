"""The model in use, and its replacement when its files change."""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from memehub import Classifier, Meme, Model, ModelError, ReviewReason
from memehub.toolkit import (
    StoreUnavailableError,
    describe,
    inform,
    notice,
    release_memory,
    require_benign,
    stamps,
)
from memehub_moderation.service.metrics import Metrics
from memehub_moderation.store import address
from memehub_moderation.store.store import Store


class Deployment:
    def __init__(
        self,
        load: Callable[[], Model],
        watched: Sequence[str | Path],
        store: Store | None = None,
        **options: Any,
    ) -> None:
        """`watched` are the files and folders that `load` reads. `options` are `Classifier`'s."""
        known = [*(options.get("known") or ())]
        self._load, self._watched, self.store = load, [*watched, *known], store
        self._options: dict[str, Any] = options | {
            "known": [*known, store.name] if store else known
        }
        self._stores = {place for place in self._watched if address.is_store(place)}
        self.metrics = Metrics()
        self.engine = threading.Lock()  # held while the quick experts run
        self.ready = False
        self.failure: Exception | None = None  # why the first model cannot be served
        self.on_failure: Callable[[], object] = lambda: None
        self.refused: str | None = None  # the kind of error that the last update had
        self._asked = False
        self._seen = self._latest = self._stamps()
        self._use(self._build(None))

    def step(self) -> None:
        """The job that loads the networks, and then watches for updates."""
        if not (self.ready or self.failure):
            self._load_networks()
        asked, self._asked = self._asked, False
        # Only once the files have stopped changing, since a copy takes a while.
        before, self._latest = self._latest, self._stamps()
        if asked or self._seen != self._latest == before:
            self._seen = self._latest
            self._update()

    def ask_for_update(self) -> None:
        self._asked = True

    def _load_networks(self) -> None:
        try:
            self._check(self.classifier)
        except StoreUnavailableError:
            raise
        except Exception as error:
            self.failure = error
            self.on_failure()
        else:
            self.ready = True

    def _update(self) -> None:
        try:
            candidate = self._build(self.classifier)
            if any(task.harmless for task in self.classifier.tasks):
                require_benign(candidate.tasks, "/v1/moderations")
            self._check(candidate)
            self._use(candidate)
        except StoreUnavailableError:
            self._seen = []  # the model is not at fault, so try it again
        except Exception as error:
            self.refused = type(error).__name__
            self.metrics.updates.labels("refused").inc()
            notice(
                f"Refused an update, so model {self.classifier.model_id} stays: {describe(error)}"
            )
        else:
            self.refused = None
            self.metrics.updates.labels("applied").inc()
            inform(f"Now serving model {candidate.model_id}.")
        gc.collect()  # the model that was replaced or refused holds cycles
        release_memory()

    def _build(self, before: Classifier | None) -> Classifier:
        model, features = self._load(), None
        if before and before.model.is_trained and not model.is_trained:
            raise ModelError("the trained model is gone")
        old = before.model.meta.options if before else None
        new = model.meta.options
        if before and old and (old.reader, old.encoder) == (new.reader, new.encoder):
            features = before.features  # or both sets of networks would be in memory at once
        return Classifier(model, cache=False, reads=True, features=features, **self._options)

    def _check(self, classifier: Classifier) -> None:
        """It also loads the networks, so that no request waits for that or is the first to fail."""
        blank, worded = Meme.grey(), Meme.grey()
        worded.text = "have a nice day"
        with self.engine:
            rows = list(classifier.classify([blank, worded], costly=False))
        if any(row.awaits_costly for row in rows):
            rows = list(classifier.classify([blank, worded]))
        for row in rows:
            if row.error:
                raise ModelError(f"the model cannot classify a plain picture: {row.error}")
            for decision in row.tasks.values():
                # A costly expert may be on another server, which its own `check` has tried.
                quick = not any(classifier.experts[name].costly for name in decision.abstained)
                if quick and ReviewReason.EXPERT_FAILED in decision.review_reasons:
                    reasons = "; ".join(
                        f"{name}: {why}" for name, why in decision.abstained.items()
                    )
                    raise ModelError(f"an expert fails on a plain picture ({reasons})")

    def _use(self, classifier: Classifier) -> None:
        if self.store:
            self.store.add_tasks(classifier.tasks)
        self.classifier = classifier
        self.metrics.model.info({"model": classifier.model_id})

    def _stamps(self) -> list[object]:
        found: list[object] = []
        for place in self._watched:
            if place in self._stores:  # followed as it grows, so only a new file is an update
                with suppress(OSError):
                    found.append(os.stat(place).st_ino)
            else:
                found.append(stamps(place))
        return found
