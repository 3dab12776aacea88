"""How likely the model finds each label as its answer."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image

import memehub
from memehub import toolkit
from memehub_lora_qwen.backends import (
    LIKE_UNSLOTH,
    Quantisation,
    open_model,
    precision,
    quantisation_of,
)


class Network:
    def __init__(
        self,
        folder: Path,
        settings: Any,
        tasks: Sequence[memehub.Task],
        *,
        training: bool,
        quantisation: Quantisation | None = None,
    ) -> None:
        self.settings, self.tasks = settings, tasks
        self.device = toolkit.best_device()
        self.dtype = precision(self.device)
        self.model = open_model(
            folder, settings, self.device, training, quantisation or LIKE_UNSLOTH
        )
        self.quantisation = quantisation_of(self.model)
        # Only now, because Unsloth must be imported before transformers.
        from memehub_lora_qwen.prompts import Prompts

        self._prompts = Prompts(folder, settings, tasks)
        # transformers renamed this argument within version 5.
        takes = inspect.signature(self.model.get_base_model().forward).parameters
        self._cache_argument = "cache" if "cache" in takes else "past_key_values"
        # Linear attention, as in Qwen3.5, keeps a running state that cannot forget an answer.
        kinds = getattr(self.model.config.get_text_config(), "layer_types", None) or ()
        self._can_crop_cache = set(kinds) <= {"full_attention", "sliding_attention"}

    def loss(self, image: Image, text: str, task: int, label: int) -> torch.Tensor:
        answer = self._prompts.answers[task][label]
        inputs = self._prompts.meme(image, text, self._prompts.questions[task] + answer[:-1])
        logs = self._logs(inputs, len(answer), use_cache=False)
        return -logs[range(len(answer)), answer].mean()

    def likelihoods(self, image: Image, text: str) -> list[list[float]]:
        """Per task, each label's log-likelihood."""
        self.model.eval()
        with torch.no_grad():
            if self._can_crop_cache:
                return self._likelihoods_with_cache(image, text)
            return [
                [-float(self.loss(image, text, task, n)) * len(x) for n, x in enumerate(answers)]
                for task, answers in enumerate(self._prompts.answers)
            ]

    def _likelihoods_with_cache(self, image: Image, text: str) -> list[list[float]]:
        """The picture and its text are encoded once, and each answer is taken back."""
        from transformers import DynamicCache

        cache = DynamicCache()
        cached = {self._cache_argument: cache, "use_cache": True}

        def go_on(tokens: list[int], keep: int) -> torch.Tensor:
            return self._logs({"input_ids": torch.tensor([tokens])}, keep, **cached)

        found: list[list[float]] = []
        self._logs(self._prompts.meme(image, text), 1, **cached)
        for question, answers in zip(self._prompts.questions, self._prompts.answers, strict=True):
            go_on(question[:-1], 1)
            found.append([])
            for answer in answers:
                logs = go_on([question[-1], *answer[:-1]], len(answer))
                found[-1].append(float(logs[range(len(answer)), answer].sum()))
                cache.crop(-len(answer))
            cache.crop(1 - len(question))
        return found

    def adapter(self) -> dict[str, torch.Tensor]:
        """Under the names that PEFT gives them in its own files."""
        return {name: weight.detach().cpu().clone() for name, weight in self.tuned().items()}

    def restore(self, adapter: dict[str, torch.Tensor]) -> None:
        tuned = self.tuned()
        if set(tuned) != set(adapter):
            raise memehub.ModelError(
                "lora_qwen's adapter does not fit its base model. Train again."
            )
        for name, weight in tuned.items():
            weight.data.copy_(adapter[name])

    def tuned(self) -> dict[str, torch.Tensor]:
        weights = self.model.named_parameters()
        return {name.replace(".default.", "."): w for name, w in weights if ".lora_" in name}

    def _logs(self, inputs: Any, keep: int, **options: Any) -> torch.Tensor:
        moved = {name: values.to(self.device) for name, values in inputs.items()}
        kind = torch.device(self.device).type
        with torch.autocast(kind, self.dtype, enabled=self.dtype != torch.float32):
            logits = self.model(**moved, logits_to_keep=keep, **options).logits
        return logits[0, -keep:].float().log_softmax(dim=-1)
