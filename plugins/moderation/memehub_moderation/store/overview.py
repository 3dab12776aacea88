"""Each week's traffic and spot checks, as figures with intervals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from memehub.toolkit import wilson
from memehub_moderation.store.checks import SIDES, Outcome

COUNTS = ("memes", "reposts", "checked", "waiting", "appealed")
SHARES = ("alone", "missed", "accused", "overturned")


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
    waiting: int  # spot checks that nobody has decided
    appealed: int  # answers that needed no review, and that the platform overturned
    alone: Share  # of all memes
    missed: Share  # of the checks that were harmful
    accused: Share  # of those that were harmless
    overturned: Share  # of those that the model had decided alone

    @classmethod
    def of(cls, week: str, task: str, traffic: Counter[str], checks: Sequence[Sequence]) -> Week:
        """`checks` are rows of outcome, harmful, overturned and their count."""
        harmful, harmless = Counter[str](), Counter[str]()
        waiting = overturned = automatic = 0
        for outcome, is_harmful, is_overturned, count in checks:
            if is_overturned is None:
                waiting += count
                continue
            if is_harmful is not None:
                (harmful if is_harmful else harmless)[outcome] += count
            if outcome in SIDES:
                automatic += count
                overturned += count if is_overturned else 0
        memes = traffic.total() - traffic[Outcome.APPEALED]
        return cls(
            week,
            task,
            memes,
            reposts=traffic[Outcome.REPOST],
            checked=sum(row[-1] for row in checks) - waiting,
            waiting=waiting,
            appealed=traffic[Outcome.APPEALED],
            alone=Share.of(sum(traffic[outcome] for outcome in SIDES), memes),
            missed=Share.of(harmful[Outcome.CLEARED], harmful.total()),
            accused=Share.of(harmless[Outcome.ACCUSED], harmless.total()),
            overturned=Share.of(overturned, automatic),
        )


def monday(day: date) -> str:
    return (day - timedelta(day.weekday())).isoformat()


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
