"""A store of decisions as a source, for --known."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from memehub import Meme, Source, Task, UsageError
from memehub.toolkit import KnownMeme, KnownSource, column_for, notice, stamp
from memehub.toolkit import key as name_key
from memehub_moderation.store.address import Place, is_server, is_store
from memehub_moderation.store.records import Record

if TYPE_CHECKING:
    from memehub_moderation.store.store import Store


class Decisions(Source):
    """A store of decisions: a SQLite file or a PostgreSQL address."""

    name = "decisions"

    @classmethod
    def recognises(cls, place: str) -> bool:
        return is_store(place)

    def posts(self) -> Iterator[tuple[Meme, dict[str, str]]]:
        store = _open(self.place)
        view, fair = store.follow(decided_only=True), store.representative()
        view.refresh()
        for key, record in view.records.items():
            if record.kept and record.labels:
                drawn = "yes" if key in fair else "no"
                yield record.kept.meme, {**record.labels, "representative": drawn}

    def tasks(self) -> list[Task]:
        return list(_open(self.place).tasks())

    def follow(self, tasks: Sequence[Task]) -> KnownSource:
        return _Decisions(self.place, tasks)


def _open(place: Place) -> Store:
    # A run on a data set need not wait for SQLAlchemy.
    from memehub_moderation.store.store import Store

    return Store(place, read_only=True)


class _Decisions:
    def __init__(self, place: Place, tasks: Sequence[Task]) -> None:
        self._tasks = {task.name: task for task in tasks}
        self._memes: dict[str, KnownMeme] = {}
        self._unreported: dict[str, KnownMeme | None] = {}
        self._spellings: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
        self._unknown: set[str] = set()
        self._follow(place)
        self._refresh()
        decided = {task for record in self._view.records.values() for task in record.labels}
        if decided and not any(column_for(name, self._tasks) for name in decided):
            raise UsageError(
                f"{self._store.name} holds decisions for {', '.join(sorted(decided))}, and this "
                f"run's tasks are {', '.join(self._tasks)}. Give its policy or its model."
            )

    def changes(self) -> Mapping[str, KnownMeme | None]:
        self._refresh()
        changes, self._unreported = self._unreported, {}
        return changes

    def memes(self) -> Sequence[KnownMeme]:
        self._refresh()
        return list(self._memes.values())

    def _follow(self, place: Place) -> None:
        stamped = None if is_server(place) else stamp(place)
        self._store = _open(place)
        self._view, self._stamp = self._store.follow(decided_only=True), stamped
        self._unchecked = list(self._memes)

    def _refresh(self) -> None:
        # An older file is read from a copy, until a newer memehub writes to it.
        if self._store.database.is_snapshot and stamp(self._store.name) != self._stamp:
            self._follow(self._store.name)
        for key in [*self._view.refresh(), *self._unchecked]:
            known = self._known(self._view.records.get(key))
            if known != self._memes.get(key):
                self._unreported[key] = known
                if known:
                    self._memes[key] = known
                else:
                    del self._memes[key]
        self._unchecked = []

    def _known(self, record: Record | None) -> KnownMeme | None:
        if record is None or not (latest := record.decision()):
            return None
        if (pairs := tuple(record.labels.items())) not in self._spellings:
            self._spellings[pairs] = self._spelled(record.labels)
        if not (spelled := self._spellings[pairs]):
            return None
        key, kept = record.digest, record.kept
        return KnownMeme(
            kept.name if kept else key[:12],
            spelled,
            kept.file_digest if kept else key,
            kept.meme if kept else None,
            key,
            latest.number,
            latest.time,
            lettering=kept.text if kept else None,
            ends_conflict=bool(record.conflict),
        )

    def _spelled(self, given: Mapping[str, str]) -> dict[str, str]:
        spelled = {}
        for column, label in given.items():
            if task := self._tasks.get(column_for(column, self._tasks) or ""):
                if same := [name for name in task.labels if name_key(name) == name_key(label)]:
                    spelled[task.name] = same[0]
                elif label not in self._unknown:
                    self._unknown.add(label)
                    notice(
                        f"Decisions in {self._store.name} with the label '{label}' are not "
                        f"applied, since the model's '{task.name}' lacks it."
                    )
        return spelled
