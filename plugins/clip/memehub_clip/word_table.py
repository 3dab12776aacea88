"""A multilingual word table is half an encoder's weights, and a batch needs few of its rows."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

_KEY = "text_model.embeddings.token_embedding.weight"


class _RowsFromFile(torch.nn.Module):
    def __init__(self, path: Path, dtype: torch.dtype) -> None:
        super().__init__()
        self._path, self._dtype = path, dtype

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        tokens, places = ids.unique(return_inverse=True)
        # Opened anew each time: a lasting mapping would come to hold the whole table.
        with safe_open(self._path, "pt") as stored:
            table = stored.get_slice(_KEY)
            rows = torch.cat([table[token : token + 1] for token in tokens.tolist()])
        return rows.to(self._dtype)[places]


def leave_on_disk(network: Any, folder: Path, dtype: torch.dtype) -> None:
    for path in folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as stored:
            if _KEY in stored.keys():
                network.text_model.embeddings.token_embedding = _RowsFromFile(path.resolve(), dtype)
