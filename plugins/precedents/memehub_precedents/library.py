"""Stored memes, and how alike other memes are to them in picture, meaning and spelling."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import memehub
from memehub.toolkit import BATCH, count_terms, inverse_frequencies, tfidf

_BLOCK = 128  # memes compared at once
_MOST_RUNS = 200_000
_COMMON = 0.1  # a run is common if it is in more than this share of the texts


class Similarities(NamedTuple):
    """A row per meme and a column per other meme. 1 is the same; 0 is unrelated."""

    image: np.ndarray
    meaning: np.ndarray  # the spelling's, unless the texts were embedded
    spelling: np.ndarray


@dataclass
class Vectors:
    """A row per meme, of at most unit length."""

    images: np.ndarray
    meanings: np.ndarray  # it has no columns unless the texts were embedded
    spellings: Any  # sparse

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: slice | np.ndarray) -> Vectors:
        return Vectors(self.images[rows], self.meanings[rows], self.spellings[rows])

    def joined(self, later: Vectors) -> Vectors:
        from scipy.sparse import vstack

        self.spellings.resize(len(self), later.spellings.shape[1])  # they may bring new runs
        return Vectors(
            np.vstack([self.images, later.images]),
            np.vstack([self.meanings, later.meanings]),
            vstack([self.spellings, later.spellings], "csr"),
        )

    def compare(self, others: Vectors) -> Iterator[Similarities]:
        """In blocks of rows, so that memory does not grow with the square of the memes."""
        for start in range(0, len(self), _BLOCK):
            part = self[start : start + _BLOCK]
            meaning = spelling = others._spelling_closeness(part.spellings)
            if self.meanings.size:
                meaning = part.meanings @ others.meanings.T
            yield Similarities(part.images @ others.images.T, meaning, spelling)

    def _spelling_closeness(self, spellings: Any) -> np.ndarray:
        common, dense, sparse = self._by_run
        if spellings.shape[0] <= BATCH:
            closeness = (spellings @ sparse).toarray()
        else:  # five times as quick, but its import takes a second
            from sklearn.utils.extmath import safe_sparse_dot

            closeness = safe_sparse_dot(spellings, sparse, dense_output=True)
        closeness += spellings[:, common].toarray() @ dense
        return closeness

    @cached_property
    def _by_run(self) -> tuple[np.ndarray, np.ndarray, Any]:
        """The common runs, their rows as a dense matrix, which is far faster, and the rest."""
        by_run = self.spellings.T.tocsr()
        sizes = np.diff(by_run.indptr)
        common = sizes > _COMMON * len(self)
        dense = by_run[common].toarray()
        by_run.data[common.repeat(sizes)] = 0
        by_run.eliminate_zeros()
        return np.flatnonzero(common), dense, by_run


class Library:
    def __init__(self, remembered: dict[str, Any]) -> None:
        """From what `remember` gives."""
        from scipy.sparse import csc_matrix

        spellings, size = remembered["spellings"], len(remembered["texts"])
        self._columns = {run: column for column, run in enumerate(spellings["runs"].splitlines())}
        self._idf, self._size = spellings["idf"], size
        embeddings = remembered["images"], remembered.get("meanings", np.empty((size, 0)))
        # An encoder puts all memes in one narrow cone, so directions are taken from the mean.
        self._centres = [rows.mean(axis=0, dtype=np.float32) for rows in embeddings]
        matrix = csc_matrix(tuple(spellings["matrix"]), shape=(size, len(self._idf)))
        images, meanings = map(_directions, embeddings, self._centres)
        self.vectors = Vectors(images, meanings, matrix.tocsr())

    def vectors_of(self, memes: memehub.Memes, grow: bool = False) -> Vectors:
        """Runs of letters that the library lacks are left out or, with `grow`, added as rare."""
        embedded = self.vectors.meanings.size > 0
        meanings = memes.text_embeddings() if embedded else np.empty((len(memes), 0))
        counts = _count_runs(memes.texts(), self._columns, grow)
        added = np.zeros(len(self._columns) - len(self._idf))
        self._idf = np.r_[self._idf, inverse_frequencies(added, self._size)]
        images, meanings = map(_directions, (memes.image_embeddings(), meanings), self._centres)
        return Vectors(images, meanings, tfidf(counts, self._idf))

    def compare(self, memes: memehub.Memes) -> Iterator[Similarities]:
        return self.vectors_of(memes).compare(self.vectors)


class LibraryExpert(memehub.Expert):
    """Its `learned["memes"]` is what `remember` gives."""

    _opened: tuple[dict[str, Any], Library] | None = None

    @property
    def library(self) -> Library:
        if self._opened is None or self._opened[0] is not self.learned["memes"]:
            self._opened = self.learned["memes"], Library(self.learned["memes"])
        return self._opened[1]

    def load(self, folder: Path) -> None:
        super().load(folder)
        remembered = self.learned["memes"]
        if "spellings" not in remembered:  # format 1 held only the texts
            remembered["spellings"] = _fit_spellings(remembered["texts"])


def remember(memes: memehub.Memes, meaning: bool) -> dict[str, Any]:
    """As plain data, so that loading a model fits nothing."""
    remembered = {
        "images": memes.image_embeddings().astype(np.float16),
        "texts": memes.texts(),
        "spellings": _fit_spellings(memes.texts()),
    }
    if meaning:
        remembered["meanings"] = memes.text_embeddings().astype(np.float16)
    return remembered


def shares(task: memehub.Task, y: np.ndarray) -> np.ndarray:
    """How common each label is; never quite 0."""
    counts = np.bincount(y, minlength=len(task.labels)) + 0.5
    return counts / counts.sum()


def _directions(embeddings: np.ndarray, centre: np.ndarray) -> np.ndarray:
    offsets = np.subtract(embeddings, centre, dtype=np.float32)
    # The floor keeps rounding noise from becoming a direction, as when every text is empty.
    offsets /= np.linalg.norm(offsets, axis=1, keepdims=True).clip(min=0.05)
    return offsets


def _fit_spellings(texts: Sequence[str]) -> dict[str, Any]:
    """TF-IDF over runs of letters, which need no word breaks and survive slips and romanisation."""
    columns: dict[str, int] = {}
    counts = _count_runs(texts, columns, grow=True)
    frequencies = counts.getnnz(axis=0)
    kept = np.sort(np.argsort(-frequencies, kind="stable")[:_MOST_RUNS])
    idf, runs = inverse_frequencies(frequencies[kept], len(texts)), list(columns)
    matrix = tfidf(counts[:, kept], idf).tocsc()
    return {
        "runs": "\n".join(runs[column] for column in kept),  # no run holds a line break
        "idf": idf,
        "matrix": [matrix.data, matrix.indices, matrix.indptr],
    }


def _count_runs(texts: Sequence[str], columns: dict[str, int], grow: bool) -> Any:
    """A sparse row per text. Each distinct word is cut once, since that is most of the work."""
    words: dict[str, int] = {}
    split = (unicodedata.normalize("NFKC", text).casefold().split() for text in texts)
    return count_terms(split, words, grow=True) @ count_terms(map(_runs, words), columns, grow)


def _runs(word: str) -> list[str]:
    # A Chinese character, like an emoji, says about as much as a word.
    sizes = (1, 2, 3) if max(word) >= "\u2600" else (2, 3, 4, 5)
    word = f" {word} "
    runs = [word[i : i + n] for n in sizes for i in range(len(word) - n + 1)]
    return [run for run in runs if run != " "]
