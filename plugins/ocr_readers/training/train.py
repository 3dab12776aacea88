"""Train the Indic line recogniser on a GPU: python train.py GATHERED_FOLDER OUT_FOLDER SECONDS"""

from __future__ import annotations

import json
import math
import os
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from lettering import ALPHABET, HEIGHT, WIDTH, Lettering
from PIL import features
from styling import styled
from torch import Tensor, nn

_BATCH = 256
_RATE = 2.5e-3
_LONGEST = 80
_CODES = {letter: code for code, letter in enumerate(ALPHABET)}


class Residual(nn.Sequential):
    def forward(self, rows: Tensor) -> Tensor:
        return rows + super().forward(rows)


def layer(inputs: int, outputs: int, kernel: object = 3, **options: object) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, bias=False, **{"padding": 1, **options})
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def network() -> nn.Module:
    """Only convolutions, which are quick on a CPU. One output column per 4 pixels."""
    return nn.Sequential(
        layer(3, 32, stride=2),
        layer(32, 64, stride=(2, 1)),
        layer(64, 64, stride=(1, 2)),
        Residual(layer(64, 64), layer(64, 64)),
        layer(64, 128, stride=(2, 1)),
        Residual(layer(128, 128), layer(128, 128)),
        layer(128, 128, stride=(2, 1)),
        layer(128, 256, (3, 1), padding=0),
        # Vowel signs are written before the letter that they follow, so columns need context.
        *(
            Residual(layer(256, 256, (1, 3), padding=(0, d), dilation=(1, d)))
            for d in (1, 2, 4, 8, 2, 1)
        ),
        nn.Conv2d(256, len(ALPHABET), 1),
    )


class Batches(torch.utils.data.IterableDataset):
    def __init__(self, folder: Path) -> None:
        self._lettering = Lettering(folder)

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        dice = random.Random(torch.initial_seed())
        while True:
            masks, texts = zip(*(self._lettering.line(dice) for _ in range(_BATCH)), strict=True)
            codes = np.zeros((_BATCH, _LONGEST), dtype=np.int64)
            for row, text in zip(codes, texts, strict=True):
                row[: len(text)] = [_CODES[letter] for letter in text[:_LONGEST]]
            yield np.stack(masks), codes, (codes > 0).sum(axis=1)


def main(folder: Path, out: Path, seconds: float) -> None:
    assert features.check("raqm"), "Pillow needs libfribidi to shape Indic text"
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    model = network().cuda().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    workers = len(os.sched_getaffinity(0)) - 1
    loader = torch.utils.data.DataLoader(
        Batches(folder), None, num_workers=workers, pin_memory=True
    )
    started = time.monotonic()
    for step, (masks, codes, lengths) in enumerate(loader):
        if (done := (time.monotonic() - started) / seconds) >= 1:
            break
        rate = _RATE * min(step / 200, (1 + math.cos(math.pi * done)) / 2)
        optimiser.param_groups[0]["lr"] = rate
        images = styled(masks.cuda(non_blocking=True)[:, None] / 255) * 2 - 1
        with torch.autocast("cuda", torch.bfloat16):
            logits = model(images.contiguous(memory_format=torch.channels_last))
        logs = logits[:, :, 0].permute(2, 0, 1).float().log_softmax(2)
        columns = torch.full_like(lengths, len(logs))
        loss = nn.functional.ctc_loss(logs, codes.cuda(), columns, lengths, zero_infinity=True)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimiser.step()
        optimiser.zero_grad()
        if step % 500 == 0:
            print(f"{done:.0%}: {step * _BATCH:,} lines, loss {loss.item():.3f}", flush=True)
    export(model.cpu().eval(), out)


def export(model: nn.Module, out: Path) -> None:
    """In the form of a PP-OCR recogniser: pixels from -1 to 1 in, probabilities by column out."""

    class Columns(nn.Sequential):
        def forward(self, images: Tensor) -> Tensor:
            return super().forward(images)[:, :, 0].transpose(1, 2).softmax(2)

    torch.save(model.state_dict(), out / "indic.pt")
    (out / "indic.json").write_text(json.dumps(ALPHABET))
    example, axes = (torch.zeros(1, 3, HEIGHT, WIDTH),), {"pixels": {3: "width"}}
    options = {"input_names": ["pixels"], "dynamic_axes": axes, "dynamo": False}
    torch.onnx.export(Columns(model).eval(), example, out / "indic.onnx", **options)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
