"""SigLIP 2's two towers on the CPU, with no torch."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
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

_TOKENS = 64  # SigLIP pools the last position even when it is padding, so the length is fixed
_PAD, _END = 0, 1


class _Sizes(pydantic.BaseModel):
    """A tower's part of config.json, which leaves out what equals these defaults."""

    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    hidden_size: int = 768
    image_size: int = 224
    patch_size: int = 16


class Siglip:
    """Each input runs alone, so none can affect another. `name` is for the cache's files."""

    def __init__(self, folder: Path, name: str, identity: str) -> None:
        self._folder, self._name, self._identity = folder, name, identity
        config = json.loads((folder / "config.json").read_bytes())
        self._vision, self._text = (
            _Sizes(**config["vision_config"]),
            _Sizes(**config["text_config"]),
        )
        self._weights = folder / "model.safetensors"
        self._sessions: dict[str, Any] = {}
        self._opening = threading.Lock()

    def embed_images(self, images: Sequence[Image]) -> np.ndarray:
        session = self._session("vision", self._vision_tower)
        return self._each(session, self._patches, images)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        session = self._session("text", self._text_tower)
        return self._each(session, self._word_rows, list(map(self._tokens, texts)))

    def _each(
        self, session: Any, prepare: Callable[[Any], np.ndarray], items: Sequence[Any]
    ) -> np.ndarray:
        rows = in_threads(lambda item: session.run(None, {"input": prepare(item)})[0], items)
        return np.array(rows, np.float32).reshape(len(items), self._vision.hidden_size)

    def _patches(self, image: Image) -> np.ndarray:
        side, patch = self._vision.image_size, self._vision.patch_size
        grid = side // patch
        pixels = np.asarray(image.resize((side, side), Resampling.BILINEAR), np.float32) / 127.5 - 1
        squares = pixels.reshape(grid, patch, grid, patch, 3).transpose(0, 2, 4, 1, 3)
        return squares.reshape(grid**2, -1)

    def _word_rows(self, tokens: list[int]) -> np.ndarray:
        return read_rows(self._weights, "text_model.embeddings.token_embedding.weight", tokens)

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
                self._sessions[tower] = prepared_session(
                    f"{self._name}-{tower}", self._identity, build
                )
        return self._sessions[tower]

    def _layers(self, tower: str, sizes: _Sizes, shape: list[int | str]) -> Layers:
        from memehub.toolkit import Graph

        def weights(name: str) -> np.ndarray:
            return read_tensor(self._weights, f"{tower}_model.{name}")

        graph = Graph(shape, quantised=not full_precision())
        return Layers(graph, weights, sizes.num_attention_heads, 1e-6)

    def _vision_tower(self) -> tuple[bytes, bytes]:
        sizes = self._vision
        tokens = (sizes.image_size // sizes.patch_size) ** 2
        layers = self._layers("vision", sizes, [tokens, 3 * sizes.patch_size**2])
        kernel, bias = layers.parameters("embeddings.patch_embedding")
        positions = layers.weights("embeddings.position_embedding.weight")
        x = layers.graph.linear("input", kernel.reshape(len(kernel), -1), bias + positions)
        for number in range(sizes.num_hidden_layers):
            x = _block(layers, x, number)
        return layers.graph.finish(_attention_pool(layers, layers.norm(x, "post_layernorm")))

    def _text_tower(self) -> tuple[bytes, bytes]:
        sizes = self._text
        layers = self._layers("text", sizes, [_TOKENS, sizes.hidden_size])
        x = layers.graph.op("Add", "input", layers.weights("embeddings.position_embedding.weight"))
        for number in range(sizes.num_hidden_layers):
            x = _block(layers, x, number, last_only=number == sizes.num_hidden_layers - 1)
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
    graph, heads = layers.graph, layers.heads
    probe = layers.weights("head.probe").ravel()
    width, size = len(probe), len(probe) // heads
    query, key, value = layers.weights("head.attention.in_proj_weight").reshape(3, heads, size, -1)
    query_bias, _, value_bias = layers.weights("head.attention.in_proj_bias").reshape(3, heads, -1)
    probe = (query @ probe + query_bias) / size**0.5
    scores = graph.op("MatMul", np.einsum("hs,hsw->hw", probe, key), graph.op("Transpose", x))
    x = graph.reshape(graph.op("MatMul", graph.op("Softmax", scores), x), heads, 1, width)
    x = graph.reshape(graph.op("MatMul", x, value.transpose(0, 2, 1)), 1, width)
    x = graph.op("Add", x, value_bias.ravel())
    x = graph.linear(x, *layers.parameters("head.attention.out_proj"))
    y = graph.linear(layers.norm(x, "head.layernorm"), *layers.parameters("head.mlp.fc1"))
    y = graph.linear(graph.op("FastGelu", y), *layers.parameters("head.mlp.fc2"))
    return graph.op("Add", x, y)
