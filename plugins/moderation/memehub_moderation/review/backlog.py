"""The memes under review, kept in step with the store as any process changes it."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from itertools import count, islice
from typing import NamedTuple

from memehub import Meme, Task
from memehub_moderation.review.items import Item, Items
from memehub_moderation.store.records import Record
from memehub_moderation.store.store import Store

_NO_RECORD = Record("")


class Standing(NamedTuple):
    """By digest."""

    undecided: list[str]  # those with only some of their labels too
    decided: list[str]
    reposts: int


class Pending(dict[str, int]):
    """Digests that need some work. One that is added again during that work stays."""

    def __init__(self) -> None:
        self._tickets = count()

    def add(self, digests: Iterable[str]) -> None:
        self.update(dict.fromkeys(digests, next(self._tickets)))

    def first(self, most: int) -> dict[str, int]:
        return dict(islice(self.items(), most))

    def finish(self, taken: dict[str, int]) -> None:
        for digest, ticket in taken.items():
            if self.get(digest) == ticket:
                del self[digest]


class Backlog:
    """`lock` guards all of it, and is never held while a network runs."""

    def __init__(self, store: Store, tasks: Sequence[Task]) -> None:
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)
        self.tasks, self.items = tasks, Items()
        self._view = store.follow()
        self._view.refresh()
        self.records = self._view.records
        self.unread: dict[Meme, None] = {}  # files
        self.waiting = Pending()  # kept memes that a service sent, and that are not yet items
        self.repeats = Pending()  # likewise, but with the words of one that came before
        self.past = Pending()  # the other kept memes that are not yet items
        self.unsettled = Pending()  # may be reposts of a meme whose decision has changed
        self.stale = Pending()  # judged by an older model, or on an older text
        self.erased_files: list[Meme] = []  # still among the inputs
        self.erased_items: dict[str, Item] = {}  # this machine's cache may still hold them
        self.missing: dict[str, str] = {}  # names of files that went undecided, by digest
        # Each only rises: with any change of labels, of the items, and of what the history shows.
        self.label_changes = self.item_changes = self.revision = 0
        self._wordings: set[int] = set()
        self._decided_unseen: set[str] = set()
        self._standing: tuple[tuple[int, int], Standing] | None = None
        for digest in self.records:
            self._await(digest)

    def record(self, digest: str) -> Record:
        """An empty one if the store does not know the meme."""
        return self.records.get(digest, _NO_RECORD)

    def is_decided(self, digest: str) -> bool:
        return len(self.record(digest).labels) >= len(self.tasks)

    def is_open(self, digest: str) -> bool:
        """Whether it is an item that still needs a person."""
        item = self.items.get(digest)
        if item is None or self.is_decided(digest):
            return False
        return not item.ruled.settled or bool(self.record(digest).labels)

    @property
    def to_read(self) -> int:
        return len(self.unread) + len(self.waiting) + len(self.repeats)

    @property
    def is_filling(self) -> bool:
        return bool(self.unread or self.waiting or self.repeats or self.past or self.stale)

    def follow(self) -> None:
        """Take in the latest changes, and note what they call into question."""
        with self.lock:
            if changes := self._view.refresh():
                for digest, before in changes.items():
                    self._take_in(digest, before or _NO_RECORD, self.record(digest))
                self.changed.notify_all()

    def put(self, digest: str, item: Item) -> None:
        self.items.put(digest, item)
        self.missing.pop(digest, None)
        if digest in self._decided_unseen:
            self._decided_unseen.remove(digest)
            self._recheck_reposts(digest)
        self.touch()

    def touch(self) -> None:
        """Call it after changing an item."""
        self.item_changes += 1
        self.changed.notify_all()

    def lose_files(self, gone: set[Meme]) -> None:
        self.erased_files = [meme for meme in self.erased_files if meme not in gone]
        for meme in gone:
            self.unread.pop(meme, None)
        for digest, item in list(self.items.items()):
            if gone.isdisjoint(item.files):
                continue
            item.files = [meme for meme in item.files if meme not in gone]
            kept = self.record(digest).kept
            if other := next(iter(item.files), kept.meme if kept else None):
                item.meme = other
                self.stale.add([digest])
            elif not self.items.remove(digest).ruled.settled:
                self.missing[digest] = item.meme.id
        self.touch()

    def standing(self) -> Standing:
        version = self.label_changes, self.item_changes
        if not self._standing or self._standing[0] != version:
            self._standing = version, self._count()
        return self._standing[1]

    def _count(self) -> Standing:
        undecided, decided, reposts, tasks = [], [], 0, len(self.tasks)
        for digest, item in self.items.items():
            record = self.records.get(digest, _NO_RECORD)
            if len(record.labels) >= tasks:
                if item.files or record.waiting:
                    decided.append(digest)
            elif item.ruled.settled and not record.labels:
                reposts += bool(item.files or record.waiting)
            else:  # from its kept copy, if it was half done or undone and its file is gone
                undecided.append(digest)
        return Standing(undecided, decided, reposts)

    def _take_in(self, digest: str, before: Record, now: Record) -> None:
        item = self.items.get(digest)
        if (before.entries, before.repost_of) != (now.entries, now.repost_of) or now.erased:
            self.revision += 1
        if before.labels != now.labels or (now.labels and before.entries != now.entries):
            self.label_changes += 1
            self._recheck_reposts(digest, earlier=bool(before.labels))
        if item is None:
            self._await(digest)
        elif now.erased or not (item.files or now.kept):
            self.items.remove(digest)
            if now.erased:
                self.erased_files += item.files
                self.erased_items[digest] = item
            self.touch()
        elif before.text != now.text:
            self.stale.add([digest])
        elif (before.waiting, before.conflict) != (now.waiting, now.conflict):
            if not now.labels:
                self.unsettled.add([digest])
            self.touch()
        elif before.skipped != now.skipped:  # the random sample may now have a gap
            self.touch()

    def _await(self, digest: str) -> None:
        record = self.record(digest)
        if not record.kept or digest in self.waiting or digest in self.repeats:
            return
        wording = hash("".join(record.kept.text.casefold().split()))
        if record.labels or not record.waiting:
            self.past.add([digest])
        elif wording in self._wordings and not record.spot_check:
            self.repeats.add([digest])
        else:
            self.waiting.add([digest])
        self._wordings.add(wording)

    def _recheck_reposts(self, digest: str, earlier: bool = False) -> None:
        """`earlier` says that it had labels before, which others may have inherited."""
        if digest in self.items:
            # The least alike first: they are the likeliest to be freed for a person.
            doubted = [digest, *reversed(self.items.possible_reposts(digest))]
        else:
            doubted = []
            self._decided_unseen.add(digest)
        shared = {digest, *self.record(digest).conflict}
        if earlier or len(shared) > 1:
            doubted += [
                other
                for other, item in self.items.items()
                if not shared.isdisjoint(item.ruled.keys)
            ]
        self.unsettled.add(other for other in doubted if not self.record(other).labels)
