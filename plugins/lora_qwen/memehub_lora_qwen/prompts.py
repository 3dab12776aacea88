"""The conversation as tokens. It is joined from pieces, so that meme text never becomes markup."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL.Image import Image

import memehub
from memehub import toolkit

_ASKED, _ANSWERED = "@question@", "@answer@"
_MAX_ASPECT = 8
_LEAST_SIDE = 28


class Prompts:
    def __init__(self, folder: Path, settings: Any, tasks: Sequence[memehub.Task]) -> None:
        self._settings = settings
        self._processor = _open_processor(folder)
        self._tokenizer = self._processor.tokenizer
        self._reserved = set(self._tokenizer.added_tokens_decoder)
        chat = [
            {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _ASKED}]},
            {"role": "assistant", "content": [{"type": "text", "text": _ANSWERED}]},
        ]
        self._opening, rest = self._processor.apply_chat_template(chat).split(_ASKED)
        turn, closing = rest.split(_ANSWERED)
        space = " " * turn.endswith(" ")  # tokenisers join it to the next word
        turn_ids, closing_ids = (
            self._tokenizer.encode(text, add_special_tokens=False)
            for text in (turn.removesuffix(" "), closing)
        )
        self.questions = [self._plain(_question(task)) + turn_ids for task in tasks]
        # The closing token tells "hate" from the start of "hate speech".
        self.answers = [
            [self._plain(space + label) + closing_ids[:1] for label in task.labels]
            for task in tasks
        ]
        self._longest = max(
            len(question) + max(map(len, answers))
            for question, answers in zip(self.questions, self.answers, strict=True)
        )

    def meme(self, image: Image, text: str, then: Sequence[int] = ()) -> Any:
        """The model's inputs for the picture, as much of its text as fits, and further tokens."""
        begun = self._opening.startswith(self._tokenizer.bos_token or "\0")
        inputs = self._processor(
            text=[self._opening],
            images=[[_capped(image, self._settings.max_pixels)]],
            add_special_tokens=not begun,
            return_tensors="pt",
        )
        shape = inputs["input_ids"].shape
        room = self._settings.max_tokens - shape[1] - self._longest
        if room < 0:
            raise memehub.UsageError(
                f"the picture and the question need {self._settings.max_tokens - room} tokens. "
                "Raise lora_qwen.max_tokens, or lower lora_qwen.max_pixels."
            )
        said = self._plain(f"The meme's text: {' '.join(text.split())}")[:room]
        more = torch.tensor([[*said, *then]], dtype=torch.long)
        for key, values in inputs.items():
            if key in ("input_ids", "attention_mask") or key.endswith("token_type_ids"):
                filler = torch.full_like(more, key == "attention_mask")
                inputs[key] = torch.cat([values, more if key == "input_ids" else filler], dim=1)
        return inputs

    def _plain(self, text: str) -> list[int]:
        ids = self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
        return [token for token in ids if token not in self._reserved]


def _question(task: memehub.Task) -> str:
    choices = [
        f"{label} ({task.descriptions[label][0]})" if task.descriptions.get(label) else label
        for label in task.labels
    ]
    return f'\nClassify this meme for "{task.name}". Answer with one of: {", ".join(choices)}.'


def _capped(image: Image, pixels: int) -> Image:
    width, height = (min(side, _MAX_ASPECT * min(image.size)) for side in image.size)
    scale = min(1, (pixels / (width * height)) ** 0.5)
    return image.resize(
        (max(int(width * scale), _LEAST_SIDE), max(int(height * scale), _LEAST_SIDE))
    )


def _open_processor(folder: Path) -> Any:
    config = toolkit.open_pretrained("AutoConfig", folder)
    usual: Any = transformers.PROCESSOR_MAPPING[type(config)]
    # Its video part is never used, and would need torchvision.
    parts = [part for part in usual.get_attributes() if part != "video_processor"]
    stills: Any = type(usual.__name__, (usual,), {"get_attributes": classmethod(lambda _: parts)})
    processor = stills.from_pretrained(folder, trust_remote_code=False)
    pictures = processor.image_processor
    if getattr(pictures, "do_image_splitting", False):  # tiles would undo the cap on pixels
        pictures.do_image_splitting = False
        pictures.size = type(pictures.size)(**pictures.max_image_size)
    return processor
