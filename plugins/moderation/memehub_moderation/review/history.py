"""Every decided meme and settled repost, to search and to change."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pydantic

from memehub.toolkit import count
from memehub_moderation.review import views
from memehub_moderation.review.session import ReviewSession
from memehub_moderation.review.study import first_labelled
from memehub_moderation.store.records import Record

PAGE = 30
_MOST_WORDS = 20
# A phone types curly quotes, and a meme may have either kind.
_STRAIGHT = str.maketrans("\u2018\u2019\u02bc`\u201c\u201d", "''''\"\"")


class Search(pydantic.BaseModel):
    text: str = ""  # each word must be in the meme's words, names, posts or notes
    task: str = ""
    label: str = ""
    reviewer: str = ""
    reposts: bool = False  # only the memes that earlier decisions settled
    offset: pydantic.NonNegativeInt = 0
    shown: list[str] = pydantic.Field([], max_length=PAGE)  # on the screen, and wanted afresh


def history(session: ReviewSession, search: Search) -> dict[str, Any]:
    """Newest first. Settled reposts follow their original, when they are looked for."""
    with session.lock:
        session.backlog.follow()
        records = dict(session.backlog.records)
    # Also those whose labels were undone, since their copies are still kept.
    places = {d: -number for d, record in records.items() if (number := first_labelled(record))}
    reposts = {d: x.repost_of for d, x in records.items() if x.repost_of in places and not x.labels}
    words = search.text.split()[:_MOST_WORDS]
    wanted = {} if search.reposts else dict(places)
    if search.reposts or words:
        wanted |= {digest: places[original or ""] for digest, original in reposts.items()}
    found = [
        digest
        for digest in sorted(wanted, key=wanted.__getitem__)
        if _passes(records[reposts.get(digest) or digest], search)
    ]
    texts = {digest: _searched(session, records[digest]) for digest in found} if words else {}
    for word in words:
        posted, folded = session.store.find_posts(word), _folded(word)
        found = [digest for digest in found if digest in posted or folded in texts[digest]]
    page = found[search.offset : search.offset + PAGE]
    shown = [digest for digest in search.shown if digest in places or digest in reposts]
    followers = Counter(reposts.values())
    actions = Counter(x.action for record in records.values() if (x := record.decision()))
    rows = {d: _row(session, records[d], followers, actions) for d in {*page, *shown}}
    reviewers = {entry.reviewer for record in records.values() for entry in record.entries}
    return {
        "total": len(found),
        "reviewers": sorted(reviewers - {""}),
        "memes": [rows[digest] for digest in page],
        "shown": [rows[digest] for digest in shown],
    }


def _passes(record: Record, search: Search) -> bool:
    if search.label and record.labels.get(search.task) != search.label:
        return False
    return not search.reviewer or any(x.reviewer == search.reviewer for x in record.entries)


def _searched(session: ReviewSession, record: Record) -> str:
    item = session.items.get(record.digest)
    files = [str(meme.file.name) for meme in item.files if meme.file] if item else []
    notes = [entry.note for entry in record.entries]
    words = views.words(session, record.digest)
    return _folded(" ".join([session.name(record.digest), *files, *words, *notes]))


def _row(
    session: ReviewSession,
    record: Record,
    followers: Mapping[str, int],
    actions: Mapping[int, int],
) -> dict[str, Any]:
    digest, last, case = record.digest, record.decision(), []
    inherited = {} if record.labels else session.inherited(digest)
    if inherited and record.repost_of:
        case.append(f"A repost of {session.name(record.repost_of)}.")
    if last and actions[last.action] > 1:
        case.append(f"Labelled together with {count(actions[last.action] - 1, 'other')}.")
    if followers[digest]:
        case.append(f"It settles {count(followers[digest], 'repost')}.")
    return views.card(session, digest) | {
        "posts": views.posts(session, digest),
        "inherited": inherited,
        "case": " ".join(case),
    }


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().translate(_STRAIGHT)
