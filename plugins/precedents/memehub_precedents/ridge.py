"""The kernel, and the solver that training and reviews share."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from memehub_precedents.library import Similarities, Vectors


def likeness(similarities: Similarities) -> np.ndarray:
    image, meaning, spelling = similarities
    apart = 3 * _peaked(image) + _peaked(meaning) + 0.4 * spelling
    # High only where picture and text both match, which is where a meme's sense lies.
    return apart + np.exp(1.5 * image + 0.5 * meaning + spelling - 3)


def likeness_between(vectors: Vectors, others: Vectors) -> np.ndarray:
    return np.vstack([likeness(block) for block in vectors.compare(others)])


def _peaked(closeness: np.ndarray) -> np.ndarray:
    """Sharp near a copy and slow to fade, so that both templates and topics count."""
    return np.exp(-3 * np.sqrt(1.0001 - closeness.clip(max=1)))


class Ridge:
    """The inverse of the examples' likeness plus their ridge, kept as `root @ root.T`.

    Making it takes the cube of the examples, and adding or removing one only their square.
    """

    def __init__(self, gram: Iterable[np.ndarray], ridges: np.ndarray, spare: int = 0) -> None:
        """Of the rows of `gram`, only the lower triangle is read. `spare` more may be added."""
        from scipy.linalg import cholesky, lapack

        self.size, self.spare = len(ridges), spare  # a removed example keeps its row, of zeros
        # One array is factorised and inverted in place, since it can take a hundred megabytes.
        root = np.diag(np.r_[ridges, np.ones(spare)].astype(np.float32)).T
        for column, values in enumerate(gram):
            root[: self.size, column] += values
        root = cholesky(root, overwrite_a=True, check_finite=False)
        self._root = lapack.strtri(root, overwrite_c=True)[0]
        self._root[self.size :] = 0

    def solve(self, values: np.ndarray) -> np.ndarray:
        root = self._root[: self.size, : self.size]
        return root @ (root.T @ values.astype(np.float32))

    def diagonal(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self._root, self._root)[: self.size]

    def add(self, to_others: np.ndarray, to_itself: float) -> None:
        """Given its likeness to each earlier example, and to itself with its ridge."""
        solved = self.solve(to_others)
        unexplained = to_itself - to_others @ solved
        self._root[: self.size + 1, self.size] = np.r_[-solved, 1] / np.sqrt(unexplained)
        self.size, self.spare = self.size + 1, self.spare - 1

    def remove(self, row: int) -> None:
        from scipy.linalg import blas

        own = self._root[row] / np.linalg.norm(self._root[row])
        self._root = blas.sger(-1, self._root @ own, own, a=self._root, overwrite_a=True)
        self._root[row] = 0
