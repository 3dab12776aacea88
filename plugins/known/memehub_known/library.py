"""The known memes of one source, indexed, and kept in step with it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import memehub
from memehub import toolkit
from memehub_known.index import Candidate, Index
from memehub_known.signature import VERSION, Signature, sample
from memehub_known.words import wording

Read = Callable[[Sequence[memehub.Meme]], memehub.Memes]
Changes = Mapping[str, toolkit.KnownMeme | None]  # None for a meme that is no longer known


@dataclass(slots=True, eq=False)
class Entry:
    known: toolkit.KnownMeme
    number: int  # in the index
    text: str | None = None  # its lettering; None if its picture cannot be seen

    @property
    def supplied(self) -> str | None:
        return self.known.meme.text if self.known.meme else None

    @property
    def caption(self) -> str:
        return wording(self.known.meme.context) if self.known.meme else ""

    @property
    def decided(self) -> tuple[str, int]:
        """A later decision sorts later. A data set's labels come before all others."""
        return self.known.time, self.known.number


class Library:
    def __init__(self, changes: Callable[[], Changes], read: Read) -> None:
        self._changes, self._read = changes, read
        self._pending: dict[str, toolkit.KnownMeme | None] = {}
        self._index = Index()
        self._by_key: dict[str, Entry] = {}
        self._by_number: dict[int, Entry] = {}
        self._by_file: dict[tuple[str, str], list[Entry]] = {}  # by digest and caption
        self._appeals: dict[tuple[str, str, str], tuple[toolkit.KnownMeme, dict[str, str]]] = {}
        self.blocked: dict[str, toolkit.KnownMeme] = {}  # known only by a picture's hash
        self._counter = count()

    def refresh(self) -> None:
        """Index what is new or changed, and drop what is gone."""
        # The source tells of a change only once, so it is kept in case indexing fails.
        self._pending |= self._changes()
        if not self._pending:
            return
        current = [(key, known) for key, known in self._pending.items() if known]
        current.sort(key=lambda pair: pair[1].number)
        entries = {key: Entry(known, next(self._counter)) for key, known in current}
        signatures = {}
        for entry, text, signature in self._signed(list(entries.values())):
            entry.text, signatures[entry.number] = text, signature
        for key in self._pending:
            if key in self._by_key:
                self._remove(key)
        self._index.add(signatures)
        for key, entry in entries.items():
            self._by_key[key] = self._by_number[entry.number] = entry
            self._by_file.setdefault((entry.known.digest, entry.caption), []).append(entry)
            for (post, digest, caption), labels in entry.known.appeals.items():
                self._appeals[post, digest, wording(caption)] = entry.known, labels
            if entry.known.picture_hash:
                self.blocked[key] = entry.known
        self._pending = {}

    def __len__(self) -> int:
        return len(self._by_key)

    def fingerprint(self) -> str:
        return memehub.fingerprint(
            sorted(
                memehub.fingerprint(
                    *(entry.known.id, entry.known.digest, entry.known.labels, entry.decided),
                    *(entry.text, entry.supplied, entry.caption, entry.known.ends_conflict),
                    *(entry.known.disputed, sorted(map(repr, entry.known.appeals.items()))),
                )
                for entry in self._by_key.values()
            )
        )

    def copies(self, digest: str, caption: str) -> list[Entry]:
        return self._by_file.get((digest, caption), [])

    def appeal(
        self, post: str, digest: str, caption: str
    ) -> tuple[toolkit.KnownMeme, dict[str, str]] | None:
        """The known meme and the labels, if this very post was decided otherwise than it."""
        return self._appeals.get((post, digest, caption))

    def candidates(
        self, shingles: Sequence[int], hashes: Sequence[int], every: bool = False
    ) -> list[tuple[Candidate, Entry]]:
        found = self._index.search(shingles, hashes, every)
        return [(candidate, self._by_number[candidate.number]) for candidate in found]

    def _remove(self, key: str) -> None:
        entry = self._by_key.pop(key)
        del self._by_number[entry.number]
        self.blocked.pop(key, None)
        for post, digest, caption in entry.known.appeals:
            self._appeals.pop((post, digest, wording(caption)), None)
        file = entry.known.digest, entry.caption
        self._by_file[file].remove(entry)
        if not self._by_file[file]:
            del self._by_file[file]
        if entry.text is not None:
            self._index.remove(entry.number, sample(entry.text))

    def _signed(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, str, Signature]]:
        asked = []
        for entry in entries:
            meme, lettering = entry.known.meme, entry.known.lettering
            if meme:  # with the lettering that a store kept, so that no request waits for OCR
                asked.append((entry, meme if lettering is None else replace(meme, text=lettering)))
        if not asked:
            return
        memes = self._read([meme for _, meme in asked])
        with memehub.progress_bar(
            "Indexing known memes", len(memes) if len(memes) > 64 else 0
        ) as advance:

            def sign(batch: memehub.Memes) -> list[Signature]:
                advance(len(batch))
                return list(map(Signature.of, batch.images(), batch.letterings()))

            signatures = memes.cached(VERSION, sign)
        # Those that could not be seen are left out, and the rest keep their order.
        rest = iter(asked)
        rows = zip(memes.ids(), memes.digests(), memes.letterings(), signatures, strict=True)
        for id, digest, text, signature in rows:
            entry = next(x for x, meme in rest if (meme.id, meme.known_digest) == (id, digest))
            yield entry, text, Signature(*signature)
