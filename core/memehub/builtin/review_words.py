"""The rule that sends a meme to review when it holds one of the policy's listed phrases."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache

import memehub

# Letters of the scripts that put spaces between words. \b would cut Indic words at vowel signs.
_SPACED = r"[0-9a-z\u00c0-\u1fff]"


class ReviewWords(memehub.Rule):
    name = "review_words"

    def apply(
        self, memes: memehub.Memes, decisions: Sequence[Mapping[str, memehub.Decision]]
    ) -> list[memehub.Ruling | None]:
        return list(map(self._ruling, memes.texts()))

    def _ruling(self, text: str) -> memehub.Ruling | None:
        folded, reasons = _folded(text), {}
        for task in self.tasks:
            if found := next((x for x in task.review_words if _pattern(x).search(folded)), None):
                reasons[task.name] = f'the policy lists "{found}"'
        return memehub.Ruling(review=reasons) if reasons else None


@cache
def _pattern(phrase: str) -> re.Pattern[str]:
    """Whole words, across line breaks and the spaces that OCR loses or adds."""
    letters = "".join(_folded(phrase).split()) or phrase
    before = f"(?<!{_SPACED})" if re.match(_SPACED, letters[0]) else ""
    after = f"(?!{_SPACED})" if re.match(_SPACED, letters[-1]) else ""
    return re.compile(before + r"\s*".join(map(re.escape, letters)) + after)


def _folded(text: str) -> str:
    """Without case and invisible marks, and with punctuation as spaces."""
    letters = []
    for letter in unicodedata.normalize("NFKC", text).casefold():
        kind = unicodedata.category(letter)
        if kind != "Cf":
            letters.append(" " if kind.startswith("P") else letter)
    return "".join(letters)
