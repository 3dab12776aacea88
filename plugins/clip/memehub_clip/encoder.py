"""CLIP, SigLIP and their relatives. On a CPU, `base` and `large` need no torch."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pydantic

import memehub
from memehub import toolkit

if TYPE_CHECKING:
    import numpy as np
    from PIL.Image import Image

    from memehub_clip.siglip import Siglip
    from memehub_clip.torch_clip import TorchClip


class _Tested(NamedTuple):
    """A model on which our own graphs are known to give transformers' embeddings."""

    model: str
    revision: str
    size: int  # in bytes
    files: str  # its pretrained_fingerprint, by which a copy is known
    cache_name: str


_TESTED = {
    "base": _Tested(
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        1_539_453_393,
        "708db27b8d88aa6a78ecea13",
        "siglip2",
    ),
    "large": _Tested(
        "google/siglip2-large-patch16-256",
        "787800c8990e6f058423089178e718139608408c",
        3_564_857_133,
        "165aab24c6e8ac936a2e4363",
        "siglip2-large",
    ),
}

# Part of the fingerprint. Raise it when the preprocessing changes.
_PREPROCESSING = 1
_MAX_ASPECT = 16
# NVIDIA's, AMD's, WSL's and Jetson's.
_GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/nvmap")


class ClipEncoder(memehub.Encoder):
    """Embeddings from a CLIP or SigLIP model. `--encoder large` is better, and slower."""

    name = "clip"

    class Settings(memehub.Settings):
        model: memehub.Pretrained = _TESTED["base"].model

        @pydantic.field_validator("model", mode="before")
        @classmethod
        def _full_name(cls, model: object) -> object:
            return _TESTED[model].model if isinstance(model, str) and model in _TESTED else model

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        return _without_onnx() if _without_torch() else None

    def downloads(self) -> list[memehub.Download]:
        model = self.settings.model
        for tested in _TESTED.values():
            if model.partition("@")[0] == tested.model:
                return [memehub.Download(model, tested.revision, tested.size, ("tokenizer.model",))]
        return [memehub.Download(model)]

    def check(self) -> None:
        if not (missing := _without_torch()):
            return
        if (device := os.environ.get("MEMEHUB_DEVICE") or "cpu") != "cpu":
            cause = f"MEMEHUB_DEVICE={device}"
        elif not self._tested():
            cause = f"the encoder {self.settings.model}"
        else:
            return
        raise memehub.MissingComponentError(f"{cause} {missing.reason}. Run: {missing.remedy}")

    def fingerprint(self) -> str:
        return memehub.fingerprint(_PREPROCESSING, self._files)

    def precision(self) -> str:
        if toolkit.full_precision() or (self._for_onnx() and not _may_use_gpu()):
            return toolkit.network_precision()
        # Only torch can say whether that is bfloat16, and a cached run should not wait for it.
        return f"best on {os.environ.get('MEMEHUB_DEVICE') or ('gpu' if _may_use_gpu() else 'cpu')}"

    def folder(self) -> Path:
        return self._folder

    def embed_images(self, images: Sequence[Image]) -> np.ndarray:
        return self._towers.embed_images([_limit_aspect_ratio(image) for image in images])

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return self._towers.embed_texts([" ".join(text.lower().split()) for text in texts])

    @cached_property
    def _towers(self) -> Siglip | TorchClip:
        from memehub_clip.siglip import Siglip
        from memehub_clip.torch_clip import TorchClip

        self.check()
        tested = self._for_onnx()
        if tested and not (_may_use_gpu() and toolkit.best_device() != "cpu"):
            return Siglip(self._folder, tested.cache_name, self._files)
        return TorchClip(self._folder, self.settings.model)

    def _for_onnx(self) -> _Tested | None:
        return None if _without_onnx() else self._tested()

    def _tested(self) -> _Tested | None:
        """The one that the setting names, or that its folder is a copy of."""
        for tested in _TESTED.values():
            if self.settings.model in (tested.model, f"{tested.model}@{tested.revision}"):
                return tested
        folder = self.downloads()[0].find()
        if not (folder and (folder / "tokenizer.model").exists()):
            return None
        return next((tested for tested in _TESTED.values() if tested.files == self._files), None)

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


def _limit_aspect_ratio(image: Image) -> Image:
    """CLIP scales the short side up to 224, which would turn a thin strip into gigabytes."""
    longest = _MAX_ASPECT * min(image.size)
    if max(image.size) <= longest:
        return image
    return image.resize((min(image.width, longest), min(image.height, longest)))
