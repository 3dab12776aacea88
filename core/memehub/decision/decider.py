"""The one place where a meme's decisions are made, for every front end and every score.

The quick experts are asked first, and costly ones only where in doubt.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from memehub.contracts.answer import Abstention, AbstentionKind, Answer
from memehub.contracts.decision import Decision, ReviewReason
from memehub.contracts.expert import Expert, ask
from memehub.contracts.memes import Memes
from memehub.contracts.task import Task
from memehub.decision.ensemble import Ensemble
from memehub.decision.outcome import Outcome
from memehub.features.extractor import Features, Inspection
from memehub.media.meme import Meme
from memehub.registry.options import ErrorLimits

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


class Batch:
    """Memes that could be seen. An animation is judged whole and by frame: one can be harmful."""

    def __init__(
        self, memes: Sequence[Meme], inspections: Sequence[Inspection], features: Features
    ) -> None:
        views: list[Meme] = []
        letterings: list[str] = []
        self.spans: list[slice] = []  # each meme's views, starting with the whole
        for meme, inspection in zip(memes, inspections, strict=True):
            frames = range(inspection.frames) if inspection.frames > 1 else ()
            self.spans.append(slice(len(views), len(views) + 1 + len(frames)))
            views += [meme, *(replace(meme, frame=frame) for frame in frames)]
            letterings += [inspection.reading.text] * (1 + len(frames))
        self.views = Memes(views, letterings, features)
        self.memes = self.views[[span.start for span in self.spans]]
        # Per meme, the reasons for review that hold whatever the experts say.
        self.doubts = list(map(_unseen_parts, inspections))
        self.may_be_accused = [True] * len(memes)  # with no review


class Verdict(NamedTuple):
    decisions: dict[str, Decision]  # by task
    awaits_costly: bool


@dataclass(frozen=True)
class Decider:
    panel: Panel
    ensembles: Sequence[Ensemble]

    def with_limits(self, limits: ErrorLimits) -> Decider:
        return Decider(self.panel, [ensemble.with_limits(limits) for ensemble in self.ensembles])

    def trained(self) -> list[Ensemble]:
        """Those of the tasks that had examples."""
        return [ensemble for ensemble in self.ensembles if ensemble.is_trained]

    def never_judged(self) -> list[tuple[str, str]]:
        """Each task and label that no expert in this run can judge, whatever the meme."""
        return [(x.task.name, label) for x in self.ensembles for label in x.never_judged()]

    def consult(self, memes: Memes) -> Consultation:
        return Consultation(self.panel, memes)

    def decide(
        self, batch: Batch, consultation: Consultation, *, costly: bool = True
    ) -> list[Verdict]:
        """`consultation` is about the batch's views."""
        size = len(batch.views)
        by_task, awaited = {}, np.zeros(size, dtype=bool)
        for ensemble in self.ensembles:
            opinions = consultation.opinions(ensemble, costly=costly)
            outcome = ensemble.decide(opinions.probabilities, size)
            by_task[ensemble.task] = _decisions(outcome, opinions, ensemble.copies)
            if opinions.awaited is not None:
                awaited |= opinions.awaited
        return [
            Verdict(
                {
                    task.name: _worst(task, x[span], doubts, accusable)
                    for task, x in by_task.items()
                },
                bool(awaited[span].any()),
            )
            for span, doubts, accusable in zip(
                batch.spans, batch.doubts, batch.may_be_accused, strict=True
            )
        ]


def _decisions(outcome: Outcome, opinions: Opinions, copies: Mapping[str, str]) -> list[Decision]:
    task, decisions = outcome.task, []
    choices, may_be_automatic = outcome.vote.decided(), outcome.may_be_automatic

    def by_label(probabilities: np.ndarray) -> dict[str, float]:
        return dict(zip(task.labels, probabilities.tolist(), strict=True))

    for row, judged in enumerate(outcome.judged):
        abstentions = {name: by[row] for name, by in opinions.abstentions.items() if row in by}
        reasons = list(outcome.reasons[row])
        if not may_be_automatic[row]:
            reasons += outcome.gaps(row)
        if any(why.failed for why in abstentions.values()):
            reasons.append(ReviewReason.EXPERT_FAILED)
        probabilities = outcome.vote.probabilities[row] if judged else np.zeros(len(task.labels))
        answers = {x: by[row] for x, by in opinions.probabilities.items() if x not in abstentions}
        for name, original in copies.items():
            # An untrained copy is worth showing only where it alone gave the meme's harmful label.
            firsts = {x: answers[x].argmax() for x in (name, original) if x in answers}
            is_harmful = task.labels[choices[row]] in task.harmful
            if not (is_harmful and firsts.get(name) == choices[row] != firsts.get(original)):
                answers.pop(name, None)
        decisions.append(
            Decision(
                label=task.labels[choices[row]] if judged else None,
                probabilities=by_label(probabilities),
                agreement=float(outcome.agreement[row]) if judged else 0.0,
                review_reasons=tuple(reasons),
                experts={name: by_label(answer) for name, answer in answers.items()},
                harm=float(task.harm(probabilities)) if task.harmless and judged else None,
                abstained={x: why.reason for x, why in abstentions.items() if x not in copies},
                unjudged=tuple(task.labels[x] for x in np.flatnonzero(outcome.unjudged[row])),
            )
        )
    return decisions


def _unseen_parts(inspection: Inspection) -> list[str]:
    reasons: list[str] = []
    if inspection.reading.unread:
        reasons.append(ReviewReason.TEXT_UNREAD)
    if not inspection.covered:
        reasons.append(ReviewReason.ANIMATION_NOT_COVERED)
    if inspection.sound:
        reasons.append(ReviewReason.SOUND_NOT_JUDGED)
    return reasons


def _worst(
    task: Task, views: Sequence[Decision], doubts: Sequence[str], accusable: bool
) -> Decision:
    """`views` are the whole meme, then each frame of an animation."""
    whole = views[0]
    worst = max(views, key=lambda view: (view.label is not None, view.harm or 0))
    reasons = list(worst.review_reasons)
    # The limit on accusations was fitted on whole memes, and the worst of 8 frames would break it.
    if not reasons and worst.label not in task.harmless:
        if whole.needs_review or whole.label != worst.label:
            reasons.append(ReviewReason.FRAMES_DISAGREE)
        elif task.hostile and not accusable:
            reasons.append(ReviewReason.TOO_LITTLE_EVIDENCE)
    for reason in (ReviewReason.EXPERT_FAILED, ReviewReason.NOT_JUDGED):
        if any(reason in view.review_reasons for view in views):
            reasons.append(reason)
    return replace(worst, review_reasons=tuple(dict.fromkeys([*reasons, *doubts])))
