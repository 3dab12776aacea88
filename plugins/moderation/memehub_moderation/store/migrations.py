"""How a store is made, and all that is known of its older formats, which were always SQLite."""

from __future__ import annotations

import secrets
from collections import defaultdict
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from memehub import UsageError
from memehub_moderation.store import schema, sql
from memehub_moderation.store.records import Post

APPLICATION = 0x6D656D65  # "meme"

_FROM_1_TO_2 = [
    "ALTER TABLE decisions ADD reviewer TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE decisions ADD tab TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE decisions ADD action INTEGER",
    "ALTER TABLE decisions ADD undone INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE texts ADD reviewer TEXT NOT NULL DEFAULT ''",
    "CREATE TABLE memes "
    "(digest, name, text, supplied, caption, waiting, file_digest, picture_digest, size)",
    "CREATE TABLE pictures (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
]
_FROM_2_TO_3 = [
    """INSERT INTO memehub_decisions
        (number, digest, kind, task, label, time, reviewer, tab, action, undone)
    SELECT number, digest, CASE WHEN task ISNULL THEN 'skip' ELSE 'label' END, task, label, time,
        reviewer, tab, coalesce(action, number), undone FROM decisions""",
    """INSERT INTO memehub_decisions (number, action, digest, kind, text, reviewer)
    SELECT last + texts.rowid, last + texts.rowid, digest, 'text', text, reviewer
    FROM texts, (SELECT coalesce(max(number), 0) AS last FROM decisions)""",
    """INSERT INTO memehub_memes (digest, waiting, any_words)
    SELECT digest, digest IN (SELECT digest FROM memes WHERE waiting),
        digest IN (SELECT digest FROM decisions WHERE action ISNULL)
    FROM (SELECT digest FROM memehub_decisions UNION SELECT digest FROM memes)""",
    """INSERT INTO memehub_about SELECT 'any_words', 'yes'
    WHERE EXISTS (SELECT 1 FROM decisions WHERE action ISNULL)""",
    """INSERT INTO memehub_copies
        (digest, name, text, supplied, caption, file_digest, picture_digest, size, number)
    SELECT digest, name, text, supplied, caption, file_digest, picture_digest, size,
        rowid - (SELECT max(rowid) FROM memes) FROM memes""",
    # Their harm was not kept, so they count as memes that nobody judged.
    """INSERT INTO memehub_waiting (digest, priority, number, size)
    SELECT digest, 0.5, number, size + length(CAST(text || caption || name AS BLOB)) + 1000
    FROM memehub_copies WHERE digest IN (SELECT digest FROM memes WHERE waiting)
        AND digest NOT IN (SELECT digest FROM decisions WHERE task NOTNULL)""",
    "INSERT INTO memehub_about SELECT 'waiting_bytes', coalesce(sum(size), 0) FROM memehub_waiting",
    "DROP TABLE decisions",
    "DROP TABLE texts",
    "DROP TABLE memes",
]


def format_of(db: sa.Connection, name: str) -> int:
    """0 if there is no store yet."""
    tables = sa.inspect(db).get_table_names()
    if db.dialect.name != "sqlite":
        found = int(sql.setting(db, "format")) if schema.about.name in tables else 0
    elif not tables:
        found = 0
    elif db.exec_driver_sql("PRAGMA application_id").scalar() != APPLICATION:
        raise UsageError(f"{name} is another program's database. Choose another file.")
    else:
        found = db.exec_driver_sql("PRAGMA user_version").scalar_one()
    if found > schema.FORMAT:
        raise UsageError(
            f"{name} has format {found}, and this memehub reads formats up to {schema.FORMAT}. "
            "Upgrade memehub."
        )
    return found


def migrate(db: sa.Connection, found: int) -> None:
    if found == schema.FORMAT:
        return
    if found == 0:
        schema.metadata.create_all(db)
        sql.set_setting(db, "id", secrets.token_hex(16))
    if found == 1:
        _run(db, *_FROM_1_TO_2)
    if found in (1, 2):
        _run(db, *(f"ALTER TABLE {old} RENAME TO memehub_{old}" for old in ("about", "pictures")))
        schema.metadata.create_all(db)
        _run(db, *_FROM_2_TO_3)
        _replay(db)
    sql.set_setting(db, "format", str(schema.FORMAT))
    if db.dialect.name == "sqlite":
        _run(db, f"PRAGMA application_id = {APPLICATION}", f"PRAGMA user_version = {schema.FORMAT}")


def _run(db: sa.Connection, *statements: str) -> None:
    for statement in statements:
        db.exec_driver_sql(statement)


def _replay(db: sa.Connection) -> None:
    """Write the posts and the feed. When an undo happened was not kept, so it follows at once."""
    copies, decisions = schema.copies.c, schema.decisions.c
    names = {row.digest: row.name for row in db.execute(sa.select(copies.digest, copies.name))}
    posts = [
        asdict(Post(name)) | {"digest": digest, "identity": Post(name).identity, "number": 0}
        for digest, name in names.items()
    ]
    labels: defaultdict[str, dict[str, str]] = defaultdict(dict)
    events: list[dict[str, Any]] = []
    labelling = sa.select(schema.decisions).where(decisions.kind == "label")
    for row in db.execute(labelling.order_by(decisions.number)).all():
        before = labels[row.digest]
        after = before | {row.task: row.label}
        steps = [("change" if row.task in before else "decision", before, after)]
        if row.undone:
            steps.append(("undo", after, before))
        for kind, old, new in steps:
            labels[row.digest] = new
            events.append(
                {"number": len(events) + 1, "kind": kind, "name": names.get(row.digest, "")}
                | {"label": new.get(row.task), "previous": old.get(row.task), "labels": new}
                | {key: row._mapping[key] for key in ("digest", "task", "reviewer", "time")}
                | {"action": row.action}
            )
    event_posts = [
        {"event": event["number"], "position": 0, "digest": event["digest"], "name": event["name"]}
        for event in events
        if event["name"]
    ]
    sql.insert(db, schema.posts, posts)
    sql.insert(db, schema.events, events)
    sql.insert(db, schema.event_posts, event_posts)
