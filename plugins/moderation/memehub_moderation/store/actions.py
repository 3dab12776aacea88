"""What people do: decide a case or one post, skip, correct a text, and take the last of it back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa

from memehub import UsageError
from memehub_moderation.store import sql
from memehub_moderation.store.feed import Cause
from memehub_moderation.store.labels import LABELLING, settle
from memehub_moderation.store.schema import Labels, cases, decisions, memes, posts, storable
from memehub_moderation.store.store import Store

_UNDOABLE = (*LABELLING, "skip", "text", "void")


class ConflictError(UsageError):
    """Somebody else has changed this since it was shown."""


class GoneError(ConflictError):
    """It was erased, or dropped to make room."""


class RepeatedError(UsageError):
    """This action was saved before, and its answer was lost."""


class Actor(NamedTuple):
    reviewer: str = ""
    tab: str = ""  # Undo takes back only what the same tab did
    token: str = ""  # the id of this one action


class Undone(NamedTuple):
    kind: str
    case_ids: list[str]
    labels: Labels
    overridden: bool  # later decisions stand, so that nothing has changed


class Action:
    """One key press or request, within a write."""

    def __init__(self, db: sa.Connection, actor: Actor, note: str = "") -> None:
        if actor.token and sql.first(db, decisions, token=actor.token):
            raise RepeatedError("That was done already.")
        self.db, self.actor, self.note = db, actor, note
        self.number = sql.last_number(db, decisions) + 1
        self.cause = Cause("", actor.reviewer, note)

    def add(self, case_id: str, kind: str, **fields: Any) -> None:
        row = {"number": sql.last_number(self.db, decisions) + 1, "case_id": case_id, "kind": kind}
        row |= {"action": self.number, "time": sql.now(), **self.actor._asdict()}
        sql.insert(self.db, decisions, [row | fields])

    def case(self, case_id: str) -> sql.Row:
        """That case, or the one that it has joined since it was shown."""
        meme = sql.first(self.db, memes, digest=case_id)
        case = meme and sql.first(self.db, cases, id=meme.case_id)
        if not case or case.blocked is not None:
            raise GoneError("This meme was erased or dropped, so nothing was saved.")
        return case

    def post(self, case: sql.Row, number: int | None) -> sql.Row:
        if not (post := sql.first(self.db, posts, number=number, case_id=case.id)):
            raise GoneError("That post was erased or edited meanwhile, so nothing was saved.")
        return post

    def decide_case(
        self, case: sql.Row, labels: Labels, post: int | None = None, conflict: Sequence[str] = ()
    ) -> None:
        """`conflict` are the cases whose disagreement this ends."""
        if post is None and _agree(labels, case.labels) and not (case.disputed or self.note):
            return  # the same key again
        for task, label in labels.items():
            self.add(case.id, "label", post=post, task=task, label=label, note=self.note)
        ended = list(conflict) or case.conflict
        sql.update(
            self.db, cases, {"id": case.id}, note="", room=None, priority=None, conflict=ended
        )
        settle(self.db, case.id, self.cause, confirming=True)

    def decide_post(self, case: sql.Row, post: sql.Row, labels: Labels) -> None:
        """For that post alone. If it goes against the case, the case goes before a person."""
        for task, label in labels.items():
            kind = "confirm" if case.labels.get(task) == label else "appeal"
            self.add(case.id, kind, post=post.number, task=task, label=label, note=self.note)
        settle(self.db, case.id, self.cause, only=post.number, confirming=True)

    def decide(self, case: sql.Row, post: sql.Row, labels: Labels, whole_case: bool) -> None:
        """A decision on a post from a platform or a table, neither of which knows of cases."""
        if self._is_repeat(post, labels) and not (whole_case and case.labels != post.labels):
            return
        differs = any(case.labels.get(task, label) != label for task, label in labels.items())
        # It adds to what the case has, or is the first decision on a post that a dispute held up.
        extends = not _agree(labels, case.labels) or not post.labels and case.disputed
        if case.blocked is None and (whole_case or (extends and not differs)):
            self.decide_case(case, labels, post.number)
        else:
            self.decide_post(case, post, labels)

    def refuse_if_changed(self, case: sql.Row, now: Labels, seen: Labels, labels: Labels) -> None:
        for task, label in labels.items():
            if now.get(task) in (seen.get(task), label):
                continue
            did = "Another tab took that label back"
            if task in now:
                same = {"case_id": case.id, "task": task, "label": now[task], "undone": False}
                reviewer = sql.select(self.db, decisions, **same)[-1].reviewer
                did = f"{reviewer or 'Another tab'} labelled this meme '{now[task]}'"
            raise ConflictError(f"{did} meanwhile, so yours was not saved.")

    def _is_repeat(self, post: sql.Row, labels: Labels) -> bool:
        """A client sends a decision again when it has lost the answer."""
        rows = sql.select(self.db, decisions, post=post.number, undone=False)
        latest = {row.task: (row.label, row.reviewer, row.note) for row in rows}
        who = storable(self.actor.reviewer), storable(self.note)
        same = all(latest.get(task) == (label, *who) for task, label in labels.items())
        return same and _agree(labels, post.labels)


@contextmanager
def acting(store: Store, actor: Actor, note: str = "") -> Iterator[Action]:
    """All or nothing."""
    with store.write() as db:
        yield Action(db, actor, note)


def skip(action: Action, case_id: str) -> None:
    case = action.case(case_id)
    action.add(case.id, "skip")
    settle(action.db, case.id, action.cause)


def correct(action: Action, case_id: str, text: str, seen: str | None) -> None:
    """`seen` is the correction that the tab was shown, if there was one."""
    db, case = action.db, action.case(case_id)
    if case.correction == storable(text):
        return
    earlier = sql.select(db, decisions, case_id=case.id, kind="text", undone=False)
    if case.correction not in (None, seen):
        raise ConflictError(
            f"{earlier[-1].reviewer or 'Another tab'} corrected this text meanwhile, to "
            f"“{case.correction}”. Save again to replace that with yours."
        )
    # The page saves at every pause in the typing, and all of that is one correction.
    if earlier and earlier[-1].action == _last_action(db, action.actor.tab):
        action.number = earlier[-1].action
    action.add(case.id, "text", text=text)
    settle(db, case.id, action.cause)


def undo(action: Action) -> Undone:
    """Take back the last thing that this tab did. An erasure cannot be, and is not passed."""
    db = action.db
    if (last := _last_action(db, action.actor.tab)) is None:
        raise UsageError("This tab has nothing to undo. History can change any decision.")
    if not (rows := [x for x in sql.select(db, decisions, action=last) if x.kind in _UNDOABLE]):
        raise UsageError(
            "The last meme was erased, which cannot be undone. History can change any decision."
        )
    sql.update(db, decisions, {"action": last}, undone=True)
    case_ids = list(dict.fromkeys(row.case_id for row in rows))
    for case_id in case_ids:
        action.add(case_id, "undo", undone=True)
        if rows[0].kind == "label" and rows[0].note:
            sql.update(db, cases, {"id": case_id}, note=rows[0].note)
        settle(db, case_id, action.cause._replace(kind="undo"))
    labels = {row.task: row.label for row in rows if row.task}
    return Undone(rows[0].kind, case_ids, labels, all(_is_overridden(db, row) for row in rows))


def save_note(store: Store, case_id: str, note: str) -> None:
    """A draft, which the next decision on the case takes up."""
    with store.database.write() as db:
        sql.update(db, cases, {"id": case_id, "open": True}, note=note)


def tick(store: Store, numbers: Sequence[int], done: bool) -> None:
    with store.write() as db:
        db.execute(posts.update().where(posts.c.number.in_(numbers)).values(done=done))


def _last_action(db: sa.Connection, tab: str) -> int | None:
    query = sa.select(decisions.c.action).filter_by(tab=tab, undone=False)
    return db.scalar(query.order_by(decisions.c.action.desc()).limit(1))


def _is_overridden(db: sa.Connection, row: sql.Row) -> bool:
    if row.kind != "label":
        return False
    same = {"case_id": row.case_id, "kind": "label", "task": row.task, "undone": False}
    return any(later.number > row.number for later in sql.select(db, decisions, **same))


def _agree(labels: Mapping[str, str], others: Mapping[str, str]) -> bool:
    return labels.items() <= others.items()
