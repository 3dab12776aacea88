"""Small statements that read the same in SQLite and PostgreSQL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

import sqlalchemy as sa

from memehub_moderation.store import schema

T = TypeVar("T")

_CHUNK = 500  # both databases limit the values in one statement


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    items = list(items)
    for start in range(0, len(items), _CHUNK):
        yield items[start : start + _CHUNK]


def insert(db: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        db.execute(table.insert(), rows)


def upsert(db: sa.Connection, table: sa.Table, key: Mapping[str, Any], **values: Any) -> None:
    """Within `Database.write`, where no other writer can come between its statements."""
    where = [table.c[name] == value for name, value in key.items()]
    if not db.execute(table.update().where(*where).values(values or dict(key))).rowcount:
        db.execute(table.insert(), {**key, **values})


def delete(db: sa.Connection, digest: str, *tables: sa.Table) -> None:
    for table in tables:
        db.execute(table.delete().where(table.c.digest == digest))


def last_number(db: sa.Connection, table: sa.Table) -> int:
    return db.scalar(sa.select(sa.func.max(table.c.number))) or 0


def setting(db: sa.Connection, key: str) -> str:
    return db.scalar(sa.select(schema.about.c.value).where(schema.about.c.key == key)) or ""


def set_setting(db: sa.Connection, key: str, value: str) -> None:
    upsert(db, schema.about, {"key": key}, value=value)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")
