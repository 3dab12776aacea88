"""The files under review, watched for new, changed and missing ones."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from os import PathLike

from memehub import DataOptions, Meme, MemehubError, Task
from memehub.toolkit import (
    Dataset,
    DiskFile,
    column_for,
    examples,
    name_key,
    notice,
    open_inputs,
    stamp,
    stamps,
)
from memehub_moderation.store.intake import Arrival
from memehub_moderation.store.schema import Labels

_CHECKED_AT_ONCE = 2000  # files

Key = tuple[object, ...]


def place_of(name: str | PathLike[str]) -> str:
    """What the store calls an input. An address loses what could be a secret."""
    text = os.fspath(name)
    scheme, is_address, rest = text.partition("://")
    if is_address:
        return f"{scheme}://{rest.partition('?')[0].rpartition('@')[2]}"
    return os.path.realpath(text)


class Inbox:
    def __init__(self, inputs: Sequence[str | PathLike[str]], data: DataOptions) -> None:
        """It lists them at once, so that a mistake shows before any network loads."""
        self.places, self.mapping = [place_of(name) for name in inputs], data.mapping
        self._inputs, self._data = inputs, data
        self._unchecked: list[Key] = []
        self._stamps = list(map(stamps, inputs))
        self._listed = [open_inputs(name, "review", data) for name in inputs]
        self._arrivals: dict[Key, Arrival] = {}
        self._is_told = False  # of the first listing

    @property
    def memes(self) -> list[Meme]:
        return [meme for datasets in self._listed for x in datasets for meme in x.memes]

    def changes(self, tasks: Sequence[Task]) -> tuple[list[Arrival], list[Meme]]:
        """What came and went since the last call. A changed file does both."""
        if self._is_told and not self._list_again():
            return [], []
        self._is_told = True
        before, now = self._arrivals, {}
        for place, datasets in zip(self.places, self._listed, strict=True):
            for dataset in datasets:
                labelled = zip(dataset.memes, _labels_in(dataset, tasks, self.mapping), strict=True)
                for meme, labels in labelled:
                    key = _key(arrival := Arrival(meme, place, labels))
                    now[key] = before.get(key, arrival)
        self._arrivals = now
        gone = [arrival.meme for key, arrival in before.items() if key not in now]
        return [arrival for key, arrival in now.items() if key not in before], gone

    def _list_again(self) -> bool:
        """Only if something has changed, since listing every few seconds would slow the page."""
        if (now := list(map(stamps, self._inputs))) == self._stamps and not self._any_overwritten():
            return False
        self._stamps, self._unchecked, listed = now, [], []
        for name in self._inputs:
            try:
                listed.append(open_inputs(name, "review", self._data))
            except MemehubError as error:
                listed.append([])
                notice(str(error))
        self._listed = listed
        return True

    def _any_overwritten(self) -> bool:
        """Finishing or overwriting a file leaves its folder as it is, so files take turns."""
        keys = self._unchecked or list(self._arrivals)
        self._unchecked = keys[_CHECKED_AT_ONCE:]
        return any(_key(self._arrivals[key]) != key for key in keys[:_CHECKED_AT_ONCE])


def _labels_in(dataset: Dataset, tasks: Sequence[Task], mapping: Mapping[str, str]) -> list[Labels]:
    """For each row. A column such as `label` may hold the labels of any task."""
    renamed = {name_key(old): new for old, new in mapping.items()}
    by_name = {task.name: task for task in tasks}
    found: list[Labels] = [{} for _ in dataset.memes]
    for header, cells in dataset.labels.items():
        name = column_for(header, by_name) or column_for(renamed.get(name_key(header), ""), by_name)
        among = [by_name[name]] if name else tasks if column_for("label", [header]) else []
        meanings = {
            cell: {task.name: x for task in among for x in task.labels if name_key(x) == wanted}
            for cell in set(cells) - {""}
            if (wanted := name_key(renamed.get(name_key(cell), cell)))
        }
        if unknown := [cell for cell, labels in meanings.items() if not labels]:
            notice(
                f"In {dataset.name}, '{header}' has labels that the policy lacks, and they do not "
                f"count as decisions: {examples(sorted(unknown))}. To count them: --map OLD=NEW"
            )
        for labels, cell in zip(found, cells, strict=True):
            labels |= meanings.get(cell, {})
    return found


def _key(arrival: Arrival) -> Key:
    meme = arrival.meme
    changed = stamp(meme.file.path) if isinstance(meme.file, DiskFile) else None
    details = meme.post_id, meme.url, meme.author, *arrival.labels.items()
    return arrival.place, meme.source, meme.id, meme.text, meme.context, changed, *details
