"""Any CLIP or SigLIP model, on any device, through torch and transformers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

import memehub
from memehub import toolkit

_CPU_IMAGES = 4  # larger batches fall out of the processor's cache


class TorchClip:
    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name

    def embed_images(self, images: Sequence[Image]) -> np.ndarray:
        return _in_batches(self._images, images)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return _in_batches(self._texts, texts)

    def _images(self, images: Sequence[Image]) -> np.ndarray:
        inputs = self._processor(
            images=list(images),
            return_tensors="pt",
            input_data_format="channels_last",  # guessed wrongly for images 1 or 3 pixels high
        )
        return self._run(self._network.get_image_features, inputs)

    def _texts(self, texts: Sequence[str]) -> np.ndarray:
        config = self._network.config
        siglip = config.model_type.startswith("siglip")
        inputs = self._tokenizer(
            list(texts),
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
    def _network(self) -> Any:
        import torch

        from memehub_clip.word_table import leave_on_disk

        network, report = toolkit.open_pretrained(
            "AutoModel", self._folder, dtype="float32", output_loading_info=True
        )
        # transformers would fill missing weights with random numbers.
        if report["missing_keys"] or not hasattr(network, "get_text_features"):
            raise memehub.UsageError(
                f"{self._name} is not a whole CLIP or SigLIP model, so it cannot be the encoder"
            )
        device = toolkit.best_device()
        dtype = torch.bfloat16 if toolkit.has_bf16(device) else torch.float32
        if device == "cpu":
            leave_on_disk(network, self._folder, dtype)
        return network.to(device, dtype).eval()

    @cached_property
    def _processor(self) -> Any:
        # Pillow's resizing, so that embeddings do not depend on whether torchvision is installed.
        return toolkit.open_pretrained("AutoImageProcessor", self._folder, backend="pil")

    @cached_property
    def _tokenizer(self) -> Any:
        return toolkit.open_pretrained("AutoTokenizer", self._folder)


def _in_batches(run: Callable[[Sequence[Any]], np.ndarray], items: Sequence[Any]) -> np.ndarray:
    """`run(items)`, halving the batch for as long as the device runs out of memory."""
    try:
        return run(items)
    except (RuntimeError, MemoryError) as error:
        # Only CUDA has an exception class for it.
        words = ("out of memory", "can't allocate memory", "not enough memory")
        if isinstance(error, RuntimeError) and not any(w in str(error) for w in words):
            raise
        if len(items) == 1:
            raise memehub.MemehubError(
                "there is not enough memory for even one meme. Close other programs, "
                "or, on a GPU, set MEMEHUB_DEVICE=cpu."
            ) from error
    # Outside the handler, whose traceback keeps the failed batch's tensors alive.
    half = len(items) // 2
    return np.concatenate([_in_batches(run, items[:half]), _in_batches(run, items[half:])])
