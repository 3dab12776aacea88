"""What --lang asks of a reader."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import memehub
from memehub_ocr_readers import tesseract_program
from memehub_ocr_readers.scripts import CODES, DEVANAGARI, INDIC

# PP-OCR has all of their letters.
_EUROPEAN = ("es", "pt", "fr", "de", "it", "pl")
_SCRIPTS = {"brx": DEVANAGARI} | {code: script for script, code in CODES.items()}
_BUILT_IN = ("en", "zh", *_SCRIPTS, *_EUROPEAN)
# Everyday names that ISO 639 spells otherwise.
_NAMES = {"greek": "el", "punjabi": "pa", "pashto": "ps", "kyrgyz": "ky", "uyghur": "ug"}
_NAMES |= {"farsi": "fa", "sinhalese": "si", "slovene": "sl", "haitian creole": "ht"}
# Languages that Tesseract files under a wider or a narrower one.
_FILED_UNDER = {"tgl": "fil", "nob": "nor", "nno": "nor", "kur": "kmr", "ory": "ori", "npi": "nep"}
_FILED_UNDER |= {"swh": "swa", "zlm": "msa", "zsm": "msa", "pes": "fas", "prs": "fas", "arb": "ara"}


@dataclass(frozen=True)
class Languages:
    scripts: tuple[str, ...] = INDIC  # the Indic ones that our recogniser is to read
    told: bool = False  # whether the user chose them
    european: tuple[str, ...] = ()  # by Tesseract's names
    others: tuple[str, ...] = ()  # those that only Tesseract reads, by its names

    @classmethod
    def named(cls, names: Sequence[str]) -> Languages:
        if not names:
            return cls()
        codes = sorted(set(map(_code, names)))
        return cls(
            tuple(script for script in INDIC if script in map(_SCRIPTS.get, codes)),
            True,
            tuple(_tesseract_name(code) for code in codes if code in _EUROPEAN),
            tuple(_tesseract_name(code) for code in codes if code not in _BUILT_IN),
        )

    @property
    def expects_other_scripts(self) -> bool:
        return bool(self.scripts or self.others)


def _code(name: str) -> str:
    """ISO 639-1 where there is one, so that `es`, `spa` and `Spanish` are the same."""
    if name in _BUILT_IN:
        return name
    if name in _NAMES:
        return _NAMES[name]
    import pycountry

    lookups = [{field: name} for field in ("alpha_2", "alpha_3", "bibliographic", "name")]
    for lookup in (*lookups, {"name": f"{name} (macrolanguage)"}):
        if language := pycountry.languages.get(**lookup):
            return getattr(language, "alpha_2", language.alpha_3)
    # Tesseract also has variants, such as srp_latn, and models that its users trained.
    for installed in tesseract_program.installed()[1:]:
        if installed.casefold() == name:
            return installed
    raise memehub.UsageError(
        f"--lang knows no language '{name}'. Give its ISO 639 code, such as ta, or a name from: "
        f"tesseract --list-langs\nThese need no Tesseract: {', '.join(_BUILT_IN)}"
    )


def _tesseract_name(code: str) -> str:
    import pycountry

    language = pycountry.languages.get(alpha_2=code)
    name = language.alpha_3 if language else code
    if name in _FILED_UNDER and name not in tesseract_program.installed():
        return _FILED_UNDER[name]
    return name
