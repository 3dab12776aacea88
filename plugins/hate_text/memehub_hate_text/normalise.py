"""The form in which the network sees text, in training and in use."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from anyascii import anyascii

from memehub_hate_text import languages
from memehub_hate_text.hinglish import is_hinglish, to_devanagari
from memehub_hate_text.respelling import Speller

# The rest of an address stays, since it may be words.
_SCHEME = re.compile(r"https?://(?:www\.)?|\bwww\.", re.I)
_QUOTES = str.maketrans(dict.fromkeys("“”„«»「」『』", '"'))
_PICTURES = "\u2300-\u2bff\U0001f000-\U0001faff"
_EMOJI, _TEXT = f"[{_PICTURES}]", rf"[^\s{_PICTURES}]"
_BETWEEN_WORDS = re.compile(f"(?<={_TEXT}) ?{_EMOJI}{{1,2}} ?(?={_TEXT})")


class Normaliser:
    """Its tables come with the weights, since the network has learned what they give."""

    def __init__(
        self, counts: Mapping[str, int], spellings: Mapping[str, str], tokenizer: Any
    ) -> None:
        self._speller, self._spellings = Speller(counts, tokenizer), spellings

    def plain(self, text: str) -> str:
        """The words in their usual spelling, and the emoji."""
        text = self._speller.respell(_SCHEME.sub(" ", text))
        return without_punctuation(_without_separators(text))

    def for_network(self, plain: str) -> str:
        # What the network made of a script that it never learned would be noise.
        plain = languages.OTHER_SCRIPT.sub("", plain)
        if is_hinglish(re.findall("[a-z]+", plain)) and not languages.is_european(plain):
            plain = to_devanagari(plain, self._spellings)
        # The tokenizer lacks most emoji, but knows their names.
        return " ".join(re.sub(f"({_EMOJI})\\1*", _emoji_name, plain).split())


def without_punctuation(text: str) -> str:
    """Drop what OCR does not give reliably: line breaks and most punctuation."""
    kept = []
    for character in text.translate(_QUOTES):
        category = unicodedata.category(character)
        if character in '"?' or category[0] in "LMN" or category == "So":
            kept.append(character)
        elif category != "Cf":
            kept.append(" ")
    return " ".join(re.sub(r"([^\d])\1{2,}", r"\1\1", "".join(kept)).split())


def _without_separators(text: str) -> str:
    """Emoji that stand between most of the words are spaces."""
    spaced, count = _BETWEEN_WORDS.subn(" ", text)
    return spaced if count >= max(2, len(spaced.split()) / 2) else text


def _emoji_name(run: re.Match[str]) -> str:
    name = anyascii(run[1])
    return f" {name.strip(':').replace('_', ' ')} " if name.startswith(":") else " "
