"""The rule contract: after the vote, ask for review, or pass on a person's decision."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Protocol

from pydantic import Field

from memehub.contracts.component import Component
from memehub.contracts.decision import Decision
from memehub.contracts.memes import Memes
from memehub.contracts.task import Task
from memehub.media.meme import Meme


@dataclass(frozen=True)
class Match:
    """The meme that a person decided, and that another is a repost of."""

    id: Annotated[str, Field(description="Its file's name, or its id in a data set or a list.")]
    labels: dict[str, str]  # by task
    # The rest is about other users' posts, so no row's JSON shows it.
    key: Annotated[str, Field(exclude=True)] = ""  # what a store of decisions knows it by
    conflict: Annotated[tuple[Match, ...], Field(exclude=True)] = ()  # oldest decision first
    # Whether it is the same content, and no mere look-alike.
    same: Annotated[bool, Field(exclude=True)] = field(default=False, compare=False)


@dataclass(frozen=True)
class Ruling:
    """`labels` settle a meme only with a `match`. Without one, they only ask for review."""

    labels: Mapping[str, str] = field(default_factory=dict)  # by task
    review: Mapping[str, str] = field(default_factory=dict)  # by task, why a person must look
    match: Match | None = None  # whose labels they are: a person decided the same content


class Rule(Component, ABC):
    """Rules run in `classify`, `serve` and `review`. They never touch a score."""

    opt_in: ClassVar[bool] = False  # if so, it runs only when it is given a setting
    # If so, --known goes to its setting `sources`, and the model's --map to `mapping`.
    takes_known: ClassVar[bool] = False

    def __init__(self, tasks: Sequence[Task], /, **settings: Any) -> None:
        super().__init__(**settings)
        self.tasks = tuple(tasks)

    def start(self, read: Callable[[Sequence[Meme]], Memes]) -> None:
        """Called once, before `apply`.

        `read` makes a batch of any other memes, with the run's reader and encoder and through
        the cache. It leaves out those that cannot be seen, and may be kept for later.
        """

    def fingerprint(self) -> str:
        """Changes with whatever shapes its rulings besides its settings, such as a file's content.

        It is asked after `start`. An interrupted run is resumed only if it is the same.
        """
        return ""

    @abstractmethod
    def apply(
        self, memes: Memes, decisions: Sequence[Mapping[str, Decision]]
    ) -> list[Ruling | None]:
        """One ruling per meme, or None to leave it. `decisions` are by task."""


class RepostRule(Protocol):
    """What a store of decisions asks of the rule behind --known."""

    def is_repost(
        self, meme: Meme, original: Meme, reasons: Sequence[str] = (), nearly: bool = False
    ) -> bool:
        """Whether their pictures and lettering are the same, or with `nearly` but for noise.

        `reasons` are the vote's for reviewing `meme`, which tell what of it was not seen.
        """

    def possible_copies(self, meme: Meme) -> list[str]:
        """The key of every known meme that may be a copy of it, whatever the caption."""

    def picture_hash(self, meme: Meme) -> str:
        """For `KnownMeme.picture_hash`. Nothing of the picture can be read from it."""


def checked_rulings(given: Any, tasks: Sequence[Task], size: int) -> list[Ruling | None]:
    """Raises ValueError if what a rule returned breaks the contract."""
    rulings = list(given)
    if len(rulings) != size or not all(isinstance(ruling, Ruling | None) for ruling in rulings):
        raise ValueError("it must give one Ruling or None per meme")
    labels = {task.name: task.labels for task in tasks}
    for ruling in filter(None, rulings):
        if unknown := {*ruling.labels, *ruling.review} - set(labels):
            raise ValueError(f"it ruled on '{unknown.pop()}', which is not a task")
        for task, label in ruling.labels.items():
            if label not in labels[task]:
                raise ValueError(f"it gave '{label}', which is not a label of '{task}'")
    return rulings
