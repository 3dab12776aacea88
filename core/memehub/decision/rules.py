"""After the vote, a rule may ask for review, or pass on a person's decision."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from memehub.contracts.decision import Decision, ReviewReason
from memehub.contracts.memes import Memes
from memehub.contracts.rule import Match, Rule, Ruling, checked_rulings
from memehub.contracts.task import Task
from memehub.progress import notice

Decisions = dict[str, Decision]  # by task


def apply_rules(
    rules: Mapping[str, Rule], tasks: Sequence[Task], memes: Memes, voted: Sequence[Decisions]
) -> list[tuple[Decisions, Match | None]]:
    """Every rule sees the vote's own decisions, so their order does not matter."""
    by_rule = [_rulings(rule, memes, voted) for rule in rules.values() if voted]
    ruled = []
    for place, decisions in enumerate(voted):
        rulings = [ruling for given in by_rule if (ruling := given[place])]
        if rulings:
            decisions = {task.name: _ruled(task, decisions[task.name], rulings) for task in tasks}
        ruled.append((decisions, next((x.match for x in rulings if x.match), None)))
    return ruled


def with_label(task: Task, decision: Decision, label: str) -> Decision:
    """As a person decided it."""
    return replace(
        decision,
        label=label,
        probabilities={other: float(other == label) for other in task.labels},
        harm=float(label not in task.harmless) if task.harmless else None,
        review_reasons=(),
        explanation=decision.explanation if label == decision.label else None,
        unjudged=(),
    )


@cache
def _say_once(message: str) -> None:
    notice(message)


def _rulings(rule: Rule, memes: Memes, voted: Sequence[Decisions]) -> list[Ruling | None]:
    try:
        given = checked_rulings(rule.apply(memes, voted), rule.tasks, len(voted))
    except Exception as error:
        if len(voted) > 1:
            return [_rulings(rule, memes[[place]], [x])[0] for place, x in enumerate(voted)]
        # Only its kind: the message could quote the meme, and a service logs this.
        _say_once(f"The rule {rule.name} failed with {type(error).__name__}, so memes need review.")
        return [Ruling(review={task.name: ReviewReason.RULE_FAILED for task in rule.tasks})]
    return [_as_guess(rule, ruling) if ruling and not ruling.match else ruling for ruling in given]


def _as_guess(rule: Rule, ruling: Ruling) -> Ruling:
    """With no person's decision behind them, its labels can only ask for one."""
    asked = {task: f'the rule {rule.name} suggests "{x}"' for task, x in ruling.labels.items()}
    return Ruling(review={**asked, **ruling.review})


def _ruled(task: Task, decision: Decision, rulings: Sequence[Ruling]) -> Decision:
    labels = {ruling.labels[task.name] for ruling in rulings if task.name in ruling.labels}
    reasons = [ruling.review[task.name] for ruling in rulings if task.name in ruling.review]
    if len(labels) > 1:
        reasons.append(ReviewReason.RULES_DISAGREE)
    elif labels:
        decision = with_label(task, decision, labels.pop())
    return replace(
        decision, review_reasons=tuple(dict.fromkeys([*decision.review_reasons, *reasons]))
    )
