"""Every decided meme, to search and to change."""

from __future__ import annotations

import unicodedata
from typing import Any

import pydantic

from memehub.review import views
from memehub.review.session import ReviewSession

PAGE = 30


class Search(pydantic.BaseModel):
    text: str = ""  # each word must be in the meme's text or name
    task: str = ""
    label: str = ""
    reviewer: str = ""
    reposts: bool = False  # instead, the memes that earlier decisions settled
    digest: str = ""  # instead, this one meme
    offset: pydantic.NonNegativeInt = 0


def history(session: ReviewSession, search: Search) -> dict[str, Any]:
    """Newest first."""
    contents = session.contents()
    # Also those whose labels were undone, since their copies are still kept.
    labelled = [digest for digest, own in contents.entries.items() if any(x.task for x in own)]
    if search.digest:
        digests = [search.digest] if search.digest in contents.entries else []
    elif search.reposts:
        digests = [d for d, x in session.items.items() if x.is_repost and d not in contents.labels]
    else:
        digests = sorted(labelled, key=lambda d: -contents.entries[d][-1].number)
    words, found = _folded(search.text).split(), []
    for digest in digests:
        card, entries = views.card(session, digest, contents), contents.entries.get(digest, ())
        match = session.items[digest].row.match if search.reposts else None
        labels = match.labels if match else card["labels"]
        if (
            all(word in _folded(f"{card['id']} {card['text']}") for word in words)
            and (not search.label or labels.get(search.task) == search.label)
            and (not search.reviewer or any(own.reviewer == search.reviewer for own in entries))
        ):
            found.append((card, entries, match))
    return {
        "total": len(found),
        "reviewers": sorted({x.reviewer for own in contents.entries.values() for x in own} - {""}),
        "memes": [
            card
            | {
                "entries": [entry._asdict() for entry in reversed(entries) if entry.task],
                "repost": match and f"A repost of {match.id}: {', '.join(match.labels.values())}",
            }
            for card, entries, match in found[search.offset : search.offset + PAGE]
        ],
    }


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
