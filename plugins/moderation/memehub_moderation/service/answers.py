"""A row as a client may see it: with no precedents, which are other users' posts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from memehub import Row, Task
from memehub.toolkit import Explanation


def is_settled(row: Row, task: str) -> bool:
    """Whether its label is a person's."""
    return bool(row.match and task in row.match.labels and not row.tasks[task].needs_review)


def shown(row: Row, tasks: Sequence[Task], explain: bool, notes: dict[str, str]) -> dict[str, Any]:
    """`notes` are those of people's decisions, by task."""
    answer = row.to_dict()
    for task in tasks if row.tasks and explain else ():
        result = answer["tasks"][task.name]
        if is_settled(row, task.name):
            why = Explanation({}, None, None, [], _verdict(task, result["label"]))
            result["explanation"] = asdict(why) | {"note": notes.get(task.name, "")}
        elif "explanation" in result:
            result["explanation"]["precedents"] = []
    return answer


def _verdict(task: Task, label: str) -> str:
    if label not in task.harmful:
        return ""
    rule = f'our rule "{label}"'
    if sentences := task.descriptions.get(label):
        rule += f" ({max(sentences, key=len).rstrip('.')})"
    return f"A moderator decided that this meme breaks {rule}."
