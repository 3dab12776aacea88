"""People's decisions. Memes are known by their content, so renaming them is harmless."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence

import pydantic
import sqlalchemy as sa

from memehub import Meme, Task, UsageError
from memehub_moderation.store import (
    actions,
    arrivals,
    feed,
    kept,
    leases,
    removal,
    schema,
    sql,
    traces,
    view,
    waiting,
)
from memehub_moderation.store.actions import Action
from memehub_moderation.store.address import Place
from memehub_moderation.store.database import Database
from memehub_moderation.store.errors import ConflictError
from memehub_moderation.store.records import (
    Arrival,
    Author,
    Change,
    Copy,
    Event,
    Post,
    Record,
    SpotCheck,
    Undone,
)

_TASKS = pydantic.TypeAdapter(list[Task])
_NOBODY = Author()


class Store:
    """Every change is on disk when its method returns. Any may raise StoreUnavailableError."""

    def __init__(self, place: Place, *, read_only: bool = False) -> None:
        """With `read_only`, no store is made, and an older file is left as it is."""
        self.database = Database(place, read_only=read_only)
        self.name = self.database.name
        with self.database.read() as db:
            self.id = sql.setting(db, "id")
            self._has_any_words = bool(sql.setting(db, "any_words"))

    def close(self) -> None:
        self.database.close()

    def ping(self) -> None:
        with self.database.read() as db:
            sql.setting(db, "id")

    def key(self, meme: Meme) -> str:
        """The file's digest, unless words came with it: other words make another meme."""
        digest = meme.digest()
        if meme.text is None and not meme.context:
            return digest
        if self._has_any_words and self._decided_by_file(meme):
            return digest
        return hashlib.sha256(json.dumps([digest, meme.text, meme.context]).encode()).hexdigest()

    # Tasks

    def tasks(self) -> list[Task]:
        with self.database.read() as db:
            return _TASKS.validate_json(sql.setting(db, "tasks") or "[]")

    def labels_in_use(self) -> set[tuple[str, str]]:
        """As task and label."""
        rows = schema.decisions.c
        latest = sa.select(sa.func.max(rows.number)).where(rows.kind == "label", ~rows.undone)
        in_force = rows.number.in_(latest.group_by(rows.digest, rows.task).correlate(None))
        with self.database.read() as db:
            found = db.execute(sa.select(rows.task, rows.label).where(in_force).distinct())
            return {(task, label) for task, label in found}

    def set_tasks(self, tasks: Sequence[Task]) -> None:
        offered = {(task.name, label) for task in tasks for label in task.labels}
        with self.database.write() as db:
            if list(tasks) == self.tasks():
                return
            if lost := sorted(self.labels_in_use() - offered):
                raise UsageError(
                    f"{self.name} holds decisions with the label '{lost[0][1]}' for "
                    f"'{lost[0][0]}', which this policy lacks. Add it, or start afresh with "
                    "another --decisions FILE."
                )
            sql.set_setting(db, "tasks", _TASKS.dump_json(list(tasks)).decode())

    def add_tasks(self, tasks: Sequence[Task]) -> None:
        """For a service. It may judge only some tasks, and must not erase the policy's words."""
        with self.database.write() as db:
            merged = {task.name: task for task in self.tasks()}
            for task in tasks:
                if task.name not in merged or set(task.labels) - set(merged[task.name].labels):
                    merged[task.name] = task
            self.set_tasks(list(merged.values()))
            sql.set_setting(db, "served", "yes")

    def is_served(self) -> bool:
        with self.database.read() as db:
            return bool(sql.setting(db, "served"))

    # Reading

    def follow(self, decided_only: bool = False) -> view.View:
        return view.View(self.database, decided_only)

    def record(self, digest: str) -> Record | None:
        return self.records([digest]).get(digest)

    def records(self, digests: Iterable[str]) -> dict[str, Record]:
        return view.load(self.database, digests)

    def posts(self, digests: Iterable[str], most: int | None = 50) -> dict[str, list[Post]]:
        with self.database.read() as db:
            return {digest: kept.posts_of(db, digest, most) for digest in digests}

    def find_posts(self, text: str) -> set[str]:
        """The memes that have a post with this in its name, id or address."""
        with self.database.read() as db:
            return kept.find_posts(db, text)

    def flood(self, digest: str, task: str) -> list[str]:
        """The memes, this one too, whose label in force came from the same key press."""
        return actions.flood(self.database, digest, task)

    def copies(self, digest: str) -> list[str]:
        """The same file with other words, and the memes that are tied to it as reposts."""
        with self.database.read() as db:
            return removal.copies_of(db, view.load_one(self.database, digest))

    def feed(self, after: int = 0, limit: int = 100) -> list[Event]:
        with self.database.read() as db:
            return feed.read(db, after, limit)

    # What people do

    def decide(
        self, changes: Sequence[Change], author: Author, *, force: bool = False, note: str = ""
    ) -> list[int]:
        """All or nothing. `force` overrides what the author has not seen. Gives event numbers."""
        with self.database.write() as db:
            return actions.decide(Action(self.database, db, author), changes, force, note)

    def correct(self, digest: str, text: str, seen: str | None, author: Author) -> None:
        """`seen` is the correction that its author was shown, if there was one."""
        with self.database.write() as db:
            actions.correct(Action(self.database, db, author), digest, text, seen)

    def undo(self, author: Author) -> Undone:
        """Take back the last thing that this tab did. An erasure cannot be, and is not passed."""
        with self.database.write() as db:
            undone = actions.undo(Action(self.database, db, author))
        if undone is None:
            raise ConflictError("Yours is undone, but a later decision by someone else stands.")
        return undone

    def erase(
        self, digests: str | Sequence[str], author: Author = _NOBODY, memes: Sequence[Meme] = ()
    ) -> None:
        """`memes` are their files, by which the cache is cleared of those with no kept copy."""
        chosen = [digests] if isinstance(digests, str) else list(dict.fromkeys(digests))
        with self.database.write() as db:
            action = Action(self.database, db, author)
            records = [view.load_one(self.database, digest) for digest in chosen]
            texts = removal.corrections(db, chosen)
            for record in records:
                removal.erase(action, record)
        traces.clear_cache(records, memes, texts)

    # What comes with no decision

    def arrive(self, new: Sequence[Arrival], limit: int | None = None) -> int:
        """Gives how many undecided memes were dropped, so that they take at most `limit` bytes."""
        if not (new := [arrival for arrival in new if arrivals.is_news(self.database, arrival)]):
            return 0
        dropped = 0
        with self.database.write() as db:
            for arrival in new:
                arrivals.add(self.database, arrival)
            while limit is not None and (digest := waiting.next_to_drop(db, limit)):
                dropped += removal.drop(db, digest)
        return dropped

    def unsettle(self, digests: Iterable[str]) -> None:
        """They no longer count as reposts."""
        for digest, record in self.records(digests).items():
            if record.repost_of:
                removal.unsettle(self.database, digest)

    def keep(self, copies: Mapping[str, Copy]) -> None:
        """For decisions that were made when no copy was kept."""
        with self.database.write() as db:
            for digest, record in self.records(copies).items():
                if record.entries and not record.kept:
                    kept.add_copy(db, digest, copies[digest], view.touch(db, digest))

    # Which decisions are a fair draw

    def spot_check(self, digest: str, drawn: SpotCheck) -> None:
        self.arrive([Arrival(digest, spot_check=drawn)])

    def mark_whole(self, digests: Iterable[str]) -> None:
        """These are a folder's memes, or a random sample of them, and none is undecided."""
        rows = schema.memes.c
        with self.database.write() as db:
            for chunk in sql.chunks(digests):
                unmarked = rows.digest.in_(chunk), ~rows.whole, ~rows.erased
                db.execute(schema.memes.update().where(*unmarked).values(whole=True))

    def representative(self) -> set[str]:
        """Decided spot checks, and the memes of a folder or a day's stream reviewed whole."""
        rows, entries = schema.memes.c, schema.decisions.c
        labelled = sa.select(entries.digest).where(entries.kind == "label", ~entries.undone)
        query = sa.select(schema.memes).where(
            rows.whole | rows.spot_check.is_not(None) | rows.stream_day.is_not(None)
        )
        with self.database.read() as db:
            decided, memes = set(db.scalars(labelled)), db.execute(query).all()
            days = {meme.stream_day for meme in memes} - {None}
            days -= {m.stream_day for m in memes if decided.isdisjoint([m.digest, m.repost_of])}
            whole_days = {day for day in days if not sql.setting(db, f"dropped on {day}")}
        drawn = {meme.digest for meme in memes if meme.spot_check and meme.spot_check["fair"]}
        whole = {meme.digest for meme in memes if meme.whole or meme.stream_day in whole_days}
        return decided & (drawn | whole)

    # Leases

    def lease(self, tab: str, digests: Iterable[str], seconds: float = 150) -> set[str]:
        """Replace this tab's leases. Gives those that it got, which no other tab holds."""
        return leases.take(self.database, tab, digests, seconds)

    def leased(self, tab: str) -> set[str]:
        """The memes that other tabs hold."""
        return {row.digest for row in leases.live(self.database) if row.tab != tab}

    def leases_of(self, tab: str) -> set[str]:
        return {row.digest for row in leases.live(self.database) if row.tab == tab}

    def _decided_by_file(self, meme: Meme) -> bool:
        """Such a decision goes to the first words that are seen with its file."""
        rows = schema.memes.c
        with self.database.read() as db:
            if not db.scalar(sa.select(rows.any_words).where(rows.digest == meme.digest())):
                return False
            copy = view.load_one(self.database, meme.digest()).kept
        if copy is None:
            return True
        same_text = meme.text is None or meme.text.strip() == copy.text
        return same_text and meme.context == copy.meme.context
