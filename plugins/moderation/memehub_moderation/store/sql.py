"""Small statements that read the same in SQLite and PostgreSQL."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any, TypeVar

import pydantic
import sqlalchemy as sa

from memehub import Task
from memehub_moderation.store.schema import about

T = TypeVar("T")
Row = sa.Row[Any]

TASKS = pydantic.TypeAdapter(tuple[Task, ...])
_parse_tasks = lru_cache(maxsize=4)(TASKS.validate_json)
_CHUNK = 500  # both databases limit the values in one statement
_SETTING = sa.select(about.c.value).where(about.c.key == sa.bindparam("key"))
# A phone types curly quotes, and a meme may have either kind.
_STRAIGHT = str.maketrans("\u2018\u2019\u02bc`\u201c\u201d", "''''\"\"")


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    items = list(items)
    for start in range(0, len(items), _CHUNK):
        yield items[start : start + _CHUNK]


def insert(db: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        db.execute(table.insert(), rows)


def select(db: sa.Connection, table: sa.Table, **equal: Any) -> Sequence[Row]:
    """The rows that have these values, in the order of their keys."""
    return db.execute(_selecting(table, *equal), equal).all()


def first(db: sa.Connection, table: sa.Table, **equal: Any) -> Row | None:
    return db.execute(_selecting(table, *equal, limit=1), equal).first()


def update(db: sa.Connection, table: sa.Table, equal: Mapping[str, Any], **values: Any) -> int:
    where = {f"old_{name}": value for name, value in equal.items()}
    return db.execute(_updating(table, *equal), where | values).rowcount


def upsert(db: sa.Connection, table: sa.Table, key: Mapping[str, Any], **values: Any) -> None:
    """Within a write, where no other writer can come between its statements."""
    if not update(db, table, key, **(values or key)):
        db.execute(table.insert(), {**key, **values})


def delete(db: sa.Connection, table: sa.Table, **equal: Any) -> None:
    db.execute(table.delete().filter_by(**equal))


def last_number(db: sa.Connection, table: sa.Table) -> int:
    return db.scalar(_highest(table)) or 0


def setting(db: sa.Connection, key: str) -> str:
    return db.scalar(_SETTING, {"key": key}) or ""


def set_setting(db: sa.Connection, key: str, value: str) -> None:
    upsert(db, about, {"key": key}, value=value)


def tasks(db: sa.Connection) -> tuple[Task, ...]:
    return _parse_tasks(setting(db, "tasks") or "[]")


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")


def folded(*texts: str | None) -> str:
    """For a column that is searched, and for what is looked for. SQLite folds only ASCII."""
    joined = "\n".join(filter(None, texts))
    return unicodedata.normalize("NFKC", joined).casefold().translate(_STRAIGHT)


@cache  # building a statement costs more than running it
def _selecting(table: sa.Table, *columns: str, limit: int | None = None) -> sa.Select[Any]:
    equal = (table.c[name] == sa.bindparam(name) for name in columns)
    return sa.select(table).where(*equal).order_by(*table.primary_key).limit(limit)


@cache
def _updating(table: sa.Table, *columns: str) -> sa.Update:
    return table.update().where(*(table.c[x] == sa.bindparam(f"old_{x}") for x in columns))


@cache
def _highest(table: sa.Table) -> sa.Select[Any]:
    return sa.select(sa.func.max(table.c.number))
