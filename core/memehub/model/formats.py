"""All that is known of older model folders. Each step makes the next format, in memory."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from memehub.contracts.probabilities import answered
from memehub.contracts.task import Task
from memehub.datasets.labelling.benign import describe_benign, infer_benign
from memehub.datasets.labelling.policy import with_built_in_rules
from memehub.features.duplicates import Signatures, once_each
from memehub.model.meta import FORMAT, ID_LENGTH, Meta
from memehub.progress import notice
from memehub.runtime import arrays
from memehub.runtime.files import fingerprint

Raw = dict[str, Any]

_TASKS = pydantic.TypeAdapter(list[Task])


def model_id(meta: Raw) -> str:
    """Format 1 has none, but its scores and settings tell one training from another."""
    return meta.get("id") or fingerprint(meta)[:ID_LENGTH]


def expert_names(meta: Raw) -> set[str]:
    return {expert["name"] for expert in meta.get("options", meta).get("experts", [])}


def upgrade(meta: Raw, record: Raw) -> tuple[Meta, Raw]:
    """From meta.json and the held-out record of any format."""
    for step in (_from_format_1, _from_format_2, _from_format_3)[meta["format"] - 1 :]:
        meta, record = step(meta, record)
    return Meta.model_validate(meta | {"format": FORMAT}), record


def training_texts(folder: Path, meta: Meta) -> list[str] | None:
    """No format lists them, but an expert that compares memes has kept them, in their order."""
    for spec in meta.options.experts:
        with suppress(OSError, LookupError, TypeError):
            texts = arrays.load(folder / spec.name / "learned")["memes"]["texts"]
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
