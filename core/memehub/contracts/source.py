"""The source contract: a path or an address that holds posts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from memehub.contracts.component import Component
from memehub.contracts.task import Task
from memehub.media.meme import Meme


@dataclass(frozen=True)
class KnownMeme:
    id: str
    labels: dict[str, str]  # by task, as the tasks spell them
    digest: str  # the SHA-256 of the file that was decided
    meme: Meme | None  # None if only that is known; otherwise the file, or a copy of it
    key: str = ""  # what a store knows it by; empty for a data set's
    number: int = 0  # of its latest decision: higher is later
    time: str = ""  # of that decision, in UTC
    lettering: str | None = None  # as it was read or supplied, if that was kept
    ends_conflict: bool = False  # a person decided it knowing that earlier decisions disagreed


class KnownSource(Protocol):
    def changes(self) -> Mapping[str, KnownMeme | None]:
        """What has changed since the last call, or at first everything. None is a meme gone."""

    def memes(self) -> Sequence[KnownMeme]:
        """All of them."""


class Source(Component, ABC):
    def __init__(self, place: str, /, **settings: Any) -> None:
        super().__init__(**settings)
        self.place = place

    @classmethod
    @abstractmethod
    def recognises(cls, place: str) -> bool:
        """Whether this path or address is of its kind. Must be cheap."""

    @classmethod
    def without_secrets(cls, place: str) -> str:
        """What may be shown and stored of a place that it recognises."""
        return place

    def tasks(self) -> list[Task]:
        """The tasks of its labels, if it keeps them."""
        return []

    def follow(self, tasks: Sequence[Task]) -> KnownSource | None:
        """For a source that changes while memehub runs: its decided memes, kept up to date."""
        return None
