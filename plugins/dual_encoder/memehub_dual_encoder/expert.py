from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pydantic

import memehub
from memehub_dual_encoder.text import TextEncoder

if TYPE_CHECKING:
    from memehub_dual_encoder.network import Fusion


class DualEncoder(memehub.Expert):
    """The encoder's vision tower and a text encoder, fused, with a head per task."""

    name = "dual_encoder"
    costly = True
    adjustable = frozenset({"text_model"})

    class Settings(memehub.Settings):
        text_model: memehub.Pretrained = "FacebookAI/xlm-roberta-base"
        frozen: bool = False
        width: pydantic.PositiveInt = 512
        dropout: float = pydantic.Field(0.5, ge=0, lt=1)
        vision_rate: pydantic.NonNegativeFloat = 1e-6
        text_rate: pydantic.NonNegativeFloat = 2e-5
        head_rate: pydantic.PositiveFloat = 1e-4
        batch_size: pydantic.PositiveInt = 32
        epochs: pydantic.PositiveInt = 25
        patience: pydantic.PositiveInt = 5
        augment: bool = True
        max_tokens: int = pydantic.Field(128, ge=4, le=512)
        checkpoint_seconds: pydantic.NonNegativeFloat = 300

    _members: list[dict[str, Any]]  # each fold model's weights
    _network: Fusion | None = None

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        remedy = memehub.install_hint("dual-encoder")
        return memehub.needs_modules("torch", "transformers", remedy=remedy)

    def fit(self, memes: memehub.Memes, targets: memehub.Targets) -> None:
        everything = np.arange(len(memes))
        self.cross_fit(memes, targets, [memehub.Fold(everything, everything[:0])])

    def cross_fit(
        self, memes: memehub.Memes, targets: memehub.Targets, folds: Sequence[memehub.Fold]
    ) -> dict[str, np.ndarray]:
        """The fold models are the ensemble, so nothing is trained on all memes."""
        from memehub_dual_encoder.tuning import tune

        tokens = [] if self.settings.frozen else self._text.tokens(memes.texts())["input_ids"]
        self.learned = {"text": self._text.fingerprint, "tokens": np.unique(tokens)}
        self.learned["squeezes"] = False
        self._members = []
        held_out = memehub.Answer(self.tasks, len(memes))
        with memehub.progress_bar(f"Training {self.name}", len(folds)) as advance:
            for number, (train, check) in enumerate(folds):
                seed = self.seed + number
                self._network = None  # frees the old one first
                self._network = network = self._build(memes, seed)
                name = memehub.fingerprint(
                    self.learned["text"], memes.encoder().fingerprint(), seed
                )
                keep = memehub.Checkpoint(self.workspace, name, self.settings.checkpoint_seconds)
                self._members.append(tune(network, memes[train], targets.take(train), seed, keep))
                if len(check):
                    for task, rows in self._vote(memes[check], self._members[-1:]).items():
                        held_out[task][check] = rows
                advance(1)
        return held_out

    def predict_proba(self, memes: memehub.Memes) -> dict[str, np.ndarray]:
        return self._vote(memes, self._members)

    def save(self, folder: Path) -> None:
        from safetensors.torch import save_file

        self.learned["members"] = len(self._members)
        super().save(folder)
        for number, weights in enumerate(self._members):
            save_file(weights, folder / f"fold{number}.safetensors")

    def load(self, folder: Path) -> None:
        from safetensors.torch import load_file

        super().load(folder)
        self.learned.setdefault("squeezes", True)  # format 1 was tuned on squeezed pictures
        numbers = range(self.learned["members"])
        self._members = [load_file(folder / f"fold{number}.safetensors") for number in numbers]
        self._network = None

    def _vote(self, memes: memehub.Memes, members: list[dict[str, Any]]) -> dict[str, np.ndarray]:
        network = self._network = self._network or self._build(memes, self.seed)
        logits = np.mean([network.logits(memes, weights) for weights in members], axis=0)
        ends = np.cumsum([len(task.labels) for task in self.tasks])
        parts = np.split(logits, ends[:-1], axis=1)
        return {t.name: memehub.softmax(part) for t, part in zip(self.tasks, parts, strict=True)}

    def _build(self, memes: memehub.Memes, seed: int) -> Fusion:
        import torch

        from memehub_dual_encoder.network import Frozen, Fusion, Tuned

        if self._text.fingerprint != self.learned["text"]:
            raise memehub.ModelError(
                f"{self.settings.text_model} is not the text encoder that dual_encoder was trained "
                "with. Give the original with --set dual_encoder.text_model=…, or train again."
            )
        tokens, squeezes = self.learned["tokens"], self.learned["squeezes"]
        frozen = self.settings.frozen
        towers = Frozen(memes, self._text) if frozen else Tuned(memes, self._text, tokens, squeezes)
        torch.manual_seed(seed)
        return Fusion(towers, self.tasks, self.settings)

    @cached_property
    def _text(self) -> TextEncoder:
        return TextEncoder(model=self.settings.text_model, max_tokens=self.settings.max_tokens)
