"""Decide which recogniser each line, and each word of a mixed line, belongs to."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from memehub import toolkit
from memehub_ocr_readers import recognisers
from memehub_ocr_readers.detector import cut, sides
from memehub_ocr_readers.languages import Languages
from memehub_ocr_readers.recognisers import Guess, Letter, Recogniser
from memehub_ocr_readers.scripts import CODES, HAN, OTHER, script_of

_LEGIBLE = 0.6
_SURE_LINE, _SURE_LETTER = 0.95, 0.5
_SURE_QUICK_LINE, _SURE_QUICK_LETTER = 0.97, 0.7
_SURE_IF_TOLD = 0.85
_GAP = 1.5  # in line heights
_SURE_WORD, _SURE_SYLLABLE = 0.8, 0.93
_CLEAR_PRINT = 18  # pixels

_FOREIGN = (
    "it is in a script that needs Tesseract. Install that with the language's data, and name "
    "the language: for Tamil, apt install tesseract-ocr-tam, then --lang ta"
)
ILLEGIBLE = "a line could not be made out. Look at the picture, or supply the text"


@dataclass(frozen=True)
class LineReading:
    text: str = ""
    confidence: float = 0.0
    script: str | None = None  # if Indic
    unread: str | None = None


@dataclass(frozen=True, eq=False)
class Found:
    pixels: np.ndarray  # the picture, or a strip in which the line was put right
    box: np.ndarray  # in those pixels
    line: LineReading
    place: np.ndarray  # its box in the picture

    def marked_unread(self, why: str) -> Found:
        return replace(self, line=replace(self.line, unread=why))


def read_line(pixels: np.ndarray, box: np.ndarray, languages: Languages) -> LineReading:
    scripts, wary = languages.scripts, languages.expects_other_scripts
    width, height = sides(box)
    first = second = script = None
    if not (languages.told and scripts):
        if not toolkit.full_precision():  # most lines need no more than a quick look
            first = _usual(pixels, box, recognisers.QUICK)
            if _beyond_doubt(first) and _settled(first, width / height, wary):
                return LineReading(first.text, first.confidence)
            second, script = recognisers.read_indic(pixels, box)
        if not (first and second and _only_indic(second, script, first)):
            first = _usual(pixels, box)
            if _settled(first, width / height, wary):
                return LineReading(first.text, first.confidence)
    if second is None:
        second, script = recognisers.read_indic(pixels, box)
    if first is None and (script is None or any(map(_needs_usual, _words(second)))):
        first = _usual(pixels, box)
    level = width >= 0.6 * height
    foreign = script == OTHER and _is_foreign(second, first, width, height)
    if script and (foreign or (script != OTHER and level and _outweighs(second, script, first))):
        joined = _spliced(second, first, keep=script in scripts)
        unread = None
        if script not in scripts:
            remedy = f"it is in {script}. Add {CODES.get(script)} to --lang, or leave --lang out"
            unread = _FOREIGN if script == OTHER else remedy
        text = unicodedata.normalize("NFC", joined.text)
        return LineReading(text, joined.confidence, None if unread else script, unread)
    if first and first.confidence >= _LEGIBLE and _says_something(first):
        return LineReading(first.text, first.confidence)
    # Specks, emoji and watermarks are not worth a reviewer's time.
    prominent = height >= max(0.04 * min(pixels.shape[:2]), 12) and width >= 2.5 * height
    wordy = len(second.scores) >= 4 or (script == OTHER and width >= 5 * height)
    return LineReading(unread=ILLEGIBLE if prominent and wordy else None)


def _usual(
    pixels: np.ndarray, box: np.ndarray, recogniser: Recogniser = recognisers.PP_OCR
) -> Guess:
    return recogniser.read(cut(pixels, box))


def _beyond_doubt(quick: Guess) -> bool:
    """At the lower height, narrow letters run together, so more is asked of the guess."""
    return quick.confidence >= _SURE_QUICK_LINE and min(quick.scores) >= _SURE_QUICK_LETTER


def _only_indic(second: Guess, script: str | None, quick: Guess) -> bool:
    """Whether a closer look with PP-OCR would be wasted."""
    if script is None or script == OTHER or any(map(_needs_usual, _words(second))):
        return False
    return quick.confidence < _SURE_IF_TOLD and _outweighs(second, script, quick)


def _settled(guess: Guess, length: float, wary: bool) -> bool:
    if not _says_something(guess):
        return False
    if not wary:
        return guess.confidence >= _SURE_IF_TOLD and guess.widest_gap * length < 2 * _GAP
    sure = guess.confidence >= _SURE_LINE and min(guess.scores) >= _SURE_LETTER
    # One Indic syllable can pass for a digit or a Chinese character.
    return sure and guess.widest_gap * length < _GAP and len(guess.scores) > 2


def _says_something(guess: Guess) -> bool:
    """Eyes and buttons get read as a dot or a lone letter."""
    letters = sum(letter.isalnum() for letter in guess.text)
    return letters > 1 or (letters == 1 and guess.confidence >= _SURE_IF_TOLD)


def _is_foreign(second: Guess, first: Guess | None, width: float, height: float) -> bool:
    """Logos and blurred small print look foreign too, so more is asked of short or small lines."""
    words = _words(second)
    strange = [w for w in words if any(x.text == OTHER and x.confidence >= _SURE_WORD for x in w)]
    known = sum(letter.text.isalnum() for letter in second.letters)
    doubted = first is None or first.confidence < 0.75
    if len(strange) >= 2:
        return height >= _CLEAR_PRINT or (doubted and len(strange) == len(words))
    return bool(strange) and not known and height >= _CLEAR_PRINT and width >= 2.2 * height


def _outweighs(second: Guess, script: str, first: Guess | None) -> bool:
    """Whether some word is surely in that script, and no better explained by the first guess."""
    for start, end, word in _spans(second):
        native = Guess([letter for letter in word if script_of(letter.text) == script])
        rival = Guess([x for x in first.letters if start <= x.place < end] if first else [])
        least = _SURE_WORD if len(native.scores) > 2 else _SURE_SYLLABLE
        if native.confidence >= least and native.confidence > rival.confidence:
            return True
    return False


def _spliced(second: Guess, first: Guess | None, keep: bool) -> Guess:
    """Indic words from the second guess, and the rest from the first, which reads them better."""
    letters: list[Letter] = []
    for start, end, word in _spans(second):
        rival = [x for x in first.letters if start <= x.place < end] if first else []
        if any(script_of(letter.text) for letter in word):
            letters += word if keep else []
        elif _needs_usual(word) and Guess(rival).confidence >= Guess(word).confidence - 0.05:
            letters += rival
        elif keep:
            letters += word
        letters.append(Letter(" ", end, 1))
    return Guess(
        [letter for letter in letters if letter.text != HAN or letter not in second.letters]
    )


def _needs_usual(word: list[Letter]) -> bool:
    return any(x.text == HAN or (x.text.isascii() and x.text.isalpha()) for x in word)


def _words(guess: Guess) -> list[list[Letter]]:
    return [list(run) for gap, run in groupby(guess.letters, lambda x: x.text == " ") if not gap]


def _spans(guess: Guess) -> list[tuple[float, float, list[Letter]]]:
    """Each word, with the stretch of the line between the spaces around it."""
    words = _words(guess)
    spaces = [letter.place for letter in guess.letters if letter.text == " "]
    cuts = [next(place for place in spaces if place > word[-1].place) for word in words[:-1]]
    return list(zip([0.0, *cuts], [*cuts, 2.0], words, strict=False))
