"""From the decisions so far to a ranking of the whole backlog."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from memehub.contracts.answer import Answer
from memehub.contracts.expert import Expert
from memehub.contracts.memes import Memes
from memehub.contracts.task import MISSING, Targets, Task
from memehub.errors import describe
from memehub.inference.classifier import Classifier
from memehub.inference.rows import Row
from memehub.learning.ranking import Ranking
from memehub.learning.remaining import Labels, is_harmful
from memehub.learning.start import Start, held_out_votes
from memehub.media.meme import Meme
from memehub.progress import notice
from memehub.registry import components
from memehub.registry.downloads import prepare
from memehub.registry.specs import ComponentSpec
from memehub.runtime.install import install_hint

ByTask = dict[str, np.ndarray]  # a row per meme and a column per label


class Entry(NamedTuple):
    meme: Meme  # with any correction of its text
    row: Row  # from the classifier, before the rules
    embedding: np.ndarray  # of its picture


class Learner:
    """It asks every `continuous` expert, and takes the mean of their answers.

    It is given the whole state each time, so an undo, a correction or an erasure is nothing
    special. One thread at a time may use it.
    """

    def __init__(self, classifier: Classifier) -> None:
        self._classifier, self.tasks = classifier, classifier.tasks
        config = classifier.config
        specs = {spec.name: spec for spec in config.experts}
        for provider in components.providers("expert"):
            cls = provider.cls
            if not (cls.opt_in or cls.costly) and _takes_part(cls) and not cls.unavailable():
                specs.setdefault(cls.name, ComponentSpec(name=cls.name))
        chosen = [x for x in specs.values() if _takes_part(components.find("expert", x.name).cls)]
        run = replace(config, experts=tuple(chosen), rules=())
        experts = prepare(run, self.tasks, reader=False, encoder=True).experts.values()
        self.experts = [expert for expert in experts if expert.continuous]
        self._topic_experts = [expert for expert in experts if not expert.continuous]
        if not self.experts:
            notice(f"Decisions will not change the order. For that, run: {install_hint('cpu')}")
        self._failed: set[str] = set()
        self._answers: dict[str, tuple[list[str], ByTask]] = {}  # each expert's last, with its keys
        self._held_out: dict[str, dict[str, np.ndarray]] | None = None
        self._keys: list[str] = []
        self._rows: list[Row] = []

    def learn(self, entries: Mapping[str, Entry], labels: Labels) -> Ranking:
        """`entries` has every meme, decided or not. Labels of other memes are ignored."""
        if not entries:
            return Ranking.empty(self.tasks)
        rows = [entry.row for entry in entries.values()]
        if list(entries) != self._keys or any(map(_differ, rows, self._rows)):
            self._read(entries)
        labels = {key: given for key, given in labels.items() if key in entries and given}
        targets = Targets({task.name: self._column(task, labels) for task in self.tasks})
        start = {task.name: self._start(task, targets) for task in self.tasks}
        probabilities = self._rescore(targets, start) if labels else start
        harmful = {key: is_harmful(self.tasks, given) for key, given in labels.items()}
        return Ranking(self.tasks, self._keys, probabilities, harmful)

    def _read(self, entries: Mapping[str, Entry]) -> None:
        self._keys = list(entries)
        self._places = {key: place for place, key in enumerate(self._keys)}
        self._rows = [entry.row for entry in entries.values()]
        memes, features = [entry.meme for entry in entries.values()], self._classifier.features
        pictures = np.array([entry.embedding for entry in entries.values()], dtype=np.float32)
        self._memes = Memes(memes, [row.lettering for row in self._rows], features, pictures)
        # Topic goes by the picture, since embedding every text would cost more than it adds.
        self._wordless = Memes(memes, [""] * len(memes), features, pictures)
        self._topics: ByTask | None = None
        trained = self._classifier.model.is_trained
        self._held_out = self._held_out or held_out_votes(self._classifier)
        digests = self._memes.digests()
        self._starts = {}
        for task in self.tasks:
            votes = self._held_out[task.name]
            held_out = {row: votes[digest] for row, digest in enumerate(digests) if digest in votes}
            decisions = [row.tasks[task.name] for row in self._rows]
            self._starts[task.name] = Start(task, decisions, trained, held_out)

    def _column(self, task: Task, labels: Labels) -> np.ndarray:
        column = np.full(len(self._keys), MISSING)
        for key, given in labels.items():
            if given.get(task.name) in task.labels:
                column[self._places[key]] = task.labels.index(given[task.name])
        return column

    def _start(self, task: Task, targets: Targets) -> np.ndarray:
        start = self._starts[task.name]
        given = {task.labels[index] for index in np.unique(targets.labelled(task)[1])}
        without_examples = start.without_examples - given
        if without_examples and self._topics is None:
            asked = [
                self._ask(expert, partial(expert.predict_proba, self._wordless))
                for expert in self._topic_experts
            ]
            self._topics = next(filter(None, asked), {})
        return start.probabilities((self._topics or {}).get(task.name), without_examples)

    def _rescore(self, targets: Targets, start: ByTask) -> ByTask:
        answers = []
        for expert in self.experts:
            if answer := self._ask(expert, partial(expert.rescore, self._memes, targets, start)):
                answers.append(self._with_last_answers(expert.name, answer))
        combined = {}
        for name, before in start.items():
            stacked = np.reshape([answer[name] for answer in answers], (-1, *before.shape))
            voters = np.isfinite(stacked).sum(axis=0)
            mean = np.nansum(stacked, axis=0) / voters.clip(min=1)
            combined[name] = np.where(voters > 0, mean, before)
        return combined

    def _with_last_answers(self, expert: str, answer: ByTask) -> ByTask:
        """Fill the gaps for decided memes with what the expert said before they were decided.

        The estimate of harm remaining has to compare like scores on both sides.
        """
        keys, last = self._answers.get(expert, ([], {}))
        if any(np.isnan(values).any() for values in answer.values()):
            old = np.flatnonzero([key in self._places for key in keys])
            new = np.array([self._places[keys[place]] for place in old], dtype=int)
            for name, values in last.items():
                gaps = np.isnan(answer[name][new, 0])
                answer[name][new[gaps]] = values[old[gaps]]
        self._answers[expert] = self._keys, answer
        return answer

    def _ask(self, expert: Expert, ask: Callable[[], Mapping[str, np.ndarray]]) -> ByTask | None:
        try:
            return Answer.checked(ask(), self.tasks, len(self._keys))
        except Exception as error:
            if expert.name not in self._failed:
                self._failed.add(expert.name)
                notice(f"The order goes without {expert.name} while it fails: {describe(error)}")
            return None


def _takes_part(cls: type[Expert]) -> bool:
    return cls.continuous or (cls.topic_only and not cls.needs_training)


def _differ(row: Row, other: Row) -> bool:
    return row is not other and row != other
