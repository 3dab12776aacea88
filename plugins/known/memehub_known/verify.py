"""Decide whether a query is a known meme. The pixels and the text must both say so."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from memehub_known import interface
from memehub_known.pixels import Mark, PictureDifference
from memehub_known.words import TextDifference, compare_texts, length, letters, negations, wording

_MAX_UNLIKE = 0.15
_MAX_MARKED = 0.08
_MAX_CUT = 0.25
_WHOLE = 0.03  # a cut this small is the error of alignment
_LEGIBLE = 200  # pixels; in a smaller picture a changed letter may not show
_FAINT = 100  # grey levels


class Verdict(IntEnum):
    OTHER = 0
    DOUBTFUL = 1
    SAME = 2


@dataclass(frozen=True)
class Texts:
    """Without the post's caption."""

    query: str
    read: str  # from the known meme's picture
    supplied: str | None = None  # with the known meme
    unread: bool = False  # the query has lettering that the reader could not read

    @property
    def equal(self) -> bool:
        if self.supplied is not None and wording(self.query) == wording(self.supplied):
            return True
        return letters(self.query) == letters(self.read)

    def difference(self) -> TextDifference:
        known, query = map(interface.without_addresses, (self.read, self.query))
        return compare_texts(known, query)


def may_be_same(query: str, known: str) -> bool:
    """A cheap test, which spares most other captions of a template the comparison of pixels."""
    text = Texts(query, known).difference()
    return text.size < 12 or text.changed <= 0.7 * text.size


def verdict(texts: Texts, picture: PictureDifference | None) -> Verdict:
    if picture is None or picture.unlike > _MAX_UNLIKE or picture.cut_content > 2 * _MAX_CUT:
        return Verdict.OTHER
    text = texts.difference()
    if _marks_are_harmless(texts, text, picture):
        whole = _nothing_added(texts, text, picture) and _nothing_lost(texts, text, picture)
        return Verdict.SAME if whole else Verdict.DOUBTFUL
    reworded = text.changed and any(mark.replaces for mark in picture.marks)
    return Verdict.OTHER if reworded else Verdict.DOUBTFUL


def _marks_are_harmless(texts: Texts, text: TextDifference, picture: PictureDifference) -> bool:
    """Whether all that differs within the picture is a watermark."""
    marks = picture.marks
    if not marks:
        return True
    if texts.unread or sum(mark.width * mark.height for mark in marks) > _MAX_MARKED:
        return False
    if not all(map(_is_faint, marks)) and text.changed and any(mark.replaces for mark in marks):
        return False
    if interface.has_watermark(texts.query, texts.read):
        strong = [mark for mark in marks if not _is_faint(mark)]
        return len(strong) <= 1 and all(_is_strip(mark) for mark in strong)
    return False


def _is_faint(mark: Mark) -> bool:
    return mark.contrast < _FAINT and not mark.replaces


def _is_strip(mark: Mark) -> bool:
    return mark.height <= 0.1 and mark.width >= 2 * mark.height


def _nothing_added(texts: Texts, text: TextDifference, picture: PictureDifference) -> bool:
    if picture.picture_around:
        return False
    if picture.ink_around:
        beside = compare_texts(texts.read, texts.query).added
        if texts.unread or not (
            interface.is_interface(beside) or interface.has_watermark(texts.query, texts.read)
        ):
            return False
        return not interface.meaningful(beside, screenshot=interface.is_interface(beside))
    if picture.marks:
        beside = compare_texts(texts.read, texts.query).added
        return not interface.meaningful(beside, screenshot=False)
    return True


def _nothing_lost(texts: Texts, text: TextDifference, picture: PictureDifference) -> bool:
    """Whether the texts differ by no more than two readings of the same lettering do."""
    if picture.cut_content > _MAX_CUT or (texts.unread and picture.cut > _WHOLE):
        return False
    if texts.equal:
        return True
    if picture.side < _LEGIBLE:
        return not text.changed and not text.added
    added = 0 if picture.ink_around or picture.marks else length(letters("".join(text.added)))
    if negations(texts.query) != negations(texts.read):
        return False
    return text.edits + max(text.changed - text.edits, added) <= 0.3 * text.size
