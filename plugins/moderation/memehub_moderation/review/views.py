"""How the page shows cases and posts, as JSON. Nothing may tell a spot check from another meme."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from memehub import Decision, ReviewReason, Task, UsageError
from memehub_moderation.review.items import Item
from memehub_moderation.review.session import ReviewSession
from memehub_moderation.store import queries, sql
from memehub_moderation.store.labels import broken, message_for
from memehub_moderation.store.schema import Labels, memes, posts

Json = dict[str, Any]

_GRID = 48
_LEAST_LIKENESS = 0.5
_SIMILAR = 3
_POSTS = 5
_HISTORY_PAGE, _TAKE_DOWN_PAGE = 30, 200
# What the experts did not see. Their doubts are left out: a meme with none would be a spot check.
_UNSEEN = {
    ReviewReason.ANIMATION_NOT_COVERED: "Not all of its frames were checked, or are shown.",
    ReviewReason.TEXT_UNREAD: "Some of its text could not be read, so look at the picture.",
    ReviewReason.SOUND_NOT_JUDGED: "Its sound was not judged. Play it before you decide.",
    ReviewReason.EXPERT_FAILED: "An expert failed on this meme.",
}


def cards(session: ReviewSession, case_ids: Iterable[str]) -> list[Json]:
    """What is shown wherever a case is, for those that still exist."""
    with session.store.read() as db:
        return [_card(session, db, case) for case in queries.load(db, list(case_ids)).values()]


def meme(session: ReviewSession, case_id: str) -> Json | None:
    """The case in hand."""
    item, known = session.items[case_id], session.backlog.cases
    with session.store.read() as db:
        if not (case := queries.load(db, [case_id]).get(case_id)):
            return None
        card = _card(session, db, case)
        appealed = (
            sql.select(db, posts, case_id=case_id, own=True)[-_POSTS:] if case.disputed else []
        )
        appeals = [
            {"post": shown, "labels": post.labels}
            | {"entries": [x for x in queries.entries(db, case_id, post.number) if x["only_post"]]}
            for post, shown in zip(appealed, _posts(db, appealed), strict=True)
        ]
        conflict = [] if case.labels else item.conflict or case.conflict or []
        decided = [x for x in known.labels if x != case_id and x in session.items]
        nearest = session.items.nearest(case_id, decided, _SIMILAR)
        similar = [
            x for x, likeness in nearest if likeness >= _LEAST_LIKENESS and x not in conflict
        ]
        return card | {
            "correction": case.correction,
            "note": case.note,
            "frames": item.frames,
            "sound": item.sound,
            "flood": len(session.offers.flood(case_id)),
            "appeals": appeals,
            "conflict": [_precedent(other) for other in cards(session, conflict)],
            "similar": [_precedent(other, noted_only=True) for other in cards(session, similar)],
            "tasks": {t.name: _judgement(t, item.voted.tasks[t.name]) for t in session.tasks},
            "cautions": _cautions(session, case, item, conflict),
            "remarks": _remarks(session, case),
            "votes": _votes(item),
        }


def not_judged(session: ReviewSession) -> list[str]:
    return [case_id for case_id in session.backlog.undecided if session.items[case_id].unjudged]


def skipped(session: ReviewSession) -> list[str]:
    return list(filter(session.backlog.is_undecided, session.backlog.cases.skipped))


def grid(session: ReviewSession, kind: str, in_hand: str | None, tab: str) -> list[Json]:
    """The cases are leased to the tab."""
    order = session.order
    if kind == "skipped":  # first those that hold up the random sample
        found = sorted(skipped(session), key=lambda x: x not in order.gaps)
    elif kind == "not-judged":
        ranking = order.ranking
        found = sorted(not_judged(session), key=lambda x: -((ranking and ranking.harm(x)) or 0))
    elif in_hand and in_hand in session.items:
        others = session.items.nearest(in_hand, session.backlog.undecided, 4 * _GRID)
        alike = [other for other, likeness in others if likeness >= _LEAST_LIKENESS]
        found = [in_hand, *session.offers.flood(in_hand), *alike]
    else:
        raise UsageError("That meme is no longer here.")
    leased = session.offers.of_others(tab)
    free = [case_id for case_id in dict.fromkeys(found) if case_id not in leased][:_GRID]
    granted = session.offers.hold(tab, in_hand, free)
    return cards(session, (case_id for case_id in free if case_id in granted))


def worded(tasks: Sequence[Task], labels: Labels) -> str:
    if rules := [f"“{label}”" for label in broken(tasks, labels).values()]:
        return f"breaks the rule{'s' if rules[1:] else ''} {' and '.join(rules)}"
    if labels.keys() == {task.name for task in tasks if task.harmless}:
        return "breaks no rule"
    return ", ".join(f"{task}: {label}" if tasks[1:] else label for task, label in labels.items())


def history(session: ReviewSession, search: queries.Search) -> Json:
    with session.store.read() as db:
        total, page = queries.history(db, search, _HISTORY_PAGE)
        found = queries.load(db, {case_id for case_id, _ in page})
        shown = {case_id: _card(session, db, case) for case_id, case in found.items()}
        rows = [_history_row(db, found[x], shown[x], number) for x, number in page]
        return {"total": total, "page": _HISTORY_PAGE, "memes": rows, **queries.filters(db)}


def take_down(session: ReviewSession, offset: int, hide_done: bool) -> Json:
    """By author, the most posts first, and those of nobody known last."""
    listed = queries.to_take_down(session.inbox.places)
    with session.store.read() as db:
        every = db.execute(sa.select(*posts.c["author", "number", "done"]).where(listed)).all()
        counts = Counter(post.author for post in every)
        order = sorted(
            (not author, -counts[author], author, number)
            for author, number, done in every
            if not (hide_done and done)
        )
        numbers = [key[-1] for key in order[offset : offset + _TAKE_DOWN_PAGE]]
        page = [sql.select(db, posts, number=number)[0] for number in numbers]
        found = queries.load(db, {post.case_id for post in page})
        rows = [
            shown | _to_take_down(session.tasks, db, found[post.case_id], post)
            for post, shown in zip(page, _posts(db, page), strict=True)
        ]
    return {
        "total": len(every),
        "left": sum(not post.done for post in every),
        "page": _TAKE_DOWN_PAGE,
        "scope": session.inbox.places,
        "authors": [
            {"author": author, "count": counts[author], "posts": list(theirs)}
            for author, theirs in groupby(rows, key=lambda row: row["author"])
        ],
    }


def _to_take_down(tasks: Sequence[Task], db: sa.Connection, case: sql.Row, post: sql.Row) -> Json:
    return {
        "case": case.id,
        "done": post.done,
        "pictured": bool(case.picture_digest),
        "blocked": case.blocked is not None,
        "caption": sql.select(db, memes, digest=post.meme)[0].caption or case.caption,
        "rules": list(broken(tasks, post.labels).values()),
        "message": message_for(tasks, post.labels),
    }


def _card(session: ReviewSession, db: sa.Connection, case: sql.Row) -> Json:
    item = session.items.get(case.id) if case.blocked is None else None
    text, caption = (item.read.strip(), item.meme.context) if item else (case.text, case.caption)
    total, first = queries.posts_of(db, case.id, _POSTS)
    return {
        "case": case.id,
        "id": case.name or case.id[:12],
        "text": text if case.correction is None else case.correction,
        "caption": caption,
        "labels": case.labels,
        "pictured": bool(item or case.picture_digest),
        "blocked": case.blocked is not None,
        "disputed": bool(case.disputed),
        "post_count": total,
        "posts": _posts(db, first),
        "entries": queries.entries(db, case.id) if case.first else [],
    }


def _posts(db: sa.Connection, rows: Sequence[sql.Row]) -> list[Json]:
    offences = queries.offences(db, (post.author for post in rows))
    return [
        {name: getattr(post, name) for name in ("name", "post_id", "url", "author", "path", "time")}
        | {"post": post.number, "offences": offences.get(post.author, 0)}
        for post in rows
    ]


def _history_row(db: sa.Connection, case: sql.Row, card: Json, number: int | None) -> Json:
    row = card | {"key": f"{case.id}/{number}", "case_labels": case.labels}
    about = ["It was erased, and later posts of it still get its label."] if card["blocked"] else []
    if not (post := number and sql.first(db, posts, number=number)):
        return row | {"post": None, "own": False, "repost": False, "about": " ".join(about)}
    is_repost = post.number != case.post
    if post.own:
        about.append("This post was decided by itself.")
    elif is_repost and case.name:
        about.append(f"A repost of {case.name}.")
    if card["post_count"] > 1:
        about.append(f"Posted {card['post_count']:,} times.")
    if case.disputed:
        about.append("The meme waits for a second look.")
    return row | {
        "id": post.name,
        "post": _posts(db, [post])[0],
        "labels": post.labels,
        "own": post.own,
        "repost": is_repost,
        "about": " ".join(about),
        "entries": queries.entries(db, case.id, post.number),
    }


def _precedent(card: Json, noted_only: bool = False) -> Json:
    """With only the decisions that are in force."""
    in_force = {x["task"]: x for x in reversed(card["entries"]) if not x["undone"]}.values()
    return card | {"entries": [entry for entry in in_force if entry["note"] or not noted_only]}


def _judgement(task: Task, decision: Decision) -> Json:
    """A label that nobody judged has no figure, and nor has a benign label beside it."""
    hidden = [*decision.unjudged, *task.harmless] if decision.unjudged else []
    if decision.label is None:
        hidden = list(task.labels)
    shown = {x: p for x, p in decision.probabilities.items() if x not in hidden}
    return {"label": decision.label if decision.label in shown else None, "probabilities": shown}


def _cautions(
    session: ReviewSession, case: sql.Row, item: Item, conflict: Sequence[str]
) -> list[str]:
    reasons = {x for decision in item.voted.tasks.values() for x in decision.review_reasons}
    if item.voted.unread:
        reasons.add(ReviewReason.TEXT_UNREAD)
    lines = [sentence for reason, sentence in _UNSEEN.items() if reason in reasons]
    if "" in conflict:
        lines.append("The other decision is in a data set that the service knows.")
    if conflict or case.labels:
        return lines
    if match := item.match:
        name = "an erased meme" if match.id == match.key[:12] else f"“{match.id}”"
        lines.append(f"It is like {name} ({worded(session.tasks, dict(match.labels))}).")
    if item.reasons:
        lines.append(f"Needs a look: {'; '.join(item.reasons)}.")
    return lines


def _remarks(session: ReviewSession, case: sql.Row) -> list[str]:
    lines = []
    if not case.open:
        lines.append("It is decided. You may change its label, or skip on.")
    elif case.labels and not case.disputed:
        lacking = [task.name for task in session.tasks if task.name not in case.labels]
        lines.append(f"It still needs a label for {' and '.join(lacking)}.")
    elif case.skipped:
        lines.append("It was skipped earlier.")
    if case.id not in session.backlog.files and not case.served:
        lines.append("Its file is gone, so this is the copy that was kept.")
    return lines


def _votes(item: Item) -> list[str]:
    lines = [f"Text that was not read: {item.voted.unread}"] if item.voted.unread else []
    for task, decision in item.voted.tasks.items():
        for expert, probabilities in decision.experts.items():
            label = max(probabilities, key=probabilities.__getitem__)
            percent = min(max(round(100 * probabilities[label]), 1), 99)
            lines.append(f"{task}: {expert} votes {label}, {percent}%")
        lines += [f"{task}: {expert} abstains: {why}" for expert, why in decision.abstained.items()]
    return lines or ["It was not judged. Your decisions teach memehub, once you train."]
