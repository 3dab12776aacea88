"""Compare one query with its candidates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from PIL.Image import Image

import memehub
from memehub import toolkit
from memehub_known.align import Picture
from memehub_known.index import Candidate
from memehub_known.library import Entry, Library, Read
from memehub_known.pixels import compare_pictures
from memehub_known.signature import picture_hashes, shingles
from memehub_known.verify import Verdict, may_be_same, verdict
from memehub_known.words import wording

_TRIES = 4  # comparisons of pixels for each set of labels, so that a flood stays cheap
_NEAR_BITS = 4
_PARTLY_SEEN = {memehub.ReviewReason.SOUND_NOT_JUDGED, memehub.ReviewReason.ANIMATION_NOT_COVERED}


@dataclass
class Query:
    image: Image
    digest: str
    text: str
    supplied: bool  # the text was typed, so no difference in it is a misreading
    caption: str  # as `wording` gives it
    frames: int
    reasons: set[str]  # for review, from the vote

    @cached_property
    def picture(self) -> Picture:
        return Picture(self.image)

    def adds_to(self, *texts: str | None) -> bool:
        """Whether it came with a text that is none of these."""
        return self.supplied and wording(self.text) not in {"", *map(wording, filter(None, texts))}


@dataclass(frozen=True)
class Finding:
    entry: Entry
    verdict: Verdict


def decisions_on_file(query: Query, libraries: Sequence[Library]) -> list[Finding]:
    """Those on this very file and its words."""
    copies = [x for library in libraries for x in library.copies(query.digest, query.caption)]
    copies = [entry for entry in copies if not query.adds_to(entry.text, entry.supplied)]
    # Typed words were part of what was decided, so decisions with the same ones come first.
    typed = wording(query.text) if query.supplied else ""
    copies = [entry for entry in copies if wording(entry.supplied or "") == typed] or copies
    return [Finding(entry, Verdict.SAME) for entry in copies]


def shortlist(query: Query, libraries: Sequence[Library]) -> list[Entry]:
    """The known memes that are worth a comparison of pixels, likeliest first, then newest."""
    keys = shingles(query.text), picture_hashes(query.image)
    entries = [entry for library in libraries for entry in library.copies(query.digest, "")]
    entries = entries[-_TRIES:]  # a store of format 1 has no picture to find them by
    nearby = [pair for library in libraries for pair in library.candidates(*keys)]
    for candidate, entry in sorted(nearby, key=lambda pair: (pair[0].distance, -pair[0].number)):
        if entry not in entries and _is_plausible(query.text, entry, candidate):
            entries.append(entry)
    return sorted(entries, key=lambda entry: entry.caption != query.caption)


def showing(image: Image, text: str, supplied: bool, library: Library) -> list[Entry]:
    """Every known meme that may be a copy of this one, whatever its caption. Likeliest first."""
    nearby = library.candidates(shingles(text), picture_hashes(image), every=True)
    return [
        entry
        for candidate, entry in sorted(nearby, key=lambda pair: pair[0].distance)
        if _is_plausible(text, entry, candidate) or (supplied and candidate.bits <= _NEAR_BITS)
    ]


def look_alikes(query: Query, libraries: Sequence[Library], read: Read) -> list[Finding]:
    """The known memes that it is or may be, likeliest first, with few for each set of labels."""
    entries = shortlist(query, libraries)
    compared = cache(lambda entry: compare(query, entry, read))
    # Whoever ended a conflict saw what was decided before, and overruled it.
    endings = [x for x in entries if x.known.ends_conflict and x.caption == query.caption]
    for ending in sorted(endings, key=lambda entry: entry.decided, reverse=True)[:_TRIES]:
        if compared(ending) >= Verdict.NEARLY:
            entries = [ending, *(x for x in entries if not _is_overruled(x, ending))]
            break
    findings = []
    settled: set[tuple[str, str]] = set()
    tries: Counter[frozenset] = Counter()
    for entry in dict.fromkeys(entries):
        labels, same_caption = frozenset(entry.known.labels.items()), entry.caption == query.caption
        if labels <= settled or tries[labels] >= _TRIES or (settled and not same_caption):
            continue
        tries[labels] += 1
        if found := compared(entry):
            findings.append(Finding(entry, found))
            if found == Verdict.SAME and same_caption:
                settled |= labels
    return findings


def _is_overruled(entry: Entry, ending: Entry) -> bool:
    labels = ending.known.labels
    differs = any(labels.get(task, label) != label for task, label in entry.known.labels.items())
    return differs and entry.decided < ending.decided


def _is_plausible(lettering: str, entry: Entry, candidate: Candidate) -> bool:
    # Supplied text may be a translation or a summary, so it cannot rule a meme out.
    if entry.supplied is not None and candidate.bits <= _NEAR_BITS:
        return True
    text = entry.text or ""
    return (candidate.shared > 0 or len(text) < 30) and may_be_same(lettering, text)


def compare(query: Query, entry: Entry, read: Read) -> Verdict:
    meme, identical = entry.known.meme, entry.known.digest == query.digest
    if meme is None:
        return Verdict.NEARLY  # its digest is all that is known, and not what it says
    try:
        # Read by OCR only now, so that memes are quick to index.
        again = read([replace(meme, text=None, context="")])
    except memehub.MissingComponentError:
        again = read([replace(meme, context="")])
    try:
        image, text = again.images()[0], again.letterings()[0]
    except toolkit.StoreUnavailableError:
        raise
    except (IndexError, memehub.MemehubError):  # its file has gone or changed
        alike = identical or wording(query.text) == wording(entry.text or "")
        return Verdict.DOUBTFUL if alike else Verdict.OTHER
    adds = query.adds_to(text, entry.text)
    if identical:
        return Verdict.DOUBTFUL if adds else Verdict.SAME
    if query.supplied and not adds:
        text = query.text  # so the pixels alone decide
    if not may_be_same(query.text, text):
        return Verdict.OTHER
    unread = query.supplied or memehub.ReviewReason.TEXT_UNREAD in query.reasons
    found = verdict(query.text, text, compare_pictures(Picture(image), query.picture), unread)
    # Only one frame of an animation was compared, and another may carry the harm.
    if adds or query.frames > 1 or again.frames() != [1] or query.reasons & _PARTLY_SEEN:
        return min(found, Verdict.DOUBTFUL)
    return found
