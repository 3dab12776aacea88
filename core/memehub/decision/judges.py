"""The vote with no examples: each label goes to the experts that can judge it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from memehub.contracts.expert import Expert
from memehub.contracts.task import Task
from memehub.contracts.voter import Vote, Voter
from memehub.decision.outcome import (
    ByExpert,
    Outcome,
    by_who_answered,
    combine,
    fallback,
    likeliest,
    to_judge,
    with_benign_rest,
)
from memehub.errors import component_errors
from memehub.registry.options import Options


class Judges:
    def __init__(self, task: Task, config: Options, experts: Mapping[str, Expert]) -> None:
        self.task, self._config = task, config
        self._voters: dict[tuple[str, ...], Voter] = {}
        self._judges: dict[str, Sequence[str]] = {}  # with the labels that each judges
        self._reserves: list[str] = []  # they judge only what the others leave
        self._sorters: list[str] = []  # they choose only between benign labels
        for name, expert in experts.items():
            if not config.has_say(name):
                continue
            if _declares(expert) and not _declared(expert, task):
                continue
            if not task.harmless or config.by_topic_alone:
                self._judges[name] = task.labels
            elif expert.topic_only:
                self._sorters += [name] if len(task.harmless) > 1 else []
            elif labels := judged_by(expert, task):
                self._judges[name] = labels
            elif _declares(expert):
                continue
            elif config.experts_named:
                self._judges[name] = task.labels
            else:
                self._reserves.append(name)
        muted = [name for name in experts if not config.has_say(name)]
        self.experts = sorted([*self._judges, *self._reserves, *self._sorters, *muted])

    def vote(self, probabilities: ByExpert, size: int) -> Outcome:
        combined, agreement = fallback(self.task, size), np.zeros(size)
        choices, unjudged = combined.argmax(axis=1), np.tile(to_judge(self.task), (size, 1))
        asked = {name: probabilities[name] for name in self.experts if name in probabilities}
        for rows, given in by_who_answered(asked):
            if panels := self._panels(list(given)):
                vote, agreement[rows] = self._vote(panels, given)
                combined[rows], choices[rows] = vote.probabilities, vote.decided()
                judged = [label for labels in panels.values() for label in labels]
                unjudged[rows] &= ~self.task.mask(judged)
        return Outcome(self.task, Vote(combined, choices), agreement, unjudged)

    def voting(self) -> dict[str, Sequence[str]]:
        voting: dict[str, list[str]] = {}
        for experts, labels in self._panels(self.experts).items():
            for name in experts:
                voting.setdefault(name, []).extend(labels)
        return {**voting, **dict.fromkeys(self._sorters, self.task.harmless)}

    def weights(self) -> dict[str, float]:
        judges = {name for experts in self._panels(self.experts) for name in experts}
        return self._voter(tuple(sorted(judges))).weights if judges else {}

    def _panels(self, present: Sequence[str]) -> dict[tuple[str, ...], list[str]]:
        """The labels that these experts can judge, grouped by who judges them."""
        panels: dict[tuple[str, ...], list[str]] = {}
        for label in self.task.harmful or self.task.labels:
            judges = [name for name in present if label in self._judges.get(name, ())]
            if judges := judges or [name for name in present if name in self._reserves]:
                panels.setdefault(tuple(judges), []).append(label)
        return panels

    def _vote(
        self, panels: Mapping[tuple[str, ...], Sequence[str]], given: ByExpert
    ) -> tuple[Vote, np.ndarray]:
        task = self.task
        judges = tuple(name for name in given if any(name in panel for panel in panels))
        overall, agreement = self._combine(judges, given)
        if not task.harmless or self._config.by_topic_alone:
            return overall, agreement
        harmful = np.zeros_like(overall.probabilities)
        for experts, labels in panels.items():
            harmful += self._combine(experts, given)[0].probabilities * task.mask(labels)
        harmful /= harmful.sum(axis=1, keepdims=True).clip(min=1)
        sorters = tuple(name for name in given if name in self._sorters)
        sorting = self._combine(sorters, given)[0] if sorters else overall
        combined = with_benign_rest(task, harmful, sorting.probabilities)
        return Vote(combined, likeliest(task, combined)), agreement

    def _combine(self, experts: tuple[str, ...], given: ByExpert) -> tuple[Vote, np.ndarray]:
        return combine(self._voter(experts), {name: given[name] for name in experts})

    def _voter(self, experts: tuple[str, ...]) -> Voter:
        if experts not in self._voters:
            voter = self._config.voter.create("voter", self.task)
            nothing = np.empty((0, len(self.task.labels)))
            with component_errors("voter", voter.name):
                voter.fit(dict.fromkeys(experts, nothing), np.empty(0, dtype=np.int64))
            self._voters[experts] = voter
        return self._voters[experts]


def judged_by(expert: Expert, task: Task) -> list[str]:
    """The harmful labels that the expert says it can judge with no examples."""
    if expert.needs_training or expert.topic_only:
        return []
    declared = _declared(expert, task)
    return [label for label in task.harmful if label in declared]


def untrained_name(expert: str) -> str:
    """That of the copy which a trained model keeps of a judge, to answer as it did at first."""
    return f"{expert} (untrained)"


def _declared(expert: Expert, task: Task) -> Sequence[str]:
    with component_errors("expert", expert.name):
        return expert.judges(task)


def _declares(expert: Expert) -> bool:
    return type(expert).judges is not Expert.judges
