"""What goes into the store and what comes out. None of it is ever changed."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from memehub import Meme
from memehub.toolkit import as_webp, decode, limits

Kind = Literal["label", "skip", "text"]

_UNCHANGED_BYTES = 2 * limits.MIB  # a larger file is encoded anew, unless it would lose sound
_LARGEST = (1600, 16_000)


class Author(NamedTuple):
    reviewer: str = ""
    tab: str = ""  # Undo takes back only what the same tab did


@dataclass(frozen=True)
class Post:
    """One place where a meme was seen: a file, or a platform's post."""

    name: str
    post_id: str = ""
    url: str = ""
    path: str = ""
    author: str = ""

    @property
    def identity(self) -> str:
        fields = json.dumps([self.name, self.post_id, self.url, self.path])
        return hashlib.sha256(fields.encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Copy:
    """What is kept of a meme, so that its decision counts after its file is gone."""

    name: str
    text: str  # as read or supplied, without the caption
    supplied: bool
    caption: str
    file_digest: str
    picture: bytes = field(repr=False)

    @classmethod
    def of(cls, meme: Meme, lettering: str) -> Copy:
        data = meme.read()
        if len(data) > _UNCHANGED_BYTES and not (picture := decode(data)).sound:
            data = min(data, as_webp(picture, _LARGEST), key=len)
        supplied = meme.text is not None
        return cls(meme.id, lettering.strip(), supplied, meme.context, meme.digest(), data)


@dataclass(frozen=True)
class KeptMeme:
    name: str
    text: str
    file_digest: str  # of the file that it came as
    meme: Meme


class Change(NamedTuple):
    """With no task and no label, it is a skip."""

    digest: str
    task: str | None
    label: str | None
    seen: str | None = None  # the label that its author was shown
    copy: Copy | None = None
    posts: Sequence[Post] = ()
    conflict: Sequence[str] = ()  # the decided memes whose disagreement it ends


@dataclass(frozen=True)
class SpotCheck:
    chance: float  # of being drawn
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON
    number: int = 0  # set by the store: higher was drawn later
    fair: bool = True  # False if it was drawn from only what a queue had left


@dataclass(frozen=True)
class Arrival:
    """A meme that was seen, and not decided by a person. With a copy, it waits for review."""

    digest: str
    post: Post | None = None
    copy: Copy | None = None
    harm: float | None = None
    repost_of: str | None = None  # the decided meme that settles it
    conflict: Sequence[str] = ()  # the decided memes that disagree about it
    spot_check: SpotCheck | None = None
    unfiltered: bool = False  # the service sends all of its traffic for review


class Entry(NamedTuple):
    """One thing that a person did to a meme."""

    number: int
    digest: str
    task: str | None
    label: str | None
    time: str  # UTC
    reviewer: str
    undone: bool
    note: str
    action: int  # shared by all that one key press did
    kind: Kind


@dataclass(frozen=True, slots=True)
class Record:
    """All that is known of a meme, but for its posts."""

    digest: str
    labels: dict[str, str] = field(default_factory=dict)  # its own that are in force, by task
    entries: tuple[Entry, ...] = ()
    skipped: int | None = None  # the number of the last skip
    text: str | None = None  # the correction in force
    kept: KeptMeme | None = None
    waiting: bool = False  # a service sent it, and it may since have been decided
    harm: float | None = None
    repost_of: str | None = None
    conflict: tuple[str, ...] = ()
    spot_check: SpotCheck | None = None
    erased: bool = False

    def decision(self, task: str | None = None) -> Entry | None:
        """The one in force for that task, or the latest for any."""
        for entry in reversed(self.entries):
            if entry.kind == "label" and not entry.undone and task in (None, entry.task):
                return entry
        return None


@dataclass(frozen=True)
class Undone:
    kind: Kind
    digests: list[str]
    task: str | None
    label: str | None


@dataclass(frozen=True)
class FeedPost:
    name: str
    post_id: str
    url: str
    repost: bool  # of the meme that was decided


@dataclass(frozen=True)
class Event:
    number: int
    kind: Literal["decision", "change", "undo", "erasure", "repost"]
    digest: str
    name: str
    task: str | None
    label: str | None
    previous: str | None
    labels: dict[str, str]  # all that hold for this meme afterwards
    reviewer: str
    time: str
    note: str
    action: int
    repost_of: str | None
    posts: tuple[FeedPost, ...]
