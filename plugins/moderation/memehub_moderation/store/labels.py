"""Which labels a post has. Every change goes through `settle`, which also tells the feed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from memehub import Task
from memehub_moderation.store import feed, spot_checks, sql
from memehub_moderation.store.feed import Cause
from memehub_moderation.store.schema import Labels, cases, decisions, posts

LABELLING = ("label", "appeal", "confirm")


class InForce:
    """What a case's decisions come to."""

    def __init__(self, history: Iterable[Any]) -> None:
        """`history` is rows of `decisions`, oldest first."""
        self.labels: Labels = {}
        self.own: dict[int, Labels] = {}  # by post
        self.disputed: int | None = None  # the first appeal since the case was last decided
        self.first: int | None = None
        self.skipped: int | None = None
        self.correction: str | None = None
        self.last: Any = None
        self.notes: list[str] = []
        self._blocked = False
        for row in history:
            self.notes.append(row.note)
            if row.kind == "label":
                self.first = self.first or row.number
            if not row.undone:
                self._apply(row)

    def labels_of(self, post: int, joined: int) -> Labels:
        """Its own latest decision, or else its case's. A post that came in a dispute has none."""
        if self.disputed and joined >= self.disputed and post not in self.own:
            return {}
        return self.labels | self.own.get(post, {})

    def columns(self, tasks: Sequence[Task]) -> dict[str, Any]:
        """Those of `cases` that follow from it."""
        return {
            "labels": self.labels,
            "open": bool(self.disputed) or not is_finished(tasks, self.labels),
            "disputed": self.disputed,
            "skipped": self.skipped,
            "correction": self.correction,
            "first": self.first,
            "last": self.last and self.last.number,
            "words": sql.folded(self.correction, *dict.fromkeys(self.notes)),
        }

    def _apply(self, row: Any) -> None:
        if row.kind == "label":
            self.labels[row.task] = row.label
            self.own.get(row.post, {}).pop(row.task, None)
            self.last, self.disputed = row, None
        elif row.kind == "appeal":
            self.own.setdefault(row.post, {})[row.task] = row.label
            # Nobody could look at a blocked case again.
            if self.labels and not self.disputed and not self._blocked:
                self.disputed, self.skipped = row.number, None
        elif row.kind == "confirm":
            self.own.setdefault(row.post, {}).pop(row.task, None)
        elif row.kind == "skip":
            self.skipped = row.number
        elif row.kind == "text":
            self.correction = row.text
        elif row.kind == "block":
            self._blocked = True


def settle(
    db: sa.Connection,
    case_id: str,
    cause: Cause | None = None,
    only: int | None = None,
    confirming: bool = False,
) -> None:
    """Bring a case, its posts, its spot checks and the feed up to date with its decisions.

    With no `cause`, posts have joined it. `only` is the one post that can have changed. With
    `confirming`, posts are told of a decision even if it changes none of them.
    """
    query = sa.select(decisions).filter_by(case_id=case_id).order_by(decisions.c.number)
    if only:
        query = query.where((decisions.c.kind != "confirm") | (decisions.c.post == only))
    state, tasks = InForce(db.execute(query)), sql.tasks(db)
    if cause:
        sql.update(db, cases, {"id": case_id}, **state.columns(tasks))
    if not only:
        spot_checks.record_verdicts(db, case_id, state.labels)
    members = sql.select(db, posts, number=only) if only else sql.select(db, posts, case_id=case_id)
    told, changed = defaultdict(list), defaultdict(list)
    for post in members:
        labels, own = state.labels_of(post.number, post.joined), bool(state.own.get(post.number))
        if (labels, own) != (post.labels, post.own):
            changed[_frozen(labels), own].append(post.number)
        if labels != post.labels:
            told[_frozen(post.labels), _frozen(labels)].append(post)
    if confirming and not told:
        for post in members:
            if only or post.labels == state.labels:
                told[_frozen(post.labels), _frozen(post.labels)].append(post)
    for (pairs, own), numbers in changed.items():
        values = {"labels": dict(pairs), "own": own, "harmful": bool(broken(tasks, dict(pairs)))}
        for chunk in sql.chunks(numbers):
            db.execute(posts.update().where(posts.c.number.in_(chunk)).values(values))
    for (before, after), listed in told.items():
        why = cause or _joining(state, bool(before))
        meme = listed[0].meme if only or not cause else case_id
        names = _changed_tasks(tasks, dict(before), dict(after))
        # A repost is told once with all its labels, and so is a decision that changes nothing.
        for task in names[:1] if why.kind == "repost" or before == after else names:
            feed.tell(db, why, case_id, meme, listed, task, dict(before), dict(after))


def broken(tasks: Sequence[Task], labels: Mapping[str, str]) -> Labels:
    """The rules that these labels say are broken, by task."""
    return {task.name: labels[task.name] for task in tasks if labels.get(task.name) in task.harmful}


def is_finished(tasks: Sequence[Task], labels: Mapping[str, str]) -> bool:
    """One harmful label is enough."""
    every = all(task.name in labels for task in tasks)
    return bool(labels) and (every or bool(broken(tasks, labels)))


def message_for(tasks: Sequence[Task], labels: Mapping[str, str]) -> str:
    """What a moderator could send to the member. Empty if no rule is broken."""
    rules = []
    for task in tasks:
        if (label := labels.get(task.name, "")) in task.harmful:
            wording = max(task.descriptions.get(label, ()), key=len, default="").rstrip(".")
            rules.append(f'our rule "{label}" ({wording})' if wording else f'our rule "{label}"')
    return f"A moderator decided that this meme breaks {' and '.join(rules)}." if rules else ""


def _joining(state: InForce, had_labels: bool) -> Cause:
    """A post that had labels comes from another case, because its words were edited."""
    kind = "change" if had_labels else "repost"
    if not state.last:
        return Cause(kind)
    return Cause(kind, state.last.reviewer, state.last.note)


def _changed_tasks(tasks: Sequence[Task], before: Labels, after: Labels) -> list[str]:
    """Or all of them, if none changed. Those with a harmful label come first."""
    names = [name for name in after | before if before.get(name) != after.get(name)] or [*after]
    harmful = [*broken(tasks, after), *broken(tasks, before)]
    return [name for name in dict.fromkeys([*harmful, *names]) if name in names]


def _frozen(labels: Labels) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(labels.items()))
