"""A model's meta.json, and all that is known of older formats. Each step makes the next one."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydantic

from memehub.contracts.probabilities import answered
from memehub.contracts.task import Task
from memehub.datasets.labelling.benign import describe_benign, infer_benign
from memehub.datasets.labelling.policy import with_built_in_rules
from memehub.features.duplicates import Signatures, once_each
from memehub.progress import notice
from memehub.registry.options import Options
from memehub.runtime import arrays
from memehub.runtime.files import fingerprint
from memehub.scoring.scores import Evaluation

FORMAT = 4
ID_LENGTH = 12

Raw = dict[str, Any]

_TASKS = pydantic.TypeAdapter(list[Task])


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


def model_id(meta: Raw) -> str:
    """Format 1 has none, but its scores and settings tell one training from another."""
    return meta.get("id") or fingerprint(meta)[:ID_LENGTH]


def expert_names(meta: Raw) -> set[str]:
    return {expert["name"] for expert in meta.get("options", meta).get("experts", [])}


def upgrade(folder: Path, meta: Raw, record: Raw) -> tuple[Meta, Raw]:
    """From meta.json and the held-out record of any format."""
    steps = (_from_format_1, _from_format_2, _from_format_3)[meta["format"] - 1 :]
    for step in steps:
        meta, record = step(meta, record)
    checked = Meta.model_validate(meta | {"format": FORMAT})
    if _from_format_3 in steps:  # only now, since its experts' names become paths
        record = record | {"texts": _training_texts(folder, checked)}
    return checked, record


def _training_texts(folder: Path, meta: Meta) -> list[str] | None:
    """In formats 1 to 3, an expert that compares memes kept them here, in their order."""
    for name in meta.options.expert_names:
        with suppress(Exception):  # it kept none, or is damaged, which restoring it will report
            texts = arrays.load(folder / name / "learned")["memes"]["texts"]
            if len(texts) == meta.memes:
                return list(texts)
    return None


def _from_format_1(meta: Raw, record: Raw) -> tuple[Raw, Raw]:
    # No expert abstained, so NaN meant that a meme was not validated.
    validated = {
        name: np.any([answered(rows) for rows in by_task.values()], axis=0)
        for name, by_task in record["probabilities"].items()
    }
    tasks = _TASKS.validate_python(meta["tasks"])
    changes: Raw = {"id": model_id(meta), "corrected_benign": _corrected_benign(tasks)}
    if not meta["memes"]:
        changes |= {"experts": [], "tasks": [with_built_in_rules(task) for task in tasks]}
    return meta | changes, record | {"validated": validated}


def _from_format_2(meta: Raw, record: Raw) -> tuple[Raw, Raw]:
    tasks, corrected = _TASKS.validate_python(meta["tasks"]), meta.get("corrected_benign", {})
    changes = {
        "tasks": [x.with_harmless(corrected[x.name]) if x.name in corrected else x for x in tasks],
        "learned": tasks if meta["memes"] else [],
    }
    if meta["reader"] and meta["reader"].get("settings", {}).get("indic") == "ppocr":  # now removed
        del meta["reader"]["settings"]["indic"]
    # The review page picked its memes, so they say nothing sound about the traffic.
    representative = np.full(len(record["groups"]), meta.get("review") is None)
    return meta | changes, record | {"representative": representative, "repeats": []}


def _from_format_3(meta: Raw, record: Raw) -> tuple[Raw, Raw]:
    # Large sets of copies counted as so many fair draws.
    if signatures := Signatures(**record["signatures"]):
        alike, _ = signatures.copies(probes=500)
        counted = once_each(record["representative"], alike, record["truth"].values())
        record = record | {"representative": counted}
    names = "experts", "voter", "encoder", "reader", "metric", "cascade", "seed"
    limits = "max_error", "max_missed", "max_accused"
    options = {name: meta[name] for name in (*names, *limits) if meta.get(name) is not None}
    return meta | {"options": options}, record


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
                f"{describe_benign([task.with_harmless(inferred)])[0]}"
            )
    return corrected


def _sounds_negated(label: str) -> bool:
    return label.casefold().startswith(("no", "0", "false"))
