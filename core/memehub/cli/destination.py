"""Where an output goes: a file, or a URL by way of a file in the cache."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from memehub.contracts.component import fingerprint
from memehub.data import remote, writers
from memehub.data.cache import cache_folder
from memehub.data.dataset import Dataset
from memehub.errors import UsageError


class Destination:
    def __init__(self, place: str, datasets: Sequence[Dataset]) -> None:
        inputs = [str(path) for dataset in datasets for path in (dataset.path, *dataset.tables)]
        inputs = [path.removeprefix("file://") for path in inputs]
        place = place.removeprefix("file://")
        self._remote = remote.Place(place) if remote.is_url(place) else None
        if self._remote and place in inputs:
            raise UsageError(f"{place} is one of the inputs. Choose another name for the output.")
        self.path = Path(place)
        if self._remote:
            self.path = cache_folder() / "outputs" / f"{fingerprint(place)}-{self.path.name}"
        writers.check_output(self.path, inputs)

    def publish(self) -> None:
        if self._remote:
            self._remote.receive(self.path)
            self.path.unlink()
