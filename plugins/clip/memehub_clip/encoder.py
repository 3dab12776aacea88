"""CLIP, SigLIP and their relatives. On a CPU, the default model needs no torch."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import memehub
from memehub import toolkit

if TYPE_CHECKING:
    import numpy as np
    from PIL.Image import Image

    from memehub_clip.siglip import Siglip
    from memehub_clip.torch_clip import TorchClip

_DEFAULT = "google/siglip2-base-patch16-224"
_REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
_BYTES = 1_539_453_393
_FILES = "708db27b8d88aa6a78ecea13"  # its pretrained_fingerprint, by which a copy is known

# Part of the fingerprint. Raise it when the preprocessing changes.
_PREPROCESSING = 1
_MAX_ASPECT = 16
# NVIDIA's, AMD's, WSL's and Jetson's.
_GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/nvmap")


class ClipEncoder(memehub.Encoder):
    """Image and text embeddings from a CLIP or SigLIP model."""

    name = "clip"

    class Settings(memehub.Settings):
        model: memehub.Pretrained = _DEFAULT

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        return _without_onnx() if _without_torch() else None

    def downloads(self) -> list[memehub.Download]:
        if self.settings.model.partition("@")[0] == _DEFAULT:
            return [memehub.Download(self.settings.model, _REVISION, _BYTES, ("tokenizer.model",))]
        return [memehub.Download(self.settings.model)]

    def check(self) -> None:
        if not (missing := _without_torch()):
            return
        if (device := os.environ.get("MEMEHUB_DEVICE") or "cpu") != "cpu":
            cause = f"MEMEHUB_DEVICE={device}"
        elif not self._is_default():
            cause = f"the encoder {self.settings.model}"
        else:
            return
        raise memehub.MissingComponentError(f"{cause} {missing.reason}. Run: {missing.remedy}")

    def fingerprint(self) -> str:
        return memehub.fingerprint(_PREPROCESSING, self._files)

    def precision(self) -> str:
        if toolkit.full_precision() or (self._can_use_onnx() and not _may_use_gpu()):
            return toolkit.network_precision()
        # Only torch can say whether that is bfloat16, and a cached run should not wait for it.
        return f"best on {os.environ.get('MEMEHUB_DEVICE') or ('gpu' if _may_use_gpu() else 'cpu')}"

    def folder(self) -> Path:
        return self._folder

    def embed_images(self, images: Sequence[Image]) -> np.ndarray:
        return self._towers.embed_images([_squat(image) for image in images])

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return self._towers.embed_texts([" ".join(text.lower().split()) for text in texts])

    @cached_property
    def _towers(self) -> Siglip | TorchClip:
        from memehub_clip.siglip import Siglip
        from memehub_clip.torch_clip import TorchClip

        self.check()
        if self._can_use_onnx() and not (_may_use_gpu() and toolkit.best_device() != "cpu"):
            return Siglip(self._folder, self._files)
        return TorchClip(self._folder, self.settings.model)

    def _can_use_onnx(self) -> bool:
        return not _without_onnx() and self._is_default()

    def _is_default(self) -> bool:
        if self.settings.model in (_DEFAULT, f"{_DEFAULT}@{_REVISION}"):
            return True
        folder = self.downloads()[0].find()
        return bool(folder and (folder / "tokenizer.model").exists() and self._files == _FILES)

    @cached_property
    def _folder(self) -> Path:
        (download,) = self.downloads()
        return download.folder()

    @cached_property
    def _files(self) -> str:
        return memehub.pretrained_fingerprint(self._folder)


def _without_onnx() -> memehub.Unavailable | None:
    modules = "onnxruntime", "onnx", "safetensors", "sentencepiece", "huggingface_hub"
    return memehub.needs_modules(*modules, remedy=memehub.install_hint("cpu"))


def _without_torch() -> memehub.Unavailable | None:
    return memehub.needs_modules("torch", "transformers", remedy=memehub.install_hint("clip"))


def _may_use_gpu() -> bool:
    """False where torch could find none, which saves the seconds that importing it takes."""
    if chosen := os.environ.get("MEMEHUB_DEVICE"):
        return chosen != "cpu"
    if _without_torch():
        return False
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    build = version("torch").partition("+")[2]
    if sys.platform == "linux":
        return build != "cpu" and any(map(os.path.exists, _GPU_DEVICE_FILES))
    return build not in ("", "cpu")  # the plain wheel for Windows has no CUDA


def _squat(image: Image) -> Image:
    """CLIP scales the short side up to 224, which would turn a thin strip into gigabytes."""
    longest = _MAX_ASPECT * min(image.size)
    if max(image.size) <= longest:
        return image
    return image.resize((min(image.width, longest), min(image.height, longest)))
