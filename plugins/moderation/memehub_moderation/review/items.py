"""The cases of a review as the model of the moment sees them, and how alike they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from memehub import Match, Meme, Row
from memehub.toolkit import Entry, text_sketch

_PICTURE_WEIGHT = 0.64
# These only choose what a person is shown together, or what the repost rule looks at again.
_LIKE_PICTURE, _LIKE_TEXT = 0.85, 0.4
_FLOOD_PICTURE, _FLOOD_TEXT, _FLOOD_WORDLESS = 0.8, 0.7, 0.92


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


class Items(dict[str, Item]):
    """By case. Change it only through `put` and `remove`."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._ids: list[str] = []  # by place
        self._free: list[int] = []
        self._pictures = self._texts = np.empty((0, 0), dtype=np.float32)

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
        self[case_id] = item

    def remove(self, case_id: str) -> Item:
        self._free.append(place := self._places.pop(case_id))
        self._pictures[place] = self._texts[place] = 0
        return self.pop(case_id)

    def nearest(self, case_id: str, among: Sequence[str], most: int) -> list[tuple[str, float]]:
        place, others = self._places[case_id], [self._places[other] for other in among]
        picture, text = (rows[others] @ rows[place] for rows in (self._pictures, self._texts))
        likeness = _PICTURE_WEIGHT * picture + (1 - _PICTURE_WEIGHT) * text
        return [(among[at], float(likeness[at])) for at in np.argsort(-likeness)[:most]]

    def possible_reposts(self, case_id: str, most: int = 500) -> list[str]:
        """Those with like text or else a like picture, nearest first. A rule then looks closer."""
        # A screenshot hides the likeness of the picture, and a lack of text that of the text.
        return self._alike(case_id, _LIKE_TEXT, -1, _LIKE_PICTURE)[:most]

    def flood(self, case_id: str) -> list[str]:
        """The others that seem to be copies of it, nearest first."""
        return self._alike(case_id, _FLOOD_TEXT, _FLOOD_PICTURE, _FLOOD_WORDLESS)

    def _alike(self, case_id: str, text: float, picture: float, wordless: float) -> list[str]:
        """The least cosines: of the text and the picture or, with no words, of the picture."""
        place, size = self._places[case_id], len(self._ids)
        if self._texts[place].any():  # texts rule out nearly all, and cost less to compare
            near = np.flatnonzero(self._texts[:size] @ self._texts[place] > text)
        else:
            near = np.flatnonzero(self._pictures[:size] @ self._pictures[place] > wordless)
        pictures, texts = (rows[near] @ rows[place] for rows in (self._pictures, self._texts))
        order = np.argsort(-(pictures + texts), kind="stable")
        return [self._ids[near[at]] for at in order if pictures[at] > picture and near[at] != place]


def _with_row(rows: np.ndarray, place: int, row: np.ndarray) -> np.ndarray:
    if place == len(rows):
        grown = np.zeros((2 * place + 64, len(row)), dtype=np.float32)
        grown[:place, : rows.shape[1]] = rows
        rows = grown
    rows[place] = row
    return rows
