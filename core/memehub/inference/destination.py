"""Where an output goes: a file, or a URL by way of a file in the cache."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path

from memehub.datasets.dataset import Dataset
from memehub.datasets.formats import writers
from memehub.errors import UsageError
from memehub.media import remote
from memehub.registry.sources import source_for
from memehub.runtime.files import cache_folder, fingerprint


class Destination:
    def __init__(
        self,
        place: str | PathLike[str],
        datasets: Sequence[Dataset],
        formats: Sequence[str] = writers.FORMATS,
    ) -> None:
        inputs = [str(path) for dataset in datasets for path in (dataset.path, *dataset.tables)]
        inputs = [path.removeprefix("file://") for path in inputs]
        place = fspath(place).removeprefix("file://")
        self._remote = remote.locate(place) if remote.is_url(place) else None
        self.path = Path(place)
        if self._remote:
            place = remote.hide_password(str(self._remote))
            if place in inputs:
                raise UsageError(
                    f"{place} is one of the inputs. Choose another name for the output."
                )
            remote.check_destination(self._remote)
            self.path = cache_folder() / "outputs" / fingerprint(place) / self.path.name
        writers.check_output(self.path, inputs, formats)
        if self.path.exists() and source_for(self.path):  # such as a chat export in an input folder
            raise UsageError(f"{place} holds posts. Choose another name for the output.")

    def publish(self) -> None:
        if self._remote:
            remote.upload(self.path, self._remote)
            self.path.unlink()
