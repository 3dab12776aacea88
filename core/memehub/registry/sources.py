"""Memes that people have decided, from a data set or any other source, for rules to use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike, fspath

from memehub.contracts.source import KnownMeme, KnownSource, Source
from memehub.contracts.task import MISSING, Task
from memehub.datasets.dataset import memes_of
from memehub.datasets.inputs import open_inputs
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.benign import with_benign
from memehub.datasets.labelling.renaming import Renaming
from memehub.datasets.options import DataOptions
from memehub.datasets.tasks import tasks_to_learn
from memehub.errors import UnreadableError, count, examples
from memehub.progress import notice
from memehub.registry.components import providers

Place = str | PathLike[str]


def source_for(place: Place) -> Source | None:
    """None for a place that no plugin recognises, such as a folder or a table."""
    for provider in providers("source"):
        if provider.cls.recognises(fspath(place)):
            return provider.cls(provider.cls.without_secrets(fspath(place)))
    return None


def open_known(
    place: Place, tasks: Sequence[Task], mapping: Mapping[str, str] | None = None
) -> KnownSource:
    """A store of decisions, which is followed as it changes, or a labelled data set."""
    source = source_for(place)
    followed = source.follow(tasks) if source else None
    return followed or _LabelledMemes(place, tasks, Renaming(mapping or {}))


def known_tasks(place: Place, benign: Sequence[str] = ()) -> list[Task]:
    """A source's own tasks, for when there is no policy or model. `benign` is as --benign."""
    if source := source_for(place):
        return with_benign(source.tasks(), benign)
    return tasks_to_learn(open_inputs(place, "known", DataOptions()), DataOptions(), benign=benign)


class _LabelledMemes:
    def __init__(self, place: Place, tasks: Sequence[Task], rename: Renaming) -> None:
        found = open_inputs(place, "known", DataOptions())
        datasets = labels.aligned(found, tasks)
        columns = labels.encode(datasets, tasks, rename)
        self._memes: list[KnownMeme] = []
        self._reported = False
        missing = []
        for row, meme in enumerate(memes_of(datasets)):
            given = {t.name: t.labels[y] for t in tasks if (y := columns[t.name][row]) != MISSING}
            try:
                if given:
                    self._memes.append(KnownMeme(meme.id, given, meme.digest(), meme))
            except UnreadableError:
                missing.append(meme.id)
        if missing:
            notice(
                f"Left out {count(len(missing), 'known meme')} with no file: {examples(missing)}"
            )

    def changes(self) -> Mapping[str, KnownMeme | None]:
        unreported, self._reported = [] if self._reported else self._memes, True
        return {str(row): known for row, known in enumerate(unreported)}

    def memes(self) -> Sequence[KnownMeme]:
        return self._memes
