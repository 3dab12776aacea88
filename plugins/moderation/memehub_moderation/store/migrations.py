"""How a store is made, and all that is known of its older formats.

Formats 1 and 2 were always SQLite. Up to format 3 a decision was on a meme, and a repost pointed
at its original. A meme with decisions of its own becomes a case, which its reposts join.
"""

from __future__ import annotations

import os
import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import sqlalchemy as sa

from memehub import UsageError
from memehub_moderation.store import identity, schema, spot_checks, sql
from memehub_moderation.store.labels import InForce, broken

APPLICATION = 0x6D656D65  # "meme"

Rows = list[dict[str, Any]]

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
# Format 3's tables, as format 2 would have filled them.
_AS_FORMAT_3 = {
    "decisions": """
        SELECT number, digest, CASE WHEN task ISNULL THEN 'skip' ELSE 'label' END AS kind, task,
            label, NULL AS text, '' AS note, time, reviewer, tab,
            coalesce(action, number) AS action, undone
        FROM decisions UNION ALL
        SELECT last + texts.rowid, digest, 'text', NULL, NULL, text, '', '', reviewer, '',
            last + texts.rowid, 0
        FROM texts, (SELECT coalesce(max(number), 0) AS last FROM decisions) ORDER BY 1""",
    "memes": """
        SELECT digest, digest IN (SELECT digest FROM memes WHERE waiting) AS waiting,
            digest IN (SELECT digest FROM decisions WHERE action ISNULL) AS any_words
        FROM (SELECT digest FROM decisions UNION SELECT digest FROM texts
            UNION SELECT digest FROM memes)""",
    "copies": "SELECT * FROM memes",
    "posts": "SELECT digest, name, '' AS post_id, '' AS url, '' AS path FROM memes ORDER BY rowid",
    # Their harm was not kept, so they count as memes that nobody judged.
    "waiting": """
        SELECT digest, 0.5 AS priority, size + length(CAST(text || caption AS BLOB)) + 1000 AS size
        FROM memes WHERE waiting AND digest NOT IN (SELECT digest FROM decisions WHERE task NOTNULL)
        """,
}
_OF_FORMAT_3 = (
    *("decisions", "memes", "copies", "posts", "waiting", "events", "event_posts"),
    *("traffic_checks", "traffic_cursor", "changes", "leases"),
)
_TELLS_ORIGINAL = ("repost", "erasure")  # the latter, that there is none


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
    if found == 1:
        _run(db, *_FROM_1_TO_2)
    if found:
        old = _take_format_3(db) if found == 3 else _take_format_2(db)
        _run(db, "ALTER TABLE memehub_pictures RENAME COLUMN digest TO case_id")
    schema.metadata.create_all(db)
    if db.dialect.name == "sqlite":
        _run(db, f"PRAGMA application_id = {APPLICATION}", f"PRAGMA user_version = {schema.FORMAT}")
    else:
        _keep_no_samples(db)
    if found:
        _Conversion(db, old).write()
    else:
        sql.set_setting(db, "id", secrets.token_hex(16))
    sql.set_setting(db, "format", str(schema.FORMAT))
    sql.set_setting(db, "revision", "0")


def _run(db: sa.Connection, *statements: str) -> None:
    for statement in statements:
        db.exec_driver_sql(statement)


def _keep_no_samples(db: sa.Connection) -> None:
    """PostgreSQL's statistics quote values, and outlive them. A change of type drops them."""
    for table in schema.metadata.tables.values():
        for column in (column for column in table.c if column.info.get("private")):
            alter, kind = f'ALTER "{column.name}"', column.type.compile(db.dialect)
            _run(db, f"ALTER TABLE {table.name} {alter} TYPE {kind}, {alter} SET STATISTICS 0")


def _take_format_3(db: sa.Connection) -> dict[str, Rows]:
    """Read the tables that change, and drop them."""
    found, old = sa.MetaData(), {}
    found.reflect(db, only=lambda name, _: name.removeprefix("memehub_") in _OF_FORMAT_3)
    for name, table in found.tables.items():
        query = table.select().order_by(*([table.c.number] if "number" in table.c else []))
        old[name.removeprefix("memehub_")] = [row._asdict() for row in db.execute(query)]
        table.drop(db)
    return old


def _take_format_2(db: sa.Connection) -> dict[str, Rows]:
    """It had no feed. When an undo happened was not kept, so its event follows at once."""
    old = {name: [x._asdict() for x in db.exec_driver_sql(q)] for name, q in _AS_FORMAT_3.items()}
    _run(db, *(f"DROP TABLE {name}" for name in ("decisions", "texts", "memes")))
    _run(db, *(f"ALTER TABLE {name} RENAME TO memehub_{name}" for name in ("about", "pictures")))
    names = {copy["digest"]: copy["name"] for copy in old["copies"]}
    labels: defaultdict[str, schema.Labels] = defaultdict(dict)
    events, listed = old.setdefault("events", []), old.setdefault("event_posts", [])
    for row in (row for row in old["decisions"] if row["kind"] == "label"):
        digest, task = row["digest"], row["task"]
        before, after = labels[digest], labels[digest] | {task: row["label"]}
        steps = [("change" if task in before else "decision", before, after)]
        if row["undone"]:
            steps.append(("undo", after, before))
        for kind, then, now in steps:
            labels[digest], number = now, len(events) + 1
            change = {"label": now.get(task), "previous": then.get(task), "labels": now}
            events.append(row | change | {"number": number, "kind": kind, "repost_of": None})
            if digest in names:
                post = {"digest": digest, "name": names[digest], "post_id": "", "url": ""}
                listed.append(post | {"event": number, "position": 0})
    return old


class _Conversion:
    """From format 3's rows to posts and cases."""

    def __init__(self, db: sa.Connection, old: Mapping[str, Rows]) -> None:
        self._db, self._old, self._tasks = db, defaultdict(list, old), sql.tasks(db)
        self._memes = {meme["digest"]: meme for meme in old["memes"] if not meme.get("erased")}
        self._copies = {copy["digest"]: copy for copy in old["copies"]}
        self._in_force: defaultdict[str, dict[str, Any]] = defaultdict(dict)  # by meme and task
        for row in old["decisions"]:
            if row["kind"] == "label" and not row["undone"]:
                self._in_force[row["digest"]][row["task"]] = row
        # An appeal could cut reposts loose with no event, so the feed's word counts too.
        told = {x["digest"]: x["repost_of"] for x in old["events"] if x["kind"] in _TELLS_ORIGINAL}
        self._originals = {
            digest: original
            for digest, meme in self._memes.items()
            if self._in_force.get(original := meme.get("repost_of") or told.get(digest) or "")
        }
        self._case_of = {digest: digest for digest in self._memes}
        self._case_of |= {d: x for d, x in self._originals.items() if d not in self._in_force}

    def write(self) -> None:
        states = self._write_decisions()
        self._write_cases(states, self._write_posts(states))
        self._insert(schema.events, self._old["events"])
        checks = self._old["traffic_checks"]
        self._insert(
            schema.checks, [x | {"case_id": self._case_of.get(x["digest"], "")} for x in checks]
        )
        for case_id in {self._case_of.get(check["digest"], "") for check in checks} & states.keys():
            spot_checks.record_verdicts(self._db, case_id, states[case_id].labels)
        if erased := [meme["digest"] for meme in self._old["memes"] if meme.get("erased")]:
            self._insert(schema.erased, [{"hash": digest} for digest in erased])
            left = {"cache_keys": erased, "pictures": erased, "token": secrets.token_hex(16)}
            self._insert(schema.erasures, [left | {"number": 1}])

    def _write_decisions(self) -> dict[str, InForce]:
        rows = list(self._old["decisions"])
        # A repost that was decided for some tasks had its original's labels for the others.
        for digest in self._originals.keys() & self._in_force.keys():
            for task, row in self._in_force[self._originals[digest]].items():
                if task not in self._in_force[digest]:
                    anew = {"number": rows[-1]["number"] + 1, "action": 0, "tab": ""}
                    rows.append(row | anew | {"digest": digest})
        histories = defaultdict(list)
        for row in rows:
            row |= {"case_id": self._case_of.get(row["digest"], row["digest"]), "post": None}
            if row["case_id"] != row["digest"] and row["kind"] in ("skip", "text"):
                row["kind"] = "void"
            histories[row["case_id"]].append(SimpleNamespace(**row))
        self._insert(schema.decisions, rows)
        return {case_id: InForce(histories[case_id]) for case_id in self._case_of.values()}

    def _write_posts(self, states: Mapping[str, InForce]) -> Rows:
        found: dict[Any, dict[str, Any]] = {}
        for post in self._old["posts"]:
            digest, post_id, path = post["digest"], post["post_id"], post["path"]
            if post_id:
                hashes = identity.by_id(post_id, self._file_of(digest), digest)
            else:
                hashes = identity.by_path(path, digest) if path else ["", ""]
            # One that was sent with and without its address was two.
            same = found.setdefault(hashes[1] or (digest, post["name"], post["url"]), post)
            same |= {"identity": hashes[0], "alias": hashes[1], "url": same["url"] or post["url"]}
        posts = list(found.values())
        for number, post in enumerate(posts, 1):
            labels = states[case_id := self._case_of[post["digest"]]].labels
            post |= {"number": number, "meme": post["digest"], "case_id": case_id, "joined": 0}
            post |= {"labels": labels, "harmful": bool(broken(self._tasks, labels))}
            post["words"] = sql.folded(*(post[x] for x in ("name", "path", "post_id", "url")))
        self._insert(schema.posts, posts)
        folders = ((os.path.dirname(x["path"]), x["number"]) for x in posts if x["path"])
        self._insert(schema.places, [{"place": os.path.abspath(x), "post": n} for x, n in folders])
        numbers = {(x["digest"], x["post_id"] or x["name"]): x["number"] for x in posts}
        for listed in self._old["event_posts"]:
            listed["post"] = numbers.get((listed["digest"], listed["post_id"] or listed["name"]))
        self._insert(schema.event_posts, self._old["event_posts"])
        return posts

    def _write_cases(self, states: Mapping[str, InForce], posts: Rows) -> None:
        first = {post["case_id"]: post for post in reversed(posts)}
        served = {post["case_id"] for post in posts if post["post_id"] or post["url"]}
        served |= {self._case_of[digest] for digest, x in self._memes.items() if x["waiting"]}
        waiting = {row["digest"]: row for row in self._old["waiting"]}
        cases, memes = [], []
        for digest, meme in self._memes.items():
            copy = self._copy_for(digest)
            words = {name: copy.get(name, "") for name in ("text", "caption")}
            memes.append(
                {"digest": digest, "case_id": self._case_of[digest], **words}
                | {"file_digest": self._file_of(digest), "supplied": bool(copy.get("supplied"))}
                | {"words": sql.folded(*words.values())}
            )
            if digest not in states:
                continue
            post, room = first.get(digest, {}), waiting.get(digest, {})
            sides = [side if side in states else "" for side in meme.get("conflict") or ()]
            cases.append(
                states[digest].columns(self._tasks)
                | {"id": digest, "post": post.get("number"), "name": post.get("name", "")}
                | {"picture_digest": copy.get("picture_digest", ""), "size": copy.get("size", 0)}
                | {"served": digest in served, "conflict": sides or None}
                | {"stream_day": meme.get("stream_day"), "whole": bool(meme.get("whole"))}
                | {"any_words": bool(meme["any_words"] and not copy)}
                | {"room": room.get("size"), "priority": max(room["priority"], 0) if room else None}
            )
        self._insert(schema.memes, memes)
        self._insert(schema.cases, cases)
        for chunk in sql.chunks(self._copies.keys() - states.keys()):
            self._db.execute(schema.pictures.delete().where(schema.pictures.c.case_id.in_(chunk)))

    def _copy_for(self, digest: str) -> dict[str, Any]:
        """A repost that was decided by itself had no picture, and takes its original's."""
        original = self._originals.get(digest, "")
        if digest in self._copies or digest not in self._in_force or original not in self._copies:
            return self._copies.get(digest, {})
        (picture,) = sql.select(self._db, schema.pictures, case_id=original)
        self._insert(schema.pictures, [{"case_id": digest, "data": picture.data}])
        return self._copies[original]

    def _file_of(self, digest: str) -> str:
        return self._copies[digest]["file_digest"] if digest in self._copies else digest

    def _insert(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Without the columns that it lacks."""
        names = [name for name in rows[0] if name in table.c] if rows else []
        sql.insert(self._db, table, [{name: row[name] for name in names} for row in rows])
