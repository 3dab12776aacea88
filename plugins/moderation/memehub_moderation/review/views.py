"""How the page shows a meme, as JSON. Nothing here may tell a spot check from another meme."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from memehub import Decision, ReviewReason, Task
from memehub.toolkit import examples
from memehub_moderation.review.items import Item
from memehub_moderation.review.session import ReviewSession

_GRID = 48
_LEAST_LIKENESS = 0.5
_SIMILAR = 3
_POSTS = 5
# What the experts did not see. Their doubts are left out: a meme with none would be a spot check.
_UNSEEN = {
    ReviewReason.ANIMATION_NOT_COVERED: "Not all of its frames were checked, or are shown.",
    ReviewReason.SOUND_NOT_JUDGED: "Its sound was not judged. Play it before you decide.",
    ReviewReason.EXPERT_FAILED: "An expert failed on this meme.",
}


def card(session: ReviewSession, digest: str) -> dict[str, Any]:
    """What is shown wherever the meme is."""
    item, record = session.items.get(digest), session.backlog.record(digest)
    text, caption = words(session, digest)
    return {
        "digest": digest,
        "id": session.name(digest),
        "text": text,
        "caption": caption,
        "labels": record.labels,
        "pictured": bool(item or record.kept),
        "entries": [x._asdict() for x in reversed(record.entries) if x.kind == "label"],
    }


def words(session: ReviewSession, digest: str) -> tuple[str, str]:
    """Its lettering, as corrected, and its caption."""
    record, text, caption = session.backlog.record(digest), "", ""
    if item := session.items.get(digest):
        text, caption = item.read.strip(), item.meme.context
    elif record.kept:
        text, caption = record.kept.text, record.kept.meme.context
    return text if record.text is None else record.text, caption


def posts(session: ReviewSession, digest: str) -> list[dict[str, str]]:
    found = session.store.posts([digest], _POSTS)[digest]
    return [{"post_id": x.post_id, "url": x.url} for x in found if x.post_id or x.url]


def meme(session: ReviewSession, digest: str) -> dict[str, Any]:
    item, records = session.items[digest], session.backlog.records
    decided = [d for d, x in records.items() if x.labels and d != digest and d in session.items]
    conflict = () if session.backlog.is_decided(digest) else item.ruled.conflict
    nearest = session.items.nearest(digest, decided, _SIMILAR)
    similar = [d for d, likeness in nearest if likeness >= _LEAST_LIKENESS and d not in conflict]
    return card(session, digest) | {
        "correction": session.backlog.record(digest).text,
        "posts": posts(session, digest),
        "frames": item.frames,
        "sound": item.sound,
        "flood": len(session.offers.flood(digest)),
        "conflict": [_precedent(session, other) for other in conflict if other in records],
        "similar": [_precedent(session, other, noted_only=True) for other in similar],
        "tasks": {t.name: _judgement(t, item.voted.tasks[t.name]) for t in session.tasks},
        "cautions": _cautions(item, sum(other in records for other in conflict)),
        "remarks": _remarks(session, digest),
        "votes": _votes(item),
    }


def look_alikes(session: ReviewSession, digest: str, tab: str) -> list[dict[str, Any]]:
    """The meme, its flood, and then the undecided memes most like it."""
    others = session.items.nearest(digest, session.backlog.standing().undecided, 4 * _GRID)
    alike = [other for other, likeness in others if likeness >= _LEAST_LIKENESS]
    return _grid(session, [digest, *session.offers.flood(digest), *alike], digest, tab)


def not_judged(session: ReviewSession, digest: str | None, tab: str) -> list[dict[str, Any]]:
    digests = unjudged(session)
    if findings := session.study.findings:
        digests.sort(key=lambda other: -(findings.ranking.harm(other) or 0))
    return _grid(session, digests, digest, tab)


def skipped_grid(session: ReviewSession, digest: str | None, tab: str) -> list[dict[str, Any]]:
    digests = sorted(skipped(session), key=lambda other: other not in session.study.gaps)
    return _grid(session, digests, digest, tab)


def skipped(session: ReviewSession) -> list[str]:
    records = session.backlog.records.items()
    return [d for d, record in records if record.skipped and session.backlog.is_open(d)]


def unjudged(session: ReviewSession) -> list[str]:
    return [d for d in session.backlog.standing().undecided if session.items[d].unjudged]


def _grid(
    session: ReviewSession, digests: Sequence[str], in_hand: str | None, tab: str
) -> list[dict[str, Any]]:
    leased = session.store.leased(tab)
    free = [digest for digest in dict.fromkeys(digests) if digest not in leased][:_GRID]
    granted = session.offers.hold(tab, in_hand, free)
    return [card(session, digest) for digest in free if digest in granted]


def _precedent(session: ReviewSession, digest: str, noted_only: bool = False) -> dict[str, Any]:
    """With only the decisions that are in force."""
    record = session.backlog.record(digest)
    in_force = filter(None, map(record.decision, record.labels))
    entries = [entry._asdict() for entry in in_force if entry.note or not noted_only]
    return card(session, digest) | {"entries": entries}


def _judgement(task: Task, decision: Decision) -> dict[str, Any]:
    """A label that nobody judged has no figure, and nor has a benign label beside it."""
    unjudged, label, note = list(decision.unjudged), decision.label, ""
    shown = {x: p for x, p in decision.probabilities.items() if x not in unjudged}
    if label is None:
        shown = {}
        why = "; ".join(dict.fromkeys(decision.abstained.values()))
        note = f"Not judged{f' ({why})' if why else ''}. Your decisions teach it, once you train."
    elif unjudged:
        shown = {x: p for x, p in shown.items() if x not in task.harmless}
        label = None if label in task.harmless else label
        note = "It cannot judge some labels yet. Your decisions teach it, once you train."
    elif shown[label] < max(shown.values()):
        note = f"“{label}” is suggested, since the labels on its side are likelier together."
    return {"label": label, "probabilities": shown, "unjudged": unjudged, "note": note}


def _cautions(item: Item, sides: int) -> list[str]:
    """`sides` is how many of the decisions that conflict over it are in the store."""
    reasons = {x for decision in item.voted.tasks.values() for x in decision.review_reasons}
    lines = [sentence for reason, sentence in _UNSEEN.items() if reason in reasons]
    if item.voted.unread:
        lines.append(f"Some text was not read: {item.voted.unread}")
    if sides == 1:
        lines.append("The other decision is in a data set that the service knows.")
    match = item.ruled.match
    if match and not item.ruled.conflict:
        lines.append(
            f"It is like {match.id}, which is labelled {', '.join(match.labels.values())}."
        )
    if item.ruled.reasons and not item.ruled.conflict:
        lines.append(f"Needs a look: {'; '.join(item.ruled.reasons)}.")
    return lines


def _remarks(session: ReviewSession, digest: str) -> list[str]:
    item, record, lines = session.items[digest], session.backlog.record(digest), []
    if session.backlog.is_decided(digest):
        lines.append("It is decided. You may change its label, or skip on.")
    elif record.labels:
        lines.append("It still lacks a label for some task.")
    elif record.skipped:
        lines.append("It was skipped earlier.")
    if not item.files and not record.waiting:
        lines.append("Its file is gone, so this is the copy that was kept.")
    if copies := [file.id for file in item.files[1:]]:
        lines.append(f"Your label also goes to its identical copies: {examples(copies)}")
    return lines


def _votes(item: Item) -> list[str]:
    lines = []
    for task, decision in item.voted.tasks.items():
        for expert, probabilities in decision.experts.items():
            label = max(probabilities, key=probabilities.__getitem__)
            percent = min(max(round(100 * probabilities[label]), 1), 99)
            lines.append(f"{task}: {expert} votes {label}, {percent}%")
        lines += [f"{task}: {expert} abstains: {why}" for expert, why in decision.abstained.items()]
    return lines or ["No expert voted."]
