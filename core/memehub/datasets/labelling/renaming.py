"""--map."""

from __future__ import annotations

from collections.abc import Mapping

from memehub.datasets import names


class Renaming:
    """--map, applied whatever the case or spacing of a label."""

    def __init__(self, *mappings: Mapping[str, str]) -> None:
        self._new = {names.key(old): new for m in mappings for old, new in m.items()}

    def __call__(self, label: str) -> str:
        return names.whole_number(names.tidy(self._new.get(names.key(label), label)))

    def mentions(self, label: str) -> bool:
        return names.key(label) in self._new
