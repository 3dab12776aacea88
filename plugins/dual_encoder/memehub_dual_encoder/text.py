"""A BERT-like text encoder."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import memehub
from memehub import toolkit

_BATCH = 16


class TextEncoder:
    def __init__(self, model: str, max_tokens: int) -> None:
        self._model, self._max_tokens = model, max_tokens

    def frozen_features(self, memes: memehub.Memes) -> np.ndarray:
        """One row of unit length per meme, computed once for all folds and epochs."""
        key = f"dual_encoder text {self.fingerprint}"
        return np.array(memes.cached(key, self._embed, picture=False))

    def _embed(self, memes: memehub.Memes) -> list[np.ndarray]:
        import torch

        texts, rows = memes.texts(), []
        for start in range(0, len(texts), _BATCH):
            inputs = self.tokens(texts[start : start + _BATCH]).to(self._frozen.device)
            with torch.no_grad():
                means = pooled(self._frozen, inputs["input_ids"], inputs["attention_mask"])
            rows += list(torch.nn.functional.normalize(means).cpu().numpy())
        return rows

    def tokens(self, texts: Sequence[str]) -> Any:
        return self._tokenizer(
            list(texts),
            padding=True,
            truncation=True,
            max_length=self._max_tokens,
            split_special_tokens=True,
            return_tensors="pt",
        )

    def open(self) -> Any:
        model, missing = open_backbone(self._folder)
        if any(not key.startswith("pooler.") for key in missing):
            raise memehub.UsageError(f"{self._model} is not a whole text encoder")
        model.pooler = None
        return model

    @cached_property
    def _folder(self) -> Path:
        return memehub.pretrained_folder(self._model)

    @cached_property
    def fingerprint(self) -> str:
        weights = memehub.pretrained_fingerprint(self._folder)
        return memehub.fingerprint(weights, self._max_tokens)

    @cached_property
    def _tokenizer(self) -> Any:
        return toolkit.open_pretrained("AutoTokenizer", self._folder)

    @cached_property
    def _frozen(self) -> Any:
        return self.open().to(toolkit.best_device()).eval()


def open_backbone(folder: Path) -> tuple[Any, set[str]]:
    """The network, and the weights that its files lack, which transformers fills at random."""
    model, report = toolkit.open_pretrained(
        "AutoModel", folder, dtype="float32", output_loading_info=True
    )
    return model, set(report["missing_keys"])


def pooled(model: Any, ids: Any, mask: Any) -> Any:
    """The mean over tokens. XLM-R's own pooler was never trained."""
    states = model(input_ids=ids, attention_mask=mask).last_hidden_state
    return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)
