"""The encoder contract: a frozen model that puts images and texts in one space."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memehub.contracts.component import Component

if TYPE_CHECKING:
    import numpy as np
    from PIL.Image import Image


class Encoder(Component, ABC):
    @abstractmethod
    def embed_images(self, images: Sequence[Image]) -> np.ndarray:
        """One row per RGB image. Core scales rows to unit length."""

    @abstractmethod
    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """One row per text, which may be empty or very long."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Identifies the weights and the preprocessing, whatever their path or the hardware."""

    def precision(self) -> str:
        """How it computes here, such as "int8", if that varies. Only the cache goes by it."""
        return ""

    def folder(self) -> Path | None:
        """Its files in the transformers format, if it has such, for experts that tune a copy."""
        return None
