"""What moderators do at the page: take the next meme, decide it, change their mind, and train."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from memehub import Meme, UsageError
from memehub.toolkit import Queue, UnreadableError
from memehub_moderation.review.backlog import Backlog
from memehub_moderation.review.inbox import Inbox
from memehub_moderation.review.offers import Offers
from memehub_moderation.review.retraining import Example, Retrainer
from memehub_moderation.review.study import Study
from memehub_moderation.review.worker import Worker, copy_of, corrected
from memehub_moderation.store.oversight import Oversight
from memehub_moderation.store.records import Author, Change
from memehub_moderation.store.store import Store

# A key's answer gives up Python's lock at each query, and the learner would then keep it for 5 ms.
_SWITCH_SECONDS = 0.0003


class Case(NamedTuple):
    """The memes that have one label by one decision."""

    decided: list[str]  # in one step
    reposts: list[str]  # that follow those


class Erased(NamedTuple):
    memes: int
    files: list[str]  # that are still among the inputs
    models: list[str]  # that learned from any of them


class ReviewSession:
    def __init__(self, inbox: Inbox, store: Store, **options: Any) -> None:
        self.store, self.inbox, self.oversight = store, inbox, Oversight(store)
        self.retrainer = Retrainer(store, store.is_served() or not inbox.has_inputs, **options)
        self.tasks = self.retrainer.tasks
        self.backlog = Backlog(store, self.tasks)
        self.items, self.lock = self.backlog.items, self.backlog.lock
        queue = Queue(store.id)
        self.offers = Offers(store, self.backlog, queue)
        self.study = Study(store, self.backlog, self.retrainer, queue)
        self.worker = Worker(inbox, store, self.backlog, self.retrainer)

    def __enter__(self) -> ReviewSession:
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        self.worker.start()
        self.study.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.worker.stop()
        self.study.stop()
        self.offers.free_all()
        self.retrainer.finish()
        sys.setswitchinterval(self._switch_interval)

    def next(self, tab: str, grid: Sequence[str] = ()) -> str | None:
        """With the lock held. Memes that may be about to be settled as reposts are withheld."""
        if not (findings := self.study.findings):
            return None
        withheld = [] if self.worker.problem else list(self.backlog.unsettled)
        # They are free in a moment, and come before what was skipped.
        if any(not self.backlog.record(digest).skipped for digest in withheld):
            withheld += [d for d, record in self.backlog.records.items() if record.skipped]
        return self.offers.next(tab, findings.ranking, withheld, grid)

    def name(self, digest: str) -> str:
        if item := self.items.get(digest):
            return item.meme.id
        if kept := self.backlog.record(digest).kept:
            return kept.name
        posts = self.store.posts([digest], 1)[digest]
        return posts[0].name if posts else digest[:12]

    def read(self, digest: str) -> bytes:
        """Its file or, once that is gone, the kept copy."""
        for source in (self.items.get(digest), self.backlog.record(digest).kept):
            with suppress(UnreadableError):
                if source:
                    return source.meme.read()
        raise UnreadableError("its file is gone")

    def inherited(self, digest: str) -> dict[str, str]:
        """The labels that it has as a repost."""
        return self.backlog.record(self.backlog.record(digest).repost_of or "").labels

    def decide(
        self, seen: Mapping[str, str | None], task: str, label: str, author: Author, note: str = ""
    ) -> None:
        """`seen` holds, by digest, the label that each meme was shown with."""
        changes = [self._change(digest, task, label, old) for digest, old in seen.items()]
        self.store.decide(changes, author, note=note)

    def skip(self, digest: str, author: Author) -> None:
        self.store.decide([Change(digest, None, None)], author)

    def case(self, digest: str, task: str) -> Case:
        record = self.backlog.record(digest)
        original = digest if task in record.labels else record.repost_of or digest
        label = self.backlog.record(original).labels.get(task)
        together = self.store.flood(original, task)
        decided = [d for d in together if self.backlog.record(d).labels.get(task) == label]
        return Case(decided, self._reposts(decided))

    def relabel(
        self, digest: str, seen: str | None, task: str, label: str, author: Author, whole: bool
    ) -> int:
        """Change one meme, or its whole case. Gives how many memes changed."""
        case = self.case(digest, task)
        if whole and case.decided:
            shown = {other: self.backlog.record(other).labels.get(task) for other in case.decided}
            self.decide(shown | ({digest: seen} if digest in shown else {}), task, label, author)
            return len(case.decided) + len(case.reposts)
        changes = [self._change(digest, task, label, seen)]
        # These stop following another's decision, so what they had from it becomes theirs.
        for other in [digest, *self._reposts([digest])]:
            changes += [
                self._change(other, name, inherited, None)
                for name, inherited in self.inherited(other).items()
                if name not in self.backlog.record(other).labels and (other, name) != (digest, task)
            ]
        self.store.decide(changes, author)
        return 1

    def copies(self, digest: str) -> list[str]:
        """Only those that a person or the repost rule has tied to it, as erasing is for good."""
        same = {digest, self.backlog.record(digest).repost_of or digest}
        tied = {d for one in same for task in self.tasks for d in self.store.flood(one, task.name)}
        with self.lock:
            for other, record in self.backlog.records.items():
                if record.conflict and not same.isdisjoint(sides := {other, *record.conflict}):
                    tied |= sides
            alike = [d for one in same if one in self.items for d in self.items.flood(one)]
        flood = [other for other in alike if other in tied]
        found = [*self.store.copies(digest), *flood, *self._reposts(flood)]
        return [other for other in dict.fromkeys(found) if other != digest]

    def erase(self, digest: str, author: Author, with_copies: bool) -> Erased:
        digests = [digest, *(self.copies(digest) if with_copies else [])]
        with self.lock:
            items = [self.items[other] for other in digests if other in self.items]
            kept = list(filter(None, (self.backlog.record(other).kept for other in digests)))
        files = [meme for item in items for meme in item.files]
        memes: list[Meme] = [*files, *(copy.meme for copy in kept)]
        self.store.erase(digests, author, files)
        models = self.retrainer.holders({meme.digest() for meme in memes})
        return Erased(len(digests), [meme.source for meme in files], models)

    def retrain(self, forget: bool = False) -> None:
        """In the background. `forget` accepts a model that lacks memes which the last one knew."""
        with self.lock:
            self.backlog.follow()
            records = list(self.backlog.records.values())
        self.study.mark_fair_sample()
        fair = self.store.representative()
        examples = [
            Example(corrected(kept.meme, x.text), x.labels, kept.file_digest, x.digest in fair)
            for x in records
            if x.labels and (kept := x.kept)
        ]
        self.retrainer.start(examples, forget, self._judge_all_again)

    def _judge_all_again(self) -> None:
        with self.lock:
            self.backlog.stale.add([*self.backlog.standing().undecided, *self.items])
            self.backlog.touch()

    def _reposts(self, originals: Iterable[str]) -> list[str]:
        wanted = set(originals)
        with self.lock:
            records = self.backlog.records.items()
            return [d for d, record in records if record.repost_of in wanted and not record.labels]

    def _change(self, digest: str, task: str, label: str, seen: str | None) -> Change:
        if not any(known.name == task and label in known.labels for known in self.tasks):
            raise UsageError("That label is not in the policy. Reload the page.")
        record, item = self.backlog.record(digest), self.items.get(digest)
        if item is None:
            if not (record.kept or record.labels or record.repost_of or record.erased):
                raise UsageError("That meme is no longer here, so nothing was saved. Skip it.")
            return Change(digest, task, label, seen)
        copy = None if record.kept else copy_of(item)
        return Change(digest, task, label, seen, copy, item.posts, item.ruled.conflict)
