"""The content of a model's meta.json."""

from __future__ import annotations

from typing import Any, Literal

import pydantic

from memehub.contracts.task import Task
from memehub.registry.options import Options
from memehub.scoring.scores import Evaluation

FORMAT = 4
ID_LENGTH = 12


class Meta(pydantic.BaseModel, frozen=True):
    format: int = FORMAT
    kind: Literal["memehub model"] = "memehub model"
    id: str = pydantic.Field(pattern=r"^[0-9a-f]*$")
    memehub: str  # the version that wrote it
    options: Options  # those that `Options.stored` gives. With no training, there are no experts
    mapping: dict[str, str] = {}  # --map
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

    @pydantic.field_validator("options")
    @classmethod
    def _checked(cls, options: Options) -> Options:
        """Components' names become paths, so a bare one must pass as a full one does."""
        return Options.model_validate(_chosen(options.stored()))

    @pydantic.field_serializer("options")
    def _written(self, options: Options) -> dict[str, Any]:
        return _chosen(options)


def _chosen(options: Options) -> dict[str, Any]:
    return options.model_dump(mode="json", include=options.model_fields_set)
