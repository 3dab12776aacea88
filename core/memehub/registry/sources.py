"""Open whatever is given as memes: by a plugin that recognises it, or else as a data set."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

from memehub.contracts.source import KnownMeme, KnownSource, Source
from memehub.contracts.task import MISSING, Task
from memehub.datasets.dataset import Dataset, from_posts, memes_of
from memehub.datasets.discovery import NEED_LABELS, Purpose, discover
from memehub.datasets.inventory import inventory_of_frame, take_inventory
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.benign import with_benign
from memehub.datasets.labelling.labels import Renaming
from memehub.datasets.options import NONE, DataOptions
from memehub.datasets.tasks import tasks_to_learn
from memehub.errors import (
    ComponentError,
    MemehubError,
    MissingComponentError,
    UsageError,
    count,
    describe,
    examples,
)
from memehub.media.files import DATABASES
from memehub.media.meme import Meme
from memehub.media.remote import hide_password, locate, reaching, with_password, without_passwords
from memehub.progress import inform, notice
from memehub.registry.components import find, providers
from memehub.runtime.install import SOURCE_EXTRAS, install_hint

Place = str | os.PathLike[str]
Input = Place | Meme | Any  # the last is a pandas table
Inputs = Input | Sequence[Input]

_FOR_TABLES = "id_column image_column text_column caption_column multi_label".split()


def open_inputs(inputs: Inputs, purpose: Purpose, data: DataOptions) -> list[Dataset]:
    single = isinstance(inputs, str | os.PathLike | Meme) or _is_frame(inputs)
    items: list[Any] = [inputs] if single else list(inputs)  # type: ignore[arg-type]
    if not items and purpose not in ("classify", "review"):
        raise UsageError("no data set was given")
    datasets = []
    for item in items:
        if isinstance(item, Meme):
            datasets.append(Dataset(item.source, [item]))
        elif _is_frame(item):
            datasets += discover(inventory_of_frame(item, data), purpose, data)
        elif dataset := read_source(item, purpose, data):
            datasets.append(dataset)
        else:
            _require_plugin(item)
            with reaching(item):
                datasets += discover(take_inventory(locate(item), data), purpose, data)
    if items and not any(dataset.memes for dataset in datasets):
        raise UsageError(f"found no pictures in {examples(x.path for x in datasets)}")
    return [dataset for dataset in datasets if dataset.memes]


def source_for(place: Place, encoding: str = "utf-8") -> Source | None:
    """None for a place that no plugin recognises, such as a folder of images or a table."""
    shown = hide_password(place)
    place = with_password(shown)
    found = []
    for provider in providers("source"):
        # Only a source that follows a database can be trusted not to drop the locks on one.
        if os.path.realpath(place) in DATABASES and provider.cls.follow is Source.follow:
            continue
        try:
            if provider.cls.recognises(place):
                found.append(provider.name)
        except Exception as error:
            cause = without_passwords(describe(error))
            notice(f"The source {provider.name} failed on {shown} and was passed over: {cause}")
    if len(set(found)) > 1:
        raise UsageError(f"{shown} is claimed by the sources {' and '.join(found)}. Uninstall one.")
    if not found:
        return None
    with _blaming(found[0], place):
        return find("source", found[0]).cls(place, encoding)


def open_known(
    place: Place, tasks: Sequence[Task], mapping: Mapping[str, str] | None = None
) -> KnownSource:
    """Memes that people have decided. A store of decisions is followed as it changes."""
    if source := source_for(place):
        with _blaming(source.name, source.place):
            if followed := source.follow(tasks):
                return followed
    return _LabelledMemes(place, tasks, Renaming(mapping or {}))


def known_tasks(place: Place, benign: Sequence[str] = ()) -> list[Task]:
    """A source's own tasks, for when there is no policy or model. `benign` is as --benign."""
    if source := source_for(place):
        with _blaming(source.name, source.place):
            if tasks := source.tasks():
                return with_benign(tasks, benign)
    return tasks_to_learn(open_inputs(place, "known", DataOptions()), DataOptions(), benign=benign)


def read_source(place: Place, purpose: Purpose, data: DataOptions) -> Dataset | None:
    """None unless a plugin recognises it. --table chooses among a folder's files instead."""
    if (data.table and _has_files(place)) or not (source := source_for(place, data.encoding)):
        return None
    source.images = os.fspath(data.images) if data.images else None
    with _blaming(source.name, source.place):
        dataset = from_posts(hide_password(source.place), source.posts(), data)
        dataset.tasks = source.tasks()
    if purpose in NEED_LABELS and not dataset.labels:
        hint = " To use a table in it, give --table NAME." if _has_files(source.place) else ""
        raise UsageError(f"found no labels in {dataset.path}.{hint}")
    for option in _FOR_TABLES:
        if getattr(data, option) not in (None, NONE, ()):
            notice(f"--{option.replace('_', '-')} has no effect on what {source.name} reads.")
    tasks = f"; labels: {', '.join(dataset.labels)}" if dataset.labels else ""
    inform(f"{dataset.path}: {count(len(dataset.memes), 'post')}{tasks}")
    return dataset


@contextmanager
def _blaming(name: str, place: str) -> Iterator[None]:
    """Name the source that failed. Its errors, and their causes, may quote the password."""
    shown = hide_password(place)
    try:
        yield
    except MemehubError as error:
        if shown == place:
            raise
        raise type(error)(without_passwords(str(error))) from None
    except Exception as error:
        problem = f"the source {name} failed on {shown}: {without_passwords(describe(error))}"
        raise ComponentError(problem) from (error if shown == place else None)


def _require_plugin(place: Place) -> None:
    """For what only a plugin of this project reads, when that is not installed."""
    shown = hide_password(place)
    scheme, colon, _ = shown.strip().lower().partition(":/")
    kind = f"{scheme.partition('+')[0]}:" if colon and scheme[1:] else PurePath(shown).suffix
    name, extra = SOURCE_EXTRAS.get(kind, (None, ""))
    if name and name not in (provider.name for provider in providers("source")):
        raise MissingComponentError(f"no plugin here reads {shown}. Run: {install_hint(extra)}")


def _has_files(place: Place) -> bool:
    return os.path.isdir(place) or os.fspath(place).lower().endswith(".zip")


def _is_frame(item: object) -> bool:
    return "pandas" in sys.modules and isinstance(item, sys.modules["pandas"].DataFrame)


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
            if given and (digest := meme.digest_if_readable()):
                self._memes.append(KnownMeme(meme.id, given, digest, meme))
            elif given:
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
