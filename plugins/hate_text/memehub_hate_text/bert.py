"""A BERT encoder on the CPU, with no torch."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from memehub.toolkit import Layers, full_precision, in_threads, prepared_session


class BertEncoder:
    """Computes in `network_precision()`. It loads on first use, and threads may share it.

    `weights` gives an array for a name in `transformers.BertModel`, and is called only if the
    cache holds no network under `name` with this `identity`, which must change with the weights.
    """

    def __init__(
        self,
        name: str,
        identity: str,
        weights: Callable[[str], np.ndarray],
        *,
        layers: int = 12,
        heads: int = 12,
        epsilon: float = 1e-12,
    ) -> None:
        self._name, self._identity, self._weights = name, identity, weights
        self._layers, self._heads, self._epsilon = layers, heads, epsilon
        self._session: Any = None
        self._opening = threading.Lock()

    def hidden_states(self, texts: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each text is its tokens' rows of the word table, unpadded. None affects another."""
        with self._opening:
            if self._session is None:
                self._session = prepared_session(self._name, self._identity, self._build)
        return in_threads(self._run, texts)

    def pooled(self, texts: Sequence[np.ndarray]) -> np.ndarray:
        """For each text, the mean of its last hidden states."""
        return np.array([states.mean(axis=0) for states in self.hidden_states(texts)])

    def _run(self, words: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"input": np.asarray(words, np.float32)})[0]

    def _build(self) -> tuple[bytes, bytes]:
        from memehub.toolkit import Graph

        positions = self._weights("embeddings.position_embeddings.weight")
        positions = positions + self._weights("embeddings.token_type_embeddings.weight")[0]
        graph = Graph(["tokens", positions.shape[1]], quantised=not full_precision())
        layers = Layers(graph, self._weights, self._heads, self._epsilon)
        used = graph.op("Slice", positions, np.array([0]), graph.op("Shape", "input", end=1))
        x = layers.norm(graph.op("Add", "input", used), "embeddings.LayerNorm")
        for number in range(self._layers):
            at = f"encoder.layer.{number}"
            own = f"{at}.attention.self"
            y = layers.attention(x, f"{own}.query", f"{own}.key", f"{own}.value")
            y = layers.dense(y, f"{at}.attention.output.dense")
            x = layers.norm(graph.op("Add", x, y), f"{at}.attention.output.LayerNorm")
            y = layers.feed_forward(x, f"{at}.intermediate.dense", f"{at}.output.dense", "BiasGelu")
            x = layers.norm(graph.op("Add", x, y), f"{at}.output.LayerNorm")
        return graph.finish(x)
