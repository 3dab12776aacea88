"""The decided cases as the repost rule knows them, kept up to date as any process decides."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

import sqlalchemy as sa

from memehub import Task, UsageError
from memehub.toolkit import KnownMeme, column_for, name_key, notice, stamp
from memehub_moderation.store import queries, sql
from memehub_moderation.store.copies import kept_meme
from memehub_moderation.store.erasing import CacheCleaner
from memehub_moderation.store.schema import Labels, cases, decisions, memes, posts
from memehub_moderation.store.store import Store

_DECIDED = queries.CASES.add_columns(decisions.c.time).join(
    decisions, decisions.c.number == cases.c.last
)
_APPEALS = (
    sa.select(*posts.c["case_id", "post_id", "path", "labels"], *memes.c["file_digest", "caption"])
    .join_from(posts, memes, memes.c.digest == posts.c.meme)
    .where(posts.c.own)
)


def spelled(tasks: Sequence[Task], labels: Mapping[str, str]) -> Labels:
    """Those that these tasks have, in their spelling."""
    found, by_name = {}, {task.name: task for task in tasks}
    for column, label in labels.items():
        if task := by_name.get(column_for(column, by_name) or ""):
            if same := [name for name in task.labels if name_key(name) == name_key(label)]:
                found[task.name] = same[0]
    return found


class KnownCases:
    def __init__(self, store: Store, tasks: Sequence[Task]) -> None:
        self._store, self._tasks = store, tasks
        self._spellings: dict[tuple[tuple[str, str], ...], Labels] = {}
        self._seen: tuple[int, str] | None = None  # the last decision's number and time
        self._given: set[str] = set()
        self._stamp, self._cleaner = stamp(store.name), CacheCleaner(store)
        if store.database.is_snapshot and store.database.is_server:
            notice(f"{store.name} has an older format, so its new decisions are not followed.")
        with store.read() as db:
            in_use = db.scalars(sa.select(cases.c.labels).distinct())
            decided = sorted({task for labels in in_use for task in labels})
        names = [task.name for task in tasks]
        if decided and not any(column_for(name, names) for name in decided):
            raise UsageError(
                f"{store.name} holds decisions for {', '.join(decided)}, and this run's tasks are "
                f"{', '.join(names)}. Give its policy or its model."
            )

    def changes(self) -> Mapping[str, KnownMeme | None]:
        # An older file is read from a copy, which is made anew when the file changes.
        if self._store.database.is_snapshot and self._stamp != stamp(self._store.name):
            self._stamp = stamp(self._store.name)
            self._store, self._seen = Store(self._store.name, read_only=True), None
        with self._store.read() as db:
            last = _decision(db, sql.last_number(db, decisions))
            if last == self._seen:
                return {}
            # At first, or after the database was restored from a backup, everything is read.
            follows = self._seen and self._seen == _decision(db, self._seen[0])
            changed = queries.changed_since(db, self._seen[0]) if self._seen and follows else None
            found = self._read(db, changed)
        gone = (self._given if changed is None else self._given & changed) - found.keys()
        self._given -= gone
        self._given.update(found)
        self._seen = last
        with suppress(OSError):  # it is tried again at the next change
            self._cleaner.clear()
        return found | dict.fromkeys(gone)

    def memes(self) -> Sequence[KnownMeme]:
        with self._store.read() as db:
            return list(self._read(db, None).values())

    def _read(self, db: sa.Connection, only: Collection[str] | None) -> dict[str, KnownMeme]:
        def rows(query: sa.Select, case_id: sa.Column) -> Iterable[sql.Row]:
            if only is None:
                return db.execute(query).all()
            chunks = (query.where(case_id.in_(chunk)) for chunk in sql.chunks(only))
            return [row for chunk in chunks for row in db.execute(chunk)]

        appeals: defaultdict[str, dict] = defaultdict(dict)
        for post in rows(_APPEALS, posts.c.case_id):
            key = post.post_id or post.path, post.file_digest, post.caption
            appeals[post.case_id][key] = self._spelled(post.labels)
        return {
            case.id: KnownMeme(
                case.name or case.id[:12],
                labels,
                case.file_digest,
                kept_meme(self._store, case) if case.picture_digest else None,
                case.id,
                case.last,
                case.time,
                lettering=case.text if case.picture_digest else None,
                ends_conflict=bool(case.conflict),
                disputed=bool(case.disputed),
                appeals=appeals.get(case.id, {}),
                picture_hash=case.blocked or "",
            )
            for case in rows(_DECIDED, cases.c.id)
            if (labels := self._spelled(case.labels))
        }

    def _spelled(self, labels: Labels) -> Labels:
        if (pairs := tuple(labels.items())) not in self._spellings:
            self._spellings[pairs] = spelled(self._tasks, labels)
            for name, label in pairs:
                task = column_for(name, [task.name for task in self._tasks])
                if task and task not in self._spellings[pairs]:
                    notice(
                        f"Decisions in {self._store.name} with the label '{label}' are not "
                        f"applied, since the model's '{task}' lacks it."
                    )
        return self._spellings[pairs]


def _decision(db: sa.Connection, number: int) -> tuple[int, str]:
    row = sql.first(db, decisions, number=number)
    return (number, row.time) if row else (0, "")
