"""The answer with no training: harm comes from hostility, and the policy says at whom."""

import re

import numpy as np

import memehub
from memehub import GROUPS, groups_mentioned, subgroups_mentioned
from memehub_hate_text.base import HATE, INSULT, OUTPUTS
from memehub_hate_text.reading import Passage
from memehub_hate_text.scope import Scope, scope_of

# Hostility that a label does not cover still ranks above friendly text.
_ELSEWHERE = 0.1
# The lexicon's evidence on the target, in logits, added to the network's own.
_ONLY_NAMED, _ALSO_NAMED, _UNNAMED = 4.0, 1.5, -0.5
_PICTURED = 0.9
_LGBT = frozenset({"gay", "trans"})
# These words belong to talk about LGBT people, but name others.
_NOT_LGBT = re.compile(
    r"\b(?:(?:homo|trans|bi)phob(?:es?\b|ic (?:people|folks?))|terfs?\b|straights\b|cishets?\b"
    r"|(?:straight|cis|heterosexual) (?:people|folks?|men|women|guys))"
    r"|恐[同跨](?:者|的人|分子)|异性恋者|होमोफोब(?:िक)? लोग",
    re.I,
)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


class UntrainedTask:
    """For a task that has hostile labels."""

    def __init__(self, task: memehub.Task) -> None:
        self._scopes = [scope_of(task, label) for label in task.hostile]
        self._hostile = [task.labels.index(label) for label in task.hostile]
        self._size = len(task.labels)

    def probabilities(self, passage: Passage) -> np.ndarray:
        scores = self.scores(passage)
        # The harm is that of the best-fitting label; a broad label yields to a narrower one.
        shares = scores.copy()
        for place, scope in enumerate(self._scopes):
            narrower = [other.breadth < scope.breadth for other in self._scopes]
            shares[place] = max(scores[place] - scores[narrower].max(initial=0), 1e-9)
        others = self._size - len(self._hostile)
        harm = scores.max() if others else 1.0
        row = np.full(self._size, (1 - harm) / max(others, 1))
        row[self._hostile] = harm * shares / shares.sum()
        return row

    def scores(self, passage: Passage) -> np.ndarray:
        """Per hostile label, the probability that the passage is hostile to those it protects."""
        hate, insult = sigmoid(passage.logits[[HATE, INSULT]])
        hostility = max(hate, insult)
        targets = _targets(passage)
        if passage.pictured:  # then "these people" are a group, though the network cannot know it
            hate = hostility
            targets |= {group: max(targets[group], _PICTURED) for group in passage.pictured}
        scores = []
        for scope in self._scopes:
            score = hate * _aim(scope, targets, passage.text)
            if not scope.groups and not scope.words:
                score = hostility
            elif any(
                re.search(rf"\b{re.escape(word)}", passage.text, re.I) for word in scope.words
            ):
                score = hostility
            scores.append(max(score, _ELSEWHERE * hostility))
        return np.clip(scores, 1e-4, 1 - 1e-4)


def _targets(passage: Passage) -> dict[str, float]:
    """Per group, the probability that it is the target, if the passage is hostile."""
    text, others_named = _NOT_LGBT.subn(" ", passage.text)
    named = groups_mentioned(text)
    targets = {}
    for group in GROUPS:
        # Words for men and women turn up in every kind of text.
        rivals = named - {"women", "men"} - (_LGBT if group in _LGBT else {group})
        if group not in named:
            evidence = _UNNAMED
        elif rivals or (group in ("women", "men") and len(named) > 1):
            evidence = _ALSO_NAMED
        else:
            evidence = _ONLY_NAMED
        targets[group] = float(sigmoid(passage.logits[OUTPUTS.index(group)] + evidence))
    if others_named:
        targets |= dict.fromkeys(_LGBT - named, 0.0)
    return targets


def _aim(scope: Scope, targets: dict[str, float], passage: str) -> float:
    if len(scope.groups) == len(GROUPS):
        return 1.0
    aims = [0.0]
    for group in scope.groups:
        protected = subgroups_mentioned(scope.wording, group)
        named = subgroups_mentioned(passage, group)
        if not protected or not named or protected & named:
            aims.append(targets[group])
    return max(aims)
