"""The memes of a review, as the model of the moment sees them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from memehub.features.duplicates import text_sketch
from memehub.inference.rows import Row
from memehub.media.meme import Meme

_PICTURE, _TEXT = 0.8, 0.6  # their squares sum to 1
_LIKE_PICTURE, _LIKE_TEXT = 0.85, 0.4


@dataclass
class Item:
    meme: Meme  # as it came, without any correction
    place: int  # its row in `Items.vectors`
    read: str  # its text before any correction
    voted: Row  # by the experts alone
    row: Row  # after the rules
    frames: int = 1
    files: dict[str, Meme] = field(default_factory=dict)  # by source; copies are decided once

    @property
    def is_repost(self) -> bool:
        """Whether an earlier decision settles it."""
        return self.row.match is not None and not self.row.needs_review


class Items(dict[str, Item]):
    """By digest, with a vector for each whose dot products say how alike two memes are."""

    def __init__(self) -> None:
        self.digests: list[str] = []  # by place
        self._vectors = np.empty((0, 0), dtype=np.float32)
        self._free: list[int] = []
        self._width = 0  # of the picture's part

    @property
    def vectors(self) -> np.ndarray:
        return self._vectors[: len(self.digests)]

    def locate(self, digest: str, picture: np.ndarray, text: str) -> int:
        sketch = text_sketch(text)
        vector = np.r_[_PICTURE * picture, _TEXT * sketch / max(np.linalg.norm(sketch), 1)]
        if digest in self:
            place = self[digest].place
        else:
            place = self._free.pop() if self._free else len(self.digests)
        if place == len(self._vectors):
            grown = np.zeros((2 * place + 64, len(vector)), dtype=np.float32)
            grown[:place, : self._vectors.shape[1]] = self._vectors
            self._vectors, self._width = grown, len(picture)
        self._vectors[place] = vector
        self.digests[place : place + 1] = [digest]
        return place

    def remove(self, digest: str) -> Item:
        self._free.append(self[digest].place)
        return self.pop(digest)

    def nearest(self, digest: str, among: list[str], most: int) -> list[tuple[str, float]]:
        places = [self[other].place for other in among]
        likeness = (self.vectors @ self.vectors[self[digest].place])[places]
        return [(among[at], float(likeness[at])) for at in np.argsort(-likeness)[:most]]

    def possible_reposts(self, digest: str, most: int = 500) -> list[str]:
        """Those with a like picture or like text, nearest first. A rule then looks closer."""
        own, width = self.vectors[self[digest].place], self._width
        picture = self.vectors[:, :width] @ own[:width] / _PICTURE**2
        text = self.vectors[:, width:] @ own[width:] / _TEXT**2
        # A screenshot hides the likeness of the picture, and a lack of text that of the text.
        like = (text > _LIKE_TEXT) | (picture > _LIKE_PICTURE if not self[digest].read else False)
        places = np.flatnonzero(like)
        places = places[np.argsort(-(picture + text)[places])][:most]
        return [self.digests[place] for place in places if self.digests[place] in self]
