"""The parts of a transformer encoder, added to a graph from weights named as in transformers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from memehub.runtime.graph import Graph


@dataclass(frozen=True)
class Layers:
    graph: Graph
    weights: Callable[[str], np.ndarray]
    heads: int
    epsilon: float

    def parameters(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights(f"{name}.weight"), self.weights(f"{name}.bias")

    def norm(self, x: str, name: str) -> str:
        return self.graph.op("LayerNormalization", x, *self.parameters(name), epsilon=self.epsilon)

    def dense(self, x: str, name: str) -> str:
        weight, bias = self.parameters(name)
        return self.graph.op("Add", self.graph.product(x, weight), bias)

    def feed_forward(self, x: str, first: str, second: str, activation: str) -> str:
        """`activation` is BiasGelu, or FastGelu for the approximation with tanh."""
        weight, bias = self.parameters(first)
        return self.dense(self.graph.op(activation, self.graph.product(x, weight), bias), second)

    def attention(self, x: str, query: str, key: str, value: str, last_only: bool = False) -> str:
        """Self-attention with no mask, for every token or only for the last."""
        graph = self.graph
        weights, biases = zip(*map(self.parameters, (query, key, value)), strict=True)
        width = len(biases[0])
        x = graph.op("Add", graph.product(x, np.concatenate(weights)), np.concatenate(biases))
        x = graph.reshape(x, -1, 3, self.heads, width // self.heads)
        x = graph.op("Transpose", x, perm=[1, 2, 0, 3])
        queries, keys, values = (graph.op("Gather", x, np.array(part)) for part in range(3))
        if last_only:
            queries = self.last(queries, axis=1)
        scores = graph.op("MatMul", queries, graph.op("Transpose", keys, perm=[0, 2, 1]))
        scores = graph.op("Mul", scores, np.array((width // self.heads) ** -0.5))
        x = graph.op("MatMul", graph.op("Softmax", scores), values)
        return graph.reshape(graph.op("Transpose", x, perm=[1, 0, 2]), -1, width)

    def last(self, x: str, axis: int = 0) -> str:
        return self.graph.op("Gather", x, np.array([-1]), axis=axis)
