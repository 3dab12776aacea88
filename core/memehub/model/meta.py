"""The content of a model's meta.json."""

from __future__ import annotations

from typing import Literal

import pydantic

from memehub.contracts.task import Task
from memehub.registry.specs import Setup
from memehub.scoring.scores import Evaluation

FORMAT = 4


class Meta(Setup, frozen=True):
    format: int = FORMAT
    kind: Literal["memehub model"] = "memehub model"
    id: str = pydantic.Field(pattern=r"^[0-9a-f]*$")
    memehub: str  # the version that wrote it
    tasks: list[Task] = pydantic.Field(min_length=1)
    learned: list[Task]  # as the experts were trained with them: only labels that had examples
    memes: int  # 0 for a policy with no training
    validation: str
    scripts: list[str] = []  # in which the training memes were written
    nearness: float | None = None  # a picture less like any in training is out of distribution
    review: str | None = None  # the id of the decisions that it was retrained on
    knows_captions: bool = True  # False if its limits were fitted with captions as lettering
    scores: Evaluation = Evaluation(tasks={})
    holdout: Evaluation | None = None
