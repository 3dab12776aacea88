"""What moderators do at the page: take the next case, decide it, change their mind, and erase."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from memehub import Meme, UsageError
from memehub.toolkit import Queue, UnreadableError, count, examples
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
_SECONDS_COMPARING = 30  # for the look-alikes that are offered for erasing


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
            with suppress(KeyError, UnreadableError):
                return self.items[case_id].meme.read()
            return copies.kept_meme(self.store, case).read()
        raise UnreadableError("it is gone")

    def decide(
        self,
        actor: Actor,
        seen: Mapping[str, Labels],
        labels: Labels,
        note: str = "",
        number: int | None = None,
    ) -> None:
        """For whole cases, or that one post. `seen` has the labels that each was shown with."""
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
                post = action.post(case, number) if number else None
                action.refuse_if_changed(case, (post or case).labels, shown, labels)
                if case_id in copied:
                    copies.keep(action.db, case, copied[case_id])
                if post and case.labels:
                    action.decide_post(case, post, labels)
                else:
                    conflict = items[case_id].conflict if case_id in items else []
                    action.decide_case(case, labels, number, conflict)

    def showing_picture(self, case_id: str) -> dict[str, bool]:
        """The other cases that may show its picture, and whether each is sure to."""
        found = self.reader.call(lambda: self._look_alikes(case_id)).result(_SECONDS_FOR_NETWORKS)
        with self.store.read() as db:
            for sure in [case_id, *filter(found.get, found)]:
                found |= dict.fromkeys(queries.sharing_a_file(db, sure), True)
        found.pop(case_id, None)
        return found

    def erase(
        self, actor: Actor, case_ids: Sequence[str], number: int | None, block: Labels | None
    ) -> tuple[list[str], list[str]]:
        """With `number`, only that post of the first case. `block` adds to its labels.

        Gives what to tell the moderator, and the links of the posts that were not dealt with.
        """
        seen = {case_id: self._files_as_read(case_id) for case_id in case_ids}
        hashes = {} if block is None else {x: self._picture_hash(x) for x in case_ids}
        with acting(self.store, actor) as action:
            found = queries.load(action.db, case_ids)
            if not (first := found.get(case_ids[0])):
                raise ConflictError("That meme was erased meanwhile, or has joined another.")
            labels = first.labels | (block or {})
            if hashes and not broken(self.tasks, labels):
                raise UsageError("To keep blocking it, first say which rule it breaks.")
            erased = [post for x in found for post in sql.select(action.db, posts, case_id=x)]
            if others := len(erased) - 1 if number else 0:
                erased, found = [action.post(first, number)], {}
                erasing.erase_post(action, first, erased[0])
            for x, case in found.items():
                erasing.erase_case(action, case, seen[x], (labels, hashes[x]) if hashes else None)
        self.backlog.follow()
        with suppress(OSError):  # the job goes on trying, and says why
            self._cleaner.clear(for_good=False)
        which = f"“{erased[0].name}”" if len(erased) == 1 else count(len(erased), "post")
        lines = [f"Erased {which}{', and later posts of it get its label' if hashes else ''}."]
        if others:
            lines.append(f"The picture is kept for its {count(others, 'other post')}.")
        elif unread := self.backlog.to_read:
            lines.append(f"Copies among {count(unread, 'unread meme')} will come up for review.")
        if files := [post.path for post in erased if os.path.isfile(post.path)]:
            lines.append(f"Still in the folder, for you to delete: {examples(files)}.")
        if self.retrainer.check_erasures():
            lines.append("The saved model is being trained anew without it.")
        if models := self.retrainer.other_holders():
            lines.append(f"The model in {' and '.join(models)} still holds what it learned.")
        return lines, list(dict.fromkeys(x.url for x in erased if x.url and not x.done))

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

    def _look_alikes(self, case_id: str) -> dict[str, bool]:
        """Among what is decided, and what the page has read. Those not compared are not sure."""
        rule, meme = self.retrainer.repost_rule, self._pictures([case_id]).get(case_id)
        with self.lock:
            alike = self.items.flood(case_id) if case_id in self.items else []
        if not (rule and meme):
            return dict.fromkeys(alike, False)
        others = self._pictures([x for x in alike + rule.possible_copies(meme) if x != case_id])
        until = time.monotonic() + _SECONDS_COMPARING
        return {
            x: time.monotonic() < until and rule.is_repost(other, meme, nearly=True)
            for x, other in others.items()
        }

    def _pictures(self, case_ids: Sequence[str]) -> dict[str, Meme]:
        """Of those that have one: the file, or else the kept copy."""
        with self.store.read() as db:
            found = queries.load(db, case_ids)
        memes = {
            x: item.meme if (item := self.items.get(x)) else copies.kept_meme(self.store, case)
            for x, case in found.items()
            if case.blocked is None
        }
        return {x: meme for x, meme in memes.items() if meme.file}

    def _files_as_read(self, case_id: str) -> list[tuple[Meme, str]]:
        item = self.items.get(case_id)
        return [(meme, item.read if item else "") for meme in self.backlog.files.get(case_id, [])]

    def _picture_hash(self, case_id: str) -> str:
        with suppress(UnreadableError):
            if rule := self.retrainer.repost_rule:
                return rule.picture_hash(Meme.from_bytes(self.read(case_id)))
        return ""
