"""The rule behind --known: a repost gets the decision that a person already made."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

import memehub
from memehub import toolkit

if TYPE_CHECKING:
    from memehub_known.library import Entry, Read
    from memehub_known.matcher import Finding, Query


class Reason(StrEnum):
    POSSIBLE_REPOST = "may be a repost"
    OTHER_CAPTION = "known meme with another caption"
    CONFLICT = "earlier decisions conflict"
    HASH_LIST = "on a hash list"


class Known(memehub.Rule):
    """Gives reposts of decided memes the same labels."""

    name = "known"
    opt_in = True
    takes_known = True

    class Settings(memehub.Settings):
        sources: memehub.Local[list[str]] = []
        mapping: dict[str, str] = {}

    def start(self, read: Read) -> None:
        from memehub_known.library import Library
        from memehub_known.lists import HashList, is_list

        self._read, self._lock = read, threading.Lock()
        self._libraries: list[Library] = []
        self._lists: list[HashList] = []
        for place in dict.fromkeys(self.settings.sources):
            if is_list(place):
                self._lists.append(HashList(Path(place)))
            else:
                source = memehub.open_known(place, self.tasks, self.settings.mapping)
                self._libraries.append(Library(source.changes, read))
                # A store may be large, so it is indexed at first use, and a server starts at once.
                if not toolkit.source_for(place):
                    self._libraries[-1].refresh()

    def fingerprint(self) -> str:
        with self._lock:
            self._refresh()
            libraries = [library.fingerprint() for library in self._libraries]
            return memehub.fingerprint(libraries, [hashes.fingerprint() for hashes in self._lists])

    def apply(
        self, memes: memehub.Memes, decisions: Sequence[Mapping[str, memehub.Decision]]
    ) -> list[memehub.Ruling | None]:
        from memehub_known.matcher import Query
        from memehub_known.words import wording

        with self._lock:
            self._refresh()
            if not self._lists and not any(self._libraries):
                return [None] * len(memes)
            queries = map(
                Query,
                *(memes.images(), memes.digests(), memes.letterings(), memes.supplied()),
                *(map(wording, memes.captions()), memes.frames()),
                ({x for task in row.values() for x in task.review_reasons} for row in decisions),
            )
            return [
                self._appealed(post, query) or self._ruling(query) or self._listed(query)
                for post, query in zip(memes.posts(), queries, strict=True)
            ]

    def is_repost(
        self,
        meme: memehub.Meme,
        original: memehub.Meme,
        reasons: Sequence[str] = (),
        nearly: bool = False,
    ) -> bool:
        from memehub_known.library import Entry
        from memehub_known.matcher import Query, compare
        from memehub_known.verify import Verdict

        with self._lock:
            if len(both := self._read([meme, original])) < 2:
                return False
            (text, known_text), supplied = both.letterings(), meme.text is not None
            frames = both[[0]].frames()[0]
            query = Query(both.images()[0], meme.digest(), text, supplied, "", frames, {*reasons})
            entry = Entry(toolkit.KnownMeme("", {}, original.digest(), original), 0, known_text)
            return compare(query, entry, self._read) >= (Verdict.NEARLY if nearly else Verdict.SAME)

    def possible_copies(self, meme: memehub.Meme) -> list[str]:
        from memehub_known.matcher import showing

        with self._lock:
            self._refresh()
            if not (seen := self._read([meme])):
                return []
            shown = seen.images()[0], seen.letterings()[0], meme.text is not None
            return [x.known.key for library in self._libraries for x in showing(*shown, library)]

    def picture_hash(self, meme: memehub.Meme) -> str:
        from memehub_known import pdq

        hash, quality = pdq.pdq_hash(meme.image())
        return hash.hex() if quality >= pdq.MIN_QUALITY else ""

    def _refresh(self) -> None:
        for library in self._libraries:
            library.refresh()
        for hashes in self._lists:
            hashes.refresh()

    def _appealed(self, post: str, query: Query) -> memehub.Ruling | None:
        for library in self._libraries:
            if found := library.appeal(post, query.digest, query.caption):
                known, labels = found
                return memehub.Ruling(
                    labels, match=replace(_match(known), labels=labels, same=True)
                )
        return None

    def _ruling(self, query: Query) -> memehub.Ruling | None:
        from memehub_known.matcher import decisions_on_file, look_alikes
        from memehub_known.verify import Verdict

        if not any(self._libraries):
            return None
        on_file = decisions_on_file(query, self._libraries)
        by_task = {task.name: _latest(on_file, task.name) for task in self.tasks}
        if all(by_task.values()):
            return self._decided(by_task)
        findings = look_alikes(query, self._libraries, self._read)
        alike = [finding for finding in findings if finding.entry.caption == query.caption]
        same = [finding for finding in alike if finding.verdict >= Verdict.NEARLY]
        # A decision on the very file outranks those on others, so that an appeal holds.
        for task, found in by_task.items():
            by_task[task] = found or [x for x in same if task in x.entry.known.labels]
        if any(by_task.values()):
            return self._decided(by_task)
        if alike:
            return _suggested(alike[0].entry.known, Reason.POSSIBLE_REPOST)
        # A harmless picture says nothing about what is now posted beside it.
        if harmful := [x.entry.known for x in findings if self._may_be_harmful(x.entry.known)]:
            return _suggested(harmful[0], Reason.OTHER_CAPTION)
        return None

    def _decided(self, by_task: Mapping[str, Sequence[Finding]]) -> memehub.Ruling:
        from memehub_known.verify import Verdict

        labels, review, best, same = {}, {}, [], False
        conflict: list[Entry] = []
        for task in self.tasks:
            if not (findings := sorted(by_task[task.name], key=lambda x: -x.verdict)):
                continue
            best.append(findings[0].entry.known)
            sides = {x.entry.known.labels[task.name]: x.entry for x in reversed(findings)}
            label = best[-1].labels[task.name]
            if len(sides) > 1:
                review[task.name] = Reason.CONFLICT
                conflict += sides.values()
            elif any(finding.entry.known.disputed for finding in findings):
                review[task.name] = Reason.CONFLICT
                same = best[-1].disputed and findings[0].verdict == Verdict.SAME
            elif findings[0].verdict == Verdict.SAME or label not in task.harmless:
                labels[task.name], same = label, True
            else:
                review[task.name] = Reason.POSSIBLE_REPOST
        conflict = sorted(dict.fromkeys(conflict), key=lambda entry: entry.decided)
        match = _match(max(best, key=self._may_be_harmful))
        others = tuple(_match(entry.known) for entry in conflict)
        return memehub.Ruling(
            labels, review, replace(match, conflict=others, same=same and not others)
        )

    def _may_be_harmful(self, known: toolkit.KnownMeme) -> bool:
        tasks = [task for task in self.tasks if task.name in known.labels]
        judged = [task for task in tasks if task.harmless]
        return not judged or any(known.labels[task.name] not in task.harmless for task in judged)

    def _listed(self, query: Query) -> memehub.Ruling | None:
        from memehub_known import pdq

        blocked = [known for library in self._libraries for known in library.blocked.values()]
        if not self._lists and not blocked:
            return None
        hashes = pdq.in_every_orientation(query.image)
        for known in blocked:
            kept = int(known.picture_hash, 16)
            if any((kept ^ int.from_bytes(x)).bit_count() <= pdq.MAX_DISTANCE for x in hashes):
                return _suggested(known, Reason.POSSIBLE_REPOST)
        entry = next(filter(None, (listed.find(hashes) for listed in self._lists)), None)
        if entry is None:
            return None
        review = {task.name: Reason.HASH_LIST for task in self.tasks}
        return memehub.Ruling(review=review, match=memehub.Match(entry, {}))


def _latest(findings: Sequence[Finding], task: str) -> list[Finding]:
    """Several only where nothing says which came last, as in data sets."""
    findings = [finding for finding in findings if task in finding.entry.known.labels]
    last = max((finding.entry.decided for finding in findings), default=None)
    return [finding for finding in findings if finding.entry.decided == last]


def _match(known: toolkit.KnownMeme) -> memehub.Match:
    return memehub.Match(known.id, dict(known.labels), known.key)


def _suggested(known: toolkit.KnownMeme, reason: Reason) -> memehub.Ruling:
    return memehub.Ruling(review=dict.fromkeys(known.labels, reason), match=_match(known))
