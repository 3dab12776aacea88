"""What moderators do at the page: take the next case, decide it, change their mind, and erase."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import sqlalchemy as sa

from memehub import Meme, UsageError
from memehub.toolkit import Queue, UnreadableError
from memehub_moderation.review.backlog import Backlog
from memehub_moderation.review.inbox import Inbox
from memehub_moderation.review.order import Offers, OrderLearner
from memehub_moderation.review.reading import Reading
from memehub_moderation.review.retraining import Retrainer
from memehub_moderation.runner import Job, Runner
from memehub_moderation.store import copies, erasing, queries, sql
from memehub_moderation.store.actions import Actor, ConflictError, acting
from memehub_moderation.store.labels import broken
from memehub_moderation.store.schema import Labels, posts
from memehub_moderation.store.store import Store

# A key's answer gives up Python's lock at each query, and the learner would then keep it for 5 ms.
_SWITCH_SECONDS = 0.0003
_SECONDS_BETWEEN_LOOKS = 1
_SECONDS_FOR_NETWORKS = 120
_MOST_COPIES = 48  # look-alikes that are offered for erasing


class Erased(NamedTuple):
    posts: Sequence[sql.Row]
    others: int  # the posts that the case still has
    retraining: bool  # the page's model learned from it
    models: list[str]  # others that did, and that memehub may not replace


class ReviewSession:
    def __init__(self, inbox: Inbox, store: Store, **options: Any) -> None:
        self.store, self.inbox = store, inbox
        served = bool(store.setting("served")) or not inbox.places
        self.retrainer = Retrainer(store, served, inbox.mapping, **options)
        self.tasks = self.retrainer.tasks
        self.backlog = Backlog(store, self.tasks, inbox.places)
        self.items, self.lock = self.backlog.items, self.backlog.lock
        self.offers = Offers(self.backlog, queue := Queue(store.id))
        self.order = OrderLearner(self.backlog, self.retrainer, queue)
        self.reading = Reading(inbox, self.backlog, self.retrainer)
        self._cleaner = erasing.CacheCleaner(store)
        self.reader = Job("Reading memes", self._read, _SECONDS_BETWEEN_LOOKS)
        self._learner = Job("Learning the order", self.order.step, _SECONDS_BETWEEN_LOOKS)
        self._trainer = Job("Training", self.retrainer.step, _SECONDS_BETWEEN_LOOKS)
        self._eraser = Job(
            "Clearing erased memes from the cache", self._clear, _SECONDS_BETWEEN_LOOKS
        )
        self.runner = Runner(self.reader, self._learner, self._trainer, self._eraser)

    def __enter__(self) -> ReviewSession:
        self._running = stack = ExitStack()
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_SECONDS)
        stack.callback(self.offers.free_all)
        stack.enter_context(self.runner)
        stack.callback(self.retrainer.finish)
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def follow(self) -> None:
        """Take in the store's changes, and set the jobs to work on them."""
        self.backlog.follow()
        if self.reading.busy and not self.reader.problem:
            self.reader.wake()
        if self.order.behind and not self._learner.problem:
            self._learner.wake()

    def next(self, tab: str, grid: Sequence[str] = ()) -> str | None:
        """With the lock held. Cases that may be about to join another are withheld."""
        if not self.order.ranking:
            return None
        skipped = self.backlog.cases.skipped
        withheld = [] if self.reader.problem else list(self.backlog.to_compare)
        # They are free in a moment, and come before what was skipped.
        if any(case_id not in skipped for case_id in withheld):
            withheld += skipped
        return self.offers.next(tab, self.order.ranking, withheld, grid)

    def read(self, case_id: str) -> bytes:
        """Its file or, once that is gone, the kept copy."""
        with self.store.read() as db:
            case = queries.load(db, [case_id]).get(case_id)
        if case and case.blocked is None:
            item = self.items.get(case_id)
            for meme in (item.meme if item else None, copies.kept_meme(self.store, case)):
                with suppress(UnreadableError):
                    if meme:
                        return meme.read()
        raise UnreadableError("its file is gone")

    def decide(self, actor: Actor, seen: Mapping[str, Labels], labels: Labels, note: str) -> None:
        """For whole cases. `seen` has the labels that each was shown with."""
        items = {case_id: item for case_id in seen if (item := self.items.get(case_id))}
        copied = {}
        for case_id in items.keys() - self.backlog.cases.kept:
            with suppress(UnreadableError):  # its file has just gone
                copied[case_id] = copies.Copy.of(items[case_id].meme, items[case_id].read)
        with acting(self.store, actor, note) as action:
            for case_id, shown in seen.items():
                case = action.case(case_id)
                if not (case.picture_digest or case.labels or case_id in items):
                    raise UsageError("That meme is no longer here, so nothing was saved. Skip it.")
                action.refuse_if_changed(case, case.labels, shown, labels)
                if case_id in copied:
                    copies.keep(action.db, case, copied[case_id])
                conflict = items[case_id].conflict if case_id in items else []
                action.decide_case(case, labels, conflict=conflict)

    def decide_post(
        self, actor: Actor, case_id: str, number: int, seen: Labels, labels: Labels, note: str
    ) -> None:
        with acting(self.store, actor, note) as action:
            case = action.case(case_id)
            post = _post(action.db, case, number)
            action.refuse_if_changed(case, post.labels, seen, labels)
            if case.labels:
                action.decide_post(case, post, labels)
            else:
                action.decide_case(case, labels, post.number)

    def showing_picture(self, case_id: str) -> dict[str, bool]:
        """The other cases that may show its picture, and whether each is sure to."""
        with self.store.read() as db:
            found = dict.fromkeys(queries.sharing_a_file(db, case_id), True)
        with self.lock:
            item, rule = self.items.get(case_id), self.retrainer.repost_rule
            alike = self.items.flood(case_id) if item else []
            others = {x: self.items[x].meme for x in alike if x not in found}

        def compare() -> dict[str, bool]:
            return {
                other: bool(rule and item and rule.is_repost(meme, item.meme, nearly=True))
                for other, meme in list(others.items())[:_MOST_COPIES]
            }

        return found | (self.reader.call(compare).result(_SECONDS_FOR_NETWORKS) if others else {})

    def erase(
        self, actor: Actor, case_ids: Sequence[str], number: int | None, block: Labels | None
    ) -> Erased:
        """With `number`, only that post of the first case. `block` adds to its labels."""
        with self.lock:
            items = {x: self.items[x] for x in case_ids if x in self.items}
            files = {x: list(self.backlog.files.get(x, [])) for x in case_ids}
        hashes = {x: self._picture_hash(x) for x in case_ids} if block is not None else {}
        erased: list[sql.Row] = []
        others = 0
        with acting(self.store, actor) as action:
            db, found = action.db, queries.load(action.db, case_ids)
            if not (first := found.get(case_ids[0])):
                raise ConflictError("That meme was erased meanwhile, or has joined another.")
            labels = first.labels | (block or {})
            if block is not None and not broken(self.tasks, labels):
                raise UsageError("To keep blocking it, first say which rule it breaks.")
            if number and (others := len(sql.select(db, posts, case_id=first.id)) - 1):
                erasing.erase_post(action, first, post := _post(db, first, number))
                erased, found = [post], {}
            for case in found.values():
                erased += sql.select(db, posts, case_id=case.id)
                text = items[case.id].read if case.id in items else ""
                seen = [(meme, text) for meme in files[case.id]]
                erasing.erase_case(
                    action, case, seen, (labels, hashes[case.id]) if hashes else None
                )
        self.backlog.follow()
        with suppress(OSError):  # the job goes on trying, and says why
            self._cleaner.clear(for_good=False)
        retraining = self.retrainer.check_erasures()
        self._trainer.wake()
        return Erased(erased, others, retraining, self.retrainer.other_holders())

    def retrain(self, forget: bool = False) -> None:
        """In the background. `forget` accepts a model that lacks memes which the last one knew."""
        self.backlog.follow()
        self.order.mark_fair_sample()
        self.retrainer.start(forget)
        self._trainer.wake()

    def _read(self) -> bool:
        has_more = self.reading.step()
        if self.order.behind and not self._learner.problem:
            self._learner.wake()
        return has_more

    def _clear(self) -> None:
        """Work in hand could put an erased meme back, so this is done again once it has ended."""
        if self._cleaner.pending():
            self._cleaner.clear(for_good=False)
            self.backlog.follow()
            for job in (self.reader, self._learner, self._trainer):
                job.call(bool).result()
            self._cleaner.clear()

    def _picture_hash(self, case_id: str) -> str:
        with suppress(UnreadableError):
            if rule := self.retrainer.repost_rule:
                return rule.picture_hash(Meme.from_bytes(self.read(case_id)))
        return ""


def _post(db: sa.Connection, case: sql.Row, number: int) -> sql.Row:
    if not (post := sql.first(db, posts, number=number, case_id=case.id)):
        raise ConflictError("That post was erased or edited meanwhile, so nothing was saved.")
    return post
