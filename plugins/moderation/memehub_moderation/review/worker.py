"""The thread that runs the networks, so that the page never waits for them."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import islice
from typing import Any

from memehub import Meme, ReviewReason, Row
from memehub.toolkit import StoreUnavailableError, UnreadableError, describe, inform
from memehub_moderation.review.backlog import Backlog, Pending
from memehub_moderation.review.inbox import Inbox
from memehub_moderation.review.items import Item, Ruled
from memehub_moderation.review.retraining import Retrainer
from memehub_moderation.store.records import Arrival, Copy, Post, Record
from memehub_moderation.store.store import Store
from memehub_moderation.store.traces import clear_cache

_AT_ONCE = 4  # memes; other work waits for no more than these
_SECONDS_BETWEEN_SCANS = 2
_SECONDS_AFTER_FAILURE = 20


class Worker:
    """It reads memes, and judges them again when a text, a decision or the model changes."""

    def __init__(self, inbox: Inbox, store: Store, backlog: Backlog, retrainer: Retrainer) -> None:
        self.failed: dict[Meme, str] = {}  # under the backlog's lock
        self.problem: str | None = None
        self._inbox, self._store, self._backlog, self._retrainer = inbox, store, backlog, retrainer
        self._lock = backlog.lock
        self._jobs: deque[tuple[Callable[[], Any], Future]] = deque()
        self._stopping = threading.Event()
        self._scanned = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="memehub-review", daemon=True)
        backlog.unread |= dict.fromkeys(inbox.memes)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Waits for the batch in hand, whose threads would otherwise outlive Python."""
        with self._lock:
            self._stopping.set()
            self._backlog.changed.notify_all()
        self._thread.join(60)

    def submit(self, job: Callable[[], Any]) -> Future:
        with self._lock:
            self._jobs.append((job, future := Future()))  # type: ignore[var-annotated]
            self._backlog.changed.notify_all()
        return future

    @property
    def busy(self) -> bool:
        return self._has_work() and not self.problem

    def step(self) -> None:
        """A little of each kind of work, so that a flood of one kind starves no other."""
        backlog = self._backlog
        if time.monotonic() - self._scanned > _SECONDS_BETWEEN_SCANS:
            self._scan()
        for pending, work in (
            (backlog.waiting or backlog.repeats, self._place),
            (backlog.past, self._place),
            (backlog.stale, self._judge_again),
        ):
            self._work_on(pending, work)
        self._do_urgent_work()
        with self._lock:
            memes = list(islice(backlog.unread, _AT_ONCE))
        if memes:
            self._read(memes)

    def _has_work(self) -> bool:
        backlog = self._backlog
        return backlog.is_filling or bool(backlog.unsettled or backlog.erased_items)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self.step()
            except Exception as error:
                self.problem = f"Reading memes has stopped for now: {describe(error)}"
                inform(self.problem)
                away = isinstance(error, StoreUnavailableError)
                self._stopping.wait(_SECONDS_BETWEEN_SCANS if away else _SECONDS_AFTER_FAILURE)
                continue
            self.problem = None
            with self._lock:
                self._backlog.changed.wait_for(
                    lambda: self._has_work() or self._jobs or self._stopping.is_set(),
                    _SECONDS_BETWEEN_SCANS,
                )

    def _do_urgent_work(self) -> None:
        """What a moderator may be waiting for."""
        self._backlog.follow()
        while self._jobs:
            job, future = self._jobs.popleft()
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
        self._work_on(self._backlog.unsettled, self._rule_again, urgent=True)
        while self._backlog.erased_items:
            digest, item = self._backlog.erased_items.popitem()
            clear_cache([Record(digest, text=item.judged.text)], [item.meme])

    def _work_on(
        self, pending: Pending, work: Callable[[Iterable[str]], None], urgent: bool = False
    ) -> None:
        if pending and not urgent:
            self._do_urgent_work()
        with self._lock:
            taken = pending.first(_AT_ONCE)
        if taken:
            work(taken)
            with self._lock:
                pending.finish(taken)

    def _scan(self) -> None:
        new, gone = self._inbox.changes()
        with self._lock:
            if lost := set(gone):
                self._backlog.lose_files(lost)
                self.failed = {meme: why for meme, why in self.failed.items() if meme not in lost}
            self._backlog.unread |= dict.fromkeys(new)
        self._scanned = time.monotonic()

    def _read(self, files: list[Meme]) -> None:
        backlog, digests = self._backlog, {}
        for meme in files:
            try:
                digests[meme] = self._store.key(meme)
            except UnreadableError as error:
                self._fail(meme, str(error))
        with self._lock:
            new = {d: meme for meme, d in reversed(digests.items()) if not self._has_seen(d, meme)}
        self._judge(dict(reversed(new.items())))
        with self._lock:
            for meme, digest in digests.items():
                if backlog.record(digest).erased:
                    backlog.erased_files.append(meme)
                elif (item := backlog.items.get(digest)) is None:
                    self.failed[meme] = self.failed.get(new.get(digest, meme), "it changed")
                elif meme not in item.files:
                    item.files.append(meme)
                    item.meme = item.files[0]
            backlog.touch()
        self._tell_store(digests.values())
        with self._lock:
            for meme in files:
                backlog.unread.pop(meme, None)
            backlog.touch()

    def _has_seen(self, digest: str, file: Meme) -> bool:
        """A large file's kept copy is another picture, so the file is then judged too."""
        item = self._backlog.items.get(digest)
        return item is not None and item.meme.digest() == file.digest()

    def _place(self, digests: Iterable[str]) -> None:
        with self._lock:
            kept = {d: self._backlog.record(d).kept for d in digests}
            new = {
                d: copy.meme for d, copy in kept.items() if copy and d not in self._backlog.items
            }
        self._judge(new)
        self._tell_store(new)

    def _judge_again(self, digests: Iterable[str]) -> None:
        memes = {digest: item.meme for digest, item in self._items(digests).items()}
        self._judge(memes)
        self._tell_store(memes)

    def _judge(self, memes: Mapping[str, Meme]) -> None:
        backlog, classifier = self._backlog, self._retrainer.classifier
        with self._lock:
            labels_seen, known = backlog.label_changes, self._items(memes)
            records = {digest: backlog.record(digest) for digest in memes}
        memes = {digest: meme for digest, meme in memes.items() if not records[digest].erased}
        judged = [corrected(meme, records[digest].text) for digest, meme in memes.items()]
        features, fresh = classifier.features, {}
        with features.cache.batch():
            inspections = features.inspect(list(memes.values()))
            votes = classifier.classify(judged, rules=False)
            for digest, meme, seen, row in zip(memes, judged, inspections, votes, strict=True):
                if error := seen.error or row.error:
                    self._fail(memes[digest], error)
                    continue
                item = Item(
                    memes[digest],
                    meme,
                    seen.reading.text,
                    row,
                    features.image_embeddings([meme])[0],
                    frames=seen.frames,
                    sound=seen.sound,
                )
                # Another model changes nothing that the rules go by.
                same = digest in known and known[digest].voted.text == row.text
                item.ruled = known[digest].ruled if same else self._ruled(digest, meme, row)
                fresh[digest] = item
        with self._lock:
            for digest, item in fresh.items():
                self._put(digest, item, records[digest].text)
            if backlog.label_changes != labels_seen:  # the rules may have missed that decision
                backlog.unsettled.add(d for d in fresh if d not in known and not records[d].labels)

    def _put(self, digest: str, item: Item, correction: str | None) -> None:
        backlog = self._backlog
        record = backlog.record(digest)
        if record.erased:
            backlog.erased_items[digest] = item
            return
        if before := backlog.items.get(digest):
            item.files = before.files
        backlog.put(digest, item)
        if record.text != correction:
            backlog.stale.add([digest])

    def _rule_again(self, digests: Iterable[str]) -> None:
        items = self._items(digests)
        ruled = [self._ruled(digest, item.judged, item.voted) for digest, item in items.items()]
        with self._lock:
            for item, now in zip(items.values(), ruled, strict=True):
                if item.ruled != now:
                    item.ruled = now
                    self._backlog.touch()
        self._tell_store(items)

    def _ruled(self, digest: str, meme: Meme, voted: Row) -> Ruled:
        if self._backlog.record(digest).labels:  # it would only match itself
            return Ruled()
        (row,) = self._retrainer.classifier.with_rules([meme], [voted])
        reasons = [
            reason
            for task, decision in row.tasks.items()
            for reason in decision.review_reasons
            if reason not in voted.tasks[task].review_reasons
        ]
        # A model may decide the tasks that a match leaves open, but on this page a person does.
        covered = row.match is not None and row.match.labels.keys() >= row.tasks.keys()
        settled = covered and not row.needs_review
        conflict = tuple(x.key for x in row.match.conflict if x.key) if row.match else ()
        if not conflict and (conflict := self._conflict_elsewhere(digest)):
            settled = False
        return Ruled(row.match, settled, tuple(dict.fromkeys(reasons)), conflict)

    def _conflict_elsewhere(self, digest: str) -> tuple[str, ...]:
        """A service may know a data set that disagrees with the store. The rule here does not."""
        backlog = self._backlog
        with self._lock:
            conflict = backlog.record(digest).conflict
            if sum(bool(backlog.record(side).labels) for side in conflict) != 1:
                return ()
            endings = (set(x.conflict) for x in backlog.records.values() if x.labels)
            return () if set(conflict) in endings else conflict

    def _tell_store(self, digests: Iterable[str]) -> None:
        """Which files a decision covers, for the export and the feed."""
        arrivals, unsettled, uncopied = [], [], {}
        with self._lock:
            for digest, item in self._items(digests).items():
                record, match = self._backlog.record(digest), item.ruled.match
                if record.labels:
                    arrivals += [Arrival(digest, post) for post in item.posts]
                    if not record.kept:  # format 1 kept no copies
                        uncopied[digest] = item
                elif match and item.ruled.settled:
                    posts: Sequence[Post | None] = item.posts or (None,)
                    arrivals += [Arrival(digest, post, repost_of=match.key) for post in posts]
                elif record.repost_of and ReviewReason.RULE_FAILED not in item.ruled.reasons:
                    unsettled.append(digest)
        self._store.arrive(arrivals)
        self._store.unsettle(unsettled)
        if copies := {d: copy for d, item in uncopied.items() if (copy := copy_of(item))}:
            self._store.keep(copies)

    def _items(self, digests: Iterable[str]) -> dict[str, Item]:
        return {digest: item for digest in digests if (item := self._backlog.items.get(digest))}

    def _fail(self, meme: Meme, error: str) -> None:
        with self._lock:
            self.failed[meme] = error


def corrected(meme: Meme, text: str | None) -> Meme:
    return meme if text is None else replace(meme, text=text)


def copy_of(item: Item) -> Copy | None:
    """None if its file has just gone."""
    try:
        return Copy.of(item.meme, item.read)
    except UnreadableError:
        return None
