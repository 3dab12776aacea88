"""Copy a whole store into an empty one, as from a file to PostgreSQL."""

from __future__ import annotations

import sqlalchemy as sa

from memehub import UsageError, progress_bar
from memehub_moderation.store import schema
from memehub_moderation.store.address import Place
from memehub_moderation.store.store import Store

_ROWS_AT_ONCE, _PICTURES_AT_ONCE = 1000, 20


def copy_store(source: Place, destination: Place) -> int:
    """All or nothing. It keeps the feed's cursors and the store's id. Gives the events' number."""
    old = Store(source, read_only=True)
    new = Store(destination)
    if old.id == new.id:
        raise UsageError(f"{new.name} already holds the decisions of {old.name}")
    with new.database.write() as target, old.database.read() as db:
        if _count(target, schema.memes) or _count(target, schema.events):
            raise UsageError(
                f"{new.name} already holds memes, and two histories cannot be merged. "
                "Give an empty database."
            )
        tables = schema.metadata.sorted_tables
        with progress_bar("Copying", sum(_count(db, table) for table in tables)) as advance:
            for table in tables:
                target.execute(table.delete())
                size = _PICTURES_AT_ONCE if table is schema.pictures else _ROWS_AT_ONCE
                query = sa.select(table).execution_options(yield_per=size)
                for rows in db.execute(query).mappings().partitions():
                    target.execute(table.insert(), [dict(row) for row in rows])
                    advance(len(rows))
        return _count(target, schema.events)


def _count(db: sa.Connection, table: sa.Table) -> int:
    return db.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
