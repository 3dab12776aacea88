"""The cases of a review as the model of the moment sees them, and how alike they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from memehub import Match, Meme, Row
from memehub.toolkit import Entry, text_sketch

_PICTURE_WEIGHT = 0.64
# These only choose what a person is shown together, or what the repost rule looks at again.
_LIKE_PICTURE, _LIKE_TEXT = 0.85, 0.4
_FLOOD_PICTURE, _FLOOD_TEXT, _FLOOD_WORDLESS = 0.8, 0.7, 0.92
_LIKENESSES_KEPT = 8


@dataclass
class Item:
    """A case as the model sees it."""

    meme: Meme  # one of its files, or else its kept copy
    correction: str | None  # of its text, which `voted` took in
    read: str  # its lettering before any correction
    voted: Row  # by the experts alone
    embedding: np.ndarray  # of its picture
    frames: int
    sound: bool
    match: Match | None = None  # the decided meme that it is like
    reasons: tuple[str, ...] = ()  # for review, which the rules add to the vote's
    compared: bool = False  # with the undecided cases that were read before it

    @cached_property
    def judged(self) -> Meme:
        return corrected(self.meme, self.correction)

    @cached_property
    def entry(self) -> Entry:
        return Entry(self.judged, self.voted, self.embedding)

    @cached_property
    def unjudged(self) -> bool:
        return self.voted.is_unjudged

    @property
    def conflict(self) -> list[str]:
        """The decided cases that disagree about it."""
        return [side.key for side in self.match.conflict] if self.match else []

    @property
    def like(self) -> set[str]:
        return {self.match.key, *self.conflict} - {""} if self.match else set()


def corrected(meme: Meme, text: str | None) -> Meme:
    return meme if text is None else replace(meme, text=text)


class Likeness(NamedTuple):
    """Cosines between one meme and each of the others, by place."""

    picture: np.ndarray
    text: np.ndarray  # 0 where either has no lettering


class Items(dict[str, Item]):
    """By case. Change it only through `put` and `remove`."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._ids: list[str] = []  # by place
        self._free: list[int] = []
        self._pictures = self._texts = np.empty((0, 0), dtype=np.float32)
        self._likenesses: dict[str, Likeness] = {}

    def put(self, case_id: str, item: Item) -> None:
        sketch = text_sketch(item.voted.lettering)
        if not item.voted.lettering.strip():
            sketch[:] = 0
        if case_id not in self._places:
            self._places[case_id] = self._free.pop() if self._free else len(self._ids)
        place = self._places[case_id]
        self._ids[place : place + 1] = [case_id]
        self._pictures = _with_row(self._pictures, place, item.embedding)
        self._texts = _with_row(self._texts, place, sketch / max(np.linalg.norm(sketch), 1))
        self._likenesses.clear()
        self[case_id] = item

    def remove(self, case_id: str) -> Item:
        self._free.append(place := self._places.pop(case_id))
        self._pictures[place] = self._texts[place] = 0
        self._likenesses.clear()
        return self.pop(case_id)

    def nearest(self, case_id: str, among: Sequence[str], most: int) -> list[tuple[str, float]]:
        picture, text = self._likeness(case_id)
        both = _PICTURE_WEIGHT * picture + (1 - _PICTURE_WEIGHT) * text
        likeness = both[[self._places[other] for other in among]]
        return [(among[at], float(likeness[at])) for at in np.argsort(-likeness)[:most]]

    def possible_reposts(self, case_id: str, most: int = 500) -> list[str]:
        """Those with a like picture or like text, nearest first. A rule then looks closer."""
        picture, text = self._likeness(case_id)
        # A screenshot hides the likeness of the picture, and a lack of text that of the text.
        like = text > _LIKE_TEXT if self._has_words(case_id) else picture > _LIKE_PICTURE
        return self._others(case_id, like, picture + text)[:most]

    def flood(self, case_id: str) -> list[str]:
        """The others that seem to be copies of it, nearest first."""
        picture, text = self._likeness(case_id)
        if self._has_words(case_id):
            return self._others(case_id, (text > _FLOOD_TEXT) & (picture > _FLOOD_PICTURE), picture)
        return self._others(case_id, picture > _FLOOD_WORDLESS, picture)

    def _has_words(self, case_id: str) -> bool:
        return bool(self._texts[self._places[case_id]].any())

    def _others(self, case_id: str, chosen: np.ndarray, likeness: np.ndarray) -> list[str]:
        places = np.flatnonzero(chosen)
        case_ids = (self._ids[place] for place in places[np.argsort(-likeness[places])])
        return [other for other in case_ids if other != case_id]

    def _likeness(self, case_id: str) -> Likeness:
        """Kept, since each key and each poll asks about the same few memes several times."""
        if case_id not in self._likenesses:
            if len(self._likenesses) == _LIKENESSES_KEPT:
                del self._likenesses[next(iter(self._likenesses))]
            place, size = self._places[case_id], len(self._ids)
            cosines = (rows[:size] @ rows[place] for rows in (self._pictures, self._texts))
            self._likenesses[case_id] = Likeness(*cosines)
        return self._likenesses[case_id]


def _with_row(rows: np.ndarray, place: int, row: np.ndarray) -> np.ndarray:
    if place == len(rows):
        grown = np.zeros((2 * place + 64, len(row)), dtype=np.float32)
        grown[:place, : rows.shape[1]] = rows
        rows = grown
    rows[place] = row
    return rows
