"""Every change of a post's labels, in order, for a platform to act on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from memehub import UsageError
from memehub_moderation.store import sql
from memehub_moderation.store.schema import Labels, event_posts, events


class Cause(NamedTuple):
    kind: str = ""  # if empty, "decision" or "change", by whether there was a label before
    reviewer: str = ""
    note: str = ""


def tell(
    db: sa.Connection,
    cause: Cause,
    case_id: str,
    meme: str,
    posts: Sequence[sql.Row],
    task: str | None,
    before: Labels,
    after: Labels,
) -> None:
    """Add one event, for posts that all had the labels `before`."""
    number = sql.last_number(db, events) + 1
    kind = cause.kind or ("change" if task in before else "decision")
    event = {
        "number": number,
        "kind": kind,
        "digest": meme,
        "repost_of": case_id if kind == "repost" or meme != case_id else None,
        "task": task,
        "label": after.get(task or ""),
        "previous": before.get(task or ""),
        "labels": after,
        "reviewer": cause.reviewer,
        "time": sql.now(),
        "note": cause.note,
    }
    listed = [
        {"event": number, "position": position, "digest": post.meme, "post": post.number}
        | {"name": post.name, "post_id": post.post_id, "url": post.url, "author": post.author}
        for position, post in enumerate(posts)
    ]
    sql.insert(db, events, [event])
    sql.insert(db, event_posts, listed)


def read(db: sa.Connection, after: int, limit: int) -> list[tuple[sql.Row, list[dict[str, Any]]]]:
    """Rows of `events`, each with its posts."""
    if not 0 <= after <= sql.last_number(db, events):
        raise UsageError("that cursor is not from these decisions. Leave it out to start afresh.")
    query = sa.select(events).where(events.c.number > after).order_by(events.c.number)
    rows = db.execute(query.limit(limit)).all()
    listed = defaultdict(list)
    query = sa.select(event_posts).where(event_posts.c.event.between(after + 1, after + len(rows)))
    for post in db.execute(query.order_by(event_posts.c.event, event_posts.c.position)):
        event = rows[post.event - after - 1]
        shown = {"name": post.name, "post_id": post.post_id, "url": post.url}
        shown["repost"] = event.kind == "repost" or post.digest != event.digest
        if post.author:
            shown["author"] = post.author
        listed[post.event].append(shown)
    return [(row, listed[row.number]) for row in rows]
