"""The batch that experts see."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from PIL.Image import Image

from memehub.contracts.encoder import Encoder
from memehub.media.meme import Meme
from memehub.runtime.files import fingerprint


class FeatureSource(Protocol):
    """What a batch draws on. `features.extractor.Features` is the one that runs use."""

    @property
    def encoder(self) -> Encoder: ...

    def image(self, meme: Meme) -> Image: ...

    def frames(self, meme: Meme) -> int: ...

    def image_embeddings(self, memes: Sequence[Meme]) -> np.ndarray: ...

    def text_embeddings(self, texts: Sequence[str]) -> np.ndarray: ...

    def recall(self, space: str, keys: Sequence[str]) -> dict[str, Any]: ...

    def remember(self, space: str, values: Mapping[str, Any]) -> None: ...


_CACHED_AT_ONCE = 64  # memes; a killed run loses no more than this


class Memes:
    """Memes without their labels. Slices share whatever any of them has computed."""

    def __init__(
        self,
        memes: Sequence[Meme],
        letterings: Sequence[str],
        features: FeatureSource,
        images: np.ndarray | None = None,
    ) -> None:
        """`images` stands in for the image embeddings."""
        self._memes = memes
        self._letterings = letterings
        self._texts = list(map(Meme.with_caption, memes, letterings))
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

    def posts(self) -> list[str]:
        """What each post is known by: its `post_id`, or else its file's path."""
        return [self._memes[row].post_id or self._memes[row].source for row in self._rows.tolist()]

    def digests(self) -> list[str]:
        """The SHA-256 of each file."""
        return [self._memes[row].digest() for row in self._rows.tolist()]

    def texts(self) -> list[str]:
        """Each meme's lettering, followed by its caption."""
        return [self._texts[row] for row in self._rows.tolist()]

    def letterings(self) -> list[str]:
        """The words in each picture: as supplied, or else as the reader read them."""
        return [self._letterings[row] for row in self._rows.tolist()]

    def supplied(self) -> list[bool]:
        """Whether each lettering came with the meme, and was not read from its picture."""
        return [self._memes[row].text is not None for row in self._rows.tolist()]

    def captions(self) -> list[str]:
        """What was posted beside each meme, if anything."""
        return [self._memes[row].context for row in self._rows.tolist()]

    def with_texts(self, texts: Sequence[str]) -> Memes:
        """The same pictures with these words instead, and no captions."""
        memes = [replace(self._memes[row], context="") for row in self._rows.tolist()]
        return Memes(memes, texts, self._features)

    def images(self) -> Sequence[Image]:
        """Upright RGB images, decoded as they are asked for."""
        return _Images([self._memes[row] for row in self._rows.tolist()], self._features)

    def frames(self) -> list[int]:
        """How many distinct frames each has. Of several, `images` gives the most detailed."""
        return [self._features.frames(self._memes[row]) for row in self._rows.tolist()]

    def image_embeddings(self) -> np.ndarray:
        """One row of unit length per meme."""
        return self._once("image", lambda: self._features.image_embeddings(self._memes))

    def text_embeddings(self) -> np.ndarray:
        """One row of unit length per meme, in the same space as the images."""
        return self._once("text", lambda: self._features.text_embeddings(self._texts))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Embed any texts with the run's encoder, through the cache."""
        return self._features.text_embeddings(texts)

    def cached(
        self, key: str, compute: Callable[[Memes], Sequence[Any]], *, picture: bool = True
    ) -> list[Any]:
        """One value per meme, computed only for those that the cache lacks.

        `key` names the work, and must change whenever its results would. A value is JSON or a
        NumPy array; None is not kept. With `picture=False`, memes with the same text share one.
        """
        space = f"plugin/{fingerprint(key)}"
        keys = [
            fingerprint(text, (self._memes[row].digest(), self._memes[row].frame) if picture else 0)
            for row, text in zip(self._rows.tolist(), self.texts(), strict=True)
        ]
        known = self._features.recall(space, keys)
        missing = list({key: row for row, key in enumerate(keys) if key not in known}.values())
        for start in range(0, len(missing), _CACHED_AT_ONCE):
            rows = missing[start : start + _CACHED_AT_ONCE]
            fresh = dict(zip([keys[row] for row in rows], compute(self[rows]), strict=True))
            self._features.remember(space, {k: v for k, v in fresh.items() if v is not None})
            known |= fresh
        return [known[key] for key in keys]

    def encoder(self) -> Encoder:
        return self._features.encoder

    def _once(self, kind: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        if kind not in self._computed:
            self._computed[kind] = compute()
        return self._computed[kind][self._rows]


class _Images(Sequence[Image]):
    def __init__(self, memes: list[Meme], features: FeatureSource) -> None:
        self._memes = memes
        self._features = features

    def __len__(self) -> int:
        return len(self._memes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Images(self._memes[index], self._features)
        return self._features.image(self._memes[index])
