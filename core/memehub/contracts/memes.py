"""The batch that experts see."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

    from memehub.contracts.encoder import Encoder
    from memehub.data.meme import Meme
    from memehub.features import Features


class Memes:
    """Memes without their labels. Slices share whatever any of them has computed."""

    def __init__(
        self,
        memes: Sequence[Meme],
        texts: Sequence[str],
        features: Features,
        images: np.ndarray | None = None,
    ) -> None:
        """`images` stands in for the image embeddings."""
        self._memes = memes
        self._texts = texts
        self._features = features
        self._rows = np.arange(len(memes))
        self._computed: dict[str, np.ndarray] = {} if images is None else {"image": images}

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: slice | Sequence[int] | np.ndarray) -> Memes:
        part = copy.copy(self)
        part._rows = np.atleast_1d(self._rows[rows])
        return part

    def ids(self) -> list[str]:
        return [self._memes[row].id for row in self._rows.tolist()]

    def digests(self) -> list[str]:
        """The SHA-256 of each file."""
        return [self._memes[row].digest() for row in self._rows.tolist()]

    def texts(self) -> list[str]:
        """The supplied text, or else what the reader read."""
        return [self._texts[row] for row in self._rows.tolist()]

    def images(self) -> Sequence[Image]:
        """Upright RGB images, decoded as they are asked for."""
        return _Images([self._memes[row] for row in self._rows.tolist()], self._features)

    def image_embeddings(self) -> np.ndarray:
        """One row of unit length per meme."""
        return self._once("image", lambda: self._features.image_embeddings(self._memes))

    def text_embeddings(self) -> np.ndarray:
        """One row of unit length per meme, in the same space as the images."""
        return self._once("text", lambda: self._features.text_embeddings(self._texts))

    def embed_texts(self, texts: Sequence[str], encoder: Encoder | None = None) -> np.ndarray:
        """Embed any texts through the cache, with the run's encoder or with another."""
        return self._features.text_embeddings(texts, encoder)

    def encoder(self) -> Encoder:
        return self._features.encoder

    def _once(self, kind: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        if kind not in self._computed:
            self._computed[kind] = compute()
        return self._computed[kind][self._rows]


class _Images(Sequence["Image"]):
    def __init__(self, memes: list[Meme], features: Features) -> None:
        self._memes = memes
        self._features = features

    def __len__(self) -> int:
        return len(self._memes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Images(self._memes[index], self._features)
        return self._features.image(self._memes[index])
