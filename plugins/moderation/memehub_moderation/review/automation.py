"""What the decisions still lack before a model of them may decide alone, in a moderator's words."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from memehub import Task
from memehub.toolkit import ErrorLimits, Labels, count, examples, memes_lacking


def needs(
    tasks: Sequence[Task], limits: ErrorLimits, labels: Labels, fair: Collection[str], skips: int
) -> list[str]:
    """`fair` are the memes of the random sample, and `skips` the skipped ones that hold it up."""
    moderated = [task for task in tasks if task.harmless]
    if not moderated:
        return []
    lines = [
        f"Your random sample has {count(len(fair), 'meme')}. It grows with each spot check, and "
        "takes in a folder once that is reviewed whole."
    ]
    if skips:
        lines.append(f"It is held up by {count(skips, 'skipped meme')}, first under “Skipped”.")
    named: dict[str, list[str]] = {}
    for task in moderated:
        named.setdefault(_needs_of(task, limits, labels, fair), []).append(task.name)
    return lines + [
        f"{', '.join(names)}: {line}" if len(named) > 1 else line for line, names in named.items()
    ]


def _needs_of(task: Task, limits: ErrorLimits, labels: Labels, fair: Collection[str]) -> str:
    sample = [given.get(task.name) for digest, given in labels.items() if digest in fair]

    def lacking(kind: str, side: Sequence[str], limit: float) -> list[str]:
        if not limit:
            return ["certainty, under this model's limits"]
        # Near-duplicates count for less in training, so it may take more.
        more = memes_lacking(np.arange(sum(label in side for label in sample)), limit)
        return [f"at least {count(int(more), f'more {kind} meme')} in the sample"] if more else []

    to_clear = lacking("harmful", task.harmful, limits.max_missed)
    to_accuse = lacking("harmless", task.harmless, limits.max_accused)
    used = {given.get(task.name) for given in labels.values()}
    if len(task.harmful) > 1 and (unused := [x for x in task.harmful if x not in used]):
        to_clear.append(f"examples of {examples(unused)}")
    return " ".join(
        f"To {verb} with no review, a model needs {', and '.join(wanted)}."
        if wanted
        else f"The sample is large enough for a new model to {verb} with no review."
        for verb, wanted in (("clear memes", to_clear), ("call memes harmful", to_accuse))
    )
