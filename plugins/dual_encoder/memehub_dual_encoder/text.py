"""A BERT-like text encoder. As a memehub encoder, its frozen features get cached."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import memehub


class TextEncoder(memehub.Encoder):
    name = "dual_encoder_text"

    class Settings(memehub.Settings):
        model: str
        max_tokens: int

    def fingerprint(self) -> str:
        return self._fingerprint

    def embed_images(self, images: Sequence[Any]) -> np.ndarray:
        raise TypeError("a text encoder cannot see images")

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        import torch

        inputs = self.tokens(texts).to(self._frozen.device)
        with torch.no_grad():
            return pooled(self._frozen, inputs["input_ids"], inputs["attention_mask"]).cpu().numpy()

    def tokens(self, texts: Sequence[str]) -> Any:
        return self._tokenizer(
            list(texts),
            padding=True,
            truncation=True,
            max_length=self.settings.max_tokens,
            split_special_tokens=True,
            return_tensors="pt",
        )

    def open(self) -> Any:
        model, report = memehub.open_pretrained(
            "AutoModel", self._folder, dtype="float32", output_loading_info=True
        )
        if any(not key.startswith("pooler.") for key in report["missing_keys"]):
            raise memehub.UsageError(f"{self.settings.model} is not a whole text encoder")
        model.pooler = None
        return model

    @cached_property
    def _folder(self) -> Path:
        return memehub.pretrained_folder(self.settings.model)

    @cached_property
    def _fingerprint(self) -> str:
        weights = memehub.pretrained_fingerprint(self._folder)
        return memehub.fingerprint(weights, self.settings.max_tokens)

    @cached_property
    def _tokenizer(self) -> Any:
        return memehub.open_pretrained("AutoTokenizer", self._folder)

    @cached_property
    def _frozen(self) -> Any:
        return self.open().to(memehub.best_device()).eval()


def pooled(model: Any, ids: Any, mask: Any) -> Any:
    """The mean over tokens. XLM-R's own pooler was never trained."""
    states = model(input_ids=ids, attention_mask=mask).last_hidden_state
    return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)
