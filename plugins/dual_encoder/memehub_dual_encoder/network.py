"""The two backbones, tuned or frozen, and the projections, fusion and heads on top of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import ImageEnhance
from PIL.Image import Image, Resampling, Transpose
from torch import nn

import memehub
from memehub import toolkit
from memehub_dual_encoder.text import TextEncoder, open_backbone, pooled

Weights = dict[str, torch.Tensor]

_CPU_BATCH = 8  # a whole batch's activations would take gigabytes
_WORKING_SIDE = 512
_MAX_ASPECT = 16
_DEGREES = 10
_JITTER = 0.2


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


class Frozen(nn.Module):
    def __init__(self, memes: memehub.Memes, text: TextEncoder) -> None:
        super().__init__()
        self._text = text
        self.widths = [rows.shape[1] for rows in self.inputs(memes[:1])]
        # Embeddings vary little around their mean, which would starve the heads of gradient.
        self.scales = nn.ModuleList(nn.BatchNorm1d(width, affine=False) for width in self.widths)

    def prepare(self, memes: memehub.Memes) -> None:
        for scale, rows in zip(self.scales, self.inputs(memes), strict=True):
            scale.running_mean, scale.running_var = rows.mean(0), rows.var(0, correction=0)
        self.to(toolkit.best_device())

    def inputs(
        self, memes: memehub.Memes, random: np.random.Generator | None = None
    ) -> list[torch.Tensor]:
        texts = self._text.frozen_features(memes)
        return [torch.tensor(memes.image_embeddings()), torch.tensor(texts)]

    def forward(self, *features: torch.Tensor) -> list[torch.Tensor]:
        return [scale.eval()(rows) for scale, rows in zip(self.scales, features, strict=True)]


class Tuned(nn.Module):
    def __init__(
        self, memes: memehub.Memes, text: TextEncoder, tokens: np.ndarray, squeezes: bool
    ) -> None:
        super().__init__()
        self._squeezes = squeezes
        if not (folder := memes.encoder().folder()):
            raise memehub.UsageError(
                "dual_encoder tunes the encoder's vision tower, so it needs a CLIP or SigLIP model "
                "as --encoder. With another encoder, give --set dual_encoder.frozen=true."
            )
        self._processor = toolkit.open_pretrained("AutoImageProcessor", folder, backend="pil")
        self._text = text
        model, missing = open_backbone(folder)
        if any(key.startswith("vision_model.") for key in missing):
            raise memehub.UsageError(f"the model in {folder} has no whole vision tower")
        if model.config.model_type == "siglip2":
            raise memehub.UsageError(
                "dual_encoder cannot tune a NaFlex model. Give --set dual_encoder.frozen=true, "
                "or an --encoder with a fixed picture size."
            )
        self.vision = model.vision_model
        self.text = text.open()
        self.text.set_input_embeddings(_SeenWords(self.text.get_input_embeddings(), tokens))
        self.widths = [self.vision.config.hidden_size, self.text.config.hidden_size]

    def prepare(self, memes: memehub.Memes) -> None:
        """The towers come ready."""

    def inputs(
        self, memes: memehub.Memes, random: np.random.Generator | None = None
    ) -> list[torch.Tensor]:
        shrink = _squeezed if self._squeezes else _shrunk
        images = list(map(shrink, memes.images()))
        pixels = self._processor(
            images=[_augmented(image, random) for image in images] if random else images,
            return_tensors="pt",
            input_data_format="channels_last",
        )["pixel_values"]
        tokens = self._text.tokens(memes.texts())
        return [pixels, tokens["input_ids"], tokens["attention_mask"]]

    def forward(
        self, pixels: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor
    ) -> list[torch.Tensor]:
        kind = pixels.device.type
        with torch.autocast(kind, torch.bfloat16, enabled=toolkit.has_bf16(kind)):
            seen, said = (
                self.vision(pixel_values=pixels).pooler_output,
                pooled(self.text, ids, mask),
            )
        return [seen.float(), said.float()]


class _SeenWords(nn.Module):
    """Adam never moves the rows of tokens that do not occur, so those are not tuned or stored."""

    def __init__(self, table: nn.Embedding, tokens: np.ndarray) -> None:
        super().__init__()
        places = torch.zeros(table.num_embeddings, dtype=torch.long)
        places[torch.tensor(tokens, dtype=torch.long)] = torch.arange(1, len(tokens) + 1)
        self.register_buffer("table", table.weight.detach(), persistent=False)
        self.register_buffer("places", places, persistent=False)
        self.changes = nn.Parameter(torch.zeros(len(tokens) + 1, table.embedding_dim))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        changes = nn.functional.embedding(self.places[ids], self.changes, padding_idx=0)
        return self.table[ids] + changes


def _shrunk(image: Image) -> Image:
    """Smaller, so that augmenting is quick, and in proportion, since CLIP crops the centre."""
    scale = min(_WORKING_SIDE / min(image.size), 1)
    # CLIP scales the short side up to 224, which would turn a thin strip into gigabytes.
    longest = _MAX_ASPECT * min(image.size)
    return image.resize([max(round(min(side, longest) * scale), 1) for side in image.size])


def _squeezed(image: Image) -> Image:
    return image.resize((min(image.width, _WORKING_SIDE), min(image.height, _WORKING_SIDE)))


def _augmented(image: Image, random: np.random.Generator) -> Image:
    if random.random() < 0.5:
        image = image.transpose(Transpose.FLIP_LEFT_RIGHT)
    image = image.rotate(random.uniform(-_DEGREES, _DEGREES), Resampling.BILINEAR)
    for quality in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = quality(image).enhance(random.uniform(1 - _JITTER, 1 + _JITTER))
    return image
