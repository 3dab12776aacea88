"""Requests and results in the shape of OpenAI's moderation endpoint."""

from __future__ import annotations

import base64
import re
from collections import Counter
from collections.abc import Sequence

import pydantic
from fastapi import HTTPException

from memehub import Meme, Row, Task, UsageError
from memehub.toolkit import limits
from memehub_moderation.service.schemas import ModerationRequest, ModerationResult, TextPart

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,")
_SHAPE = '{"input": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,…"}}]}'


def memes_in(body: bytes) -> list[Meme]:
    try:
        given = ModerationRequest.model_validate_json(body).input
    except pydantic.ValidationError as error:
        unknown = [e["loc"][-1] for e in error.errors() if e["type"] == "extra_forbidden"]
        cause = f"there is no field '{str(unknown[0])[:40]}'; " if unknown else ""
        raise UsageError(f"{cause}the body must be JSON like {_SHAPE}") from None
    urls: list[str] = []
    texts: list[str] = []
    for part in given if isinstance(given, list) else [given]:
        if isinstance(part, str):
            (urls if part.startswith("data:") else texts).append(part)
        elif isinstance(part, TextPart):
            texts.append(part.text)
        else:
            urls.append(part.image_url.url)
    if len(urls) > limits.REQUEST_IMAGES:
        raise HTTPException(413, f"a request may hold {limits.REQUEST_IMAGES} images")
    if not urls:
        raise UsageError(f"memehub judges memes, so the input needs an image: {_SHAPE}")
    if len(context := "\n".join(texts)) > limits.TEXT_CHARACTERS:
        raise HTTPException(
            413, f"the text is over the limit of {limits.TEXT_CHARACTERS:,} characters"
        )
    memes = [Meme.from_bytes(_decoded(url), f"image {n}") for n, url in enumerate(urls, 1)]
    for meme in memes:
        meme.context = context
    return memes


def result(row: Row, tasks: Sequence[Task], with_text: bool) -> ModerationResult:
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
    # OpenAI gives a category that it did not apply a score of 0 and no input types.
    applied = ["image", "text"] if with_text else ["image"]
    reasons = sorted({x for decision in row.tasks.values() for x in decision.review_reasons})
    return ModerationResult(
        flagged=any(row.tasks[task.name].label in task.harmful for task in tasks),
        categories={name: row.tasks[t].label == x for name, (t, x) in named.items()},
        category_scores={name: row.tasks[t].probabilities[x] for name, (t, x) in named.items()},
        category_applied_input_types={
            name: [] if x in row.tasks[t].unjudged else applied for name, (t, x) in named.items()
        },
        needs_review=bool(reasons),
        review_reasons=reasons,
    )


def _decoded(url: str) -> bytes:
    if not (start := _DATA_URL.match(url)):
        raise UsageError("images must come as base64 data URLs; memehub fetches nothing")
    try:
        return base64.b64decode("".join(url[start.end() :].split()), validate=True)
    except ValueError:
        raise UsageError("a data URL does not hold valid base64") from None
