"""Decide whether a query is a known meme. The pixels and the text must both say so."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from memehub_known import interface
from memehub_known.pixels import Mark, PictureDifference
from memehub_known.words import (
    TextDifference,
    compare_texts,
    length,
    letters,
    negated_differently,
    wording,
)

_MAX_UNLIKE = 0.15
_SHORT = 12  # letters
_MAX_CUT = 0.25
_FRINGE = 0.06
_WHOLE = 0.01  # a cut this small is the error of alignment
_LEGIBLE = 200  # pixels; in a smaller picture a changed letter may not show
_FAINT = 130  # grey levels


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

    @cached_property
    def difference(self) -> TextDifference:
        known, query = map(interface.without_addresses, (self.read, self.query))
        return compare_texts(known, query)


def may_be_same(query: str, known: str) -> bool:
    """A cheap test, which spares most other captions of a template the comparison of pixels."""
    text = Texts(query, known).difference
    return text.size < _SHORT or text.changed <= 0.7 * text.size or _is_part(query, known)


def _is_part(query: str, known: str) -> bool:
    """Whether it could be the same lettering, with lines that OCR missed this time."""
    text = compare_texts(query, known)
    return text.size >= 6 and text.changed <= 0.3 * text.size


def verdict(texts: Texts, picture: PictureDifference | None) -> Verdict:
    if picture is None or picture.unlike > _MAX_UNLIKE or picture.cut_content > 2 * _MAX_CUT:
        return Verdict.OTHER
    if picture.cut > _WHOLE:
        missing = compare_texts(texts.query, texts.read).added
        if not texts.equal and _says_less(texts, interface.meaningful(missing), picture):
            return Verdict.OTHER if _reworded(texts, picture.mark) else Verdict.DOUBTFUL
        # The known meme may itself be a screenshot, or have had a watermark.
        kept = [line for line in texts.read.splitlines() if texts.equal or line not in missing]
        texts = replace(texts, read="\n".join(kept))
    if picture.mark and not _is_watermark(picture.mark, texts):
        return Verdict.OTHER if _reworded(texts, picture.mark) else Verdict.DOUBTFUL
    if picture.cut_panel or picture.cut_content > _MAX_CUT:
        return Verdict.DOUBTFUL
    if texts.unread and picture.cut > _FRINGE:
        return Verdict.DOUBTFUL
    if _says_more(texts, picture) or not _reads_alike(texts, picture):
        return Verdict.DOUBTFUL
    return Verdict.SAME


def _says_less(texts: Texts, missing: list[str], picture: PictureDifference) -> bool:
    """A slight crop may spoil small print at the edge, but not much of the text."""
    lost = "\n".join(missing)
    slight = picture.cut <= _FRINGE and length(letters(lost)) <= 0.2 * texts.difference.size
    return bool(missing) and (not slight or interface.is_sensitive(lost))


def _reworded(texts: Texts, mark: Mark | None) -> bool:
    if not mark or not mark.replaces or not texts.difference.changed or _is_edge_strip(mark):
        return False
    return not (_is_strip(mark) and interface.has_watermark(texts.query, texts.read))


def _is_strip(mark: Mark) -> bool:
    return mark.height <= 0.1 and mark.width >= max(2 * mark.height, 0.1)


def _is_edge_strip(mark: Mark) -> bool:
    return mark.margin <= 0.06 and mark.height <= 0.07 and 2 * mark.height <= mark.width <= 0.6


def _is_watermark(mark: Mark, texts: Texts) -> bool:
    """A watermark is one thin strip, or faint, and leaves the caption as it was."""
    changed = texts.difference.changed
    faint = mark.contrast < _FAINT and not mark.replaces
    if not interface.has_watermark(texts.query, texts.read):
        # It was too small or faint to read, so the rest must be read letter for letter.
        exact = texts.difference.size >= _SHORT and not changed and not texts.unread
        return exact and _is_strip(mark) and (faint or _is_edge_strip(mark))
    if _is_edge_strip(mark):
        return True  # it may lie over the caption's last line, and spoil its reading
    if _is_strip(mark):
        return not changed or not mark.replaces
    return faint and not changed and not texts.unread


def _says_more(texts: Texts, picture: PictureDifference) -> bool:
    """Whether a mark or the surroundings may say something."""
    around = picture.around
    if not around.ink and not picture.speck and not picture.mark:
        return False
    lines = compare_texts(texts.read, texts.query)
    # Lines are read from the top, so those amid the known ones are in the unchanged picture.
    added = lines.added if picture.mark or around.beside else lines.outer
    if around.ink:
        signed = interface.has_watermark(texts.query, texts.read)
        if around.picture or texts.unread or not (signed or interface.is_interface(added)):
            return True
        return bool(interface.meaningful(added))
    return bool(interface.meaningful(texts.difference.added))


def _reads_alike(texts: Texts, picture: PictureDifference) -> bool:
    """Whether the texts differ by no more than two readings of the same lettering do."""
    if texts.equal:
        return True
    text = texts.difference
    vetted = picture.around.ink or picture.speck or picture.mark  # by _says_more
    added = 0 if vetted else length(letters("".join(text.added)))
    if picture.side < _LEGIBLE or (picture.speck and not picture.mark):
        return not text.changed and not added
    # Among many misread letters in the same pixels, a negation is just one more.
    misread = not picture.mark and picture.cut <= _FRINGE and text.changed > 5
    if texts.supplied is not None and negated_differently(texts.query, texts.supplied):
        misread = False
    if negated_differently(texts.query, texts.read) and not misread:
        return False
    if picture.cut <= _WHOLE and not picture.mark and _is_part(texts.query, texts.read):
        return True
    return max(text.changed, added) <= (0.2 if picture.mark else 0.35) * text.size
