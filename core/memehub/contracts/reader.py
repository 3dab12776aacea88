"""The reader contract: pictures to text."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import pydantic

from memehub.contracts.component import Component
from memehub.contracts.languages import language_code
from memehub.contracts.settings import Settings

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class Reading:
    text: str
    confidence: float | None = None  # 0 to 1; None when there is no text or it was supplied
    unread: str | None = None  # set when text was seen but not read: the cause and the remedy


class ReaderSettings(Settings):
    languages: tuple[str, ...] = ()  # from --lang; empty leaves the choice to the reader

    @pydantic.field_validator("languages")
    @classmethod
    def _as_codes(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted({language_code(name) for name in names}))


class Reader(Component, ABC):
    Settings: ClassVar[Any] = ReaderSettings
    threadsafe: ClassVar[bool] = False  # if so, `read` is called from several threads at once

    @abstractmethod
    def read(self, images: Sequence[Image]) -> list[Reading]:
        """One reading per upright RGB image. Lines are separated by line feeds."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes whenever the same image could be read differently. Loads no weights."""
