"""Decisions as a table that `train` reads."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from memehub.errors import UnreadableError, count
from memehub.media.files import DiskFile
from memehub.media.meme import Meme
from memehub.progress import notice
from memehub.review.store import Store


def table(store: Store, memes: Iterable[Meme], beside: Path) -> list[list[str]]:
    """The header, then a row per decided meme. An empty text leaves that meme to OCR."""
    labels, texts, tasks = store.labels(), store.texts(), [task.name for task in store.tasks()]
    rows = [["image", "text", *tasks]]
    for meme in memes:
        try:
            own = labels.pop(meme.digest(), None)
        except UnreadableError:
            continue
        if own and meme.file:
            name = str(meme.file.name)
            if isinstance(meme.file, DiskFile) and meme.file.path.is_relative_to(beside.absolute()):
                name = meme.file.path.relative_to(beside.absolute()).as_posix()
            text = texts.get(meme.digest(), meme.text or "")
            rows.append([name, text, *(own.get(task, "") for task in tasks)])
    if labels:
        notice(f"Left out {count(len(labels), 'decided meme')} that this input does not hold.")
    return rows
