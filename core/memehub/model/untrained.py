"""The decision with no labels: harm comes from hostility, never from a meme's topic."""

from __future__ import annotations

import numpy as np

from memehub.contracts.decision import ReviewReason
from memehub.contracts.task import Targets, Task
from memehub.model.ensemble import ByExpert, Outcome, TaskEnsemble
from memehub.model.hostility import by_topic_alone, with_hostility
from memehub.model.thresholds import Thresholds
from memehub.registry.config import RunConfig
from memehub.registry.specs import ErrorLimits


class UntrainedEnsemble(TaskEnsemble):
    def __init__(self, task: Task, config: RunConfig) -> None:
        names = config.expert_names
        super().__init__(
            task,
            config,
            dict.fromkeys(names, np.empty((0, len(task.labels)))),
            dict.fromkeys(names, np.empty(0, dtype=bool)),
            Targets({task.name: np.empty(0)}),
        )

    def decide(self, probabilities: ByExpert) -> Outcome:
        everyone = super().decide(probabilities)
        if not self.task.hostile:
            return everyone
        judges = super().decide(
            {
                name: rows if self._judges_hostility(name) else np.full_like(rows, np.nan)
                for name, rows in probabilities.items()
            }
        )
        overall = everyone.vote.probabilities
        hostility = np.where(
            judges.judged[:, None],
            judges.vote.probabilities,
            by_topic_alone(self.task, everyone.vote, labelled=0).probabilities,
        )
        agreement = np.where(judges.judged, judges.agreement, everyone.agreement)
        return Outcome(with_hostility(self.task, hostility, overall), agreement)

    def review_reasons(self, outcome: Outcome) -> list[list[str]]:
        return [
            [ReviewReason.NO_TRAINED_MODEL]
            if judged
            else [ReviewReason.NO_TRAINED_MODEL, ReviewReason.NO_EXPERT]
            for judged in outcome.judged
        ]

    def thresholds_for(self, limits: ErrorLimits) -> Thresholds:
        return Thresholds.none(self.task, "With no trained model, every meme needs review.")
