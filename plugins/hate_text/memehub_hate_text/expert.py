from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

import memehub
from memehub_hate_text import formats, regression, symbols, weights
from memehub_hate_text.base import DOWNLOAD, HATE, INSULT
from memehub_hate_text.labels import HostileLabels
from memehub_hate_text.passages import excerpts
from memehub_hate_text.reading import Passage, Reading, read, read_excerpts
from memehub_hate_text.scope import Scope, scope_of

_FOREIGN = "the text seems to be in a language that it does not know"


class HateText(memehub.Expert):
    """Judges hostility in a meme's text, and whom it is aimed at, with no training."""

    name = "hate_text"
    needs_training = False
    uses_encoder = False
    _stored: weights.Weights | None = None  # those that a loaded model was fitted on

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        modules = ("onnx", "onnxruntime", "py3langid", "safetensors", "scipy", "sentencepiece")
        return memehub.needs_modules(*modules, remedy=memehub.install_hint("cpu"))

    def downloads(self) -> list[memehub.Download]:
        return [DOWNLOAD]

    def judges(self, task: memehub.Task) -> Sequence[str]:
        return task.hostile

    def counterexamples(self, task: memehub.Task) -> list[list[memehub.Meme]]:
        return symbols.harmless_memes()

    def notes(self) -> list[str]:
        return [
            f"hate_text takes '{label}' as hostility to {scope} ({self._origin(task, label)})."
            for task in self.tasks
            for label, scope in self._scopes(task).items()
        ]

    def fit(self, memes: memehub.Memes, targets: memehub.Targets) -> None:
        self.cross_fit(memes, targets, [])

    def cross_fit(
        self, memes: memehub.Memes, targets: memehub.Targets, folds: Sequence[memehub.Fold]
    ) -> memehub.Answer:
        """Read once for all folds."""
        self._stored, self.learned, self.outdated = None, {}, False
        readings, heads = read(memes, self._weights), {}
        answer = memehub.Answer(self.tasks, len(memes))
        validated = [row for fold in folds for row in fold.held_out.tolist()]
        for task in self.tasks:
            y, (owners, inputs) = targets[task.name], self._inputs(task, readings)
            harm = inputs.start[:, task.mask(task.hostile)].max(axis=1, initial=-np.inf)
            examples = _worst_parts(owners, harm)
            examples = examples[y[owners[examples]] != memehub.MISSING]
            for fold in folds:
                known = examples[np.isin(owners[examples], fold.train)]
                head = regression.fit(inputs.take(known), y[owners[known]]) if len(known) else None
                parts = np.flatnonzero(np.isin(owners, fold.held_out))
                _fill(answer, task, head, owners[parts], inputs.take(parts))
            if len(examples):
                heads[task.name] = regression.fit(inputs.take(examples), y[owners[examples]])
            _abstain(answer, task, readings, validated)
        self.learned = {
            "version": formats.VERSION,
            "weights": self._weights.identity,
            "tasks": heads,
            "scopes": {task.name: self._scopes(task) for task in self.tasks},
        }
        return answer

    def predict_proba(self, memes: memehub.Memes) -> memehub.Answer:
        answer, heads = memehub.Answer(self.tasks, len(memes)), self.learned.get("tasks", {})
        tasks = [task for task in self.tasks if task.hostile or task.name in heads]
        readings = read(memes, self._weights) if tasks else []
        for task in self.tasks:
            if task in tasks:
                _fill(answer, task, heads.get(task.name), *self._inputs(task, readings))
                _abstain(answer, task, readings, range(len(memes)))
            else:
                for row in range(len(memes)):
                    answer.abstain(row, "the policy marks no label as hostile", task)
        return answer

    def untrained(self, tasks: Sequence[memehub.Task] | None = None) -> Self:
        """With a trained model's own weights and scopes, on which its limits were fitted."""
        other = super().untrained(tasks)
        other._stored, other.learned = self._stored, {"scopes": self.learned.get("scopes", {})}
        return other

    def explain(
        self, memes: memehub.Memes, task: memehub.Task, labels: Sequence[str]
    ) -> list[memehub.Evidence | None]:
        if not set(labels) & set(task.hostile):
            return [None] * len(memes)
        return [
            self._evidence(task, list(chain(*reading.parts)), task.hostile.index(label))
            if reading.parts and label in task.hostile
            else None
            for reading, label in zip(read(memes, self._weights), labels, strict=True)
        ]

    def save(self, folder: Path) -> None:
        super().save(folder)
        # The model's thresholds hold only for these weights, whatever is installed later.
        (folder / weights.FILE).write_bytes(self._weights.content)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.learned, self.outdated = formats.upgrade(self.learned, self.tasks)
        self._stored, path = weights.shipped(), folder / weights.FILE
        if self._stored.identity != self.learned["weights"] and path.exists():
            self._stored = weights.Weights.read(path)
        if self._stored.identity != self.learned["weights"]:
            raise memehub.ModelError(
                f"{path} is missing, or is not the file that this model was trained with.\n"
                "Copy the model's whole folder again, or train it again."
            )

    @property
    def _weights(self) -> weights.Weights:
        return self._stored or weights.shipped()

    def _scopes(self, task: memehub.Task) -> dict[str, Scope]:
        """A trained model keeps the scopes that it was fitted with."""
        stored = self.learned.get("scopes", {}).get(task.name, {})
        return {
            x: Scope(stored[x][0], tuple(stored[x][1])) if x in stored else scope_of(task, x)
            for x in task.hostile
        }

    def _origin(self, task: memehub.Task, label: str) -> str:
        if self._stored and label in self.learned["scopes"].get(task.name, ()):
            return "as the model was trained"
        return "from `protects`" if label in task.protects else "from its wording"

    def _inputs(
        self, task: memehub.Task, readings: Sequence[Reading]
    ) -> tuple[np.ndarray, regression.Inputs]:
        """For each part that is judged, the row of its meme, and what the regression takes."""
        kept = None if task.hostile else 1  # other tasks go by all of the text together
        owners = [row for row, reading in enumerate(readings) for _ in reading.parts[:kept]]
        parts = [part for reading in readings for part in reading.parts[:kept]]
        if task.hostile:
            labels = HostileLabels(task, self._scopes(task))
            worst = [labels.worst(part) for part in parts]
            start = np.log([labels.probabilities(passage) for passage in worst])
            pooled = [passage.pooled for passage in worst]
        else:
            worst = [max(part, key=lambda x: x.logits[[HATE, INSULT]].max()) for part in parts]
            start = np.zeros((len(parts), len(task.labels)))
            pooled = [np.mean([passage.pooled for passage in part], axis=0) for part in parts]
        logits = np.array([passage.logits for passage in worst])
        inputs = regression.Inputs(start.reshape(-1, len(task.labels)), logits, np.array(pooled))
        return np.array(owners, dtype=np.int64), inputs

    def _evidence(
        self, task: memehub.Task, passages: list[Passage], label: int
    ) -> memehub.Evidence | None:
        labels = HostileLabels(task, self._scopes(task))
        worst = max(passages, key=lambda passage: labels.scores(passage)[label])
        score = labels.scores(worst)[label]
        if score < 0.5:
            # Another expert decided this label, and these words are no grounds for it.
            return None
        quote = worst.text
        if shorter := excerpts(worst.text):
            enough, parts = max(0.9 * score, 0.5), read_excerpts(shorter, self._weights)
            quote = next((x.text for x in parts if labels.scores(x)[label] >= enough), quote)
        if worst.logits[HATE] > 0:
            reason = "These words may be hostile to a group of people."
        else:
            reason = "These words may insult or threaten someone."
        return memehub.Evidence(quote=quote, reason=reason)


def _worst_parts(owners: np.ndarray, harm: np.ndarray) -> np.ndarray:
    """For each meme that has parts, the place of its most harmful one."""
    order = np.argsort(-harm, kind="stable")
    return order[np.unique(owners[order], return_index=True)[1]]


def _fill(
    answer: memehub.Answer,
    task: memehub.Task,
    head: regression.Head | None,
    owners: np.ndarray,
    inputs: regression.Inputs,
) -> None:
    """Each meme gets its worst part's answer, so that no caption can lower a score."""
    if len(owners):
        probabilities = regression.predict(head, inputs)
        worst = _worst_parts(owners, probabilities[:, task.mask(task.hostile)].sum(axis=1))
        answer[task.name][owners[worst]] = probabilities[worst]


def _abstain(
    answer: memehub.Answer, task: memehub.Task, readings: Sequence[Reading], rows: Iterable[int]
) -> None:
    hostile = answer[task.name][:, task.mask(task.hostile)].sum(axis=1) >= 0.5
    for row in rows:
        # Doubt about the language takes back "harmless", but never "hostile".
        if readings[row].foreign and not hostile[row]:
            answer.abstain(row, _FOREIGN, task)
        elif not readings[row].parts:
            answer.abstain(row, "no text to judge", task)
