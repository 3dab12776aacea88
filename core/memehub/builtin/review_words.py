"""The rule that sends a meme to review when it holds one of the policy's listed phrases."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache

import memehub
from memehub.toolkit import STAND_INS, plain_letters, without_accents

# Letters of the scripts that put spaces between words. \b would cut Indic words at vowel signs.
_SPACED = r"[0-9a-z\u00c0-\u1fff]"
_BETWEEN_LETTERS = r"[^\w\u0900-\u0dff]"
_LONGEST_GAP = 40
_STRETCHED = re.compile(r"([a-z])\1{2,}")


class ReviewWords(memehub.Rule):
    name = "review_words"

    def apply(
        self, memes: memehub.Memes, decisions: Sequence[Mapping[str, memehub.Decision]]
    ) -> list[memehub.Ruling | None]:
        return list(map(self._ruling, memes.texts()))

    def _ruling(self, text: str) -> memehub.Ruling | None:
        folded, reasons = _folded(text), {}
        # A star may be a letter or punctuation, and a Russian word may look like a Latin one.
        readings = {folded, _unpunctuated(folded), _unpunctuated(text.casefold())}
        readings |= {_STRETCHED.sub(kept, folded) for kept in (r"\1", r"\1\1")}
        for task in self.tasks:
            listed = (x for x in task.review_words if any(_holds(y, x) for y in readings))
            if found := next(listed, None):
                reasons[task.name] = f'the policy lists "{found}"'
        return memehub.Ruling(review=reasons) if reasons else None


def _holds(text: str, phrase: str) -> bool:
    """A row of stars or a number does not spell a word: a third of it must be there as written."""
    letters = _letters(phrase)
    return any(
        3 * sum(map(str.__eq__, match.groups(), letters)) >= len(letters)
        for match in _pattern(letters).finditer(text)
    )


@cache
def _letters(phrase: str) -> str:
    kept = [x for x in _folded(phrase) if unicodedata.category(x)[0] not in "PZC"]
    return "".join(kept) or phrase


@cache
def _pattern(letters: str) -> re.Pattern[str]:
    """Whole words, across punctuation, emoji and the spaces that OCR loses or adds."""
    before = f"(?<!{_SPACED})" if re.match(_SPACED, letters[0]) else ""
    after = f"(?!{_SPACED})" if re.match(_SPACED, letters[-1]) else ""
    pattern = ""
    for letter in letters:
        signs = [sign for sign, meant in STAND_INS.items() if letter in meant]
        star = "*" if letter.isalpha() else ""
        spelling = f"[{re.escape(''.join([letter, *signs, star]))}]"
        if pattern:
            # The gap gives nothing back, so that a row of signs takes linear time.
            pattern += f"(?:(?!{spelling})(?:{_BETWEEN_LETTERS})){{0,{_LONGEST_GAP}}}+"
        pattern += f"({spelling})"
    # A look-ahead, so that a match which is turned down cannot hide one that overlaps it.
    return re.compile(f"{before}(?={pattern}{after})")


def _unpunctuated(text: str) -> str:
    return "".join(" " if unicodedata.category(x).startswith("P") else x for x in text)


def _folded(text: str) -> str:
    return " ".join(without_accents(plain_letters(text).casefold()).split())
