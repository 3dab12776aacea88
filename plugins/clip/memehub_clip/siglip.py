"""The default encoder's two towers on the CPU, with no torch."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image, Resampling

from memehub import MissingComponentError
from memehub.toolkit import (
    Layers,
    full_precision,
    in_threads,
    prepared_session,
    read_rows,
    read_tensor,
)

_LAYERS, _HEADS, _WIDTH = 12, 12, 768
_SIDE, _PATCH = 224, 16
_GRID = _SIDE // _PATCH
_TOKENS = 64  # SigLIP pools the last position even when it is padding, so the length is fixed
_PAD, _END = 0, 1


class Siglip:
    """SigLIP 2 base at 224 pixels. Each input runs alone, so none can affect another."""

    def __init__(self, folder: Path, identity: str) -> None:
        self._folder, self._identity = folder, identity
        self._weights = folder / "model.safetensors"
        self._sessions: dict[str, Any] = {}
        self._opening = threading.Lock()

    def embed_images(self, images: Sequence[Image]) -> np.ndarray:
        session = self._session("vision", self._vision_tower)
        return _each(lambda image: session.run(None, {"input": _patches(image)})[0], images)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        session = self._session("text", self._text_tower)
        table = "text_model.embeddings.token_embedding.weight"
        words = [read_rows(self._weights, table, self._tokens(text)) for text in texts]
        return _each(lambda own: session.run(None, {"input": own})[0], words)

    def _tokens(self, text: str) -> list[int]:
        tokens = [*self._tokenizer.encode(text.encode(errors="replace"))[: _TOKENS - 1], _END]
        return tokens + [_PAD] * (_TOKENS - len(tokens))

    @cached_property
    def _tokenizer(self) -> Any:
        # The same tokens as tokenizer.json gives, which takes ten times as long to load.
        from sentencepiece import SentencePieceProcessor

        path = self._folder / "tokenizer.model"
        try:
            return SentencePieceProcessor(model_proto=path.read_bytes())
        except (OSError, RuntimeError) as error:
            raise MissingComponentError(
                f"{path} cannot be read: {error}\nDelete it and download the model again."
            ) from error

    def _session(self, tower: str, build: Callable[[], tuple[bytes, bytes]]) -> Any:
        with self._opening:
            if tower not in self._sessions:
                self._sessions[tower] = prepared_session(f"siglip2-{tower}", self._identity, build)
        return self._sessions[tower]

    def _layers(self, tower: str, shape: list[int | str]) -> Layers:
        from memehub.toolkit import Graph

        def weights(name: str) -> np.ndarray:
            return read_tensor(self._weights, f"{tower}_model.{name}")

        return Layers(Graph(shape, quantised=not full_precision()), weights, _HEADS, 1e-6)

    def _vision_tower(self) -> tuple[bytes, bytes]:
        layers = self._layers("vision", [_GRID**2, 3 * _PATCH**2])
        kernel, bias = layers.parameters("embeddings.patch_embedding")
        positions = layers.weights("embeddings.position_embedding.weight")
        x = layers.graph.linear("input", kernel.reshape(_WIDTH, -1), bias + positions)
        for number in range(_LAYERS):
            x = _block(layers, x, number)
        return layers.graph.finish(_attention_pool(layers, layers.norm(x, "post_layernorm")))

    def _text_tower(self) -> tuple[bytes, bytes]:
        layers = self._layers("text", [_TOKENS, _WIDTH])
        x = layers.graph.op("Add", "input", layers.weights("embeddings.position_embedding.weight"))
        for number in range(_LAYERS):
            x = _block(layers, x, number, last_only=number == _LAYERS - 1)
        x = layers.norm(x, "final_layer_norm")
        return layers.graph.finish(layers.graph.linear(x, *layers.parameters("head")))


def _block(layers: Layers, x: str, number: int, last_only: bool = False) -> str:
    at = f"encoder.layers.{number}"
    own = f"{at}.self_attn"
    y = layers.norm(x, f"{at}.layer_norm1")
    y = layers.attention(y, f"{own}.q_proj", f"{own}.k_proj", f"{own}.v_proj", last_only)
    if last_only:
        x = layers.last(x)
    x = layers.graph.op("Add", x, layers.dense(y, f"{own}.out_proj"))
    y = layers.norm(x, f"{at}.layer_norm2")
    y = layers.feed_forward(y, f"{at}.mlp.fc1", f"{at}.mlp.fc2", "FastGelu")
    return layers.graph.op("Add", x, y)


def _attention_pool(layers: Layers, x: str) -> str:
    """The query is a constant, so tokens are pooled first and only the result is projected."""
    graph, size = layers.graph, _WIDTH // _HEADS
    query, key, value = layers.weights("head.attention.in_proj_weight").reshape(3, _HEADS, size, -1)
    query_bias, _, value_bias = layers.weights("head.attention.in_proj_bias").reshape(3, _HEADS, -1)
    probe = (query @ layers.weights("head.probe").ravel() + query_bias) / size**0.5
    scores = graph.op("MatMul", np.einsum("hs,hsw->hw", probe, key), graph.op("Transpose", x))
    x = graph.reshape(graph.op("MatMul", graph.op("Softmax", scores), x), _HEADS, 1, _WIDTH)
    x = graph.reshape(graph.op("MatMul", x, value.transpose(0, 2, 1)), 1, _WIDTH)
    x = graph.op("Add", x, value_bias.ravel())
    x = graph.linear(x, *layers.parameters("head.attention.out_proj"))
    y = graph.linear(layers.norm(x, "head.layernorm"), *layers.parameters("head.mlp.fc1"))
    y = graph.linear(graph.op("FastGelu", y), *layers.parameters("head.mlp.fc2"))
    return graph.op("Add", x, y)


def _patches(image: Image) -> np.ndarray:
    pixels = np.asarray(image.resize((_SIDE, _SIDE), Resampling.BILINEAR), np.float32) / 127.5 - 1
    squares = pixels.reshape(_GRID, _PATCH, _GRID, _PATCH, 3).transpose(0, 2, 4, 1, 3)
    return squares.reshape(_GRID**2, -1)


def _each(embed: Callable[[Any], np.ndarray], items: Sequence[Any]) -> np.ndarray:
    return np.array(in_threads(embed, items), np.float32).reshape(len(items), _WIDTH)
