"""The fine-tuned encoder: the base model's weights plus the shipped differences."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

import memehub
from memehub_hate_text.base import DOWNLOAD, REVISION
from memehub_hate_text.normalise import network_text

WEIGHTS = Path(__file__).with_name("weights.npz")
_WORD_TABLE = "embeddings.word_embeddings.weight"
_START, _END, _UNKNOWN = 0, 2, 3
_LONGEST = 254


@functools.cache
def identity() -> str:
    with WEIGHTS.open("rb") as stream:
        return memehub.fingerprint(REVISION, hashlib.file_digest(stream, "sha256").hexdigest())


@functools.cache
def shared_network() -> "Network":
    """One for the process, since every fold of a training has its own expert."""
    return Network()


class Network:
    def __init__(self) -> None:
        from sentencepiece import SentencePieceProcessor

        folder = DOWNLOAD.folder()
        self._base = folder / "model.safetensors"
        # The same pieces as tokenizer.json, in a tenth of the time and memory.
        self._tokenizer: Any = SentencePieceProcessor(
            model_proto=(folder / "sentencepiece.bpe.model").read_bytes()
        )
        self._encoder = memehub.BertEncoder(
            "hate_text", identity(), self._tensor, layers=12, heads=12
        )
        with np.load(WEIGHTS) as shipped:
            self._head, self._bias = shipped["head.weight"], shipped["head.bias"]
            self._spellings = json.loads(shipped["spellings"].tobytes())

    def run(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Per text, the logits of OUTPUTS, and the pooled hidden states at unit length."""
        words = [memehub.read_rows(self._base, _WORD_TABLE, self._tokens(text)) for text in texts]
        pooled = self._encoder.pooled(words)
        logits = pooled @ self._head.T + self._bias
        return logits, pooled / np.linalg.norm(pooled, axis=1, keepdims=True)

    def _tokens(self, text: str) -> list[int]:
        pieces = self._tokenizer.encode(network_text(text, self._spellings))[:_LONGEST]
        # XLM-R's vocabulary is SentencePiece's shifted by one, with its own unknown token.
        return [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]

    def _tensor(self, name: str) -> np.ndarray:
        tensor = memehub.read_tensor(self._base, name)
        with np.load(WEIGHTS) as shipped:
            if name in shipped:
                return tensor + shipped[name] * shipped[f"{name}.scale"]
        return tensor
