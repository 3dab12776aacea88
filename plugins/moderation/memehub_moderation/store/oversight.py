"""What the services on one store have done alone, and what people found when they checked."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, delete, func, insert, select, update

from memehub import Decision, Task
from memehub.toolkit import ErrorLimits, column_for, scratch, write_table
from memehub.toolkit import key as name_key
from memehub_moderation.store import overview, sql
from memehub_moderation.store.checks import RISK, Check, Outcome, breaches
from memehub_moderation.store.oversight_tables import (
    TABLES,
    checks,
    followed,
    served,
    stops,
    traffic,
)
from memehub_moderation.store.overview import Week
from memehub_moderation.store.store import Store

_EVENTS_AT_ONCE = 500
_CHECKS_TESTED = 20_000  # older ones have had their say


@dataclass(frozen=True)
class Stop:
    model: str
    task: str
    side: str  # "clearing" or "accusing"
    time: str
    message: str


class Oversight:
    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database
        self._database.ensure(*TABLES)

    def chances(self) -> dict[str, float]:
        """Each checked meme's chance of being drawn, by digest, in the order drawn."""
        query = select(checks.c.digest, checks.c.chance).order_by(checks.c.time, checks.c.number)
        with self._database.read() as db:
            return {row.digest: row.chance for row in db.execute(query)}

    def weeks(self) -> list[Week]:
        """Newest first."""
        self.catch_up()
        kinds = [checks.c[name] for name in ("week", "task", "outcome", "harmful", "overturned")]
        counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        found: dict[tuple[str, str], list[Sequence]] = defaultdict(list)
        with self._database.read() as db:
            for week, task, outcome, memes in db.execute(select(traffic)):
                counts[week, task][outcome] = memes
            for week, task, *rest in db.execute(select(*kinds, func.count()).group_by(*kinds)):
                found[week, task].append(rest)
        weeks = [Week.of(*key, counts[key], found[key]) for key in sorted({*counts, *found})]
        return sorted(weeks, key=lambda week: week.week, reverse=True)

    def csv(self) -> str:
        with scratch() as folder:
            write_table(path := folder / "overview.csv", *overview.table(self.weeks()))
            return path.read_bytes().decode()

    def stops(self, replaced: bool = False) -> list[Stop]:
        """Newest first. `replaced` adds those of models that others have followed."""
        query = select(stops).order_by(stops.c.time.desc(), stops.c.task, stops.c.side)
        if not replaced:
            query = query.where(served.c.task == stops.c.task, served.c.model == stops.c.model)
        with self._database.read() as db:
            return [Stop(*row) for row in db.execute(query)]

    def take_up(self, model: str, tasks: Sequence[Task]) -> None:
        with self._database.write() as db:
            for task in tasks:
                sql.upsert(db, served, {"task": task.name}, model=model)

    def count(self, counts: Mapping[tuple[str, str, str], int]) -> None:
        """Add to the traffic, by week, task and outcome."""
        with self._database.write() as db:
            for (week, task, outcome), memes in counts.items():
                key = {"week": week, "task": task, "outcome": str(outcome)}
                added = update(traffic).filter_by(**key).values(memes=traffic.c.memes + memes)
                if not db.execute(added).rowcount:
                    db.execute(insert(traffic).values(**key, memes=memes))

    def add_check(
        self, model: str, task: Task, digest: str, decision: Decision, chance: float
    ) -> None:
        """A meme counts once for each model, however often it is sent."""
        key, now = {"model": model, "task": task.name}, datetime.now(UTC)
        with self._database.write() as db:
            drawn = select(checks.c.model, checks.c.task).filter_by(digest=digest)
            if (model, task.name) in db.execute(drawn).all():
                return
            last = db.scalar(select(func.max(checks.c.number)).filter_by(**key)) or 0
            db.execute(
                insert(checks).values(
                    **key,
                    number=last + 1,
                    digest=digest,
                    chance=chance,
                    time=now.isoformat(timespec="microseconds"),
                    week=overview.monday(now.date()),
                    outcome=str(Outcome.of(task, decision)),
                    label=decision.label,
                    harmless=json.dumps(task.harmless),
                )
            )
            if (record := self._store.record(digest)) and record.labels:
                self._copy_verdict(db, digest, record.labels)

    def catch_up(self) -> int:
        """Copy people's new verdicts to the checks. Gives the number of the last event."""
        while True:
            with self._database.read() as db:
                cursor = db.scalar(select(followed.c.number)) or 0
            if not (events := self._store.feed(cursor, _EVENTS_AT_ONCE)):
                return cursor
            with self._database.write() as db:
                if (db.scalar(select(followed.c.number)) or 0) != cursor:
                    continue  # another process was quicker
                query = select(checks.c.digest).where(checks.c.digest.in_(x.digest for x in events))
                drawn = set(db.scalars(query))
                for event in events:
                    if event.digest not in drawn or event.kind == "erasure":
                        continue
                    digest = event.digest
                    if event.kind == "repost" and event.repost_of not in (None, digest):
                        digest = str(event.repost_of)
                        _hand_over(db, event.digest, digest)
                        drawn.add(digest)
                    self._copy_verdict(db, digest, event.labels)
                db.execute(delete(followed))
                db.execute(insert(followed).values(number=events[-1].number))

    def stop_if_broken(self, model: str, tasks: Sequence[Task], limits: ErrorLimits) -> None:
        for task in tasks:
            for breach in breaches(self._checks(model, task), task, limits, RISK / len(tasks)):
                key = {"model": model, "task": task.name, "side": breach.side}
                act = "clears memes" if breach.side == "clearing" else "calls memes harmful"
                message = (
                    f"Model {model} no longer {act if task.harmless else 'decides memes'} with no "
                    f"review, for '{task.name}'. {breach.evidence} This lasts until a new model "
                    "is served, so train one on the new decisions."
                )
                with self._database.write() as db:
                    if not db.execute(select(stops).filter_by(**key)).first():
                        time = datetime.now(UTC).isoformat(timespec="seconds")
                        db.execute(insert(stops).values(**key, time=time, message=message))

    def _checks(self, model: str, task: Task) -> list[Check]:
        """The latest ones, up to the last that has been decided."""
        query = select(*(checks.c[name] for name in Check._fields)).filter_by(
            model=model, task=task.name
        )
        newest_first = query.order_by(checks.c.number.desc())
        with self._database.read() as db:
            last = db.scalar(newest_first.where(checks.c.overturned.is_not(None)).limit(1)) or 0
            rows = db.execute(newest_first.where(checks.c.number <= last).limit(_CHECKS_TESTED))
            return list(map(Check._make, rows))[::-1]

    def _copy_verdict(self, db: Connection, digest: str, labels: Mapping[str, str]) -> None:
        """The page's policy may spell labels otherwise than the model, or have more of them."""
        benign = {task.name: task.harmless for task in self._store.tasks()}
        for check in db.execute(select(checks).filter_by(digest=digest)).all():
            harmful = overturned = None
            if task := column_for(check.task, labels):
                found = name_key(labels[task])
                overturned = found != name_key(check.label or "")
                if harmless := json.loads(check.harmless):
                    harmful = found not in map(name_key, [*harmless, *benign.get(task, ())])
            key = {"model": check.model, "task": check.task, "number": check.number}
            verdict = {"harmful": harmful, "overturned": overturned}
            db.execute(update(checks).filter_by(**key).values(**verdict))


def _hand_over(db: Connection, repost: str, original: str) -> None:
    """A flood is one case, so the checks of its copies become one check of the decided meme."""
    query = select(checks.c.model, checks.c.task).filter_by(digest=original)
    undecided = {"digest": repost, "overturned": None}
    for model, task in db.execute(query).all():
        db.execute(delete(checks).filter_by(**undecided, model=model, task=task))
    db.execute(update(checks).filter_by(**undecided).values(digest=original))
