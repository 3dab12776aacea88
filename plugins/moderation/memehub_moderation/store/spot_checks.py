"""What the services on one store did alone, what people found when they checked, and the stops."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import pydantic
import sqlalchemy as sa

from memehub import Decision, Task
from memehub.toolkit import ErrorLimits, column_for, name_key, wilson
from memehub_moderation.store import sql
from memehub_moderation.store.limit_test import RISK, SIDES, Breach, Check, Outcome, breaches
from memehub_moderation.store.schema import Labels, cases, checks, served, stops, traffic

COUNTS = ("memes", "reposts", "checked", "waiting", "appealed")
SHARES = ("alone", "missed", "accused", "overturned")
_LIMITED = {
    "max_missed": ("missed", "Harmful memes that were cleared"),
    "max_accused": ("accused", "Harmless memes that were called harmful"),
    "max_error": ("overturned", "Automatic decisions that a person changed"),
}
_CHECKS_TESTED = 20_000  # older ones have had their say
_IN_SERVICE = pydantic.TypeAdapter(tuple[str, list[Task], ErrorLimits])


@dataclass(frozen=True)
class Share:
    count: int
    total: int
    value: float | None
    low: float  # with `high`, the 95% interval
    high: float

    @classmethod
    def of(cls, count: int, total: int) -> Share:
        if not total:
            return cls(0, 0, None, 0.0, 1.0)
        low, high = wilson(count / total, total)
        return cls(count, total, *(round(float(x), 6) for x in (count / total, low, high)))


@dataclass(frozen=True)
class Week:
    week: str  # its Monday, in UTC
    task: str
    memes: int
    reposts: int  # settled by a person's earlier decision
    checked: int
    waiting: int  # spot checks that a person has yet to decide
    appealed: int  # answers that needed no review, and that the platform overturned
    alone: Share  # of all memes
    missed: Share  # of the checks that were harmful
    accused: Share  # of those that were harmless
    overturned: Share  # of those that the model had decided alone


def this_week() -> str:
    today = datetime.now(UTC).date()
    return (today - timedelta(today.weekday())).isoformat()


def drawn(model: str, task: Task, decision: Decision, chance: float) -> dict[str, Any]:
    """A check, as `add` takes it."""
    check = {"model": model, "task": task.name, "chance": chance, "label": decision.label}
    return check | {
        "outcome": str(Outcome.of(task, decision)),
        "harmless": json.dumps(task.harmless),
    }


def add(db: sa.Connection, case_id: str, new: Iterable[Mapping[str, Any]]) -> None:
    """A case counts once for each model, however often it is sent."""
    for check in new:
        key = {"model": check["model"], "task": check["task"]}
        if key not in map(_model_and_task, sql.select(db, checks, case_id=case_id)):
            last = db.scalar(sa.select(sa.func.max(checks.c.number)).filter_by(**key)) or 0
            row = {"number": last + 1, "case_id": case_id, "time": sql.now(), "week": this_week()}
            sql.insert(db, checks, [row | dict(check)])


def record_verdicts(db: sa.Connection, case_id: str, labels: Labels) -> None:
    """The page's policy may spell labels otherwise than the model, or have more of them."""
    for check in sql.select(db, checks, case_id=case_id):
        harmful = overturned = None
        if task := column_for(check.task, labels):
            found = name_key(labels[task])
            overturned = found != name_key(check.label or "")
            if harmless := json.loads(check.harmless):
                harmless += [
                    x for ours in sql.tasks(db) if ours.name == task for x in ours.harmless
                ]
                harmful = found not in map(name_key, harmless)
        key = _model_and_task(check) | {"number": check.number}
        sql.update(db, checks, key, harmful=harmful, overturned=overturned)


def hand_over(db: sa.Connection, repost: str, original: str) -> None:
    """A flood is one case, so the checks of its copies become one check of the original."""
    for check in sql.select(db, checks, case_id=original):
        sql.delete(db, checks, case_id=repost, **_model_and_task(check))
    sql.update(db, checks, {"case_id": repost}, case_id=original)


def count_traffic(db: sa.Connection, counts: Mapping[tuple[str, str, str], int]) -> None:
    """By week, task and outcome."""
    for (week, task, outcome), memes in counts.items():
        key = {"week": week, "task": task, "outcome": str(outcome)}
        before = sum(row.memes for row in sql.select(db, traffic, **key))
        sql.upsert(db, traffic, key, memes=before + memes)


def take_up(db: sa.Connection, model: str, tasks: Sequence[Task], limits: ErrorLimits) -> None:
    """A service has begun to use this model."""
    for task in tasks:
        sql.upsert(db, served, {"task": task.name}, model=model)
    in_service = _IN_SERVICE.dump_json((model, list(tasks), limits))
    sql.set_setting(db, "in service", in_service.decode())


def find_breaches(
    db: sa.Connection, model: str, tasks: Sequence[Task], limits: ErrorLimits
) -> list[tuple[Task, Breach]]:
    return [
        (task, breach)
        for task in tasks
        for breach in breaches(_latest_checks(db, model, task), task, limits, RISK / len(tasks))
    ]


def stop(db: sa.Connection, model: str, task: Task, breach: Breach) -> None:
    key = {"model": model, "task": task.name, "side": breach.side}
    act = "clears memes" if breach.side == "clearing" else "calls memes harmful"
    message = (
        f"Model {model} no longer {act if task.harmless else 'decides memes'} with no review, "
        f"for '{task.name}'. {breach.evidence} This lasts until a new model is served, so train "
        "one on the new decisions."
    )
    if not sql.first(db, stops, **key):
        sql.insert(db, stops, [key | {"time": sql.now(), "message": message}])


def stops_in_force(db: sa.Connection) -> list[str]:
    """The messages of those whose model is still in service."""
    current = served.c.task == stops.c.task, served.c.model == stops.c.model
    return list(db.scalars(sa.select(stops.c.message).where(*current).order_by(stops.c.time)))


def weeks(db: sa.Connection) -> list[Week]:
    """Newest first."""
    counts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    found = defaultdict(list)
    for week, task, outcome, memes in db.execute(sa.select(traffic)):
        counts[week, task][outcome] = memes
    for row in db.execute(_tally(checks.c.week, checks.c.task)):
        found[row.week, row.task].append(row)
    result = []
    for key in sorted({*counts, *found}):
        seen, rows = counts[key], found[key]
        memes = seen.total() - seen[Outcome.APPEALED]
        figures: dict[str, Any] = {
            "reposts": seen[Outcome.REPOST],
            "checked": sum(row.checks for row in rows if row.overturned is not None),
            "waiting": sum(row.checks for row in rows if row.overturned is None and row.open),
            "appealed": seen[Outcome.APPEALED],
            "alone": Share.of(sum(seen[outcome] for outcome in SIDES), memes),
        }
        result.append(Week(key[0], key[1], memes, **figures, **_shares(rows)))
    return sorted(result, key=lambda week: week.week, reverse=True)


def table(weeks: Iterable[Week]) -> tuple[list[str], list[list]]:
    """The header and the rows."""
    parts = {"": "value", "_low": "low", "_high": "high", "_count": "count", "_of": "total"}
    header = ["week", "task", *COUNTS, *(name + end for name in SHARES for end in parts)]
    rows = [
        [getattr(week, name) for name in ("week", "task", *COUNTS)]
        + [getattr(getattr(week, name), part) for name in SHARES for part in parts.values()]
        for week in weeks
    ]
    return header, rows


def limits_in_service(db: sa.Connection) -> list[dict[str, Any]]:
    """Each beside its figure, over all the checks of the model that was last taken up."""
    if not (in_service := sql.setting(db, "in service")):
        return []
    model, tasks, limits = _IN_SERVICE.validate_json(in_service)
    broken = {(task.name, x.option) for task, x in find_breaches(db, model, tasks, limits)}
    result = []
    for task in tasks:
        key = {"model": model, "task": task.name}
        shares = _shares(db.execute(_tally().where(*(checks.c[x] == key[x] for x in key))).all())
        stopped = " ".join(row.message for row in sql.select(db, stops, **key))
        for option, (figure, name) in _LIMITED.items():
            share, limit = shares[figure], getattr(limits, option)
            if (task.name, option) in broken or f"--{option.replace('_', '-')} " in stopped:
                status = "broken"
            else:
                status = "holds" if share.high <= limit else "too few checks to tell"
            if task.harmless or option == "max_error":
                about = {"task": task.name, "figure": figure, "name": name, "limit": limit}
                result.append(about | {"share": asdict(share), "status": status})
    return result


def _tally(*groups: sa.Column[Any]) -> sa.Select[Any]:
    kinds = *groups, checks.c.outcome, checks.c.harmful, checks.c.overturned, cases.c.open
    joined = checks.outerjoin(cases, cases.c.id == checks.c.case_id)
    return sa.select(*kinds, sa.func.count().label("checks")).select_from(joined).group_by(*kinds)


def _shares(tally: Sequence[sql.Row]) -> dict[str, Any]:
    def share(rows: list[sql.Row], column: str, value: object) -> Share:
        count = sum(row.checks for row in rows if getattr(row, column) == value)
        return Share.of(count, sum(row.checks for row in rows))

    automatic = [row for row in tally if row.outcome in SIDES and row.overturned is not None]
    return {
        "missed": share([row for row in tally if row.harmful], "outcome", Outcome.CLEARED),
        "accused": share([x for x in tally if x.harmful is False], "outcome", Outcome.ACCUSED),
        "overturned": share(automatic, "overturned", True),
    }


def _latest_checks(db: sa.Connection, model: str, task: Task) -> list[Check]:
    """Up to the last that has been decided."""
    query = sa.select(*checks.c[Check._fields]).filter_by(model=model, task=task.name)
    newest_first = query.order_by(checks.c.number.desc())
    last = db.scalar(newest_first.where(checks.c.overturned.is_not(None)).limit(1)) or 0
    rows = db.execute(newest_first.where(checks.c.number <= last).limit(_CHECKS_TESTED))
    return list(map(Check._make, rows))[::-1]


def _model_and_task(check: sql.Row) -> dict[str, Any]:
    return {"model": check.model, "task": check.task}
