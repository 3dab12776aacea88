"""Whatever a caller gives as memes: paths, URLs, `Meme` objects or a pandas table."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from memehub.datasets.dataset import Dataset
from memehub.datasets.discovery import Purpose, discover
from memehub.datasets.inventory import inventory_of_frame, take_inventory
from memehub.datasets.options import DataOptions
from memehub.errors import UsageError
from memehub.media.meme import Meme
from memehub.media.remote import locate, reaching

Input = str | PathLike[str] | Meme | Any  # the last is a pandas table
Inputs = Input | Sequence[Input]


def open_inputs(inputs: Inputs, purpose: Purpose, data: DataOptions) -> list[Dataset]:
    single = isinstance(inputs, str | PathLike | Meme) or _is_frame(inputs)
    items: list[Any] = [inputs] if single else list(inputs)  # type: ignore[arg-type]
    if not items and purpose != "classify":
        raise UsageError("no data set was given")
    datasets = []
    for item in items:
        if isinstance(item, Meme):
            datasets.append(Dataset(Path(item.source), [item]))
        elif _is_frame(item):
            datasets += discover(inventory_of_frame(item, data), purpose, data)
        else:
            with reaching(item):
                datasets += discover(take_inventory(locate(item), data), purpose, data)
    return datasets


def _is_frame(item: object) -> bool:
    return "pandas" in sys.modules and isinstance(item, sys.modules["pandas"].DataFrame)
