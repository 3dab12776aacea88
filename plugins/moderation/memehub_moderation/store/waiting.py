"""The bytes that undecided memes take, counted in the store so that replicas share one limit."""

from __future__ import annotations

from collections.abc import Iterable

import sqlalchemy as sa

from memehub_moderation.store import sql
from memehub_moderation.store.records import Copy, Post, Record
from memehub_moderation.store.schema import waiting

_BYTES_PER_MEME, _BYTES_PER_POST = 1000, 300  # their rows and indexes
_SPOT_CHECK = 2  # above any harm: most look harmless, and dropping those would bias the checks
_ALL_BYTES, _CHECK_BYTES = "waiting_bytes", "spot_check_bytes"


def size_of(copy: Copy | None, posts: Iterable[Post]) -> int:
    size = sum(_BYTES_PER_POST + _bytes(p.name, p.post_id, p.url, p.path) for p in posts)
    if copy:
        size += _BYTES_PER_MEME + len(copy.picture) + _bytes(copy.name, copy.text, copy.caption)
    return size


def add(db: sa.Connection, record: Record, size: int, number: int) -> None:
    """Count `size` more bytes for this meme, and give it its place in the order of dropping."""
    size, priority = size + remove(db, record.digest), _priority(record)
    row = {"digest": record.digest, "priority": priority, "number": number, "size": size}
    db.execute(waiting.insert(), row)
    _count(db, priority, size)


def remove(db: sa.Connection, digest: str) -> int:
    """Gives the bytes that it took."""
    if not (row := db.execute(sa.select(waiting).where(waiting.c.digest == digest)).first()):
        return 0
    sql.delete(db, digest, waiting)
    _count(db, row.priority, -row.size)
    return row.size


def next_to_drop(db: sa.Connection, limit: int) -> str | None:
    if _total(db, _ALL_BYTES) <= limit:
        return None
    query = sa.select(waiting.c.digest).order_by(waiting.c.priority, waiting.c.number)
    # Or checks that nobody decides would in the end leave no room for the most harmful meme.
    if _total(db, _CHECK_BYTES) > limit / 2:
        query = query.where(waiting.c.priority == _SPOT_CHECK)
    return db.scalar(query.limit(1))


def _priority(record: Record) -> float:
    if record.spot_check:
        return _SPOT_CHECK
    if record.repost_of:
        return -1
    return 0.5 if record.harm is None else record.harm


def _total(db: sa.Connection, key: str) -> int:
    return int(sql.setting(db, key) or 0)


def _count(db: sa.Connection, priority: float, size: int) -> None:
    for key in (_ALL_BYTES, _CHECK_BYTES) if priority == _SPOT_CHECK else (_ALL_BYTES,):
        sql.set_setting(db, key, str(_total(db, key) + size))


def _bytes(*texts: str) -> int:
    return len("".join(texts).encode(errors="replace"))
