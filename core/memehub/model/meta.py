"""The content of a model's meta.json, and how older formats are read."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pydantic

from memehub.contracts.probabilities import answered
from memehub.contracts.task import Task
from memehub.datasets.labelling.benign import describe_benign, infer_benign
from memehub.datasets.labelling.policy import with_built_in_rules
from memehub.model.folder import model_id
from memehub.progress import notice
from memehub.registry.specs import Setup
from memehub.scoring.scores import Evaluation

FORMAT = 2


class Meta(Setup, frozen=True):
    format: int = FORMAT
    kind: Literal["memehub model"] = "memehub model"
    id: str = pydantic.Field(pattern=r"^[0-9a-f]*$")
    memehub: str  # the version that wrote it
    tasks: list[Task] = pydantic.Field(min_length=1)  # as the experts were trained with them
    corrected_benign: dict[str, list[str]] = {}  # by task, where those tasks had it wrong
    memes: int  # 0 for a policy with no training
    validation: str
    scripts: list[str] = []  # in which the training memes were written
    nearness: float | None = None  # a picture less like any in training is out of distribution
    review: str | None = None  # the id of the decisions that it was retrained on
    scores: Evaluation = Evaluation(tasks={})
    holdout: Evaluation | None = None


def upgrade(raw: dict[str, Any], record: dict[str, Any]) -> tuple[Meta, dict[str, Any]]:
    """From meta.json and the held-out record of any format."""
    if raw["format"] == FORMAT:
        return Meta.model_validate(raw), record
    # In format 1 no expert abstained, so NaN meant that a meme was not validated.
    validated = {
        name: np.any([answered(rows) for rows in by_task.values()], axis=0)
        for name, by_task in record["probabilities"].items()
    }
    meta = Meta.model_validate(raw | {"format": FORMAT, "id": model_id(raw)})
    changes: dict[str, Any] = {"corrected_benign": _corrected_benign(meta.tasks)}
    if not meta.memes:
        changes |= {"experts": [], "tasks": [with_built_in_rules(task) for task in meta.tasks]}
    return meta.model_copy(update=changes), record | {"validated": validated}


def _corrected_benign(tasks: list[Task]) -> dict[str, list[str]]:
    """Format 1 took any "not", "no" or 0 as benign where no policy described the labels."""
    corrected = {}
    for task in tasks:
        inferred = infer_benign(task.name, task.labels)
        # A policy that named no benign label got the same guess, which only wording can refute.
        guessed = not task.descriptions or (inferred and _sounds_negated(task.benign or ""))
        if task.benign and guessed and task.benign not in inferred:
            corrected[task.name] = inferred
            notice(
                f"This model guessed that '{task.benign}' is benign. "
                f"Now, {describe_benign(task.with_harmless(inferred))}"
            )
    return corrected


def _sounds_negated(label: str) -> bool:
    return label.casefold().startswith(("no", "0", "false"))
