"""The LT-EDI paper's rule for choosing among readers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pydantic

import memehub
from memehub import toolkit

if TYPE_CHECKING:
    from PIL.Image import Image


def longest(readings: Iterable[memehub.Reading]) -> memehub.Reading:
    return max(readings, key=lambda reading: len(reading.text))


class Longest(memehub.Reader):
    """Run several readers and keep the longest text."""

    name = "longest"

    class Settings(memehub.ReaderSettings):
        readers: tuple[str, ...] = pydantic.Field(("rapidocr", "easyocr"), min_length=1)

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.name in self.settings.readers:
            raise memehub.UsageError("longest.readers cannot include longest itself")
        self._readers = [
            toolkit.create_reader(name, languages=self.settings.languages)
            for name in self.settings.readers
        ]

    def download(self) -> None:
        for reader in self._readers:
            reader.download()

    def read(self, images: Sequence[Image]) -> list[memehub.Reading]:
        return list(
            map(longest, zip(*(reader.read(images) for reader in self._readers), strict=True))
        )

    def fingerprint(self) -> str:
        return memehub.fingerprint(
            [(reader.name, reader.fingerprint()) for reader in self._readers]
        )
