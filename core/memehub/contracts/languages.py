"""The usual codes and names for the languages that memehub is built for."""

from __future__ import annotations

import re

_SPELLINGS = {
    "en": "eng english",
    "zh": "zho chi ch cn chinese mandarin 中文",
    "hi": "hin hindi devanagari हिन्दी हिंदी",
    "bn": "ben bengali bangla বাংলা",
    "gu": "guj gujarati ગુજરાતી",
    "brx": "bodo boro",
}
_CODES = {name: code for code, names in _SPELLINGS.items() for name in names.split()}


def language_code(name: str) -> str:
    """`Hindi`, `hin` and `hi-IN` give `hi`. Other languages pass through, for other readers."""
    base = re.split(r"[-_]", name.strip().casefold())[0]
    return _CODES.get(base, base)
