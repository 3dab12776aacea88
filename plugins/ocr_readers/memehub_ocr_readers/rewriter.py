"""Copy an OCR network into one of memehub's graphs, with its widest layers in 8-bit integers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from memehub import toolkit

# Two 1×1 convolutions, each with its bias, around a GELU. They take most of the time.
_MIXER = ["Conv", "Add", "Div", "Erf", "Add", "Mul", "Mul", "Conv", "Add"]
_CLASSIFIER = ["MatMul", "Add", "Softmax"]


class Rewriter:
    def __init__(self, path: Path, quantised: bool) -> None:
        self._model, self._quantised = onnx.load(path), quantised
        opset = self._model.opset_import[0].version
        self._graph = toolkit.Graph([1, 3, "height", "width"], quantised, opset)
        source = self._model.graph
        self._values: dict[str, Any] = {
            x.name: numpy_helper.to_array(x) for x in source.initializer
        }
        self._values[source.input[0].name] = "input"
        self._aliases = {x.output[0]: x.input[0] for x in source.node if x.op_type == "Identity"}

    def rewrite(self) -> tuple[bytes, bytes]:
        rest = [node for node in self._model.graph.node if node.op_type != "Identity"]
        while rest:
            output, count = self._replace(rest)
            self._values[rest[count - 1].output[0]] = output
            rest = rest[count:]
        return self._graph.finish(output, {x.key: x.value for x in self._model.metadata_props})

    def _replace(self, nodes: list[NodeProto]) -> tuple[str, int]:
        """What stands for the first nodes, and how many those are."""
        graph, first = self._graph, nodes[0]
        kinds = [node.op_type for node in nodes[: len(_MIXER)]]
        if kinds == _MIXER and self._quantised:
            x = graph.op("Transpose", self._input(first), perm=[0, 2, 3, 1])
            x = self._linear(x, self._input(first, 1)[:, :, 0, 0], nodes[1])
            x = self._linear(graph.op("Gelu", x), self._input(nodes[7], 1)[:, :, 0, 0], nodes[8])
            return graph.op("Transpose", x, perm=[0, 3, 1, 2]), len(_MIXER)
        if kinds[:3] == _CLASSIFIER and self._quantised:
            return self._linear(self._input(first), self._input(first, 1).T, nodes[1]), 2
        if kinds[0] == "AveragePool":  # it was exported for lines of one height only
            x = graph.op("ReduceMean", self._input(first), axes=[2])
            return graph.op("AveragePool", x, kernel_shape=[1, 2], strides=[1, 2]), 1
        attributes = {x.name: helper.get_attribute_value(x) for x in first.attribute}
        inputs = [self._input(first, place) for place in range(len(first.input))]
        return graph.op(first.op_type, *inputs, **attributes), 1

    def _linear(self, x: str, weight: np.ndarray, adding_bias: NodeProto) -> str:
        return self._graph.integer_linear(x, weight, self._input(adding_bias, 1).ravel())

    def _input(self, node: NodeProto, place: int = 0) -> Any:
        name = node.input[place]
        while name in self._aliases:
            name = self._aliases[name]
        return self._values[name]
