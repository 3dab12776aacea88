"""An open store: its transactions, its policy, and which tab has which case on its screen."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from memehub import Task, UsageError
from memehub.toolkit import name_key
from memehub_moderation.store import labels, sql
from memehub_moderation.store.address import Place
from memehub_moderation.store.database import Database
from memehub_moderation.store.feed import Cause
from memehub_moderation.store.schema import about, cases, decisions, leases, posts

_NEXT_REVISION = (
    about.update()
    .filter_by(key="revision")
    .values(value=sa.cast(sa.cast(about.c.value, sa.BigInteger) + 1, sa.Text))
)


class Store:
    """A change is on disk when its transaction ends. Any call may raise StoreUnavailableError."""

    def __init__(self, place: Place, *, read_only: bool = False) -> None:
        """With `read_only`, no store is made, and an older one is left as it is."""
        self.database = Database(place, read_only=read_only)
        self.name = self.database.name
        self.read, self.close = self.database.read, self.database.close
        self.id = self.setting("id")

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """For a change to posts or cases, which pages learn of by the revision."""
        with self.database.write() as db:
            yield db
            db.execute(_NEXT_REVISION)

    def setting(self, key: str) -> str:
        with self.read() as db:
            return sql.setting(db, key)

    def tasks(self) -> tuple[Task, ...]:
        with self.read() as db:
            return sql.tasks(db)

    def set_tasks(self, tasks: Sequence[Task], mapping: Mapping[str, str] | None = None) -> None:
        """`mapping` is --map: it gives new names to the labels and tasks that these lack."""
        with self.write() as db:
            if tuple(tasks) == sql.tasks(db):
                return
            sql.set_setting(db, "tasks", sql.TASKS.dump_json(tuple(tasks)).decode())
            _rename(db, tasks, mapping or {})
            offered = {(task.name, label) for task in tasks for label in task.labels}
            for given in db.scalars(sa.union(*map(sa.select, [cases.c.labels, posts.c.labels]))):
                if lost := sorted(set(given.items()) - offered):
                    raise UsageError(
                        f"{self.name} holds decisions with the label '{lost[0][1]}' for "
                        f"'{lost[0][0]}', which this policy lacks. Add it; or, if it was renamed, "
                        "give `review` --map OLD=NEW for the label and the task; or start afresh "
                        "with another --decisions FILE."
                    )
            _apply_policy(db, tasks)

    def add_tasks(self, tasks: Sequence[Task]) -> None:
        """For a service. It may judge only some tasks, and must not erase the policy's words."""
        with self.write() as db:
            merged = {task.name: task for task in sql.tasks(db)}
            for task in tasks:
                known = merged.get(task.name)
                if not known or set(task.labels) - set(known.labels):
                    merged[task.name] = task
                elif not known.harmless:
                    merged[task.name] = known.with_harmless(task.harmless)
            self.set_tasks(list(merged.values()))
            sql.set_setting(db, "served", "yes")

    def leases(self) -> Sequence[sql.Row]:
        with self.read() as db:
            return db.execute(sa.select(leases).where(leases.c.until > time.time())).all()

    def lease(self, tab: str, case_ids: Iterable[str], seconds: float) -> set[str]:
        """Replace this tab's leases. Gives those that it got, which no other tab holds."""
        wanted, now, rows = set(case_ids), time.time(), self.leases()
        free = wanted - {row.case_id for row in rows if row.tab != tab}
        held = {row.case_id: row.until - now for row in rows if row.tab == tab}
        # A page renews its leases at every poll, and need not wait for the disk each time.
        if held.keys() == free and all(0.8 * seconds < left <= seconds for left in held.values()):
            return free
        with self.database.write() as db:
            db.execute(leases.delete().where((leases.c.tab == tab) | (leases.c.until <= now)))
            free = wanted.difference(db.scalars(sa.select(leases.c.case_id)))
            sql.insert(
                db, leases, [{"case_id": x, "tab": tab, "until": now + seconds} for x in free]
            )
        return free


def _rename(db: sa.Connection, tasks: Sequence[Task], mapping: Mapping[str, str]) -> None:
    """The feed tells it, as any other change of labels."""
    if not mapping:
        return
    new = {name_key(old): name for old, name in mapping.items()}
    offered = {task.name: task.labels for task in tasks}
    labelling = decisions.c.kind.in_(labels.LABELLING)
    pairs = db.execute(sa.select(decisions.c.task, decisions.c.label).where(labelling).distinct())
    changed: set[str] = set()
    for task, label in pairs.all():
        new_task = task if task in offered else new.get(name_key(task), task)
        choices = offered.get(new_task, ())
        new_label = label if label in choices else new.get(name_key(label), label)
        if (new_task, new_label) != (task, label) and new_label in choices:
            old = {"task": task, "label": label}
            changed.update(db.scalars(sa.select(decisions.c.case_id).filter_by(**old)))
            sql.update(db, decisions, old, task=new_task, label=new_label)
    for case_id in sorted(changed):
        touch(db, case_id)
        labels.settle(db, case_id, Cause("change", note="A rule was renamed."))


def _apply_policy(db: sa.Connection, tasks: Sequence[Task]) -> None:
    """A new rule reopens the cases that broke none, and another label may now be the benign one."""
    for given in db.scalars(sa.select(cases.c.labels).distinct()).all():
        is_open = not labels.is_finished(tasks, given)
        wrong = cases.c.labels == given, cases.c.disputed.is_(None), cases.c.open != is_open
        db.execute(cases.update().where(*wrong).values(open=is_open))
    for given in db.scalars(sa.select(posts.c.labels).distinct()).all():
        harmful = bool(labels.broken(tasks, given))
        sql.update(db, posts, {"labels": given, "harmful": not harmful}, harmful=harmful)


def touch(db: sa.Connection, case_id: str) -> None:
    """Have those who follow the decisions read this case again."""
    number = sql.last_number(db, decisions) + 1
    row = {"number": number, "action": number, "case_id": case_id, "kind": "touch"}
    sql.insert(db, decisions, [row])
