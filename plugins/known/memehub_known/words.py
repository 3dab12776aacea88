"""How the text of a query differs from that of a known meme."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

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


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@dataclass(frozen=True)
class TextDifference:
    size: int  # of the known text, in letters
    edits: int  # within the lines that both have
    lost: list[str]  # runs of the known text's letters that the query lacks
    added: list[str]  # the query's other lines

    @property
    def changed(self) -> int:
        return self.edits + sum(map(length, self.lost))


def compare_texts(known: str, query: str) -> TextDifference:
    """Line by line and in any order, since OCR may split and order lines differently."""
    from rapidfuzz import fuzz
    from rapidfuzz.distance import Levenshtein

    rest = letters(known[:_LONGEST])
    size, edits = length(rest), 0
    lines = [(line, letters(line)) for line in query[:_LONGEST].splitlines()]
    added = {row for row, (_, own) in enumerate(lines) if own}
    for row in sorted(added, key=lambda row: -len(lines[row][1])):
        own = lines[row][1]
        found = fuzz.partial_ratio_alignment(own, rest, score_cutoff=60)
        if not found:
            continue
        start, end = found.dest_start, found.dest_end
        theirs = rest[start:end].replace(_TAKEN, "")
        edits += Levenshtein.distance(own, theirs) * length(own) // len(own)
        rest = rest[:start] + _TAKEN * (end - start) + rest[end:]
        added.remove(row)
    lost = [run for run in rest.split(_TAKEN) if run]
    return TextDifference(size, edits, lost, [lines[row][0] for row in sorted(added)])
