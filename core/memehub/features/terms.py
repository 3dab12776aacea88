"""TF-IDF on sparse rows. scikit-learn takes longer to import than a meme takes to classify."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np


def count_terms(rows: Iterable[list[str]], columns: dict[str, int], grow: bool) -> Any:
    """Terms that `columns` lacks are left out or, with `grow`, added to it."""
    from scipy.sparse import csr_matrix

    found: list[int] = []
    ends = [0]
    for terms in rows:
        if grow:
            found += [columns.setdefault(term, len(columns)) for term in terms]
        else:
            found += [columns[term] for term in terms if term in columns]
        ends.append(len(found))
    ones = np.ones(len(found), np.float32)
    counts = csr_matrix((ones, found, ends), shape=(len(ends) - 1, len(columns)))
    counts.sum_duplicates()
    return counts


def inverse_frequencies(frequencies: np.ndarray, texts: int) -> np.ndarray:
    """From how many of the texts hold each term."""
    return (1 + np.log((1 + texts) / (1 + frequencies))).astype(np.float32)


def tfidf(counts: Any, idf: np.ndarray) -> Any:
    """Rows of unit length. In place, since a large backlog has millions of counts."""
    np.log(counts.data, out=counts.data)
    counts.data += 1
    counts.data *= idf[counts.indices]
    sizes = np.diff(counts.indptr)
    squares = np.add.reduceat(counts.data**2, counts.indptr[:-1][sizes > 0])
    counts.data /= np.sqrt(squares).repeat(sizes[sizes > 0])
    return counts
