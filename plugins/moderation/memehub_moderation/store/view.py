"""Read memes' records, and follow them as any process changes them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from memehub_moderation.store import kept, sql, traces
from memehub_moderation.store.database import Database
from memehub_moderation.store.records import Entry, Record, SpotCheck
from memehub_moderation.store.schema import changes, copies, decisions, memes

_CHANGES_KEPT = 100_000  # a view that falls further behind reads everything again

_WANTED: sa.BindParameter[list[str]] = sa.bindparam("digests", expanding=True)
_MEMES = (
    sa.select(memes, *(column for column in copies.c if column.name != "digest"))
    .outerjoin(copies, copies.c.digest == memes.c.digest)
    .where(memes.c.digest.in_(_WANTED))
)
_ENTRIES = sa.select(*decisions.c[Entry._fields], decisions.c.text).where(
    decisions.c.digest.in_(_WANTED)
)
_CHANGES = (
    sa.select(changes).where(changes.c.number >= sa.bindparam("since")).order_by(changes.c.number)
)


def touch(db: sa.Connection, digest: str) -> int:
    """Tell every view that this meme has changed. Gives a number that is higher each time."""
    number = sql.last_number(db, changes) + 1
    db.execute(changes.insert(), {"number": number, "digest": digest})
    if number % 100 == 0:
        db.execute(changes.delete().where(changes.c.number <= number - _CHANGES_KEPT))
    return number


def load(database: Database, digests: Iterable[str]) -> dict[str, Record]:
    """In the order given. A read for each chunk, so that a long one holds up no writer."""
    found: dict[str, Record] = {}
    for chunk in sql.chunks(digests):
        with database.read() as db:
            rows = {row.digest: row for row in db.execute(_MEMES, {"digests": chunk})}
            entries = db.execute(_ENTRIES, {"digests": chunk}).all() if rows else []
        history: defaultdict[str, list[Any]] = defaultdict(list)
        for entry in sorted(entries, key=lambda entry: entry.number):
            if entry.kind != "gone":
                history[entry.digest].append(entry)
        found |= {d: _record(database, rows[d], history[d]) for d in chunk if d in rows}
    return found


def load_one(database: Database, digest: str) -> Record:
    """An empty record for a meme that the store has not seen."""
    return load(database, [digest]).get(digest) or Record(digest)


def _record(database: Database, row: sa.Row[Any], history: Sequence[sa.Row[Any]]) -> Record:
    labels, skipped, text = {}, None, None
    for entry in history:
        if entry.undone:
            continue
        if entry.kind == "label":
            labels[entry.task] = entry.label
        elif entry.kind == "skip":
            skipped = entry.number
        else:
            text = entry.text
    return Record(
        row.digest,
        labels,
        tuple(Entry._make(entry[:-1]) for entry in history),
        skipped,
        text,
        kept=None if row.name is None else kept.kept_meme(database, row),
        waiting=row.waiting,
        harm=row.harm,
        repost_of=row.repost_of,
        conflict=tuple(row.conflict or ()),
        spot_check=SpotCheck(**row.spot_check) if row.spot_check else None,
        erased=row.erased,
    )


class View:
    """The store's records, by digest. Only `refresh` changes them, and it does so in place."""

    def __init__(self, database: Database, decided_only: bool = False) -> None:
        self.records: dict[str, Record] = {}
        self._database, self._decided_only = database, decided_only
        self._seen: tuple[int, str] | None = None  # the last change that was read

    def refresh(self) -> dict[str, Record | None]:
        """Gives the memes that changed, each with the record that it had before."""
        with self._database.read() as db:
            seen, digests = self._changed(db)
        fresh = load(self._database, digests)
        before: dict[str, Record | None] = {}
        for digest in digests:
            old, new = self.records.get(digest), fresh.get(digest)
            if new and (new.labels or not self._decided_only):
                self.records[digest], before[digest] = _with_same_copy(new, old), old
            elif old:
                before[digest] = self.records.pop(digest)
        self._seen = seen
        # It may have been erased on another machine, and this one has a cache too.
        traces.clear_cache([old for d, old in before.items() if old and _is_erased(fresh.get(d))])
        return before

    def _changed(self, db: sa.Connection) -> tuple[tuple[int, str], list[str]]:
        since = sql.last_number(db, changes) if self._seen is None else self._seen[0]
        rows = [(row.number, row.digest) for row in db.execute(_CHANGES, {"since": since})]
        if since == 0:
            rows.insert(0, (0, ""))
        unbroken = rows and rows[0] == self._seen and rows[-1][0] - since == len(rows) - 1
        if unbroken:
            return rows[-1], list(dict.fromkeys(digest for _, digest in rows[1:]))
        # The first time, far behind, or after the database was restored from a backup.
        last = db.execute(sa.select(changes).order_by(changes.c.number.desc()).limit(1)).first()
        digests = dict.fromkeys([*db.scalars(self._everything()), *self.records])
        return (last.number, last.digest) if last else (0, ""), list(digests)

    def _everything(self) -> sa.Select[Any]:
        if self._decided_only:
            labelled = sa.select(decisions.c.digest).where(decisions.c.kind == "label")
            return labelled.order_by(decisions.c.number)
        joined = sa.select(memes.c.digest).outerjoin(copies, copies.c.digest == memes.c.digest)
        return joined.order_by(copies.c.number.nulls_first(), memes.c.digest)


def _with_same_copy(new: Record, old: Record | None) -> Record:
    """Memes are compared by identity, so a copy that is still there must stay the same object."""
    if old and old.kept and new.kept and old.kept.name == new.kept.name:
        return replace(new, kept=old.kept)
    return new


def _is_erased(record: Record | None) -> bool:
    return record is not None and record.erased
