"""From a passage to the labels' probabilities: its hostility, times the chance that it is aimed
at those whom a label protects."""

import re
from collections.abc import Mapping

import numpy as np

import memehub
from memehub.toolkit import GROUPS, groups_mentioned, subgroups_mentioned
from memehub_hate_text.base import HATE, INSULT, OUTPUTS
from memehub_hate_text.reading import Passage
from memehub_hate_text.scope import Scope

# Hostility that a label does not cover still ranks above friendly text.
_ELSEWHERE = 0.1
# The lexicon's evidence on the target, in logits, added to the network's own.
_ONLY_NAMED, _ALSO_NAMED, _UNNAMED = 4.0, 1.5, -0.5
_LGBT = frozenset({"gay", "trans"})


class HostileLabels:
    """Those of one task, which has some."""

    def __init__(self, task: memehub.Task, scopes: Mapping[str, Scope]) -> None:
        self._scopes = [scopes[label] for label in task.hostile]
        self._columns = [task.labels.index(label) for label in task.hostile]
        self._size = len(task.labels)

    def scores(self, passage: Passage) -> np.ndarray:
        """Per hostile label, the probability that the passage is hostile to those it protects."""
        hate, insult = _sigmoid(passage.logits[[HATE, INSULT]])
        hostility, targets = max(hate, insult), _targets(passage)
        scores = [
            hostility
            if scope.unrestricted or _names_any(passage.plain, scope.words)
            else max(hate * _aim(scope, targets, passage.plain), _ELSEWHERE * hostility)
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
        shares = scores.copy()
        for place, scope in enumerate(self._scopes):
            narrower = [other.breadth < scope.breadth for other in self._scopes]
            shares[place] = max(scores[place] - scores[narrower].max(initial=0), 1e-9)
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
    named, targets = groups_mentioned(passage.plain), {}
    for group in GROUPS:
        # Words for men and women turn up in every kind of text.
        rivals = named - {"women", "men"} - (_LGBT if group in _LGBT else {group})
        if group not in named:
            evidence = _UNNAMED
        elif rivals or (group in ("women", "men") and len(named) > 1):
            evidence = _ALSO_NAMED
        else:
            evidence = _ONLY_NAMED
        targets[group] = float(_sigmoid(passage.logits[OUTPUTS.index(group)] + evidence))
    return targets


def _aim(scope: Scope, targets: dict[str, float], text: str) -> float:
    if len(scope.groups) == len(GROUPS):
        return 1.0
    aims = [0.0]
    for group, protected in scope.groups.items():
        named = subgroups_mentioned(text, group)
        if not protected or not named or named.intersection(protected):
            aims.append(targets[group])
    return max(aims)
