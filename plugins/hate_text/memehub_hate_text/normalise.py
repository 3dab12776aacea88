"""The form in which the network sees text, in training and in use."""

import re
import unicodedata
from collections.abc import Mapping

from memehub_hate_text.hinglish import to_devanagari

_LINKS = re.compile(r"https?://\S+|www\.\S+|(?<!\w)@\w{3,}|\burl\b|\b[\w-]+\.(?:com|net|org)\b\S*")
_QUOTES = str.maketrans(dict.fromkeys("“”„«»「」『』", '"') | dict.fromkeys("'’‘`´"))


def normalise(text: str) -> str:
    """Drop what OCR does not give reliably: case, line breaks and most punctuation."""
    text = unicodedata.normalize("NFKC", text.translate(_QUOTES)).lower()
    kept = []
    for character in _LINKS.sub(" ", text):
        category = unicodedata.category(character)
        if character in '"?' or category[0] in "LMN" or category == "So":
            kept.append(character)
        elif category != "Cf":
            kept.append(" ")
    text = re.sub(r"([^\d])\1{2,}", r"\1\1", "".join(kept))
    return " ".join(text.split())


def network_text(text: str, spellings: Mapping[str, str]) -> str:
    return to_devanagari(normalise(text), spellings)
