"""What people do: label, skip, correct a text, and take the last of those back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from memehub import UsageError
from memehub_moderation.store import feed, kept, sql, view, waiting
from memehub_moderation.store.database import Database
from memehub_moderation.store.errors import ConflictError
from memehub_moderation.store.records import Author, Change, Post, Record, Undone
from memehub_moderation.store.schema import decisions, events, memes, storable


class Action:
    """One key press or request, within a write."""

    def __init__(self, database: Database, db: sa.Connection, author: Author) -> None:
        self.database, self.db, self.author = database, db, author
        self.number, self.time = sql.last_number(db, decisions) + 1, sql.now()

    def enter(self, digest: str, kind: str, **fields: Any) -> int:
        """Add to the meme's history. Gives the number of the change."""
        row = {"number": sql.last_number(self.db, decisions) + 1, "digest": digest, "kind": kind}
        shared = {"action": self.number, "time": self.time, **self.author._asdict()}
        self.db.execute(decisions.insert(), row | shared | fields)
        return view.touch(self.db, digest)

    def announce(self, kind: str, record: Record, **fields: Any) -> int:
        shared = {"action": self.number, "time": self.time, "reviewer": self.author.reviewer}
        return feed.announce(self.database, kind, record, **(shared | fields))


def decide(action: Action, changes: Sequence[Change], force: bool, note: str) -> list[int]:
    numbers = []
    # Asked first, since the same post comes with each of a meme's labels.
    unseen = [kept.new_posts(action.db, change.digest, change.posts) for change in changes]
    for change, posts in zip(changes, unseen, strict=True):
        record = view.load_one(action.database, change.digest)
        if not force:
            _refuse_if_changed(record, change)
        elif not posts and (number := _repeated(action, record, change, note)):
            numbers.append(number)
            continue
        if change.task is None:
            sql.upsert(action.db, memes, {"digest": change.digest})
            action.enter(change.digest, "skip")
        else:
            numbers.append(_label(action, record, change, posts, note))
    return numbers


def correct(action: Action, digest: str, text: str, seen: str | None) -> None:
    record = view.load_one(action.database, digest)
    _refuse_if_erased(record)
    if record.text == storable(text):
        return
    if record.text not in (None, seen):
        last = [entry for entry in record.entries if entry.kind == "text" and not entry.undone][-1]
        raise ConflictError(
            f"{last.reviewer or 'Another tab'} corrected this text meanwhile, to "
            f"“{record.text}”. Save again to replace that with yours."
        )
    sql.upsert(action.db, memes, {"digest": digest})
    action.enter(digest, "text", text=text)


def undo(action: Action) -> Undone | None:
    """None if it changed nothing, because later decisions had overridden all of it."""
    db, columns = action.db, decisions.c
    by_tab = columns.tab == action.author.tab, columns.undone == sa.false()
    last = db.scalar(
        sa.select(columns.action).where(*by_tab).order_by(columns.action.desc()).limit(1)
    )
    if last is None:
        raise UsageError("This tab has nothing to undo. History can change any decision.")
    query = sa.select(decisions).where(columns.action == last, columns.kind != "gone")
    if not (rows := db.execute(query.order_by(columns.number)).all()):
        raise UsageError(
            "The last meme was erased, which cannot be undone. History can change any decision."
        )
    db.execute(decisions.update().where(columns.action == last).values(undone=True))
    overridden = 0
    for row in rows:
        view.touch(db, row.digest)
        if row.kind == "label":
            record = view.load_one(action.database, row.digest)
            action.announce("undo", record, task=row.task, previous=row.label, action=last)
            if (later := record.decision(row.task)) and later.number > row.number:
                overridden += 1
    if overridden == len(rows):
        return None
    digests = list(dict.fromkeys(row.digest for row in rows))
    return Undone(rows[0].kind, digests, rows[0].task, rows[0].label)


def flood(database: Database, digest: str, task: str) -> list[str]:
    with database.read() as db:
        if not (entry := view.load_one(database, digest).decision(task)):
            return []
        query = sa.select(decisions.c.digest).where(decisions.c.action == entry.action)
        records = view.load(database, db.scalars(query.order_by(decisions.c.number)))
    in_force = {other: record.decision(task) for other, record in records.items()}
    return [other for other, last in in_force.items() if last and last.action == entry.action]


def _label(action: Action, before: Record, change: Change, posts: list[Post], note: str) -> int:
    db, digest, task = action.db, change.digest, change.task or ""
    previous = feed.labels_of(action.database, before).get(task)
    conflict = {"conflict": list(change.conflict)} if change.conflict else {}
    sql.upsert(db, memes, {"digest": digest}, erased=False, **conflict)
    number = action.enter(digest, "label", task=task, label=change.label, note=note)
    if change.copy and not before.kept:
        kept.add_copy(db, digest, change.copy, number)
    kept.add_posts(db, digest, kept.new_posts(db, digest, posts), number)
    waiting.remove(db, digest)
    record = view.load_one(action.database, digest)
    kind = "decision" if previous is None else "change"
    return action.announce(kind, record, task=task, previous=previous, note=note)


def _repeated(action: Action, record: Record, change: Change, note: str) -> int | None:
    """The event of the same decision, if a client sends it again because it lost the answer."""
    last = record.decision(change.task) if change.task else None
    again = change.label, storable(action.author.reviewer), storable(note)
    if last is None or (last.label, last.reviewer, last.note) != again:
        return None
    same = events.c.digest == record.digest, events.c.task == last.task
    query = sa.select(events.c.number).where(*same, events.c.action == last.action)
    return min(action.db.scalars(query), default=None)


def _refuse_if_changed(record: Record, change: Change) -> None:
    _refuse_if_erased(record)
    if change.task is None or record.labels.get(change.task) in (change.seen, change.label):
        return
    if last := record.decision(change.task):
        did = f"{last.reviewer or 'Another tab'} labelled this meme '{last.label}'"
    else:
        did = "Another tab took that label back"
    raise ConflictError(f"{did} meanwhile, so yours was not saved.")


def _refuse_if_erased(record: Record) -> None:
    if record.erased:
        raise ConflictError("This meme was erased meanwhile, so nothing was saved.")
