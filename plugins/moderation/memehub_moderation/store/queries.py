"""What pages, exports and the repost rule ask the store."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pydantic
import sqlalchemy as sa

from memehub_moderation.store import sql
from memehub_moderation.store.labels import LABELLING
from memehub_moderation.store.schema import (
    IS_MARKED,
    Labels,
    cases,
    checks,
    decisions,
    memes,
    places,
    posts,
)

# A case with the words of its first meme.
_WITH_WORDS = cases.join(memes, memes.c.digest == cases.c.id)
CASES = sa.select(cases, *memes.c["file_digest", "text", "supplied", "caption"]).select_from(
    _WITH_WORDS
)
_BY_ID = CASES.where(cases.c.id.in_(sa.bindparam("ids", expanding=True)))
_FIRST_POSTS = (
    sa.select(posts)
    .where(posts.c.case_id == sa.bindparam("case_id"))
    .order_by(posts.c.number)
    .limit(sa.bindparam("most"))
)
DECIDED = cases.c.labels != {}
_OPEN, _DONE = cases.c.open == sa.true(), cases.c.open == sa.false()
KEPT = cases.c.picture_digest != ""

_MOST_LEARNED = 3000  # decided cases from outside the inputs, which shape the order
_MOST_WORDS = 20
_MOST_WORDLESS = 4


@dataclass
class Cases:
    """Those that concern a page, at one revision of the store."""

    open: set[str]  # they need a person
    kept: set[str] = field(default_factory=set)  # they have a copy
    labels: dict[str, Labels] = field(default_factory=dict)  # to learn from, oldest first
    counted: list[str] = field(default_factory=list)  # those of them that are the page's own
    skipped: dict[str, int] = field(default_factory=dict)
    disputed: set[str] = field(default_factory=set)
    corrections: dict[str, str] = field(default_factory=dict)
    checks: Sequence[str] = ()  # a service's undecided spot checks, oldest first


class Search(pydantic.BaseModel):
    text: str = ""  # each word must be in the post's words, names, addresses or notes
    task: str = ""
    label: str = ""
    reviewer: str = ""
    author: str = ""
    folder: str = ""
    post: int = pydantic.Field(0, ge=0, lt=2**62)
    reposts: bool = False  # only the posts that an earlier decision settled
    offset: int = pydantic.Field(0, ge=0, lt=2**31)


def load(db: sa.Connection, case_ids: Collection[str]) -> dict[str, sql.Row]:
    """Rows of `CASES` in that order, of those that exist."""
    found = {x.id: x for chunk in sql.chunks(case_ids) for x in db.execute(_BY_ID, {"ids": chunk})}
    return {case_id: found[case_id] for case_id in case_ids if case_id in found}


def in_inputs(inputs: Collection[str]) -> sa.ColumnElement[bool]:
    return posts.c.number.in_(sa.select(places.c.post).where(places.c.place.in_(inputs)))


def to_take_down(inputs: Collection[str]) -> sa.ColumnElement[bool]:
    harmful = posts.c.harmful == sa.true()
    return harmful & in_inputs(inputs) if inputs else harmful


def cases_for(db: sa.Connection, inputs: Collection[str], files: int) -> Cases:
    """Every open case, the decided ones in these inputs, and the latest decided elsewhere.

    `files` is how many the inputs have, so that one query usually finds all that are decided.
    """
    found = Cases(set(db.scalars(sa.select(cases.c.id).where(_OPEN))))
    names = "id", "first", "labels", "picture_digest", "skipped", "disputed", "correction"
    columns = sa.select(*cases.c[names], _is_counted(inputs)).where(cases.c.blocked.is_(None))
    latest = columns.where(cases.c.first > 0).order_by(cases.c.first.desc())
    rows = [*db.execute(latest.limit(_MOST_LEARNED + files))]
    if len(rows) == _MOST_LEARNED + files:
        ours = cases.c.id.in_(sa.select(posts.c.case_id).where(in_inputs(inputs)))
        # With a sum, the database does not go through every decided case by its index.
        older = columns.where(cases.c.first + 0 < rows[-1].first)
        more = {row.id: row for wanted in (ours, _OPEN) for row in db.execute(older.where(wanted))}
        rows += sorted(more.values(), key=lambda row: -row.first)
    rows += [row for row in db.execute(columns.where(IS_MARKED)) if row.first is None]
    for case_id, _, labels, picture, skipped, disputed, correction, counted in reversed(rows):
        if labels:
            found.labels[case_id] = labels
        if labels and counted:
            found.counted.append(case_id)
        if picture:
            found.kept.add(case_id)
        if skipped:
            found.skipped[case_id] = skipped
        if disputed:
            found.disputed.add(case_id)
        if correction is not None:
            found.corrections[case_id] = correction
    if sql.setting(db, "served"):
        found.kept.update(db.scalars(sa.select(cases.c.id).where(_OPEN, KEPT)))
        due = sa.select(checks.c.case_id).join(cases, cases.c.id == checks.c.case_id)
        found.checks = db.scalars(due.where(_OPEN).order_by(checks.c.time, checks.c.number)).all()
    return found


def progress(db: sa.Connection, inputs: Collection[str]) -> dict[str, int]:
    """The decided cases, the further posts that they cover, and the posts left to take down."""

    def count(table: sa.FromClause, *where: sa.ColumnElement[bool]) -> int:
        return db.scalar(sa.select(sa.func.count()).select_from(table).where(*where)) or 0

    with_cases = posts.join(cases, cases.c.id == posts.c.case_id)
    if inputs:
        decided = count(cases, _DONE, _is_counted(inputs))
        in_place = sa.exists().where(places.c.post == posts.c.number, places.c.place.in_(inputs))
        covered = count(with_cases, _DONE, cases.c.served | in_place)
    else:
        decided, covered = count(cases, _DONE), count(posts) - count(with_cases, _OPEN)
    take_down = count(posts, to_take_down(inputs), ~posts.c.done)
    return {"decided": decided, "reposts": max(covered - decided, 0), "take_down": take_down}


def in_reading_order(db: sa.Connection) -> Sequence[str]:
    """Open cases with a copy. Repeats of a wording come last, so that a flood holds nothing up."""
    repeat = sa.func.row_number().over(partition_by=memes.c.words, order_by=cases.c.post)
    query = sa.select(cases.c.id).select_from(_WITH_WORDS).order_by(repeat, cases.c.post)
    return db.scalars(query.where(_OPEN, KEPT)).all()


def worded_alike(db: sa.Connection, case_id: str) -> list[str]:
    """The waiting cases that share most of its words, or the latest that have none as it has."""
    words = {word for meme in sql.select(db, memes, digest=case_id) for word in meme.words.split()}
    query = sa.select(cases.c.id, memes.c.words).select_from(_WITH_WORDS).where(_OPEN, KEPT)
    if not words:
        wordless = query.where(memes.c.words == "").order_by(cases.c.post.desc())
        return list(db.scalars(wordless.limit(_MOST_WORDLESS)))
    return [
        x for x, theirs in db.execute(query) if 2 * len(words & set(theirs.split())) > len(words)
    ]


def changed_since(db: sa.Connection, number: int) -> set[str]:
    """The cases whose labels may have changed after that decision."""
    later = decisions.c.number > number, decisions.c.kind.not_in(["skip", "text", "confirm"])
    return set(db.scalars(sa.select(decisions.c.case_id).where(*later)))


def posts_of(db: sa.Connection, case_id: str, most: int) -> tuple[int, Sequence[sql.Row]]:
    """How many it has, and the first of them."""
    first = db.execute(_FIRST_POSTS, {"case_id": case_id, "most": most}).all()
    counted = sa.select(sa.func.count()).where(posts.c.case_id == case_id)
    return len(first) if len(first) < most else db.scalar(counted) or 0, first


def entries(db: sa.Connection, case_id: str, post: int | None = None) -> list[dict[str, Any]]:
    """The case's decisions and those on that post, newest first."""
    ours = (decisions.c.kind == "label") | (decisions.c.post == post if post else sa.false())
    query = sa.select(decisions).where(decisions.c.kind.in_(LABELLING), ours)
    rows = db.execute(query.filter_by(case_id=case_id).order_by(decisions.c.number.desc()))
    shown = "task", "label", "reviewer", "time", "note", "undone"
    return [
        {x: getattr(row, x) for x in shown} | {"only_post": row.kind != "label"} for row in rows
    ]


def offences(db: sa.Connection, authors: Iterable[str]) -> dict[str, int]:
    """How many of each one's posts broke a rule."""
    if not (named := set(authors) - {""}):
        return {}
    query = sa.select(posts.c.author, sa.func.count()).group_by(posts.c.author)
    rows = db.execute(query.where(to_take_down(()), posts.c.author.in_(named)))
    return dict(rows.all())


def history(db: sa.Connection, search: Search, most: int) -> tuple[int, Sequence[Any]]:
    """The total, and one page of cases' ids with posts' numbers. Newest first."""
    joined = _WITH_WORDS.outerjoin(posts, posts.c.case_id == cases.c.id)
    # Also those whose labels were undone, since their copies are still kept.
    query = sa.select(cases.c.id, posts.c.number).select_from(joined).where(cases.c.first > 0)
    is_repost = (posts.c.number != cases.c.post) & ~posts.c.own
    if search.reposts:
        query = query.where(is_repost)
    elif not (search.text.strip() or search.author or search.folder or search.post):
        query = query.where(posts.c.number.is_(None) | ~is_repost)
    for word in sql.folded(search.text).split()[:_MOST_WORDS]:
        columns = posts.c.words, cases.c.words, memes.c.words
        query = query.where(sa.or_(*(x.contains(word, autoescape=True) for x in columns)))
    if search.label:
        labels = sa.func.coalesce(posts.c.labels, cases.c.labels)
        in_use = db.scalars(sa.union(sa.select(cases.c.labels), sa.select(posts.c.labels)))
        query = query.where(labels.in_([x for x in in_use if x.get(search.task) == search.label]))
    if search.reviewer:
        theirs = sa.select(decisions.c.case_id).filter_by(reviewer=search.reviewer)
        query = query.where(cases.c.id.in_(theirs.where(decisions.c.kind.in_(LABELLING))))
    if search.author:
        query = query.where(posts.c.author == search.author)
    if search.folder:
        query = query.where(in_inputs([search.folder]))
    if search.post:
        query = query.where(posts.c.number == search.post)
    total = db.scalar(sa.select(sa.func.count()).select_from(query.subquery())) or 0
    query = query.order_by(cases.c.first.desc(), posts.c.number)
    return total, db.execute(query.offset(search.offset).limit(most)).all()


def filters(db: sa.Connection) -> dict[str, list[str]]:
    """What the history can be filtered by."""
    choices = {
        "reviewers": sa.select(decisions.c.reviewer),
        "authors": sa.select(posts.c.author).where(posts.c.labels != {}),
        "folders": sa.select(places.c.place),
    }
    return {name: sorted(set(db.scalars(x.distinct())) - {""}) for name, x in choices.items()}


def sharing_a_file(db: sa.Connection, case_id: str) -> set[str]:
    """The other cases that have one of its files, with other words."""
    files = sa.select(memes.c.file_digest).filter_by(case_id=case_id).correlate(None)
    found = db.scalars(sa.select(memes.c.case_id).where(memes.c.file_digest.in_(files)))
    return set(found) - {case_id}


def representative(db: sa.Connection) -> dict[str, Labels]:
    """Decided spot checks, and the cases of a folder or a day's stream that was reviewed whole."""
    days = sa.select(cases.c.stream_day).where(cases.c.stream_day.is_not(None)).distinct()
    finished = set(db.scalars(days)).difference(db.scalars(days.where(~DECIDED)))
    whole_days = [day for day in finished if not sql.setting(db, f"dropped on {day}")]
    drawn = cases.c.id.in_(sa.select(checks.c.case_id))
    fair = cases.c.whole | drawn | cases.c.stream_day.in_(whole_days)
    rows = db.execute(sa.select(cases.c.id, cases.c.labels).where(DECIDED, fair))
    return dict(rows.all())


def _is_counted(inputs: Collection[str]) -> sa.ColumnElement[bool]:
    """Whether a case counts in a page's progress: it does so after its files are deleted too."""
    if not inputs:
        return sa.true()
    seen = sa.exists().where(posts.c.case_id == cases.c.id, places.c.post == posts.c.number)
    # With `concat`, SQLite goes from the case to its posts, and not through every post of a place.
    return cases.c.served | seen.where(places.c.place.concat("").in_(inputs))
