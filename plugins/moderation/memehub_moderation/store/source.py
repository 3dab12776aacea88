"""A store of decisions as a source: an input to any command, or what --known follows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from memehub import Meme, Source, Task
from memehub_moderation.store.address import is_store

if TYPE_CHECKING:
    from memehub.toolkit import KnownSource
    from memehub_moderation.store.store import Store


class Decisions(Source):
    """A store of decisions: a SQLite file or a PostgreSQL address."""

    name = "decisions"

    # The methods import the rest, so that a run on a data set need not wait for SQLAlchemy.

    @classmethod
    def recognises(cls, place: str) -> bool:
        return is_store(place)

    def posts(self) -> Iterator[tuple[Meme, dict[str, str]]]:
        from memehub_moderation.store.export import decided_posts

        for post in decided_posts(self._open()):
            if post.meme.file:
                yield post.meme, post.labels | {"representative": "yes" if post.fair else "no"}

    def tasks(self) -> list[Task]:
        return list(self._open().tasks())

    def follow(self, tasks: Sequence[Task]) -> KnownSource:
        from memehub_moderation.store.known import KnownCases

        return KnownCases(self._open(), tasks)

    def _open(self) -> Store:
        from memehub_moderation.store.store import Store

        return Store(self.place, read_only=True)
