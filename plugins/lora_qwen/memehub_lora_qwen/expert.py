from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pydantic

import memehub
from memehub import toolkit
from memehub_lora_qwen.libraries import import_unsloth

if TYPE_CHECKING:
    from memehub_lora_qwen.network import Network

_ADAPTER = "adapter_model.safetensors"
# What format 1 used, and did not store.
_FORMAT_1 = {"quantisation": {"double": False, "skipped": None}}


class LoraQwen(memehub.Expert):
    """A vision-language model with one LoRA adapter for all tasks."""

    name = "lora_qwen"
    costly = True
    adjustable = frozenset({"model", "four_bit", "unsloth"})

    class Settings(memehub.Settings):
        model: memehub.Pretrained = "Qwen/Qwen2-VL-2B-Instruct"
        four_bit: bool = True
        unsloth: bool = True  # where it is installed and has a GPU
        rank: pydantic.PositiveInt = 16
        alpha: pydantic.PositiveInt = 16
        dropout: float = pydantic.Field(0, ge=0, lt=1)
        tune_vision: bool = True
        learning_rate: pydantic.PositiveFloat = 2e-4
        weight_decay: pydantic.NonNegativeFloat = 0.01
        warmup_steps: pydantic.NonNegativeInt = 10
        epochs: pydantic.NonNegativeInt = 1  # 0 leaves the model untuned
        batch_size: pydantic.PositiveInt = 8  # the paper's 2, accumulated 4 times
        oversample: bool = True
        max_tokens: pydantic.PositiveInt = 2048
        max_pixels: int = pydantic.Field(512 * 512, ge=56 * 56)
        seed: pydantic.NonNegativeInt = 3407
        checkpoint_seconds: pydantic.NonNegativeFloat = 60

    _network: Network | None = None
    _adapter: dict[str, Any]

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        remedy = memehub.install_hint("lora-qwen")
        return memehub.needs_modules("torch", "transformers", "peft", "bitsandbytes", remedy=remedy)

    def before_training(self) -> None:
        # Unsloth patches transformers, so it must come before the encoder imports that.
        if self.settings.unsloth and toolkit.best_device() == "cuda":
            import_unsloth()

    def fit(self, memes: memehub.Memes, targets: memehub.Targets) -> None:
        from memehub_lora_qwen.network import Network
        from memehub_lora_qwen.tuning import tune

        self._network = None  # frees the old one first
        folder = memehub.pretrained_folder(self.settings.model)
        self.learned = {"base": memehub.pretrained_fingerprint(folder)}
        self._network = Network(folder, self.settings, self.tasks, training=True)
        self.learned["quantisation"] = self._network.quantisation
        self.predict_proba(memes[:1])  # a model that cannot predict fails now, not in an hour
        name = memehub.fingerprint(self.learned, toolkit.best_device())
        checkpoint = memehub.Checkpoint(self.workspace, name, self.settings.checkpoint_seconds)
        tune(self._network, memes, targets, checkpoint)
        self._adapter = self._network.adapter()

    def cross_fit(
        self, memes: memehub.Memes, targets: memehub.Targets, folds: Sequence[memehub.Fold]
    ) -> dict[str, np.ndarray]:
        """Too costly to train twice: the first fold's adapter is validated and kept."""
        train, check = folds[0]
        self.fit(memes[train], targets.take(train))
        held_out = memehub.Answer(self.tasks, len(memes))
        with memehub.progress_bar(f"Validating {self.name}", len(check)) as advance:
            for row in check:
                held_out.put([row], toolkit.ask(self, memes[[row]]))
                advance(1)
        return held_out

    def predict_proba(self, memes: memehub.Memes) -> dict[str, np.ndarray]:
        network = self._network or self._open()
        answer = memehub.Answer(self.tasks, len(memes))
        for row, (image, text) in enumerate(zip(memes.images(), memes.texts(), strict=True)):
            for task, logs in zip(self.tasks, network.likelihoods(image, text), strict=True):
                answer[task.name][row] = memehub.softmax(np.array(logs))
        return answer

    def save(self, folder: Path) -> None:
        from safetensors.torch import save_file

        super().save(folder)
        save_file(self._adapter, folder / _ADAPTER)

    def load(self, folder: Path) -> None:
        from safetensors.torch import load

        super().load(folder)
        self.learned = _FORMAT_1 | self.learned
        self._adapter, self._network = load((folder / _ADAPTER).read_bytes()), None

    def _open(self) -> Network:
        from memehub_lora_qwen.network import Network

        folder = memehub.pretrained_folder(self.settings.model)
        if memehub.pretrained_fingerprint(folder) != self.learned["base"]:
            raise memehub.ModelError(
                f"{self.settings.model} is not the model that this adapter was trained on. "
                "Give the original with --set lora_qwen.model=…, or train again."
            )
        quantisation = self.learned["quantisation"]
        network = Network(
            folder, self.settings, self.tasks, training=False, quantisation=quantisation
        )
        network.restore(self._adapter)
        self._network = network  # only now, or a failure would leave it to answer untuned
        return network
