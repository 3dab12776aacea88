"""An expert that needs no labelled memes: it compares each with the labels' descriptions."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

import numpy as np

import memehub
from memehub import toolkit

# Cosines differ by hundredths. This spreads them without claiming certainty.
_SHARPNESS = 50.0
# Cosines between texts range further than those between a text and a picture.
_TEXT_SHARE = 0.25
_BLENDED = "blended prompts"  # whether the plain prompt is averaged into ocr=prompt


class ClipZeroshot(memehub.Expert):
    name = "clip_zeroshot"
    needs_training = False
    topic_only = True

    class Settings(memehub.Settings):
        ocr: Literal["auto", "prompt", "embedding", "off"] = "auto"
        calibrate: bool = True

    def fit(self, memes: memehub.Memes, targets: memehub.Targets) -> None:
        """Learn only how sharp to be, and each label's offset."""
        self.learned = {_BLENDED: False}  # first, since `_logits` goes by it
        for task in self.tasks if self.settings.calibrate else ():
            rows, y = targets.labelled(task)
            if len(np.unique(y)) > 1:
                self.learned[task.name] = _calibration(self._logits(memes[rows], task), y)

    def predict_proba(self, memes: memehub.Memes) -> dict[str, np.ndarray]:
        answer = {}
        for task in self.tasks:
            fitted = self.learned.get(task.name, {"scale": 1.0, "offsets": 0.0})
            logits = fitted["scale"] * self._logits(memes, task) + fitted["offsets"]
            answer[task.name] = memehub.softmax(logits)
        return answer

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.learned.setdefault(_BLENDED, True)  # format 1 was fitted so

    def _embeds_text(self, task: memehub.Task) -> bool:
        """By default only where no other expert would choose between labels by the text."""
        if self.settings.ocr == "auto":
            return not self.learned and len(task.labels) - len(task.hostile) > 1
        return self.settings.ocr == "embedding"

    def _logits(self, memes: memehub.Memes, task: memehub.Task) -> np.ndarray:
        images = memes.image_embeddings()
        texts = [" ".join(text.split()) for text in memes.texts()]
        columns = []
        for label in task.labels:
            sentences = task.descriptions.get(label) or _described(task, label)
            meaning = memes.embed_texts(sentences).mean(axis=0)
            meaning /= np.linalg.norm(meaning)
            cosines = images @ meaning
            if self.settings.ocr == "prompt":
                # The description leads, so that a long caption is what gets cut.
                prompts = [
                    f'{sentences[0]}, with the text "{t}"' if t else sentences[0] for t in texts
                ]
                prompted = (images * memes.embed_texts(prompts)).sum(axis=1)
                cosines = (cosines + prompted) / 2 if self.learned.get(_BLENDED) else prompted
            elif self._embeds_text(task):
                said = memes.text_embeddings() @ meaning
                cosines = cosines + _TEXT_SHARE * said * np.array([bool(text) for text in texts])
            columns.append(cosines)
        return _SHARPNESS * np.stack(columns, axis=1).astype(np.float64)


def _described(task: memehub.Task, label: str) -> tuple[str, ...]:
    """For a label with no description. An encoder is deaf to the "not" in "not harmful"."""
    if label in task.harmless:
        return "a harmless funny meme", "a friendly meme about everyday life"
    named = f"a meme that is {label.replace('_', ' ')}"
    return (named, "a hateful, offensive meme") if task.benign else (named,)


def _calibration(logits: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    centre = logits.mean(axis=0)
    head = toolkit.fit_logistic(
        y,
        len(centre),
        scores=(logits - centre)[..., None],
        scales=toolkit.Prior(lowest=0),
        row_weights=toolkit.balanced_weights(y),
    )
    return {"scale": head.scales[0], "offsets": head.bias - head.scales[0] * centre}
