"""Memes that come with no decision: those that wait for review, reposts and spot checks."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from memehub_moderation.store import feed, kept, sql, view, waiting
from memehub_moderation.store.database import Database
from memehub_moderation.store.records import Arrival, Post, Record
from memehub_moderation.store.schema import memes


def is_news(database: Database, arrival: Arrival) -> bool:
    """Asked with a read, so that a repeat does not wait for the writers' lock or the disk."""
    with database.read():
        return any(_news(database, view.load_one(database, arrival.digest), arrival))


def add(database: Database, arrival: Arrival) -> None:
    with database.write() as db:
        digest, before = arrival.digest, view.load_one(database, arrival.digest)
        values, posts = _news(database, before, arrival)
        if not values and not posts:
            return
        number = view.touch(db, digest)
        if "spot_check" in values:
            values["spot_check"] = asdict(replace(values["spot_check"], number=number))
        sql.upsert(db, memes, {"digest": digest}, **values)
        copy = None if before.kept else arrival.copy
        if copy:
            kept.add_copy(db, digest, copy, number)
        kept.add_posts(db, digest, posts, number)
        record = view.load_one(database, digest)
        if record.waiting and not any(entry.kind == "label" for entry in record.entries):
            waiting.add(db, record, waiting.size_of(copy, posts), number)
        if "repost_of" in values and not record.labels:  # its earlier posts are settled now too
            posts = kept.posts_of(db, digest)
        if told := [post for post in posts if post.post_id or post.url or before.waiting]:
            feed.announce_repost(database, record, told)


def _news(database: Database, record: Record, new: Arrival) -> tuple[dict[str, Any], list[Post]]:
    """The columns of `memes` that the arrival changes, and its post if that is new."""
    values: dict[str, Any] = {}
    if record.erased:
        # A file that was left in a folder stays gone. What is posted to a service is a new case.
        if new.post is None or new.post.path:
            return {}, []
        values["erased"] = False
    if new.copy and not record.waiting:
        values["waiting"] = True
        if new.unfiltered:
            values["stream_day"] = sql.now()[:10]
    if new.copy and new.harm is not None and (record.harm is None or new.harm > record.harm):
        values["harm"] = new.harm
    if new.repost_of and new.repost_of not in (record.digest, record.repost_of):
        if view.load_one(database, new.repost_of).entries:  # or it was erased meanwhile
            values["repost_of"] = new.repost_of
    if new.conflict and not record.labels and set(new.conflict) != set(record.conflict):
        values["conflict"] = list(new.conflict)
    drawn = record.spot_check
    if new.spot_check and (drawn is None or (new.spot_check.fair and not drawn.fair)):
        values["spot_check"] = new.spot_check
    with database.read() as db:
        return values, kept.new_posts(db, record.digest, [new.post] if new.post else [])
