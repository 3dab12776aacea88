"""What people decided, in order, for a platform to act on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from memehub import UsageError
from memehub_moderation.store import kept, sql, view
from memehub_moderation.store.database import Database
from memehub_moderation.store.records import Event, FeedPost, Post, Record
from memehub_moderation.store.schema import decisions, event_posts, events, memes, posts


def labels_of(database: Database, record: Record) -> dict[str, str]:
    """A meme's own label beats the one that it has as a repost."""
    inherited = view.load_one(database, record.repost_of).labels if record.repost_of else {}
    return inherited | record.labels


def announce(database: Database, kind: str, record: Record, **fields: Any) -> int:
    """Add what a person did to this meme. `record` is as it stands afterwards."""
    labels, task = labels_of(database, record), fields.get("task")
    with database.write() as db:
        covered = [(record.digest, post) for post in kept.posts_of(db, record.digest)]
        covered += _reposts(db, record.digest, task)
        fields |= {"labels": labels, "label": labels.get(task) if task else None}
        return _add(db, kind, record, covered, fields)


def announce_repost(database: Database, record: Record, new: Sequence[Post]) -> None:
    """Add posts that an earlier decision covers, if there is one."""
    decided = record
    if record.repost_of and not record.labels:
        decided = view.load_one(database, record.repost_of)
    if not (entry := decided.decision()):
        return
    fields = {"task": entry.task, "label": entry.label, "labels": labels_of(database, record)}
    fields |= {"reviewer": entry.reviewer, "note": entry.note, "repost_of": decided.digest}
    fields |= {"time": sql.now()}
    with database.write() as db:
        covered = [(record.digest, post) for post in new]
        _add(db, "repost", record, covered, {**fields, "action": entry.action})


def read(db: sa.Connection, after: int, limit: int) -> list[Event]:
    if not 0 <= after <= sql.last_number(db, events):
        raise UsageError("that cursor is not from these decisions. Leave it out to start afresh.")
    query = sa.select(events).where(events.c.number > after).order_by(events.c.number)
    rows = db.execute(query.limit(limit)).all()
    listed = defaultdict(list)
    query = sa.select(event_posts).where(event_posts.c.event.between(after + 1, after + len(rows)))
    for post in db.execute(query.order_by(event_posts.c.event, event_posts.c.position)):
        event = rows[post.event - after - 1]
        is_repost = event.kind == "repost" or post.digest != event.digest
        listed[post.event].append(FeedPost(post.name, post.post_id, post.url, is_repost))
    return [Event(**row._asdict(), posts=tuple(listed[row.number])) for row in rows]


def _reposts(db: sa.Connection, digest: str, task: str | None) -> list[tuple[str, Post]]:
    """The posts of its settled reposts, but for those that a person decided by themselves."""
    appealed = sa.exists().where(
        decisions.c.digest == memes.c.digest,
        decisions.c.task == task if task else decisions.c.kind == "label",
        sa.not_(decisions.c.undone),
    )
    reposts = sa.select(memes.c.digest).where(memes.c.repost_of == digest, sa.not_(appealed))
    query = sa.select(posts).where(posts.c.digest.in_(reposts)).order_by(posts.c.number)
    return [(row.digest, Post(row.name, row.post_id, row.url)) for row in db.execute(query)]


def _add(
    db: sa.Connection,
    kind: str,
    record: Record,
    covered: Sequence[tuple[str, Post]],
    fields: dict[str, Any],
) -> int:
    number = sql.last_number(db, events) + 1
    names = [post.name for digest, post in covered if digest == record.digest]
    name = record.kept.name if record.kept else next(iter(names), "")
    row = {"number": number, "kind": kind, "digest": record.digest, "name": name}
    db.execute(events.insert(), row | fields)
    listed = [
        {"event": number, "position": position, "digest": digest}
        | {"name": post.name, "post_id": post.post_id, "url": post.url}
        for position, (digest, post) in enumerate(covered)
    ]
    sql.insert(db, event_posts, listed)
    return number
