"""Writing systems, and the languages that use them."""

from __future__ import annotations

from collections.abc import Sequence

import memehub

DEVANAGARI, BENGALI, GUJARATI = INDIC = ("Devanagari", "Bengali", "Gujarati")
# What our recogniser writes for a Chinese character, and for a word in any further script.
HAN, OTHER = "漢", "\ufffd"
CODES = {DEVANAGARI: "hi", BENGALI: "bn", GUJARATI: "gu"}

_BLOCKS = {0x900 // 128: DEVANAGARI, 0x980 // 128: BENGALI, 0xA80 // 128: GUJARATI}
_SCRIPTS = {"en": None, "zh": None, "brx": DEVANAGARI, **{c: s for s, c in CODES.items()}}


def script_of(letter: str) -> str | None:
    """An Indic script, OTHER, or None. The danda is everybody's full stop."""
    if letter == OTHER:
        return OTHER
    return None if letter in "।॥" else _BLOCKS.get(ord(letter[0]) // 128)


def is_chinese(text: str) -> bool:
    """Whether most of its letters are Chinese characters."""
    letters = [letter for letter in text if letter.isalpha()]
    return 2 * sum("\u4e00" <= letter <= "\u9fff" for letter in letters) > len(letters)


def indic_scripts(reader: str, languages: Sequence[str]) -> tuple[str, ...]:
    """Those that --lang allows."""
    if unknown := sorted(set(languages) - set(_SCRIPTS)):
        raise memehub.UsageError(
            f"{reader} cannot read '{unknown[0]}'. It reads: {', '.join(sorted(_SCRIPTS))}"
        )
    return tuple(s for s in INDIC if not languages or s in map(_SCRIPTS.get, languages))
