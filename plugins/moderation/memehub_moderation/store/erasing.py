"""Take posts and cases out of the store, and what they left behind out of the cache."""

from __future__ import annotations

import hashlib
import json
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence

import sqlalchemy as sa

from memehub import Meme, fingerprint
from memehub.toolkit import Cache
from memehub_moderation.store import feed, sql
from memehub_moderation.store.actions import Action
from memehub_moderation.store.feed import Cause
from memehub_moderation.store.labels import settle
from memehub_moderation.store.schema import (
    Labels,
    cases,
    checks,
    decisions,
    erased,
    erasures,
    event_posts,
    events,
    memes,
    pictures,
    places,
    posts,
)
from memehub_moderation.store.store import Store

# The rows stay, or a tab's Undo would reach past them to another meme.
_GONE = {"kind": "gone", "post": None, "task": None, "label": None, "text": None, "note": ""}
_UNNAMED = {"name": "", "url": "", "author": ""}  # `post_id` stays, so that a platform misses none
_CLEARED = "erasures cleared"  # the cache's own record, by store


def erase_case(
    action: Action,
    case: sql.Row,
    seen: Sequence[tuple[Meme, str]] = (),
    block: tuple[Labels, str] | None = None,
) -> None:
    """What stays is hashes and bare events. `seen` are its files, each with its lettering.

    With `block`, which is labels and a picture's hash, later posts of it get those labels.
    """
    db, members = action.db, sql.select(action.db, posts, case_id=case.id)
    contents = sql.select(db, memes, case_id=case.id)
    corrections = [row.text for row in sql.select(db, decisions, case_id=case.id, kind="text")]
    shown = {(meme.file_digest, meme.text, meme.caption) for meme in contents}
    shown |= {(case.picture_digest, x.text, x.caption) for x in contents if x.digest == case.id}
    shown |= {(meme.digest(), lettering, meme.context) for meme, lettering in seen}
    files = {file for file, _, _ in shown if file}
    keys = [_cache_keys(file, [text, *corrections], caption) for file, text, caption in shown]
    _leave_to_clear(db, files.union(*keys), files)
    _forget_posts(action, case, members)
    for meme in contents:
        sql.update(db, events, {"digest": meme.digest}, note="")
        sql.update(db, event_posts, {"digest": meme.digest}, **_UNNAMED)
        if not block:
            sql.upsert(db, erased, {"hash": meme.digest})
    sql.update(db, events, {"repost_of": case.id}, note="")
    _remove(db, case)
    action.add(case.id, "erase")
    if block:
        labels, picture_hash = block
        row = {"id": case.id, "blocked": picture_hash, "any_words": True, "served": case.served}
        sql.insert(db, cases, [row])
        kept = ("digest", "case_id", "file_digest")
        sql.insert(db, memes, [{name: meme._mapping[name] for name in kept} for meme in contents])
        # By no tab, so that no Undo takes these back.
        action.add(case.id, "block", tab="", action=0)
        for task, label in labels.items():
            action.add(case.id, "label", task=task, label=label, tab="", action=0)
        settle(db, case.id, action.cause)


def erase_post(action: Action, case: sql.Row, post: sql.Row) -> None:
    """The case keeps its picture and words for its other posts."""
    db = action.db
    _forget_posts(action, case, [post])
    its_events = events.c.number.in_(sa.select(event_posts.c.event).filter_by(post=post.number))
    notes = {row.note for row in sql.select(db, decisions, post=post.number) if row.kind != "label"}
    db.execute(events.update().where(its_events, events.c.note.in_(notes)).values(note=""))
    sql.update(db, decisions, {"post": post.number, "kind": "label"}, post=None)
    sql.update(db, decisions, {"post": post.number}, **_GONE)
    _delete_posts(db, posts.c.number == post.number)
    action.add(case.id, "erase")
    if case.post == post.number:  # a model knows the case by this post's name
        _leave_to_clear(db, (), {case.picture_digest})
    tidy(db, case.id)
    settle(db, case.id, action.cause._replace(kind="change"))


def tidy(db: sa.Connection, case_id: str) -> None:
    """After a post has left this case."""
    if not (case := sql.first(db, cases, id=case_id)):
        return
    if first := sql.first(db, posts, case_id=case_id):
        if first.number != case.post:
            name = first.name if case.blocked is None else ""
            sql.update(db, cases, {"id": case_id}, post=first.number, name=name)
    elif case.first is None:
        _remove(db, case)
    else:
        sql.update(db, cases, {"id": case_id}, post=None)


def drop(db: sa.Connection, case: sql.Row) -> None:
    """An undecided case makes room. Those of its posts that are in a folder stay."""
    if case.stream_day:
        sql.set_setting(db, f"dropped on {case.stream_day}", "yes")
    in_folder = sa.exists().where(places.c.post == posts.c.number)
    _delete_posts(db, (posts.c.case_id == case.id) & ~in_folder)
    sql.delete(db, pictures, case_id=case.id)
    blank = {"picture_digest": "", "size": 0, "room": None, "priority": None, "stream_day": None}
    sql.update(db, cases, {"id": case.id}, served=False, **blank)
    tidy(db, case.id)


def discard_picture(db: sa.Connection, case: sql.Row) -> None:
    """Caches know a large file's copy by a digest of its own, which no later erasure could name."""
    sql.delete(db, pictures, case_id=case.id)
    if case.picture_digest and not sql.first(db, memes, file_digest=case.picture_digest):
        _leave_to_clear(db, {case.picture_digest}, ())


def last_post(db: sa.Connection) -> int:
    """Deleted posts count, or a page that still shows one would act on another."""
    return max(sql.last_number(db, posts), int(sql.setting(db, "last post") or 0))


def erased_pictures(store: Store, after: int) -> set[str]:
    """The digests of the files that were erased since that erasure."""
    return {digest for erasure in _since(store, after) for digest in erasure.pictures}


class CacheCleaner:
    """Clears this machine's cache of what was erased anywhere, however long ago."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cleared: str | None = None  # the last erasure's token

    def pending(self) -> Sequence[sql.Row]:
        if self._cleared is None:
            any_erased = _since(self._store, 0, limit=1)  # the usual case needs no cache
            noted = Cache().get(_CLEARED, [self._store.id]) if any_erased else {}
            self._cleared = noted.get(self._store.id, b"").decode()
        with self._store.read() as db:
            last = sql.first(db, erasures, token=self._cleared)
        return _since(self._store, last.number if last else 0)

    def clear(self, for_good: bool = True) -> None:
        """Without `for_good`, work in hand may put some of it back, so it will be done again."""
        if not (pending := self.pending()):
            return
        cache = Cache()
        for erasure in pending:
            found = cache.erase(erasure.cache_keys)
            cache.erase(_keys_of_readings(erasure.pictures, found))
        if for_good:
            self._cleared = pending[-1].token
            cache.put(_CLEARED, {self._store.id: pending[-1].token.encode()})


def _since(store: Store, after: int, limit: int | None = None) -> Sequence[sql.Row]:
    query = sa.select(erasures).where(erasures.c.number > after).order_by(erasures.c.number)
    with store.read() as db:
        return db.execute(query.limit(limit)).all()


def _leave_to_clear(db: sa.Connection, keys: Collection[str], files: Collection[str]) -> None:
    row = {"cache_keys": sorted(keys), "pictures": sorted(files), "token": secrets.token_hex(16)}
    sql.insert(db, erasures, [row | {"number": sql.last_number(db, erasures) + 1}])


def _forget_posts(action: Action, case: sql.Row, members: Sequence[sql.Row]) -> None:
    db = action.db
    if members:
        feed.tell(
            db, Cause("erasure", action.actor.reviewer), case.id, case.id, members, None, {}, {}
        )
    for hash in {x for post in members for x in (post.identity, post.alias)} - {""}:
        sql.upsert(db, erased, {"hash": hash})


def _delete_posts(db: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    sql.set_setting(db, "last post", str(last_post(db)))
    numbers = sa.select(posts.c.number).where(which)
    db.execute(event_posts.update().where(event_posts.c.post.in_(numbers)).values(_UNNAMED))
    db.execute(places.delete().where(places.c.post.in_(numbers)))
    db.execute(posts.delete().where(which))


def _remove(db: sa.Connection, case: sql.Row) -> None:
    _delete_posts(db, posts.c.case_id == case.id)
    for table in (memes, pictures):
        sql.delete(db, table, case_id=case.id)
    sql.delete(db, cases, id=case.id)
    sql.update(db, decisions, {"case_id": case.id}, **_GONE)
    sql.update(db, checks, {"case_id": case.id}, case_id="")


def _cache_keys(file: str, texts: Iterable[str], caption: str = "", frame: int = 0) -> set[str]:
    """Those under which `Features` and `Memes.cached` keep what they make of these words."""
    letterings = {spelling for text in (*texts, "") for spelling in (text, text.strip())}
    words = letterings.union(map(Meme("", None, context=caption).with_caption, letterings))
    keys = {fingerprint(text, (file, shown)) for text in words for shown in (None, frame)}
    for text in words - {""}:  # what is known of no words is nobody's
        keys |= {fingerprint(text, 0), hashlib.sha256(text.encode(errors="replace")).hexdigest()}
    return keys


def _keys_of_readings(files: Collection[str], found: Mapping[tuple[str, str], bytes]) -> set[str]:
    """Only the cache knew what was read in each frame, or by another reader."""
    keys: set[str] = set()
    for (space, key), value in found.items():
        file, _, frame = key.partition("/")
        if space.startswith("text/") and file in files:
            keys |= _cache_keys(file, [json.loads(value)["text"]], frame=int(frame or 0))
    return keys
