"""Projections, fusion and heads, on top of the towers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

import memehub
from memehub import toolkit
from memehub_dual_encoder.towers import Frozen, Tuned

Weights = dict[str, torch.Tensor]

_CPU_BATCH = 8  # a whole batch's activations would take gigabytes


class Fusion(nn.Module):
    def __init__(
        self, towers: Frozen | Tuned, tasks: Sequence[memehub.Task], settings: Any
    ) -> None:
        super().__init__()
        self.towers, self.tasks, self.settings = towers, tasks, settings
        width = settings.width
        self.projections = nn.ModuleList(nn.Linear(own, width) for own in towers.widths)
        self.fuse = nn.Sequential(
            nn.Linear(2 * width, width), nn.ReLU(), nn.Dropout(settings.dropout)
        )
        self.heads = nn.ModuleList(nn.Linear(width, len(task.labels)) for task in tasks)
        self.device = toolkit.best_device()
        whole = settings.frozen or self.device != "cpu"
        self.at_once = settings.batch_size if whole else _CPU_BATCH
        self.to(self.device)

    def forward(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        features = self.towers(*(values.to(self.device) for values in inputs))
        projected = [layer(rows) for layer, rows in zip(self.projections, features, strict=True)]
        fused = self.fuse(torch.cat(projected, dim=1))
        return [head(fused) for head in self.heads]

    def logits(self, memes: memehub.Memes, weights: Weights | None = None) -> np.ndarray:
        """The tasks' logits side by side."""
        if weights:
            # Assigned, since each batch would otherwise copy five sets of weights.
            self.load_state_dict({k: v.to(self.device) for k, v in weights.items()}, assign=True)
        self.eval()
        with torch.no_grad():
            parts = [
                torch.cat(self(*self.towers.inputs(memes[start : start + self.at_once])), dim=1)
                for start in range(0, len(memes), self.at_once)
            ]
        return torch.cat(parts).cpu().double().numpy()

    def weights(self) -> Weights:
        return {name: values.detach().cpu().clone() for name, values in self.state_dict().items()}
