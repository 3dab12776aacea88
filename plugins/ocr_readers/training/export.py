"""Put trained weights into the plugin: python export.py indic.pt"""

import io
import json
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from lettering import ALPHABET, HEIGHT, WIDTH
from train import network

WEIGHTS = Path(__file__).parents[1] / "memehub_ocr_readers" / "weights"


class Columns(torch.nn.Sequential):
    """In the form of a PP-OCR recogniser: pixels from -1 to 1 in, probabilities by column out."""

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return super().forward(images)[:, :, 0].transpose(1, 2).softmax(2)


def store_as_float16(graph: onnx.GraphProto) -> None:
    """Halves the file. The runtime widens the weights again as it loads them."""
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            name, values = tensor.name, onnx.numpy_helper.to_array(tensor)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


def main(trained: Path) -> None:
    model = network()
    model.load_state_dict(torch.load(trained, "cpu", weights_only=True))
    torch.onnx.export(
        Columns(model).eval(),
        torch.zeros(1, 3, HEIGHT, WIDTH),
        stream := io.BytesIO(),
        input_names=["x"],
        dynamic_axes={"x": {3: "width"}},
        opset_version=17,
        dynamo=False,
    )
    exported = onnx.load_from_string(stream.getvalue())
    store_as_float16(exported.graph)
    onnx.save(exported, WEIGHTS / "indic.onnx")
    (WEIGHTS / "indic.json").write_text(json.dumps(ALPHABET, ensure_ascii=False), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
