"""The memes of a review as the model of the moment sees them, and how alike they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from memehub import Match, Meme, Row
from memehub.toolkit import Entry, text_sketch
from memehub_moderation.store.records import Post

_PICTURE_WEIGHT = 0.64
# These only choose what a person is shown together, or what the repost rule looks at again.
_LIKE_PICTURE, _LIKE_TEXT = 0.85, 0.4
_FLOOD_PICTURE, _FLOOD_TEXT, _FLOOD_WORDLESS = 0.8, 0.7, 0.92
_LIKENESSES_KEPT = 8


class Ruled(NamedTuple):
    """What the rules add to the experts' vote."""

    match: Match | None = None
    settled: bool = False  # by an earlier decision on the same content
    reasons: tuple[str, ...] = ()
    conflict: tuple[str, ...] = ()  # the decided memes that disagree about it

    @property
    def keys(self) -> tuple[str, ...]:
        """The decided memes that it is like."""
        return (self.match.key, *self.conflict) if self.match else self.conflict


@dataclass
class Item:
    meme: Meme  # as it came
    judged: Meme  # with any correction of its text
    read: str  # its lettering before any correction
    voted: Row  # by the experts alone
    embedding: np.ndarray  # of its picture
    ruled: Ruled = Ruled()
    frames: int = 1
    sound: bool = False
    files: list[Meme] = field(default_factory=list)  # identical ones are decided once

    @cached_property
    def entry(self) -> Entry:
        return Entry(self.judged, self.voted, self.embedding)

    @cached_property
    def unjudged(self) -> bool:
        return self.voted.is_unjudged

    @property
    def posts(self) -> list[Post]:
        return [Post(meme.id, path=meme.source) for meme in self.files]


class Likeness(NamedTuple):
    """Cosines between one meme and each of the others, by place."""

    picture: np.ndarray
    text: np.ndarray  # 0 where either has no lettering


class Items(dict[str, Item]):
    """By digest. Change it only through `put` and `remove`."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._digests: list[str] = []  # by place
        self._free: list[int] = []
        self._pictures = self._texts = np.empty((0, 0), dtype=np.float32)
        self._likenesses: dict[str, Likeness] = {}

    def put(self, digest: str, item: Item) -> None:
        sketch = text_sketch(item.voted.lettering)
        if not item.voted.lettering.strip():
            sketch[:] = 0
        if digest not in self._places:
            self._places[digest] = self._free.pop() if self._free else len(self._digests)
        place = self._places[digest]
        self._digests[place : place + 1] = [digest]
        self._pictures = _with_row(self._pictures, place, item.embedding)
        self._texts = _with_row(self._texts, place, sketch / max(np.linalg.norm(sketch), 1))
        self._likenesses.clear()
        self[digest] = item

    def remove(self, digest: str) -> Item:
        self._free.append(place := self._places.pop(digest))
        self._pictures[place] = self._texts[place] = 0
        self._likenesses.clear()
        return self.pop(digest)

    def nearest(self, digest: str, among: Sequence[str], most: int) -> list[tuple[str, float]]:
        picture, text = self._likeness(digest)
        both = _PICTURE_WEIGHT * picture + (1 - _PICTURE_WEIGHT) * text
        likeness = both[[self._places[other] for other in among]]
        return [(among[at], float(likeness[at])) for at in np.argsort(-likeness)[:most]]

    def possible_reposts(self, digest: str, most: int = 500) -> list[str]:
        """Those with a like picture or like text, nearest first. A rule then looks closer."""
        picture, text = self._likeness(digest)
        # A screenshot hides the likeness of the picture, and a lack of text that of the text.
        like = text > _LIKE_TEXT if self._has_words(digest) else picture > _LIKE_PICTURE
        return self._others(digest, like, picture + text)[:most]

    def flood(self, digest: str) -> list[str]:
        """The others that seem to be copies of it, nearest first."""
        picture, text = self._likeness(digest)
        if self._has_words(digest):
            return self._others(digest, (text > _FLOOD_TEXT) & (picture > _FLOOD_PICTURE), picture)
        return self._others(digest, picture > _FLOOD_WORDLESS, picture)

    def _has_words(self, digest: str) -> bool:
        return bool(self._texts[self._places[digest]].any())

    def _others(self, digest: str, chosen: np.ndarray, likeness: np.ndarray) -> list[str]:
        places = np.flatnonzero(chosen)
        digests = (self._digests[place] for place in places[np.argsort(-likeness[places])])
        return [other for other in digests if other != digest]

    def _likeness(self, digest: str) -> Likeness:
        """Kept, since each key and each poll asks about the same few memes several times."""
        if digest not in self._likenesses:
            if len(self._likenesses) == _LIKENESSES_KEPT:
                del self._likenesses[next(iter(self._likenesses))]
            place, size = self._places[digest], len(self._digests)
            cosines = (rows[:size] @ rows[place] for rows in (self._pictures, self._texts))
            self._likenesses[digest] = Likeness(*cosines)
        return self._likenesses[digest]


def _with_row(rows: np.ndarray, place: int, row: np.ndarray) -> np.ndarray:
    if place == len(rows):
        grown = np.zeros((2 * place + 64, len(row)), dtype=np.float32)
        grown[:place, : rows.shape[1]] = rows
        rows = grown
    rows[place] = row
    return rows
