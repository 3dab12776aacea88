"""CLIP, SigLIP and their relatives, through transformers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import memehub

if TYPE_CHECKING:
    import numpy as np
    from PIL.Image import Image

# Part of the fingerprint. Raise it when the preprocessing in this file changes.
_PREPROCESSING = 1
_MAX_ASPECT = 16
_CPU_IMAGES = 4  # larger batches fall out of the processor's cache


class ClipEncoder(memehub.Encoder):
    """Image and text embeddings from a CLIP or SigLIP model."""

    name = "clip"

    class Settings(memehub.Settings):
        model: str = "google/siglip2-base-patch16-224"

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        return memehub.needs_modules("torch", "transformers", remedy=memehub.install_hint("clip"))

    def fingerprint(self) -> str:
        return memehub.fingerprint(_PREPROCESSING, memehub.pretrained_fingerprint(self._folder))

    def download(self) -> None:
        memehub.pretrained_folder(self.settings.model)

    def embed_images(self, images: Sequence[Image]) -> np.ndarray:
        return memehub.in_batches(self._images, images)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return memehub.in_batches(self._texts, texts)

    def _images(self, images: Sequence[Image]) -> np.ndarray:
        inputs = self._processor(
            images=[_squat(image) for image in images],
            return_tensors="pt",
            input_data_format="channels_last",  # guessed wrongly for images 1 or 3 pixels high
        )
        return self._run(self._network.get_image_features, inputs)

    def _texts(self, texts: Sequence[str]) -> np.ndarray:
        config = self._network.config
        siglip = config.model_type.startswith("siglip")
        inputs = self._tokenizer(
            [" ".join(text.lower().split()) for text in texts],
            # SigLIP pools the last position even when it is padding, so the length is fixed.
            padding="max_length" if siglip else "longest",
            padding_side="right",
            truncation=True,
            max_length=config.text_config.max_position_embeddings,
            return_attention_mask=not siglip,
            return_tensors="pt",
            split_special_tokens=True,  # "<eos>" in a caption is text
        )
        return self._run(self._network.get_text_features, inputs)

    def _run(self, tower: Any, inputs: Any) -> np.ndarray:
        import torch

        device = self._network.device
        size = len(next(iter(inputs.values())))
        step = _CPU_IMAGES if device.type == "cpu" and "pixel_values" in inputs else size
        with torch.inference_mode():
            parts = [
                tower(**{k: v[start : start + step].to(device) for k, v in inputs.items()})
                for start in range(0, size, step)
            ]
        return torch.cat([part.pooler_output for part in parts]).float().cpu().numpy()

    @cached_property
    def _folder(self) -> Path:
        return memehub.pretrained_folder(self.settings.model)

    @cached_property
    def _network(self) -> Any:
        import torch

        from memehub.builtin.word_table import leave_on_disk

        network, report = memehub.open_pretrained(
            "AutoModel", self._folder, dtype="float32", output_loading_info=True
        )
        # transformers would fill missing weights with random numbers.
        if report["missing_keys"] or not hasattr(network, "get_text_features"):
            raise memehub.UsageError(
                f"{self.settings.model} is not a whole CLIP or SigLIP model, "
                "so it cannot be the encoder"
            )
        device = memehub.best_device()
        dtype = torch.bfloat16 if memehub.has_bf16(device) else torch.float32
        if device == "cpu":
            leave_on_disk(network, self._folder, dtype)
        return network.to(device, dtype).eval()

    @cached_property
    def _processor(self) -> Any:
        # Pillow's resizing, so that embeddings do not depend on whether torchvision is installed.
        return memehub.open_pretrained("AutoImageProcessor", self._folder, backend="pil")

    @cached_property
    def _tokenizer(self) -> Any:
        return memehub.open_pretrained("AutoTokenizer", self._folder)


def _squat(image: Image) -> Image:
    """CLIP scales the short side up to 224, which would turn a thin strip into gigabytes."""
    longest = _MAX_ASPECT * min(image.size)
    if max(image.size) <= longest:
        return image
    return image.resize((min(image.width, longest), min(image.height, longest)))
