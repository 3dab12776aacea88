"""Nested JSON values and NumPy arrays, as a .json and an .npz file. Nothing is pickled."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np


def save(tree: Any, stem: Path) -> None:
    found: dict[str, Any] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            key = f"a{len(found)}"
            # scikit-learn hands out its vocabularies as arrays of objects.
            strings = value.dtype == object and all(isinstance(x, str) for x in value.flat)
            found[key] = value.astype(str) if strings else value
            return {"array": key}
        if isinstance(value, dict):
            # As pairs, so that integer keys survive and no key is mistaken for "array".
            return {"pairs": [[pack(key), pack(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return [pack(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    stem.with_suffix(".json").write_text(json.dumps(pack(tree)), encoding="utf-8")
    np.savez(stem.with_suffix(".npz"), allow_pickle=False, **found)


def load(stem: Path) -> Any:
    with np.load(stem.with_suffix(".npz"), allow_pickle=False) as stored:

        def unpack(node: dict[str, Any]) -> Any:
            if "array" in node:
                return stored[node["array"]]
            return {tuple(k) if isinstance(k, list) else k: item for k, item in node["pairs"]}

        return json.loads(stem.with_suffix(".json").read_bytes(), object_hook=unpack)
