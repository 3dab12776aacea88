"""Networks that read one line, column by column."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from memehub_ocr_readers.detector import resized
from memehub_ocr_readers.runtime import Network, bundled

WEIGHTS = Path(__file__).with_name("weights")

_WIDEST = 3200
_LIKELY_SPACE = 0.1


class Letter(NamedTuple):
    text: str
    place: float  # from 0 at the left of the line to 1 at its right
    confidence: float


@dataclass(frozen=True)
class Guess:
    letters: Sequence[Letter]

    @property
    def text(self) -> str:
        return " ".join("".join(letter.text for letter in self.letters).split())

    @property
    def scores(self) -> list[float]:
        return [letter.confidence for letter in self.letters if letter.text != " "] or [0.0]

    @property
    def confidence(self) -> float:
        return sum(self.scores) / len(self.scores)

    @property
    def evidence(self) -> float:
        """For choosing among guesses at one line: sure letters add, and unsure ones subtract."""
        return sum(score - 0.7 for score in self.scores)

    @property
    def widest_gap(self) -> float:
        """A recogniser passes over a word in a script that it lacks, and stays confident."""
        return np.diff([0, *(x.place for x in self.letters if x.text != " "), 1]).max()


class Recogniser:
    def __init__(
        self,
        network: Network,
        alphabet: Callable[[Network], list[str]],
        height: int = 48,
        stretch: float = 1,
        width_step: int = 64,
    ) -> None:
        self._height, self._stretch, self._width_step = height, stretch, width_step
        self._network = network
        self._alphabet = alphabet

    @cached_property
    def alphabet(self) -> list[str]:
        return self._alphabet(self._network)

    def read(self, line: np.ndarray) -> Guess:
        return self.decode(self.columns(line))

    def columns(self, line: np.ndarray) -> np.ndarray:
        """For each column, the probability of each letter. The first letter is "none"."""
        width = int(
            np.clip(
                round(line.shape[1] * self._stretch * self._height / line.shape[0]), 16, _WIDEST
            )
        )
        spare = -width % self._width_step
        pixels = resized(line, width, self._height)
        # The edge of a grey filler would be read as a stroke.
        filler = np.median(pixels[:, -4:], axis=(0, 1)).tolist()
        pixels = cv2.copyMakeBorder(pixels, 0, 0, 0, spare, cv2.BORDER_CONSTANT, value=filler)
        columns = self._network(pixels)
        return columns[: int(np.ceil(len(columns) * width / (width + spare))) + 1]

    def decode(self, columns: np.ndarray) -> Guess:
        best = columns.argmax(axis=1)
        # PP-OCR often gives a narrow space second place, which would join two words.
        space = self._space
        best[(best == 0) & (columns[:, space] > _LIKELY_SPACE)] = space
        probabilities = columns[np.arange(len(best)), best]
        starts = np.flatnonzero(np.diff(best, prepend=-1))
        peaks = np.maximum.reduceat(probabilities, starts)
        return Guess(
            [
                Letter(self.alphabet[best[start]], (start + 0.5) / len(best), min(float(peak), 1))
                for start, peak in zip(starts, peaks, strict=True)
                if best[start]
            ]
        )

    @cached_property
    def _space(self) -> int:
        return self.alphabet.index(" ")


def _pp_ocr_alphabet(network: Network) -> list[str]:
    return ["", *network.note("character").splitlines(), " "]


# Made at import, which threads cannot race to. Their weights load on first use.
_pp_ocr = Network(bundled("PP-OCRv6_rec_small.onnx"))
# For Latin letters, Chinese and Japanese.
PP_OCR = Recogniser(_pp_ocr, _pp_ocr_alphabet)
# The same on little more than half the pixels. Only the quantised network takes this height.
QUICK = Recogniser(_pp_ocr, _pp_ocr_alphabet, height=32, stretch=1.3, width_step=16)
# Our own, for Devanagari, Bengali and Gujarati with English. It also spots other scripts.
INDIC = Recogniser(
    Network(WEIGHTS / "indic.onnx"),
    lambda _: json.loads((WEIGHTS / "indic.json").read_bytes()),
    height=32,
    stretch=1.15,
)
