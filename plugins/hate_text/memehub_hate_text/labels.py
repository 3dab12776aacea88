"""From a passage to the labels' probabilities: its hostility, times the chance that it is aimed
at those whom a label protects."""

import math
import re
from collections.abc import Mapping

import numpy as np

import memehub
from memehub.toolkit import GROUPS, groups_mentioned, subgroups_mentioned
from memehub_hate_text.base import HATE, INSULT, PACKED_PREVALENCE, PREVALENCE
from memehub_hate_text.reading import Passage
from memehub_hate_text.scope import Scope

# Hostility that a label does not cover still ranks above friendly text.
_ELSEWHERE = 0.1
# Logits added to the network's own for a group that the text names. No word ever takes any away.
_NAMED = 4.0
_RARER = math.log(PREVALENCE / (1 - PREVALENCE) * (1 - PACKED_PREVALENCE) / PACKED_PREVALENCE)


class HostileLabels:
    """Those of one task, which has some."""

    def __init__(self, task: memehub.Task, scopes: Mapping[str, Scope]) -> None:
        self._scopes = [scopes[label] for label in task.hostile]
        self._columns = [task.labels.index(label) for label in task.hostile]
        self._size = len(task.labels)

    def scores(self, passage: Passage) -> np.ndarray:
        """Per hostile label, the probability that the passage is hostile to those it protects."""
        hate, insult = _sigmoid(passage.logits[[HATE, INSULT]] + _RARER)
        hostility, targets = max(hate, insult), _targets(passage)
        scores = [
            hostility
            if scope.unrestricted or _names_any(passage.plain, scope.words)
            else max(hate * _aim(scope, targets), _ELSEWHERE * hostility)
            for scope in self._scopes
        ]
        return np.clip(scores, 1e-4, 1 - 1e-4)

    def worst(self, passages: list[Passage]) -> Passage:
        if len(passages) == 1:
            return passages[0]
        return max(passages, key=lambda passage: self.scores(passage).max())

    def probabilities(self, passage: Passage) -> np.ndarray:
        """For every label of the task. Those that are not hostile share what is left."""
        scores = self.scores(passage)
        # The harm is that of the best-fitting label; a broad label yields to a narrower one.
        # Names choose between labels, as between one for Muslims and one for Jews.
        fits = scores * [_ELSEWHERE if _names_others(x, passage) else 1 for x in self._scopes]
        shares = fits.copy()
        for place, scope in enumerate(self._scopes):
            narrower = [other.breadth < scope.breadth for other in self._scopes]
            shares[place] = max(fits[place] - fits[narrower].max(initial=0), 1e-9)
        others = self._size - len(self._columns)
        harm = scores.max() if others else 1.0
        row = np.full(self._size, (1 - harm) / max(others, 1))
        row[self._columns] = harm * shares / shares.sum()
        return row


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _names_any(text: str, stems: tuple[str, ...]) -> bool:
    return any(re.search(f"(?<![a-z]){re.escape(stem)}", text) for stem in stems)


def _targets(passage: Passage) -> dict[str, float]:
    """Per group, the probability that it is the target, if the passage is hostile."""
    named = groups_mentioned(passage.plain, every=True)
    logits = passage.logits[-len(GROUPS) :] + [_NAMED * (group in named) for group in GROUPS]
    return dict(zip(GROUPS, _sigmoid(logits).tolist(), strict=True))


def _aim(scope: Scope, targets: dict[str, float]) -> float:
    if len(scope.groups) == len(GROUPS):
        return 1.0
    return max((targets[group] for group in scope.groups), default=0.0)


def _names_others(scope: Scope, passage: Passage) -> bool:
    """Whether the text names only religions or races that the policy does not give this label."""
    if not any(scope.groups.values()):
        return False
    group = max(scope.groups, key=_targets(passage).__getitem__)
    named, protected = subgroups_mentioned(passage.plain, group), scope.groups[group]
    return bool(protected and named and named.isdisjoint(protected))
