"""A network's training state, kept so that a killed run can go on."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from memehub.progress import inform
from memehub.runtime.files import atomic_write


class Checkpoint:
    """With no folder, nothing is kept. A state is tensors and plain values, nested at will."""

    def __init__(self, folder: Path | None, name: str, seconds: float) -> None:
        self._path = folder and folder / f"{name}.pt"
        self._seconds = seconds
        self._saved = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        import torch

        if not (self._path and self._path.exists()):
            return None
        inform(f"Resuming {self._path.parent.name} from a checkpoint.")
        return torch.load(self._path, map_location="cpu", weights_only=True)

    def due(self) -> bool:
        return self._path is not None and time.monotonic() - self._saved >= self._seconds

    def save(self, state: dict[str, Any]) -> None:
        import torch

        if self._path:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A stream, since torch hides a full disk behind a RuntimeError when given a path.
            with atomic_write(self._path) as partial, partial.open("wb") as stream:
                torch.save(state, stream)
            self._saved = time.monotonic()
