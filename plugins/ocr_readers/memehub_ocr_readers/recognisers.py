"""Networks that read one line, column by column. Ours, for Indic lines, reads several crops."""

from __future__ import annotations

import json
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from memehub_ocr_readers.detector import cut, resized
from memehub_ocr_readers.runtime import Network, bundled
from memehub_ocr_readers.scripts import OTHER, script_of

WEIGHTS = Path(__file__).with_name("weights")

_WIDEST = 3200
_LIKELY_SPACE = 0.1
_MARGINS = (-0.08, -0.13, -0.02)  # boxes fit Indic lines loosely, and not always alike
# The nukta and the vowel signs u, uu and r, which are at the same offsets in each script's block.
_NUKTAS = {chr(block + 0x3C) for block in (0x900, 0x980, 0xA80)}
_BELOW = _NUKTAS | {chr(ord(nukta) + offset) for nukta in _NUKTAS for offset in (5, 6, 7)}
_SURE_MARK = 0.7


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


def glance_at_indic(pixels: np.ndarray, box: np.ndarray) -> tuple[Guess, str | None]:
    """The reading from one crop, and its script."""
    return _read_crop(cut(pixels, box, _MARGINS[0]))


def read_indic(pixels: np.ndarray, box: np.ndarray) -> tuple[Guess, str | None]:
    """The best reading from several crops, and its script."""
    guess, script = glance_at_indic(pixels, box)
    if script is None:
        return guess, script
    readings = [(guess, script), *(_read_crop(cut(pixels, box, margin)) for margin in _MARGINS[1:])]
    best, script = max(readings, key=lambda reading: reading[0].evidence)
    if script in (None, OTHER):
        return best, script
    # The crop that shows the letters best often cuts off the marks below them.
    for other, _ in readings:
        best = _with_marks_below(best, other)
    return best, script


def _with_marks_below(guess: Guess, other: Guess) -> Guess:
    """The guess, with those marks added that the other sees under the same bare consonants."""
    letters = list(guess.letters)
    ours, theirs = ([x.text for x in one.letters] for one in (guess, other))
    changes = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    for change, at, _, start, end in reversed(changes):
        if change != "insert" or at == 0 or end - start != 1:
            continue
        mark, before, after = other.letters[start], ours[at - 1], "".join(ours[at : at + 1])
        bare = before in _NUKTAS or unicodedata.category(before) == "Lo"
        has_vowel = bool(after) and "VOWEL SIGN" in unicodedata.name(after)
        fits = bare and (mark.text in _NUKTAS or not has_vowel)
        if mark.text in _BELOW and mark.confidence >= _SURE_MARK and fits:
            letters.insert(at, mark._replace(place=letters[at - 1].place))
    return Guess(letters)


def _read_crop(line: np.ndarray) -> tuple[Guess, str | None]:
    """Held to the script that the recogniser sees most of."""
    columns = INDIC.columns(line[:, :, ::-1])
    votes: Counter[str] = Counter()
    for letter in INDIC.decode(columns).letters:
        if seen := script_of(letter.text):
            votes[seen] += round(100 * letter.confidence) * (4 if seen == OTHER else 1)
    script = max(votes, key=votes.__getitem__, default=None)
    return INDIC.decode(columns * _allowed(script)), script


@cache
def _allowed(script: str | None) -> np.ndarray:
    return np.array([script_of(letter) in (None, script) for letter in INDIC.alphabet])
