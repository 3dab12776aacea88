"""The one way in: a folder's file, a table's row or a request becomes a post of a case."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from memehub import Meme, Row
from memehub_moderation.store import copies, erasing, spot_checks, sql
from memehub_moderation.store.actions import Action
from memehub_moderation.store.copies import Copy
from memehub_moderation.store.identity import by_path, meme_digest, post_hashes
from memehub_moderation.store.labels import settle
from memehub_moderation.store.schema import (
    Labels,
    cases,
    decisions,
    erased,
    memes,
    places,
    posts,
)
from memehub_moderation.store.store import Store, touch

_DETAILS = ("post_id", "url", "author", "time")
_BYTES_PER_CASE, _BYTES_PER_POST = 1000, 500  # their rows and indexes
_SPOT_CHECK = 2  # above any harm: most look harmless, and dropping those would bias the checks
_DROPPABLE = cases.c.priority >= 0
_ROOM = sa.select(sa.func.sum(cases.c.room)).where(_DROPPABLE)
_EITHER: Any = sa.bindparam("hashes", expanding=True)
_BY_HASH = sa.select(posts).where(posts.c.identity.in_(_EITHER) | posts.c.alias.in_(_EITHER))
_ERASED = sa.select(erased).where(erased.c.hash.in_(_EITHER))
_BY_FILE = (
    sa.select(cases)
    .join(memes, memes.c.case_id == cases.c.id)
    .where(memes.c.file_digest == sa.bindparam("file"), cases.c.any_words)
)


@dataclass
class Arrival:
    meme: Meme
    place: str = ""  # the input that it is in; empty for a request
    labels: Labels = field(default_factory=dict)  # a person's decision that comes with it
    # The rest is for a request.
    row: Row | None = None
    copy: Copy | None = None  # if it is to wait for a person
    checks: Sequence[dict[str, Any]] = ()  # if it is drawn as a spot check
    unfiltered: bool = False  # the service sends all of its traffic for review

    @property
    def original(self) -> str:
        """The case that the repost rule found it to belong to."""
        match = self.row and self.row.match
        return match.key if match and match.same else ""


class Found(NamedTuple):
    digest: str  # of its meme
    post: sql.Row | None = None
    case: sql.Row | None = None
    erased: bool = False


def find(db: sa.Connection, meme: Meme, is_request: bool = False) -> Found:
    """What the store knows of it."""
    digest, hashes = meme_digest(meme), post_hashes(meme, is_request)
    # An older store may hold a post twice, with its words before and after an edit.
    versions = db.execute(_BY_HASH, {"hashes": hashes}).all() if hashes[0] else []
    post = max(versions, key=lambda row: (row.meme == digest, row.number), default=None)
    if not is_request and not post:
        # A new message with an erased picture is a new post, which may have to be taken down.
        if db.execute(_ERASED, {"hashes": hashes if meme.post_id else [*hashes, digest]}).first():
            return Found(digest, erased=True)
    if post and digest == meme.digest():  # words that were left out are not an edit
        digest = post.meme
    if known := sql.first(db, memes, digest=digest):
        post = post or _unidentified(db, meme, digest, is_request)
        return Found(digest, post, sql.first(db, cases, id=known.case_id))
    return Found(digest, post, db.execute(_BY_FILE, {"file": meme.digest()}).first())


def look_up(store: Store, requests: Sequence[Arrival]) -> list[Found] | None:
    """None if any must be admitted. So most requests wait neither for a writer nor for the disk."""
    with store.read() as db:
        found = [find(db, request.meme, is_request=True) for request in requests]
    return None if any(map(_is_news, requests, found)) else found


def admit(action: Action, arrival: Arrival, whole_case: bool = False) -> Found:
    """Gives it as it then stands. A request that needs nobody and is no repost is not kept."""
    db, meme = action.db, arrival.meme
    digest, post, case, is_erased = found = find(db, meme, not arrival.place)
    if is_erased or not (arrival.place or arrival.labels or _is_news(arrival, found)):
        return found
    if digest != meme_digest(meme):  # it was judged without the words of its post
        arrival = Arrival(meme, arrival.place, arrival.labels)
    merged = _merge(db, case, _decided(db, arrival.original)) if case else None
    case = merged or _case_for(db, arrival, digest, case)
    number = _save_post(db, arrival, digest, post, case)
    labels = arrival.labels
    if not arrival.place:
        _keep_request(db, arrival, case, is_new=not post)
    elif post and post.imported == labels:
        labels = {}
    elif labels:
        sql.update(db, posts, {"number": number}, imported=labels)
    # The decision comes first, or the feed would give the post its case's label and take it back.
    if labels:
        action.decide(*_reread(db, case, number), labels, whole_case)
    if merged:
        settle(db, case.id)
    elif post.case_id != case.id if post else case.labels:
        settle(db, case.id, only=number)
    case, post = _reread(db, case, number)
    return Found(digest, post, case)


def join(store: Store, case_id: str, original: str, meme: Meme, lettering: str) -> bool:
    """An undecided case has turned out to be a repost, so its posts join the original's."""
    with store.write() as db:
        case, target = (sql.first(db, cases, id=name) for name in (case_id, original))
        if not (case and target and _merge(db, case, target)):
            return False
        if target.blocked is None:
            copies.keep_words(db, case_id, meme, lettering)
        settle(db, target.id)
        return True


def make_room(db: sa.Connection, limit: int) -> int:
    """Drop undecided cases until they take at most `limit` bytes. Gives how many that was."""
    is_check = cases.c.priority == _SPOT_CHECK
    total, dropped = db.scalar(_ROOM) or 0, 0
    while total > limit:
        # Or checks that nobody decides would in the end leave no room for the most harmful meme.
        crowded = (db.scalar(_ROOM.where(is_check)) or 0) > limit / 2
        query = sa.select(cases).where(is_check if crowded else _DROPPABLE)
        case = db.execute(query.order_by(cases.c.priority, cases.c.post).limit(1)).one()
        erasing.drop(db, case)
        total, dropped = total - case.room, dropped + 1
    return dropped


def _is_news(request: Arrival, found: Found) -> bool:
    digest, post, case, _ = found
    if not (post and case and post.meme == digest and case.served):
        return bool(post or case or request.copy or request.original)
    adds = request.original or request.checks or (request.copy and not case.picture_digest)
    return bool(_new_details(post, request.meme) or (adds and not case.labels))


def _case_for(db: sa.Connection, arrival: Arrival, digest: str, case: sql.Row | None) -> sql.Row:
    """The case of this meme, which is recorded as one of its own."""
    meme = arrival.meme
    if case and not case.any_words:
        return case
    case = case or _decided(db, arrival.original)
    if not case:
        sql.insert(db, cases, [{"id": digest, "open": True}])
        (case,) = sql.select(db, cases, id=digest)
    sql.upsert(db, memes, {"digest": digest}, case_id=case.id, file_digest=meme.digest())
    if arrival.row and case.id != digest and case.blocked is None:
        copies.keep_words(db, digest, meme, arrival.row.lettering)
    if case.any_words and case.blocked is None:  # it was decided by its file, and gets these words
        sql.update(db, cases, {"id": case.id}, any_words=False)
    return case


def _save_post(
    db: sa.Connection, arrival: Arrival, digest: str, post: sql.Row | None, case: sql.Row
) -> int:
    meme, number = arrival.meme, post.number if post else erasing.last_post(db) + 1
    values: dict[str, Any] = _new_details(post, meme)
    if arrival.place and not (post and post.path == meme.source):
        values["path"] = meme.source
    if not post:
        values["name"] = meme.id
    if values:
        known = (post._asdict() if post else {}) | values
        values["words"] = sql.folded(*map(known.get, ("name", "path", "post_id", "url", "author")))
        if arrival.place or not post:
            values["identity"], values["alias"] = post_hashes(meme, not arrival.place)
    if not post or post.meme != digest:
        values["meme"] = digest
    if not post or post.case_id != case.id:
        values |= {"case_id": case.id, "joined": sql.last_number(db, decisions)}
    if not post:
        sql.insert(db, posts, [values | {"number": number}])
    elif values:
        sql.update(db, posts, {"number": number}, **values)
    if post and post.case_id != case.id:
        erasing.tidy(db, post.case_id)
    if case.post is None:
        name = meme.id if case.blocked is None else ""
        sql.update(db, cases, {"id": case.id}, post=number, name=name)
    if arrival.place and not sql.first(db, places, place=arrival.place, post=number):
        sql.insert(db, places, [{"place": arrival.place, "post": number}])
    return number


def _keep_request(db: sa.Connection, arrival: Arrival, case: sql.Row, is_new: bool) -> None:
    """Have an undecided case wait for a person, and count it against --keep."""
    row, size = arrival.row, copies.keep(db, case, arrival.copy) if arrival.copy else 0
    values: dict[str, Any] = {} if case.served else {"served": True}
    if row and arrival.copy and not case.labels:
        if row.match and row.match.conflict:
            values["conflict"] = [side.key for side in row.match.conflict]
        if arrival.unfiltered and not case.served:
            values["stream_day"] = sql.now()[:10]
        spot_checks.add(db, case.id, arrival.checks)
    if case.first is None and (size or case.room is not None):
        if is_new:
            details = "".join([arrival.meme.id, *_new_details(None, arrival.meme).values()])
            size += _BYTES_PER_POST + 2 * len(details.encode(errors="replace"))
        harm = 0.5 if row is None or row.harm is None else row.harm
        values["room"] = (case.room or _BYTES_PER_CASE) + size
        values["priority"] = _SPOT_CHECK if arrival.checks else max(harm, case.priority or 0)
    if values:
        sql.update(db, cases, {"id": case.id}, **values)


def _merge(db: sa.Connection, case: sql.Row, target: sql.Row | None) -> sql.Row | None:
    """Gives the target as it then stands, if the case has joined it."""
    if case.labels or not target or case.id == target.id:
        return None
    # A data set that only a service knows disagrees with the original, so a person must say.
    if "" in (case.conflict or ()) and not target.conflict:
        return None
    # It would lose its picture to a file that may go. A decision on either will join them.
    if case.picture_digest and not (target.picture_digest or target.labels):
        return None
    ours, theirs = {"case_id": case.id}, {"id": target.id}
    sql.update(db, memes, ours, case_id=target.id)
    sql.update(db, posts, ours, case_id=target.id, joined=sql.last_number(db, decisions))
    for kind in ("skip", "text"):
        sql.update(db, decisions, ours | {"kind": kind}, kind="void", text=None)
    sql.update(db, decisions, ours, case_id=target.id)
    spot_checks.hand_over(db, case.id, target.id)
    sql.update(db, cases, theirs, served=case.served or target.served)
    if case.room and target.room:
        room, priority = target.room + case.room - case.size, max(target.priority, case.priority)
        sql.update(db, cases, theirs, room=room, priority=priority)
    erasing.discard_picture(db, case)
    sql.delete(db, cases, id=case.id)
    if case.first:
        touch(db, case.id)
    return sql.first(db, cases, **theirs)


def _decided(db: sa.Connection, case_id: str) -> sql.Row | None:
    """It may have been undone or erased since the rule saw it."""
    case = sql.first(db, cases, id=case_id) if case_id else None
    return case if case and case.labels else None


def _unidentified(db: sa.Connection, meme: Meme, digest: str, is_request: bool) -> sql.Row | None:
    """The post that it is, though their hashes differ."""
    if not is_request:  # it was seen before its table had these columns, or before paths were kept
        plain = db.execute(_BY_HASH, {"hashes": by_path(meme.source, digest)}).first()
        return plain or sql.first(db, posts, meme=digest, identity="", url="", author="")
    if meme.post_id:
        return None
    # A request with no post_id is about the latest post of its meme that it could be.
    query = sa.select(posts).filter_by(meme=digest)
    for name in ("url", "author"):
        if value := getattr(meme, name):
            unknown = (posts.c[name] == "") & (posts.c.identity == "")
            query = query.where((posts.c[name] == value) | unknown)
    return db.execute(query.order_by(posts.c.number.desc()).limit(1)).first()


def _new_details(post: sql.Row | None, meme: Meme) -> dict[str, Any]:
    given = {name: value for name in _DETAILS if (value := getattr(meme, name))}
    return {name: x for name, x in given.items() if not (post and getattr(post, name))}


def _reread(db: sa.Connection, case: sql.Row, post: int) -> tuple[sql.Row, sql.Row]:
    return sql.select(db, cases, id=case.id)[0], sql.select(db, posts, number=post)[0]
