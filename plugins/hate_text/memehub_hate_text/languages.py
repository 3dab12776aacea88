"""Whether text is in a language that the network knows. It is a guess, so it lowers no score."""

import functools
import re
import unicodedata
from typing import Any

from memehub_hate_text.hinglish import is_hinglish

EUROPEAN = frozenset({"es", "pt", "fr", "de", "it", "pl"})
KNOWN = EUROPEAN | {"en", "zh", "hi", "bn", "gu", "ta"}
# Any letter but the Latin, Devanagari, Bengali, Gujarati, Tamil and Chinese ones.
OTHER_SCRIPT = re.compile(
    "[\u0370-\u08ff\u0a00-\u0a7f\u0b00-\u0b7f\u0c00-\u1dff\u1f00-\u1fff"
    "\u2c00-\u2dff\u3040-\u31ff\ua000-\ud7ff]"
)
# The identifier tells these from their known neighbours badly, and the network reads them alike.
_NEIGHBOURS = {
    "ext": "es",
    "an": "es",
    "gl": "pt",
    "pcm": "en",
    "yue": "zh",
    "wuu": "zh",
    "as": "bn",
}
_LEAST_KNOWN = 0.07


def is_readable(text: str) -> bool:
    return any(letter.isalpha() for letter in OTHER_SCRIPT.sub("", text))


def is_foreign(text: str) -> bool:
    """For normalised text."""
    text = "".join(x if unicodedata.category(x)[0] in "LM" else " " for x in text)
    if not text.strip():
        return False
    if len(OTHER_SCRIPT.findall(text)) > len(text.replace(" ", "")) / 4:
        return True
    chances = _chances(text)
    if sum(chances.get(code, 0) for code in KNOWN) >= _LEAST_KNOWN:
        return False
    # The identifier has no romanised Hindi, and spreads its guess thinly over text in no language.
    return max(chances.values()) > 0.3 and not is_hinglish(re.findall("[a-z]+", text))


def shows_language(text: str) -> bool:
    """A word or two in Latin letters could belong to many languages."""
    return len(re.findall(r"[^\W\d_]{2,}", text)) > 2 or bool(OTHER_SCRIPT.search(text))


def is_european(text: str) -> bool:
    """Whether it may well be in a known language of Latin letters, other than English."""
    chances = _chances(text)
    return sum(chances.get(code, 0) for code in EUROPEAN) > 0.4


def _chances(text: str) -> dict[str, float]:
    chances = dict(_identifier().rank(text))
    for code, neighbour in _NEIGHBOURS.items():
        chances[neighbour] += chances.pop(code, 0)
    return chances


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
