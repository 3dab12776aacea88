"""Label Studio's exports: their nested annotations, and the names that it gives to files."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import unquote

from memehub.errors import UnreadableError

_UPLOADED = re.compile(r"(?:^|/)upload/\d+/[0-9a-f]{8}-([^/]+)$|^[0-9a-f]{8}-([^/]+)$")
_LOCAL = re.compile(r"/data/local-files/?\?d=(.+)$")


def original_name(cell: str) -> str | None:
    """Of a file that was uploaded, which puts a hash before it, or that was served from disk."""
    found = _UPLOADED.search(cell) or _LOCAL.search(cell)
    return unquote(found[found.lastindex or 0]) if found else None


def as_uploaded(name: str) -> str:
    """An upload loses its spaces and punctuation."""
    return re.sub(r"[^-\w.]", "", name.strip().replace(" ", "_"))


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def flattened(task: dict[str, Any]) -> dict[str, Any]:
    """Its data, and a column for each set of choices."""
    chosen: dict[str, list[str]] = {}
    try:
        annotations = [own for own in task["annotations"] if not own.get("was_cancelled")]
        for annotation in [own for own in annotations if own.get("ground_truth")] or annotations:
            for result in annotation.get("result", ()):
                if result.get("type") == "choices":
                    choices = sorted(result["value"]["choices"])
                    if chosen.setdefault(result["from_name"], choices) != choices:
                        raise UnreadableError(
                            f"the annotations of task {task.get('id')} disagree on "
                            f"'{result['from_name']}'. Keep one, or mark one as ground truth"
                        )
    except (AttributeError, KeyError, TypeError) as error:
        raise UnreadableError(f"task {task.get('id')} is not as Label Studio exports it") from error
    return task["data"] | {name: choices or None for name, choices in chosen.items()}
