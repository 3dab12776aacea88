"""Ask the experts about some memes: the quick ones first, and costly ones only where in doubt."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from memehub.contracts.answer import Answer
from memehub.contracts.expert import Expert
from memehub.contracts.memes import Memes
from memehub.contracts.task import Task
from memehub.model.ensemble import TaskEnsemble

NOT_ASKED = "not asked, since the quick experts were sure"


def ask_experts(
    memes: Memes, experts: Mapping[str, Expert], ensembles: Sequence[TaskEnsemble]
) -> dict[str, Answer]:
    answers = {name: expert.answer(memes) for name, expert in experts.items() if not expert.costly}
    if len(answers) == len(experts):
        return answers
    doubted = {
        own.task: own.needs_costly({n: a[own.task.name] for n, a in answers.items()}, len(memes))
        for own in ensembles
    }
    rows = np.flatnonzero(np.any(list(doubted.values()), axis=0))
    for name, expert in experts.items():
        if expert.costly:
            answers[name] = answer = expert.unpredicted(len(memes))
            if len(rows):
                answer.put(rows, expert.answer(memes[rows]))
            # Even where another task got it asked: the thresholds were fitted task by task.
            for task, wanted in doubted.items():
                for row in np.flatnonzero(~wanted).tolist():
                    answer.abstain(row, NOT_ASKED, task)
    return {name: answers[name] for name in experts}


def was_asked(answers: Mapping[str, Answer], task: Task) -> np.ndarray:
    asked = np.ones(len(next(iter(answers.values()))[task.name]), dtype=bool)
    for answer in answers.values():
        own = answer.abstentions[task.name]
        asked[[row for row, why in own.items() if why.reason == NOT_ASKED]] = False
    return asked
