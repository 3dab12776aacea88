"""Requests and results in the shape of OpenAI's moderation endpoint."""

from __future__ import annotations

import base64
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import pydantic

from memehub import limits
from memehub.contracts.task import Task
from memehub.errors import UsageError
from memehub.inference.rows import Row
from memehub.media.meme import Meme

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,")
_SHAPE = '{"input": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,…"}}]}'


class _Address(pydantic.BaseModel):
    url: str


class _Part(pydantic.BaseModel):
    type: Literal["image_url", "text"]
    image_url: _Address | None = None
    text: str = pydantic.Field("", max_length=limits.TEXT_CHARACTERS)


class _Request(pydantic.BaseModel):
    input: str | _Part | list[str | _Part] = pydantic.Field(union_mode="left_to_right")


def memes_in(body: bytes) -> list[Meme]:
    try:
        given = _Request.model_validate_json(body).input
    except pydantic.ValidationError:
        raise UsageError(f"the body must be JSON like {_SHAPE}") from None
    urls: list[str] = []
    texts: list[str] = []
    for part in given if isinstance(given, list) else [given]:
        if isinstance(part, str):
            (urls if part.startswith("data:") else texts).append(part)
        elif part.type == "text":
            texts.append(part.text)
        else:
            urls.append(part.image_url.url if part.image_url else "")
    if not urls:
        raise UsageError(f"memehub judges memes, so the input needs an image: {_SHAPE}")
    if len(context := "\n".join(texts)) > limits.TEXT_CHARACTERS:
        raise UsageError(f"the text is over the limit of {limits.TEXT_CHARACTERS:,} characters")
    memes = [Meme.from_bytes(_decoded(url), f"image {n}") for n, url in enumerate(urls, 1)]
    for meme in memes:
        meme.context = context
    return memes


def result(row: Row, tasks: Sequence[Task], with_text: bool) -> dict[str, Any]:
    """Every label but the benign ones is a category, and nothing else is."""
    if row.error:
        raise UsageError(f"{row.id}: {row.error}")
    judged = [
        (task.name, label) for task in tasks for label in task.labels if label not in task.harmless
    ]
    uses = Counter(label for _, label in judged)
    named = {
        label if uses[label] == 1 else f"{task}/{label}": (task, label) for task, label in judged
    }
    harmful = [row.tasks[task.name].label not in task.harmless for task in tasks if task.benign]
    reasons = sorted({reason for own in row.tasks.values() for reason in own.review_reasons})
    return {
        # A model that knows no benign label can vouch for nothing.
        "flagged": any(harmful) or not harmful,
        "categories": {name: row.tasks[t].label == label for name, (t, label) in named.items()},
        "category_scores": {name: row.tasks[t].probabilities[x] for name, (t, x) in named.items()},
        "category_applied_input_types": dict.fromkeys(named, ["image", *["text"] * with_text]),
        "needs_review": bool(reasons),
        "review_reasons": reasons,
    }


def _decoded(url: str) -> bytes:
    if not (start := _DATA_URL.match(url)):
        raise UsageError("images must come as base64 data URLs; memehub fetches nothing")
    try:
        return base64.b64decode("".join(url[start.end() :].split()), validate=True)
    except ValueError:
        raise UsageError("a data URL does not hold valid base64") from None
