"""Notice Latin letters that PP-OCR lacks, such as ạ, ế and ṣ. It skips them, and stays sure."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from string import ascii_lowercase

import numpy as np

from memehub_ocr_readers.recognisers import glance_at_indic
from memehub_ocr_readers.routing import Found

DROPPED = (
    "it has accented letters that this reader drops, as Vietnamese does. "
    "Name the language, as in --lang vi, for Tesseract to read it"
)

_WORD = re.compile("[A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ]+(?:['\u2019][A-Za-z]+)?")
_VOWELS = set("aeiouy")
# One syllable, which may have lost its vowel, in the letters that PP-OCR writes for Vietnamese.
_VIETNAMESE = re.compile(
    "(ngh?|[cgknpt]h|tr|[bcdđðghklmnpqrstvx])?[aàáâãăåạeèéêiìíĩoòóôõơồuùúũưyý]{0,3}"
    "(n[gh]|ch|[cmnpt])?"
)
_SURE = 0.8


def any_dropped(found: Sequence[Found]) -> bool:
    latin = [item for item in found if not item.line.script and item.line.confidence >= 0.8]
    if any(_looks_vietnamese(item.line.text) for item in latin):
        return True
    words = [word for item in latin for word in _words(item.line.text)]
    accented = any(map(_is_accented, words))
    garbled = accented and 2 * sum(map(_lacks_vowel, words)) > len(words)
    # Our own recogniser reads most of these letters as plain ones, so it shows what was skipped.
    skipped = sum(
        _skipped(item.pixels, item.box, item.line.text, accented)
        for item in latin
        if any(_is_accented(word) or _lacks_vowel(word) for word in _words(item.line.text))
    )
    return skipped >= (1 if garbled else 2)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _is_accented(word: str) -> bool:
    return any(letter.isalpha() and not letter.isascii() for letter in word)


def _lacks_vowel(word: str) -> bool:
    return not _VOWELS & set(_plain(word))


def _looks_vietnamese(text: str) -> bool:
    words = _words(text)
    accented = sum(map(_is_accented, words))
    bare = sum(map(_lacks_vowel, words))
    telling = accented > 0 and accented + bare >= 2
    return len(words) >= 3 and telling and all(map(_VIETNAMESE.fullmatch, words))


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFD", x)[0].lower()[0] for x in text if x != " ")


def _skipped(pixels: np.ndarray, box: np.ndarray, text: str, consonants: bool) -> int:
    wanted = set(ascii_lowercase) if consonants else _VOWELS
    letters = [x for x in glance_at_indic(pixels, box)[0].letters if x.text != " "]
    seen = _plain("".join(x.text for x in letters))
    changes = SequenceMatcher(None, _plain(text), seen, autojunk=False).get_opcodes()
    return sum(
        letter.text.lower() in wanted and letter.confidence >= _SURE
        for change, _, _, start, end in changes
        if change == "insert" and end - start <= 2
        for letter in letters[start:end]
    )
