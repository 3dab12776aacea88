"""Train the Indic line recogniser: python train.py GATHERED_FOLDER OUT_FOLDER SECONDS"""

from __future__ import annotations

import os
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from lettering import ALPHABET, Lettering
from PIL import features
from styling import styled
from torch import Tensor, nn

_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_BATCH = 256 if _DEVICE == "cuda" else 48
_RATE = 3e-3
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
        layer(3, 24, stride=2),
        layer(24, 64, stride=2),
        Residual(layer(64, 64)),
        layer(64, 96, stride=(2, 1)),
        Residual(layer(96, 96)),
        layer(96, 224, (4, 1), padding=0),
        # Vowel signs are written before the letter that they follow, so columns need context.
        *(Residual(layer(224, 224, (1, 3), padding=(0, d), dilation=(1, d))) for d in (1, 2, 4, 1)),
        nn.Conv2d(224, len(ALPHABET), 1),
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
    model = network().to(_DEVICE, memory_format=torch.channels_last)
    inner = [weight for weight in model.parameters() if weight.ndim == 4][1:-1]
    outer = [weight for weight in model.parameters() if all(weight is not w for w in inner)]
    # Muon learns from fewer lines than Adam. It takes matrices, so it gets views of the kernels.
    matrices = [_flat(weight.detach()) for weight in inner]
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(outer, weight_decay=0),
    ]
    workers = len(os.sched_getaffinity(0)) - 1 if _DEVICE == "cuda" else 0
    loader = torch.utils.data.DataLoader(Batches(folder), None, num_workers=workers)
    started, losses = time.monotonic(), []
    for step, (masks, codes, lengths) in enumerate(loader):
        if (done := (time.monotonic() - started) / seconds) >= 1:
            break
        images = styled(masks.to(_DEVICE)[:, None] / 255) * 2 - 1
        with torch.autocast(_DEVICE, torch.bfloat16):
            logits = model(images.contiguous(memory_format=torch.channels_last))
        logs = logits[:, :, 0].permute(2, 0, 1).float().log_softmax(2)
        columns = torch.full_like(lengths, len(logs))
        loss = nn.functional.ctc_loss(logs, codes.to(_DEVICE), columns, lengths, zero_infinity=True)
        model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        for matrix, weight in zip(matrices, inner, strict=True):
            matrix.grad = _flat(weight.grad)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _RATE * min(step / 50, 1 - done)
            optimiser.step()
        losses.append(loss.detach())
        if step % 250 == 0:
            print(f"{done:.0%}: {step * _BATCH:,} lines, loss {sum(losses) / len(losses):.3f}")
            torch.save(model.state_dict(), out / "indic.pt")
            losses = []
    torch.save(model.state_dict(), out / "indic.pt")


def _flat(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
