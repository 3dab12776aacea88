"""Take a meme out of the store: erased by a person, or dropped to make room."""

from __future__ import annotations

import sqlalchemy as sa

from memehub_moderation.store import sql, view, waiting
from memehub_moderation.store.actions import Action
from memehub_moderation.store.database import Database
from memehub_moderation.store.records import Record
from memehub_moderation.store.schema import (
    copies,
    decisions,
    event_posts,
    events,
    memes,
    pictures,
    posts,
)


def erase(action: Action, record: Record) -> None:
    """What stays is its digest, so that its file is not offered again, and its bare events."""
    db, digest = action.db, record.digest
    if record.erased:
        return
    action.enter(digest, "gone")
    action.announce("erasure", Record(digest))
    for repost in reposts_of(db, digest):
        unsettle(action.database, repost)
    _clear(db, digest)
    blank = dict.fromkeys(["harm", "repost_of", "conflict", "spot_check", "stream_day"])
    sql.upsert(db, memes, {"digest": digest}, erased=True, waiting=False, whole=False, **blank)
    db.execute(events.update().where(events.c.digest == digest).values(name="", note=""))
    db.execute(events.update().where(events.c.repost_of == digest).values(note=""))
    db.execute(event_posts.update().where(event_posts.c.digest == digest).values(name="", url=""))


def drop(db: sa.Connection, digest: str) -> bool:
    """False if it was a settled repost, which loses only its picture."""
    view.touch(db, digest)
    row = db.execute(sa.select(memes).where(memes.c.digest == digest)).one()
    if row.repost_of:
        waiting.remove(db, digest)
        sql.delete(db, digest, copies, pictures)
        sql.upsert(db, memes, {"digest": digest}, waiting=False)
        return False
    if row.stream_day:
        sql.set_setting(db, f"dropped on {row.stream_day}", "yes")
    _clear(db, digest)
    sql.delete(db, digest, memes)
    # If it was erased and then posted again, its file must still stay gone.
    erasures = sa.select(events.c.number).filter_by(digest=digest, kind="erasure")
    if db.scalar(erasures.limit(1)):
        db.execute(memes.insert(), {"digest": digest, "erased": True})
    return True


def unsettle(database: Database, digest: str) -> None:
    with database.write() as db:
        settled = memes.c.digest == digest, memes.c.repost_of.is_not(None)
        if db.execute(memes.update().where(*settled).values(repost_of=None)).rowcount:
            number, record = view.touch(db, digest), view.load_one(database, digest)
            if record.waiting and not any(entry.kind == "label" for entry in record.entries):
                waiting.add(db, record, 0, number)


def copies_of(db: sa.Connection, record: Record) -> list[str]:
    found = reposts_of(db, record.digest)
    if record.repost_of:
        found += [record.repost_of, *reposts_of(db, record.repost_of)]
    file_digest = record.kept.file_digest if record.kept else record.digest
    found += db.scalars(sa.select(copies.c.digest).where(copies.c.file_digest == file_digest))
    return [digest for digest in dict.fromkeys(found) if digest != record.digest]


def reposts_of(db: sa.Connection, digest: str) -> list[str]:
    return list(db.scalars(sa.select(memes.c.digest).where(memes.c.repost_of == digest)))


def corrections(db: sa.Connection, digests: list[str]) -> list[str]:
    """Every text that these memes were ever given."""
    query = sa.select(decisions.c.text).where(decisions.c.kind == "text")
    chunks = (query.where(decisions.c.digest.in_(chunk)) for chunk in sql.chunks(digests))
    return [text for chunk in chunks for text in db.scalars(chunk)]


def _clear(db: sa.Connection, digest: str) -> None:
    waiting.remove(db, digest)
    sql.delete(db, digest, copies, pictures, posts)
    # The rows stay, or a tab's Undo would reach past them to another meme.
    blank = {"task": None, "label": None, "text": None, "note": ""}
    db.execute(decisions.update().where(decisions.c.digest == digest).values(kind="gone", **blank))
