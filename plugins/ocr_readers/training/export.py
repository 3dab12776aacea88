"""Put trained weights into the plugin: python export.py indic.pt  (needs the package onnx)"""

import json
import sys
import tempfile
from pathlib import Path

import torch
from lettering import ALPHABET, HEIGHT, WIDTH
from train import network

import memehub
from memehub_ocr_readers.recognisers import WEIGHTS


class Columns(torch.nn.Sequential):
    """In the form of a PP-OCR recogniser: pixels from -1 to 1 in, probabilities by column out."""

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return super().forward(images)[:, :, 0].transpose(1, 2).softmax(2)


def main(trained: Path) -> None:
    with memehub.without_module("openvino.tools.ovc"):  # which reports usage
        import openvino

    model = network()
    model.load_state_dict(torch.load(trained, "cpu", weights_only=True))
    options = {"input_names": ["pixels"], "dynamic_axes": {"pixels": {3: "width"}}, "dynamo": False}
    with tempfile.TemporaryDirectory() as scratch:
        onnx = Path(scratch, "indic.onnx")
        torch.onnx.export(Columns(model).eval(), torch.zeros(1, 3, HEIGHT, WIDTH), onnx, **options)
        openvino.save_model(openvino.Core().read_model(onnx), WEIGHTS / "indic.xml")
    (WEIGHTS / "indic.json").write_text(json.dumps(ALPHABET, ensure_ascii=False), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
