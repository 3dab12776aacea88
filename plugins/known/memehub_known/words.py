"""How the text of a query differs from that of a known meme."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

_NEGATION = re.compile(
    r"\b(?:not?|never|none|nobody|nothing|cannot|nahi+n?|nhi|mat|(?:do|does|did|is|are|was|ca|wo)nt)\b"
    r"|n['’]t\b|[不没沒别別无無非未]|(?<!\S)(?:नहीं|नही|मत|ना|না|নয়|নেই|નથી|નહીં)(?![^\s।,.!?])"
)
_LONGEST = 4000
_TAKEN = "\0"


def letters(text: str) -> str:
    """Without case, spaces and punctuation, which OCR does not read reliably."""
    return "".join(c for c in _folded(text) if unicodedata.category(c)[0] in "LMN")


def wording(text: str) -> str:
    """For text that was typed, where only case and spacing may differ."""
    return "".join(_folded(text).split())


def is_chinese(character: str) -> bool:
    return "\u3400" <= character <= "\u9fff"


def length(own: str) -> int:
    """In letters. A Chinese character says about as much as three."""
    return sum(3 if is_chinese(character) else 1 for character in own)


def negations(text: str) -> Counter[str]:
    return Counter(_NEGATION.findall(_folded(text)))


def negated_differently(first: str, second: str) -> bool:
    """Also counted without spaces, since OCR drops and adds them."""
    ours, theirs = negations(first), negations(second)
    words = map(letters, (ours - theirs) + (theirs - ours))
    return any(letters(first).count(word) != letters(second).count(word) for word in words)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@dataclass(frozen=True)
class TextDifference:
    size: int  # of the known text, in letters
    changed: int  # how many of those the query lacks or spells differently
    added: list[str]  # the query's other lines
    outer: list[str]  # those of them that come before or after all that the two share


def compare_texts(known: str, query: str) -> TextDifference:
    """Line by line and in any order, since OCR may split and order lines differently."""
    rest = letters(known[:_LONGEST])
    size, edits = length(rest), 0
    lines = query.splitlines()
    added = {row: own for row, line in enumerate(lines) if (own := letters(line))}
    anchors = []
    # Close matches go first, so that a loose one cannot take their place.
    for cutoff in (85, 60):
        for row, own in sorted(added.items(), key=lambda item: -len(item[1])):
            if len(own) > _LONGEST:
                continue
            if left := _without_words(rest, lines[row]):
                rest = left
            elif found := fuzz.partial_ratio_alignment(own, rest, score_cutoff=cutoff):
                start, end = found.dest_start, found.dest_end
                distance = Levenshtein.distance(own, rest[start:end].replace(_TAKEN, ""))
                edits += distance * length(own) // len(own)
                rest = rest[:start] + _TAKEN * (end - start) + rest[end:]
            else:
                continue
            del added[row]
            if cutoff == 85 and length(own) >= 8:
                anchors.append(row)
    inner = range(min(anchors), max(anchors)) if anchors else range(0)
    return TextDifference(
        size,
        edits + length(rest.replace(_TAKEN, "")),
        [lines[row] for row in added],
        [lines[row] for row in added if row not in inner],
    )


def _without_words(rest: str, line: str) -> str | None:
    """For a line of separate phrases, which may be read in another order. None if one is absent."""
    own = letters(line)
    words = [own] if own in rest else sorted(map(letters, line.split()), key=len, reverse=True)
    if len(words) > 1 and length(own) < 6 * len(words):
        return None
    for word in words:
        if word not in rest:
            return None
        rest = rest.replace(word, _TAKEN * len(word), 1)
    return rest
