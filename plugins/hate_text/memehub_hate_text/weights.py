"""A file of weights: the differences from the base encoder, the head, and the text's tables."""

import functools
import hashlib
import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import memehub
from memehub_hate_text.base import REVISION

FILE = "weights.npz"


@dataclass(frozen=True)
class Weights:
    """Held in memory, since a model's folder may be replaced while the model is in use."""

    identity: str
    content: bytes = field(compare=False, repr=False)

    @classmethod
    def read(cls, path: Path) -> "Weights":
        content = path.read_bytes()
        return cls(memehub.fingerprint(REVISION, hashlib.sha256(content).hexdigest()), content)

    def arrays(self) -> Any:
        return np.load(io.BytesIO(self.content), allow_pickle=False)

    def table(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.arrays()[name].tobytes()))


@functools.cache
def shipped() -> Weights:
    return Weights.read(Path(__file__).with_name(FILE))
