"""Find the few known memes that are worth comparing with a query, however many are known."""

from __future__ import annotations

import json
import sqlite3
import weakref
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from memehub_known.signature import Signature

# Candidates by text, and by picture. The newest count too, or a flood could hide an appeal.
_NEAREST, _NEWEST = 48, 16
_MIN_SHARED = 0.3
_MAX_BITS = 12
_PER_SHINGLE = 256  # the newest memes that have it; others are found by a rarer one

_BY_TEXT = """
    SELECT meme, 1.0 * count(*) / sample AS shared
    FROM json_each(:shingles) CROSS JOIN shingles ON hash = value AND meme > coalesce(
        (SELECT meme FROM shingles WHERE hash = value ORDER BY meme DESC LIMIT 1 OFFSET :most), -1)
    GROUP BY meme HAVING shared >= :least ORDER BY shared DESC, sample DESC, meme DESC
"""


class Candidate(NamedTuple):
    number: int
    shared: float  # the share of its shingles that the query has
    bits: int  # between the closest picture hashes

    @property
    def distance(self) -> float:
        return 1 - self.shared + min(self.bits, 24) / 48


class Index:
    """Signatures by number, where a higher one is newer. One thread at a time may use it."""

    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute(
            "CREATE TABLE shingles (hash INTEGER, meme INTEGER, sample INTEGER, "
            "PRIMARY KEY (hash, meme)) WITHOUT ROWID"
        )
        self._hashes = np.zeros((2, 0), np.uint64)  # whole and unframed, then by number
        self._present = np.zeros(0, bool)

    def add(self, signatures: Mapping[int, Signature]) -> None:
        if (last := max(signatures, default=-1)) >= len(self._present):
            room = last + 1 + last // 8 - len(self._present)
            self._hashes = np.pad(self._hashes, ((0, 0), (0, room)))
            self._present = np.pad(self._present, (0, room))
        for number, signature in signatures.items():
            self._hashes[:, number] = signature.hashes[0], signature.hashes[-1]
            self._present[number] = True
        rows = (
            (shingle, number, len(signature.shingles))
            for number, signature in signatures.items()
            for shingle in signature.shingles
        )
        with self._db:
            self._db.executemany("INSERT INTO shingles VALUES (?, ?, ?)", rows)

    def remove(self, number: int, shingles: Sequence[int]) -> None:
        self._present[number], self._hashes[:, number] = False, 0
        with self._db:
            self._db.executemany(
                "DELETE FROM shingles WHERE hash = ? AND meme = ?", ((x, number) for x in shingles)
            )

    def search(
        self, shingles: Sequence[int], hashes: Sequence[int], every: bool = False
    ) -> list[Candidate]:
        """Those with much of the text, or a similar picture: the likeliest, or `every` one."""
        most = None if every else _NEAREST
        asked = {"shingles": json.dumps(shingles), "most": _PER_SHINGLE, "least": _MIN_SHARED}
        shared = dict(self._db.execute(_BY_TEXT, asked))
        numbers = {*list(shared)[:most], *sorted(shared)[-_NEWEST:]}
        bits = np.min([np.bitwise_count(self._hashes ^ np.uint64(x)) for x in hashes], axis=(0, 1))
        near = np.flatnonzero((bits <= _MAX_BITS) & self._present)[::-1]
        nearest = near[np.argsort(bits[near], kind="stable")[:most]]
        numbers.update(nearest.tolist(), near[:_NEWEST].tolist())
        return [Candidate(n, shared.get(n, 0), int(bits[n])) for n in numbers]
