"""Rewrite PP-OCRv6's recogniser so that its widest layers compute in 8-bit integers."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from memehub import toolkit

# Two 1×1 convolutions, each with its bias, around a GELU. They take most of the time.
_MIXER = ["Conv", "Add", "Div", "Erf", "Add", "Mul", "Mul", "Conv", "Add"]
_CLASSIFIER = ["MatMul", "Add", "Softmax"]
_RUNTIME = "com.microsoft"


def quantised(path: Path) -> bytes:
    model = onnx.load(path)
    _Rewriter(model.graph).rewrite()
    model.opset_import.append(helper.make_opsetid(_RUNTIME, 1))
    return model.SerializeToString()


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._constants = {x.name: numpy_helper.to_array(x) for x in graph.initializer}
        self._nodes: list[NodeProto] = []

    def rewrite(self) -> None:
        graph = self._graph
        rest = _without_identities(graph)
        while rest:
            rest = rest[self._replace(rest) :]
        used = {name for node in self._nodes for name in node.input}
        for field in ("node", "initializer", "value_info"):
            graph.ClearField(field)
        graph.node.extend(self._nodes)
        graph.initializer.extend(
            numpy_helper.from_array(value, name)
            for name, value in self._constants.items()
            if name in used
        )
        graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"

    def _replace(self, nodes: list[NodeProto]) -> int:
        """Write what stands for the first nodes, and return how many that was."""
        first, kinds = nodes[0], [node.op_type for node in nodes[: len(_MIXER)]]
        if kinds == _MIXER:
            x = self._add("Transpose", first.input[0], perm=[0, 2, 3, 1])
            x = self._linear(x, self._constant(first)[:, :, 0, 0], self._constant(nodes[1]))
            x = self._add("Gelu", x, domain=_RUNTIME)
            x = self._linear(x, self._constant(nodes[7])[:, :, 0, 0], self._constant(nodes[8]))
            self._add("Transpose", x, perm=[0, 3, 1, 2])
            count = len(_MIXER)
        elif kinds[:3] == _CLASSIFIER:
            self._linear(first.input[0], self._constant(first).T, self._constant(nodes[1]))
            count = 2
        elif kinds[0] == "AveragePool":
            # It was exported for lines of one height only.
            x = self._add("ReduceMean", first.input[0], axes=[2])
            self._add("AveragePool", x, kernel_shape=[1, 2], strides=[1, 2])
            count = 1
        else:
            self._nodes.append(first)
            return 1
        self._nodes[-1].output[0] = nodes[count - 1].output[0]
        return count

    def _linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        integers, scales = toolkit.quantise_weights(weight)
        values = integers.T, scales, np.zeros(len(scales), np.int8), bias.ravel()
        names = [f"constant{len(self._constants) + place}" for place in range(len(values))]
        self._constants.update(zip(names, values, strict=True))
        return self._add("DynamicQuantizeMatMul", x, *names, domain=_RUNTIME)

    def _constant(self, node: NodeProto) -> np.ndarray:
        return self._constants[node.input[1]]

    def _add(self, kind: str, *inputs: str, domain: str = "", **attributes: list[int]) -> str:
        output = f"value{len(self._nodes)}"
        node = helper.make_node(kind, inputs, [output], domain=domain)
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        self._nodes.append(node)
        return output


def _without_identities(graph: onnx.GraphProto) -> list[NodeProto]:
    nodes = []
    sources: dict[str, str] = {}
    for node in graph.node:
        node.input[:] = [sources.get(name, name) for name in node.input]
        if node.op_type == "Identity" and node.output[0] != graph.output[0].name:
            sources[node.output[0]] = node.input[0]
        else:
            nodes.append(node)
    return nodes
