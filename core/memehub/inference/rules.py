"""After the vote, rules may set a label or send a meme to review."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from memehub.contracts.decision import Decision, ReviewReason
from memehub.contracts.memes import Memes
from memehub.contracts.rule import Rule, Ruling, checked_rulings
from memehub.contracts.task import Task
from memehub.inference.rows import Row
from memehub.progress import notice


def apply_rules(
    rules: Mapping[str, Rule], tasks: Sequence[Task], memes: Memes, rows: list[Row]
) -> list[Row]:
    """Every rule sees the vote's own decisions, so their order does not matter."""
    by_rule = [_rulings(rule, memes, rows) for rule in rules.values() if rows]
    ruled = []
    for place, row in enumerate(rows):
        if rulings := [ruling for own in by_rule if (ruling := own[place])]:
            row = replace(
                row,
                tasks={task.name: _ruled(task, row.tasks[task.name], rulings) for task in tasks},
                match=next((ruling.match for ruling in rulings if ruling.match), None),
            )
        ruled.append(row)
    return ruled


@cache
def _say_once(message: str) -> None:
    notice(message)


def _rulings(rule: Rule, memes: Memes, rows: list[Row]) -> list[Ruling | None]:
    try:
        given = rule.apply(memes, [row.tasks for row in rows])
        return checked_rulings(given, rule.tasks, len(rows))
    except Exception as error:
        if len(rows) > 1:
            return [_rulings(rule, memes[[place]], [row])[0] for place, row in enumerate(rows)]
        # Only its kind: the message could quote the meme, and a service logs this.
        _say_once(f"The rule {rule.name} failed with {type(error).__name__}, so memes need review.")
        return [Ruling(review={task.name: ReviewReason.RULE_FAILED for task in rule.tasks})]


def _ruled(task: Task, decision: Decision, rulings: Sequence[Ruling]) -> Decision:
    labels = {ruling.labels[task.name] for ruling in rulings if task.name in ruling.labels}
    reasons = [ruling.review[task.name] for ruling in rulings if task.name in ruling.review]
    if len(labels) > 1:
        reasons.append(ReviewReason.RULES_DISAGREE)
    elif labels:
        label = labels.pop()
        decision = replace(
            decision,
            label=label,
            probabilities={own: float(own == label) for own in task.labels},
            harm=float(label not in task.harmless) if task.harmless else None,
            review_reasons=(),
            explanation=decision.explanation if label == decision.label else None,
        )
    return replace(
        decision, review_reasons=tuple(dict.fromkeys([*decision.review_reasons, *reasons]))
    )
