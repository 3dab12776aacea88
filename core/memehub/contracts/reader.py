"""The reader contract: pictures to text."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import pydantic

from memehub.contracts.component import Component
from memehub.contracts.settings import Settings

if TYPE_CHECKING:
    from PIL.Image import Image

# The usual codes and names for the languages that memehub is built for.
_SPELLINGS = {
    "en": "eng english",
    "zh": "zho chi ch cn chinese mandarin 中文",
    "hi": "hin hindi devanagari हिन्दी हिंदी",
    "bn": "ben bengali bangla বাংলা",
    "gu": "guj gujarati ગુજરાતી",
    "brx": "bodo boro",
}
_CODES = {name: code for code, names in _SPELLINGS.items() for name in names.split()}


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


def language_code(name: str) -> str:
    """`Hindi`, `hin` and `hi-IN` give `hi`. Other languages pass through, for other readers."""
    name = name.strip().casefold()
    base = re.split(r"[-_]", name)[0]
    if base in _CODES or base in _SPELLINGS:
        return _CODES.get(base, base)
    # A region goes, but `srp_latn` is how Tesseract names another alphabet.
    return name if re.fullmatch(r"[a-z]{3,}_\w{3,}", name) else base
