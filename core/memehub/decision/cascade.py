"""Ask the experts about some memes: the quick ones first, and costly ones only where in doubt."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from memehub.contracts.answer import Abstention, AbstentionKind, Answer
from memehub.contracts.expert import Expert, ask
from memehub.contracts.memes import Memes
from memehub.contracts.task import Task
from memehub.decision.ensemble import Ensemble

_NOT_ASKED = Abstention(AbstentionKind.NOT_ASKED.value, AbstentionKind.NOT_ASKED)


class Panel:
    """A run's experts. Each is used by one thread at a time, since a plugin may not expect more."""

    def __init__(self, experts: Mapping[str, Expert]) -> None:
        self.experts = dict(experts)
        self._locks = {name: threading.Lock() for name in experts}

    @contextmanager
    def using(self, name: str) -> Iterator[Expert]:
        with self._locks[name]:
            yield self.experts[name]


@dataclass
class Opinions:
    """What the experts said for one task, by their names."""

    probabilities: dict[str, np.ndarray] = field(default_factory=dict)
    abstentions: dict[str, dict[int, Abstention]] = field(default_factory=dict)
    awaited: np.ndarray | None = None  # the memes for which a costly expert is still wanted


class Consultation:
    """A panel's answers about one batch. No expert is asked twice about a meme."""

    def __init__(self, panel: Panel, memes: Memes) -> None:
        self.memes, self._panel = memes, panel
        self._answers: dict[str, tuple[Answer, np.ndarray]] = {}

    def opinions(self, ensemble: Ensemble, *, costly: bool = True) -> Opinions:
        """Without `costly`, only the quick experts are asked."""
        task, size, opinions = ensemble.task, len(self.memes), Opinions()
        names = [*ensemble.experts, *ensemble.copies]
        slow = [name for name in names if self._panel.experts[name].costly]
        for name in names:
            if name not in slow:
                self._add(opinions, name, task, np.ones(size, dtype=bool))
        if slow:
            wanted = ensemble.needs_costly(opinions.probabilities, size)
            opinions.awaited = None if costly else wanted
            for name in slow:
                self._add(opinions, name, task, wanted if costly else np.zeros(size, dtype=bool))
        return opinions

    def _add(self, opinions: Opinions, name: str, task: Task, wanted: np.ndarray) -> None:
        """An answer counts only where this task wants it: thresholds are fitted task by task."""
        answer = self._ask(name, wanted)
        known = next(x for x in self._panel.experts[name].tasks if x.name == task.name)
        probabilities = task.widened(answer[task.name], known.labels)
        probabilities[~wanted] = np.nan
        opinions.probabilities[name] = probabilities
        opinions.abstentions[name] = answer.abstentions[task.name] | dict.fromkeys(
            np.flatnonzero(~wanted).tolist(), _NOT_ASKED
        )

    def _ask(self, name: str, wanted: np.ndarray) -> Answer:
        if name not in self._answers:
            answer = Answer(self._panel.experts[name].tasks, len(self.memes))
            self._answers[name] = answer, np.zeros(len(self.memes), dtype=bool)
        answer, asked = self._answers[name]
        if len(rows := np.flatnonzero(wanted & ~asked)):
            with self._panel.using(name) as expert:
                answer.put(rows, ask(expert, self.memes[rows]))
            asked[rows] = True
        return answer
