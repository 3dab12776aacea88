"""A meme that one tab shows is not handed to another, on whatever machine that is."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from memehub_moderation.store import sql
from memehub_moderation.store.database import Database
from memehub_moderation.store.schema import leases


def live(database: Database) -> list[sa.Row[Any]]:
    with database.read() as db:
        return list(db.execute(sa.select(leases).where(leases.c.until > time.time())))


def take(database: Database, tab: str, digests: Iterable[str], seconds: float) -> set[str]:
    wanted, now = set(digests), time.time()
    rows = live(database)
    free = wanted - {row.digest for row in rows if row.tab != tab}
    held = {row.digest: row.until - now for row in rows if row.tab == tab}
    # A page renews its leases at every poll, and need not wait for the disk each time.
    if held.keys() == free and all(0.8 * seconds < left <= seconds for left in held.values()):
        return free
    with database.write() as db:
        db.execute(leases.delete().where((leases.c.tab == tab) | (leases.c.until <= now)))
        free = wanted.difference(db.scalars(sa.select(leases.c.digest)))
        sql.insert(db, leases, [{"digest": d, "tab": tab, "until": now + seconds} for d in free])
    return free
