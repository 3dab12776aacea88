"""The decision with no labels: harm comes from hostility, never from a meme's topic."""

from __future__ import annotations

import numpy as np

from memehub.contracts.decision import ReviewReason
from memehub.contracts.task import Targets, Task
from memehub.contracts.voter import Vote
from memehub.model.ensemble import ByExpert, Outcome, TaskEnsemble
from memehub.model.thresholds import Thresholds
from memehub.registry.config import RunConfig
from memehub.registry.specs import ErrorLimits

# The most that a topic alone can give the hostile labels. It orders the memes that no expert
# could judge for hostility, and keeps each of them far from a hostile label.
_TOPIC_ALONE = 0.2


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
        hostile, overall = self.task.mask(self.task.hostile), everyone.vote.probabilities
        judged = judges.judged[:, None]
        combined = np.where(judged, judges.vote.probabilities, _TOPIC_ALONE * overall) * hostile
        hostility = combined.sum(axis=1, keepdims=True)
        others = (overall + 1e-12) * ~hostile
        combined += (1 - hostility).clip(min=0) * others / others.sum(axis=1, keepdims=True)
        # Hate at several groups at once is split between labels, so their sum decides.
        choices = np.where(hostile == (hostility >= 0.5), combined, -1).argmax(axis=1)
        agreement = np.where(judges.judged, judges.agreement, everyone.agreement)
        return Outcome(Vote(combined, choices), agreement)

    def review_reasons(self, outcome: Outcome) -> list[list[str]]:
        return [
            [ReviewReason.NO_TRAINED_MODEL]
            if judged
            else [ReviewReason.NO_TRAINED_MODEL, ReviewReason.NO_EXPERT]
            for judged in outcome.judged
        ]

    def thresholds_for(self, limits: ErrorLimits) -> Thresholds:
        return Thresholds.none(self.task, "With no trained model, every meme needs review.")
