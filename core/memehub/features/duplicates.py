"""Which memes are the same meme, and which are unlike any other."""

from __future__ import annotations

import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from memehub.features.extractor import Features
from memehub.media.meme import Meme
from memehub.progress import tracked

_SKETCH = 512
_SAME_TEXT, _SAME_PIXELS, _SAME_EMBEDDING = 0.7, 0.95, 0.91
_OUTLIER_SHARE = 0.01  # of ordinary memes, this many get called unlike the rest
_SAMPLE = 10_000  # memes that are enough to tell how near the nearest usually is
_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Signatures:
    """Enough of each meme to know it again after resizing, cropping or another OCR."""

    digests: np.ndarray
    thumbnails: np.ndarray
    sketches: np.ndarray  # of the text
    embeddings: np.ndarray  # of the image; it has no columns where there is no encoder

    @classmethod
    def of(
        cls, memes: Sequence[Meme], letterings: Sequence[str], features: Features, embed: bool
    ) -> Signatures:
        embeddings = features.image_embeddings(memes) if embed else np.empty((len(memes), 0))
        texts = map(Meme.with_caption, memes, letterings)
        return cls(
            np.array([meme.digest() for meme in memes], dtype="S64"),
            np.array([features.thumbnail(meme) for meme in memes], dtype=np.uint8),
            np.array([text_sketch(text) for text in texts], dtype=np.int8),
            embeddings.astype(np.float16),
        )

    @classmethod
    def none(cls) -> Signatures:
        return cls(np.empty(0, dtype="S64"), *np.empty((3, 0, 0)))

    def __len__(self) -> int:
        return len(self.digests)

    def take(self, rows: np.ndarray) -> Signatures:
        parts = self.digests, self.thumbnails, self.sketches, self.embeddings
        return Signatures(*(part[rows] for part in parts))

    @property
    def embedded(self) -> bool:
        return self.embeddings.shape[1] > 0

    @cached_property
    def centre(self) -> np.ndarray:
        return self._units[2].mean(axis=0)

    def matches(self, others: Signatures) -> Iterator[np.ndarray]:
        """For each meme, the others that are the same file, or a like picture with like text."""
        for rows in _blocks(len(self), len(others)):
            among, _, sure = self._compare(rows, others)
            for digest, found in zip(self.digests[rows], sure, strict=True):
                yield np.union1d(among[found], others._by_digest.get(digest, [])).astype(np.int64)

    def copies(self, probes: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Two numbers per meme: one that all its look-alikes share, and one for its sure copies.

        With `probes`, only that many memes are compared with the rest, which finds the large sets.
        """
        alike = sure = np.unique(self.digests, return_inverse=True)[1]
        asked = np.arange(len(self))[:: len(self) // probes + 1 if probes else 1]
        blocks = list(_blocks(len(asked), len(self)))
        for block in tracked(blocks, "Finding duplicates", len(blocks)):
            among, alike_pairs, sure_pairs = self._compare(rows := asked[block], self)
            alike = _joined(alike, rows, among, alike_pairs)
            sure = _joined(sure, rows, among, sure_pairs)
        return alike, sure

    def _compare(
        self, rows: slice | np.ndarray, others: Signatures
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some of the others; and per row, which of those look alike, and which are sure copies."""
        text, pixels, embedding = (part[rows] for part in self._units)
        their_text, their_pixels, their_embedding = others._units
        same_text = text @ their_text.T >= _SAME_TEXT
        # Few pairs share their text, so the pictures of the rest are not compared.
        among = np.flatnonzero(same_text.any(axis=0))
        same_text = same_text[:, among]
        by_pixels = same_text & (pixels @ their_pixels[among].T >= _SAME_PIXELS)
        by_embedding = same_text & (embedding @ their_embedding[among].T >= _SAME_EMBEDDING)
        # So many look-alikes may be a flood, or a kind of meme that the encoder cannot tell apart.
        few = by_embedding.sum(axis=1, keepdims=True) <= max(6, len(others) // 20)
        return among, by_pixels | by_embedding, by_pixels | (by_embedding & few)

    def nearest(self, embeddings: np.ndarray) -> np.ndarray:
        return (embeddings @ self._units[2].T).max(axis=1)

    def outlier_threshold(self, groups: np.ndarray) -> float:
        """Nearly every meme has a picture at least this like its own in some other group."""
        units = self._units[2]
        sample = np.arange(len(self))[:: len(self) // _SAMPLE + 1]
        nearest = [
            np.where(groups[sample[rows], None] == groups, -1, units[sample[rows]] @ units.T).max(
                axis=1
            )
            for rows in _blocks(len(sample), len(self))
        ]
        return float(np.quantile(np.concatenate(nearest), _OUTLIER_SHARE, method="lower"))

    @cached_property
    def _units(self) -> list[np.ndarray]:
        pixels = self.thumbnails.astype(np.float32)
        shades = pixels.mean(axis=1, keepdims=True)
        parts = (
            self.sketches.astype(np.float32),
            pixels - shades,
            self.embeddings.astype(np.float32),
        )
        return [part / np.linalg.norm(part, axis=1, keepdims=True).clip(min=1e-6) for part in parts]

    @cached_property
    def _by_digest(self) -> dict[bytes, list[int]]:
        rows: dict[bytes, list[int]] = {}
        for row, digest in enumerate(self.digests):
            rows.setdefault(digest, []).append(row)
        return rows


def once_each(chosen: np.ndarray, copies: np.ndarray, truths: Iterable[np.ndarray]) -> np.ndarray:
    """The mask `chosen`, keeping one of each set of copies that were labelled alike."""
    rows = np.flatnonzero(chosen)
    first = np.unique(np.column_stack([copies, *truths])[rows], axis=0, return_index=True)[1]
    return np.isin(np.arange(len(chosen)), rows[first])


def main_script(text: str) -> str | None:
    """Such as LATIN, DEVANAGARI or CJK."""
    letters = filter(str.isalpha, unicodedata.normalize("NFKC", text))
    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in letters)
    return next((script for script, times in scripts.most_common(1) if times >= 4), None)


def text_sketch(text: str) -> np.ndarray:
    """Its runs of three letters, hashed with signs so that unrelated texts cancel out."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    letters = "".join(c for c in folded if unicodedata.category(c)[0] in "LMN")
    runs = {letters[start : start + 3] for start in range(max(len(letters) - 2, 1))}
    codes = np.array([zlib.crc32(run.encode()) for run in runs])
    return np.bincount(codes % _SKETCH, 1 - 2 * (codes >> 20 & 1), _SKETCH).clip(-127, 127)


def _joined(
    sets: np.ndarray, rows: np.ndarray, columns: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Each meme's set, after merging the sets of every row and column that `pairs` marks."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    left, right = np.nonzero(pairs & (sets[rows, None] != sets[columns]))
    edges = sets[rows[left]], sets[columns[right]]
    graph = coo_array((np.ones(len(left)), edges), shape=(len(sets), len(sets)))
    return connected_components(graph, directed=False)[1][sets]


def _blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(_CELLS // max(columns, 1), 1)
    return (slice(start, start + step) for start in range(0, rows, step))
