"""Find the few known memes that are worth comparing with a query."""

from __future__ import annotations

import json
import sqlite3
import weakref
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import usearch.index

from memehub_known.signature import Signature

_MOST = 64  # candidates by text, and by each picture hash
_MIN_SHARED = 0.3
_MAX_BITS = 12


class HashIndex:
    """Rows of bytes, numbered as they are added, and searched by the bits that differ."""

    def __init__(self, rows: np.ndarray) -> None:
        # The search is exact, so that no match is missed, and the graph is kept minimal.
        self._index = usearch.index.Index(
            ndim=8 * rows.shape[1], metric="hamming", dtype="b1", connectivity=2, expansion_add=2
        )
        self.add(rows)

    def add(self, rows: np.ndarray) -> None:
        if len(rows):
            self._index.add(len(self._index) + np.arange(len(rows)), rows, threads=1)

    def nearest(self, query: bytes, count: int, within: int) -> list[int]:
        if not len(self._index):
            return []
        vector = np.frombuffer(query, np.uint8).copy()
        found = self._index.search(vector, count, exact=True, threads=1)
        return found.keys[found.distances <= within].tolist()


class Candidate(NamedTuple):
    number: int
    shared: float  # the share of its shingles that the query has
    bits: int  # between the closest picture hashes

    @property
    def distance(self) -> float:
        return 1 - self.shared + min(self.bits, 24) / 48


class Index:
    """Signatures by number. One thread at a time may use it."""

    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute(
            "CREATE TABLE shingles (hash INTEGER, meme INTEGER, sample INTEGER, "
            "PRIMARY KEY (hash, meme)) WITHOUT ROWID"
        )
        self._hashes = np.empty((0, 8), np.uint8)
        self._owners = np.empty(0, np.int64)  # ascending
        self._pictures = HashIndex(self._hashes)

    def add(self, signatures: Mapping[int, Signature]) -> None:
        """Their numbers ascend, from above all earlier ones."""
        with self._db:
            self._db.executemany(
                "INSERT INTO shingles VALUES (?, ?, ?)",
                ((x, n, len(own.shingles)) for n, own in signatures.items() for x in own.shingles),
            )
        owners = [n for n, own in signatures.items() for _ in own.hashes]
        hashes = np.array([x for own in signatures.values() for x in own.hashes], ">u8")
        rows = hashes.view(np.uint8).reshape(-1, 8)
        self._owners = np.concatenate([self._owners, np.array(owners, np.int64)])
        self._hashes = np.concatenate([self._hashes, rows])
        self._pictures.add(rows)

    def remove(self, numbers: Collection[int]) -> None:
        if not numbers:
            return
        with self._db:
            self._db.execute(
                "DELETE FROM shingles WHERE meme IN (SELECT value FROM json_each(?))",
                [json.dumps(list(numbers))],
            )
        kept = ~np.isin(self._owners, list(numbers))
        self._owners, self._hashes = self._owners[kept], self._hashes[kept]
        self._pictures = HashIndex(self._hashes)

    def search(self, shingles: Sequence[int], hashes: Sequence[int]) -> list[Candidate]:
        """Those with much of the text, or a similar picture. The likeliest come first."""
        shared = dict(
            self._db.execute(
                "SELECT meme, 1.0 * count(*) / sample AS shared FROM shingles "
                "WHERE hash IN (SELECT value FROM json_each(?)) "
                "GROUP BY meme HAVING shared >= ? ORDER BY shared DESC, sample DESC LIMIT ?",
                (json.dumps(shingles), _MIN_SHARED, _MOST),
            )
        )
        numbers = set(shared)
        for own in hashes:
            rows = self._pictures.nearest(own.to_bytes(8), _MOST, _MAX_BITS)
            numbers.update(int(self._owners[row]) for row in rows)
        found = [Candidate(n, shared.get(n, 0), self._bits(n, hashes)) for n in sorted(numbers)]
        return sorted(found, key=lambda candidate: candidate.distance)

    def _bits(self, number: int, hashes: Sequence[int]) -> int:
        first, last = self._owners.searchsorted([number, number + 1])
        theirs = self._hashes[first:last].view(">u8").ravel().tolist()
        return min((a ^ b).bit_count() for a in theirs for b in hashes)
