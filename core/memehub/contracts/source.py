"""The source contract: a path or an address that holds posts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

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
    disputed: bool = False  # an appeal went against it, and nobody has looked again
    # The labels of posts that were decided otherwise, by post_id or path, digest and caption.
    appeals: Mapping[tuple[str, str, str], dict[str, str]] = field(default_factory=dict)
    picture_hash: str = ""  # all that is kept of a picture that was erased and still blocks


class KnownSource(Protocol):
    def changes(self) -> Mapping[str, KnownMeme | None]:
        """What has changed since the last call, or at first everything. None is a meme gone."""

    def memes(self) -> Sequence[KnownMeme]:
        """All of them."""


class Source(Component, ABC):
    """An input of every command, and of --known. `recognises` and `posts` are all that it needs."""

    def __init__(self, place: str, encoding: str = "utf-8") -> None:
        super().__init__()
        self.place = place  # as it was typed, so an address has its password
        self.encoding = encoding  # --encoding
        self.images: str | None = None  # --images, a folder for pictures that are not beside it

    @classmethod
    @abstractmethod
    def recognises(cls, place: str) -> bool:
        """Whether this path or address is of its kind. It is asked about every input: be quick.

        Look at the name before opening a file. On POSIX, closing a SQLite file that was opened
        by anything but SQLite drops every lock that the process holds on it.
        """

    @abstractmethod
    def posts(self) -> Iterable[Meme | tuple[Meme, Mapping[str, str]]]:
        """Each post or, where people have labelled it, the post and its labels by task.

        A post whose picture is missing has an `error`. As in a table, "representative": "no"
        among the labels says that it is no fair draw from the traffic.
        """

    def tasks(self) -> list[Task]:
        """The tasks of its labels, if it knows more of them than the labels show."""
        return []

    def follow(self, tasks: Sequence[Task]) -> KnownSource | None:
        """For a source that changes while memehub runs: what --known uses instead of `posts`."""
        return None
