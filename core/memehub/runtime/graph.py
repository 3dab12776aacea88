"""Write an ONNX graph whose linear layers compute in 8-bit integers, with no calibration data."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from memehub.runtime.sessions import WEIGHTS
from memehub.runtime.tensors import TINY, quantise_weights

# A value in the graph, by name, or a constant. None leaves out an optional input.
Value = str | np.ndarray | None

_RUNTIME_OPERATORS = {
    "Gelu",
    "FastGelu",
    "BiasGelu",
    "MatMulIntegerToFloat",
    "DynamicQuantizeMatMul",
}
_INLINE_BYTES = 1024  # shape inference cannot read external data
_BLOCK = 32  # channels that are rotated together; more costs time and gains little


class Graph:
    """Has one input, "input", and one output. Activations are (tokens, channels) matrices."""

    def __init__(self, shape: list[int | str], quantised: bool, opset: int = 17) -> None:
        self._input = helper.make_tensor_value_info("input", TensorProto.FLOAT, shape)
        self._quantised, self._opset = quantised, opset
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._weights = io.BytesIO()

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        names = [self._constant(x) if isinstance(x, np.ndarray) else x or "" for x in inputs]
        output = f"{kind}{len(self._nodes)}"
        domain = "com.microsoft" if kind in _RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, np.array(shape, np.int64))

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """Always in floating point. `weight` is (outputs, inputs), as in PyTorch."""
        return self.op("Add", self.op("MatMul", x, weight.T), bias)

    def integer_linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """Always in integers, with one scale for all of `x`."""
        integers, scales = quantise_weights(weight)
        return self.op("DynamicQuantizeMatMul", x, integers.T, scales, None, bias)

    def product(self, x: str, weight: np.ndarray) -> str:
        """`x @ weight.T`, in integers if the graph is quantised.

        A few channels and tokens of a transformer are hundreds of times larger than the rest, and
        would take the whole 8-bit range. So the channels are balanced (as in SmoothQuant) and
        rotated (as in QuaRot), which the weights undo, and each token gets its own scale.
        """
        width = weight.shape[1]
        if not self._quantised or width % _BLOCK:
            return self.op("MatMul", x, weight.T)
        balance = _balance(weight)
        blocks = self.reshape(self.op("Mul", x, balance), -1, _BLOCK)
        x = self.reshape(self.op("MatMul", blocks, _HADAMARD), -1, width)
        weight = ((weight / balance).reshape(-1, _BLOCK) @ _HADAMARD).reshape(-1, width)

        peaks = self.op("ReduceMax", self.op("Abs", x), axes=[1], keepdims=0)
        steps = self.op("Add", self.op("Div", peaks, _scalar(127)), _scalar(1e-20))
        zero = np.array(128, np.uint8)
        zeros = self.op("Expand", zero, self.op("Shape", steps))
        x = self.op("QuantizeLinear", x, steps, zeros, axis=0)
        integers, scales = quantise_weights(weight)
        x = self.op("MatMulIntegerToFloat", x, integers.T, _scalar(1), scales, zero)
        return self.op("Mul", x, self.reshape(steps, -1, 1))

    def finish(self, output: str, metadata: dict[str, str] | None = None) -> tuple[bytes, bytes]:
        """The graph and its weights."""
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "memehub", [self._input], [result], self._constants)
        versions = [helper.make_opsetid("", self._opset), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=8)
        helper.set_model_props(model, metadata or {})
        return model.SerializeToString(), self._weights.getvalue()

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        if array.dtype.kind == "f":
            array = np.where(np.abs(array) < TINY, 0, array).astype(np.float32, copy=False)
        if array.nbytes <= _INLINE_BYTES:
            tensor = numpy_helper.from_array(array, name)
        else:
            tensor = TensorProto(name=name, dims=array.shape, data_location=TensorProto.EXTERNAL)
            tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
            place = {"location": WEIGHTS, "offset": self._weights.tell(), "length": array.nbytes}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            self._weights.write(array.tobytes())
        self._constants.append(tensor)
        return name


def _balance(weight: np.ndarray) -> np.ndarray:
    """A factor for each input channel, which takes half of its weights' size into the input."""
    norms = np.linalg.norm(weight, axis=0)
    # Random signs, or the rotation would gather what the channels have in common into one.
    signs = np.random.RandomState(0).choice(np.array([-1, 1], np.float32), len(norms))
    return np.sqrt(np.maximum(norms, 1e-12)) * signs


def _scalar(value: float) -> np.ndarray:
    return np.array(value, np.float32)


def _hadamard(size: int) -> np.ndarray:
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return matrix / size**0.5


_HADAMARD = _hadamard(_BLOCK)
