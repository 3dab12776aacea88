"""The labelled memes, and how alike other memes are to them."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

import memehub

_CELLS = 4_000_000  # of one block of similarities


class Likeness(NamedTuple):
    """A row per meme and a column per labelled meme. 1 is the same; 0 is unrelated."""

    image: np.ndarray
    meaning: np.ndarray
    spelling: np.ndarray


def remember(memes: memehub.Memes) -> dict[str, Any]:
    return {
        "images": memes.image_embeddings().astype(np.float16),
        "meanings": memes.text_embeddings().astype(np.float16),
        "texts": memes.texts(),
    }


class Library:
    def __init__(self, remembered: dict[str, Any]) -> None:
        self.remembered = remembered

    def compare(self, memes: memehub.Memes, among: Any = slice(None)) -> Iterator[Likeness]:
        """In blocks of rows, so that memory does not grow with the square of the memes."""
        images, meanings = (space.among(among) for space in self._spaces)
        transform, spellings = _spellings(tuple(self.remembered["texts"]))
        if not isinstance(among, slice):
            spellings = spellings[:, among]
        step = max(_CELLS // spellings.shape[1], 1)
        for start in range(0, len(memes), step):
            part = memes[start : start + step]
            yield Likeness(
                images.closeness(part.image_embeddings()),
                meanings.closeness(part.text_embeddings()),
                (transform(part.texts()) @ spellings).toarray(),
            )

    @cached_property
    def _spaces(self) -> list[_Space]:
        return [_Space.of(self.remembered[kind]) for kind in ("images", "meanings")]


class _Space(NamedTuple):
    """Directions from the mean, since an encoder puts all memes in one narrow cone."""

    mean: np.ndarray
    directions: np.ndarray

    @classmethod
    def of(cls, stored: np.ndarray) -> _Space:
        rows = stored.astype(np.float32)
        return cls(mean := rows.mean(axis=0), _directions(rows - mean))

    def among(self, chosen: Any) -> _Space:
        return _Space(self.mean, self.directions[chosen])

    def closeness(self, others: np.ndarray) -> np.ndarray:
        return (_directions(others - self.mean) @ self.directions.T).clip(max=1)


def _directions(offsets: np.ndarray) -> np.ndarray:
    # The floor keeps rounding noise from becoming a direction, as when every text is empty.
    return offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(min=0.05)


class LibraryExpert(memehub.Expert):
    _library: Library | None = None

    @property
    def library(self) -> Library:
        if self._library is None or self._library.remembered is not self.learned["memes"]:
            self._library = Library(self.learned["memes"])
        return self._library


def shares(task: memehub.Task, y: np.ndarray) -> np.ndarray:
    """How common each label is; never quite 0."""
    counts = np.bincount(y, minlength=len(task.labels)) + 0.5
    return counts / counts.sum()


@lru_cache(maxsize=1)  # both experts of a model hold the same texts
def _spellings(texts: tuple[str, ...]) -> tuple[Callable[[list[str]], Any], Any]:
    """Runs of letters need no word breaks, and survive OCR slips and romanised spellings."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectoriser = TfidfVectorizer(
        analyzer=_runs, sublinear_tf=True, max_features=200_000, dtype=np.float32
    )
    # One more text, so that there is a vocabulary even when every meme is blank.
    matrix = vectoriser.fit_transform([*texts, "?"])[:-1]
    return vectoriser.transform, matrix.T.tocsr()


def _runs(text: str) -> list[str]:
    runs = []
    for word in unicodedata.normalize("NFKC", text).casefold().split():
        # A Chinese character, like an emoji, says about as much as a word.
        sizes = (1, 2, 3) if max(word) >= "\u2600" else (2, 3, 4, 5)
        word = f" {word} "
        runs += [word[i : i + n] for n in sizes for i in range(len(word) - n + 1)]
    return [run for run in runs if run != " "]
