"""The fine-tuned encoder: the base model's weights plus the trained differences."""

import functools
from typing import Any

import numpy as np

from memehub import toolkit
from memehub_hate_text.base import DOWNLOAD
from memehub_hate_text.bert import BertEncoder
from memehub_hate_text.normalise import Normaliser
from memehub_hate_text.weights import Weights

_WORD_TABLE = "embeddings.word_embeddings.weight"
_START, _END, _UNKNOWN = 0, 2, 3
_LONGEST = 254


@functools.lru_cache(maxsize=3)
def shared_network(weights: Weights) -> "Network":
    """One for the process, since every fold of a training has its own expert."""
    return Network(weights)


class Network:
    def __init__(self, weights: Weights) -> None:
        from sentencepiece import SentencePieceProcessor

        folder = DOWNLOAD.folder()
        self._base, self._arrays = folder / "model.safetensors", weights.arrays()
        # The same pieces as tokenizer.json, in a tenth of the time and memory.
        self._tokenizer: Any = SentencePieceProcessor(
            model_proto=(folder / "sentencepiece.bpe.model").read_bytes()
        )
        self._encoder = BertEncoder(
            "hate_text", weights.identity, self._tensor, layers=12, heads=12
        )
        self._head, self._bias = self._arrays["head.weight"], self._arrays["head.bias"]
        self.normaliser = Normaliser(
            weights.table("counts"), weights.table("spellings"), self._tokenizer
        )

    def run(self, plain: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Per normalised text, the logits of OUTPUTS, and the pooled states at unit length."""
        words = [toolkit.read_rows(self._base, _WORD_TABLE, self._tokens(text)) for text in plain]
        pooled = self._encoder.pooled(words)
        logits = pooled @ self._head.T + self._bias
        return logits, pooled / np.linalg.norm(pooled, axis=1, keepdims=True)

    def _tokens(self, plain: str) -> list[int]:
        pieces = self._tokenizer.encode(self.normaliser.for_network(plain))[:_LONGEST]
        # XLM-R's vocabulary is SentencePiece's shifted by one, with its own unknown token.
        return [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]

    def _tensor(self, name: str) -> np.ndarray:
        tensor = toolkit.read_tensor(self._base, name)
        if name in self._arrays:
            return tensor + self._arrays[name] * self._arrays[f"{name}.scale"]
        return tensor
