"""Weights as NumPy arrays: read from safetensors files piece by piece, and quantised."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from memehub.errors import MissingComponentError

# Smaller weights change no result, but give subnormal products, on which Intel processors stall.
TINY = 1e-20


def read_tensor(path: Path, name: str) -> np.ndarray:
    with _opened(path) as stored:
        return stored.get_tensor(name).astype(np.float32, copy=False)


def read_rows(path: Path, name: str, rows: Sequence[int]) -> np.ndarray:
    """Some rows of a word table, which is most of a multilingual model."""
    distinct, places = np.unique(rows, return_inverse=True)
    with _opened(path) as stored:
        table = stored.get_slice(name)
        found = [table[row : row + 1] for row in distinct.tolist()]
    return np.concatenate(found, dtype=np.float32)[places]


def quantise_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An (outputs, inputs) matrix as int8, and each output's scale. `inputs` must be even.

    Without VNNI, x86 adds each two neighbouring products in 16 bits, which saturates unless the
    two weights add up to at most 128. Bounding the pairs loses less than 7-bit weights would.
    """
    pairs = weight[:, ::2] + weight[:, 1::2]
    peaks = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1))
    scales = np.maximum(peaks, 1e-20) / 127
    return np.rint(weight / scales[:, None]).astype(np.int8), scales


def zero_tiny_weights(network: Any) -> None:
    """In a torch module, as `Graph` does with its constants."""
    import torch

    for module in network.modules():
        if isinstance(module, torch.nn.Embedding):  # huge, and never multiplied
            continue
        for weight in (parameter.data for parameter in module.parameters(recurse=False)):
            if weight.is_floating_point() and (tiny := weight.abs() < TINY).any():
                weight[tiny] = 0


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Opened anew each time: a lasting mapping would come to hold the whole file."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as stored:
            yield stored
    except (SafetensorError, OSError) as error:
        raise MissingComponentError(
            f"the weights in {path} cannot be read: {error}\nDelete them and download them again."
        ) from error
