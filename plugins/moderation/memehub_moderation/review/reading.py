"""The job that runs the networks, so that the page never waits for them."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import chain, islice, zip_longest

from memehub import Meme, Row
from memehub.toolkit import UnreadableError
from memehub_moderation.review.backlog import Backlog
from memehub_moderation.review.inbox import Inbox
from memehub_moderation.review.items import Item, corrected
from memehub_moderation.review.retraining import Retrainer
from memehub_moderation.store import copies, intake, queries, sql
from memehub_moderation.store.actions import Actor, acting
from memehub_moderation.store.identity import meme_digest
from memehub_moderation.store.schema import cases

_AT_ONCE = 4  # memes; other work waits for no more than these
_FILES_AT_ONCE = 64
_MOST_COMPARED = 2  # undecided look-alikes, for each new meme
_SECONDS_BETWEEN_SCANS = 2
_REST = 10  # with work in hand, it plans again only after this many times as long as that took
_TABLE = Actor("a table")


class Reading:
    """It admits the inputs, judges each case, and has reposts join their originals."""

    def __init__(self, inbox: Inbox, backlog: Backlog, retrainer: Retrainer) -> None:
        self.erased_files: list[Meme] = []  # still among the inputs
        self.failed: dict[Meme | str, str] = {}  # the name and the cause, by file or kept case
        self._inbox, self._backlog, self._retrainer = inbox, backlog, retrainer
        self._store, self._lock = backlog.store, backlog.lock
        self._arrivals = deque(inbox.changes(backlog.tasks)[0])
        self._to_judge: deque[str] = deque()
        self._unjudged: set[str] = set()  # those of them that are open, and have no item yet
        self._planned: object = None  # the revision and the classifier that `_to_judge` is for
        self._scan_after = self._plan_after = time.monotonic()
        self._count()

    @property
    def busy(self) -> bool:
        backlog = self._backlog
        pending = self._arrivals or self._to_judge or backlog.to_compare
        return bool(pending) or self._planned != (backlog.revision, self._retrainer.classifier)

    def step(self) -> bool:
        if time.monotonic() > self._scan_after:
            self._scan()
        with self._lock:
            doubted = dict(islice(self._backlog.to_compare.items(), _AT_ONCE))
        if doubted:  # a moderator may be waiting for these
            self._compare(doubted)
            return True
        if self._arrivals:
            self._admit(list(islice(self._arrivals, _FILES_AT_ONCE)))
        if not self._to_judge or time.monotonic() > self._plan_after:
            self._plan()
        if batch := list(islice(self._to_judge, _AT_ONCE)):
            self._judge(batch)
        return self.busy

    def _scan(self) -> None:
        started = time.thread_time()
        new, gone = self._inbox.changes(self._backlog.tasks)
        if (lost := set(gone)) or new:
            with self._lock:
                self._backlog.lose(lost)
                self._arrivals = deque([*(x for x in self._arrivals if x.meme not in lost), *new])
                self.failed = {key: why for key, why in self.failed.items() if key not in lost}
                self.erased_files = [meme for meme in self.erased_files if meme not in lost]
                self._planned = None
                self._count()
        # Watching a large folder takes a hundredth of a core.
        rest = 0 if new or gone else 100 * (time.thread_time() - started)
        self._scan_after = time.monotonic() + max(_SECONDS_BETWEEN_SCANS, min(rest, 10))

    def _admit(self, arrivals: Sequence[intake.Arrival]) -> None:
        readable = []
        for arrival in arrivals:
            try:
                arrival.meme.digest()
                readable.append(arrival)
            except UnreadableError as error:
                self.failed[arrival.meme] = f"{arrival.meme.id} ({error})"
        with acting(self._store, _TABLE) as action:
            found = [intake.admit(action, arrival) for arrival in readable]
        with self._lock:
            for arrival, known in zip(readable, found, strict=True):
                self._file_under(known, arrival.meme)
            self._planned = None
            for _ in arrivals:
                self._arrivals.popleft()
            self._count()

    def _file_under(self, found: intake.Found, meme: Meme) -> None:
        if found.erased:
            self.erased_files.append(meme)
        elif found.case and found.case.blocked is None:
            self._backlog.files.setdefault(found.case.id, []).append(meme)
            if found.case.open and found.case.id not in self._backlog.items:
                self._unjudged.add(found.case.id)

    def _plan(self) -> None:
        """Work out which cases lack an item, or have one from an older text or model."""
        backlog, classifier, started = self._backlog, self._retrainer.classifier, time.monotonic()
        with self._lock:
            backlog.follow()
            if self._planned == (backlog.revision, classifier):
                return
            known, items, files = backlog.cases, backlog.items, backlog.files
            for case_id in files.keys() - known.open - known.labels.keys():  # joined or erased
                with self._store.read() as db:
                    moved = [(intake.find(db, meme), meme) for meme in files[case_id]]
                del files[case_id]
                for found, meme in moved:
                    self._file_under(found, meme)
            lacking = (files.keys() | known.kept) - items.keys()
            wanted = {x for x in lacking if x in known.kept or files[x][0] not in self.failed}
            wanted -= self.failed.keys()
            sent: Sequence[str] = []
            if wanted & known.open & known.kept:
                with self._store.read() as db:
                    sent = queries.in_reading_order(db)
            new = [x for x in chain(sent, files) if x in wanted and x in known.open]
            decided = [x for x in reversed(known.labels) if x in wanted and x not in known.open]
            retyped = [
                x for x, item in items.items() if item.correction != known.corrections.get(x)
            ]
            uncopied = (known.labels.keys() - known.kept) & items.keys()
            older = [x for x, item in items.items() if item.voted.model != classifier.model_id]
            older.sort(key=lambda case_id: case_id not in known.open)
            in_turn = filter(None, chain(*zip_longest(new, decided, older)))
            self._to_judge = deque(dict.fromkeys(chain(retyped, uncopied, in_turn)))
            self._unjudged, self._planned = set(new), (backlog.revision, classifier)
            self._count()
        self._plan_after = time.monotonic() + _REST * (time.monotonic() - started)

    def _count(self) -> None:
        self._backlog.to_read = len(self._arrivals) + len(self._unjudged)

    def _judge(self, case_ids: Sequence[str]) -> None:
        backlog, classifier = self._backlog, self._retrainer.classifier
        with self._store.read() as db:
            found = queries.load(db, case_ids).values()
        shown = [(case, self._meme_of(case)) for case in found if case.blocked is None]
        judged = [corrected(meme, case.correction) for case, meme in shown]
        features, items = classifier.features, {}
        with features.cache.batch():
            inspections = features.inspect([meme for _, meme in shown])
            votes = classifier.classify(judged, rules=False)
            for (case, meme), seen, row in zip(shown, inspections, votes, strict=True):
                if error := seen.error or row.error:
                    self._fail(case.id, meme, error)
                    continue
                embedding, text = features.image_embeddings([meme])[0], seen.reading.text
                items[case.id] = Item(
                    meme, case.correction, text, row, embedding, seen.frames, seen.sound
                )
                if case.labels and not case.picture_digest:  # a table decided it
                    self._keep_copy(case.id, meme, text)
        with self._lock:
            for case_id, item in items.items():
                before = backlog.items.get(case_id)
                backlog.put(case_id, item)
                # Another model changes nothing that the rules go by.
                if before and before.voted.text == item.voted.text:
                    item.match, item.reasons, item.compared = before.match, before.reasons, True
                else:
                    backlog.compare_later([case_id])
            for _ in case_ids:
                self._unjudged.discard(self._to_judge.popleft())
            self._count()

    def _meme_of(self, case: sql.Row) -> Meme:
        """Its first meme's file, or else its copy, or else a repost's file."""
        files, kept = self._backlog.files.get(case.id, []), copies.kept_meme(self._store, case)
        first = [meme for meme in files if meme_digest(meme) == case.id]
        return [*first, *([kept] if kept.file else files), kept][0]

    def _keep_copy(self, case_id: str, meme: Meme, lettering: str) -> None:
        try:
            copy = copies.Copy.of(meme, lettering)
        except UnreadableError as error:
            self._fail(case_id, meme, str(error))
            return
        with self._store.write() as db:
            for case in sql.select(db, cases, id=case_id):
                copies.keep(db, case, copy)

    def _fail(self, case_id: str, meme: Meme, error: str) -> None:
        with self._lock:
            files = self._backlog.files.get(case_id, [])
            for key in files if meme in files else [case_id]:
                self.failed[key] = f"{getattr(key, 'id', meme.id)} ({error})"
            if case_id in self._backlog.items:
                self._backlog.items.remove(case_id)
                self._backlog.changes += 1

    def _compare(self, tickets: Mapping[str, int]) -> None:
        backlog = self._backlog
        for case_id, ticket in tickets.items():
            item = backlog.items.get(case_id)
            joined = item and case_id not in backlog.cases.labels and self._join(case_id, item)
            with self._lock:
                if joined and case_id in backlog.items:
                    backlog.items.remove(case_id)
                    self._planned = None
                if backlog.to_compare.get(case_id) == ticket:
                    del backlog.to_compare[case_id]
                backlog.changes += bool(joined)

    def _join(self, case_id: str, item: Item) -> bool:
        """Whether it was a repost, of a decided case or of an undecided one."""
        (row,) = self._retrainer.classifier.with_rules([item.judged], [item.voted])
        item.match = row.match
        item.reasons = tuple(x for x in _reasons(row) if x not in _reasons(item.voted))
        original = row.match.key if row.match and row.match.same else self._twin(case_id, item)
        item.compared = True
        return bool(original) and intake.join(self._store, case_id, original, item.meme, item.read)

    def _twin(self, case_id: str, item: Item) -> str:
        backlog, rule = self._backlog, self._retrainer.repost_rule
        with self._lock:
            if item.compared or not rule or case_id not in backlog.items:
                return ""
            alike = {other: backlog.items[other] for other in backlog.items.flood(case_id)}
            unlabelled = backlog.cases.open.intersection(alike) - backlog.cases.labels.keys()
        earlier = (
            (other, x.judged)
            for other, x in alike.items()
            if other in unlabelled and x.compared and _typed(x.judged) == _typed(item.judged)
        )
        for other, meme in islice(earlier, _MOST_COMPARED):
            if rule.is_repost(item.judged, meme, _reasons(item.voted)):
                return other
        return ""


def _reasons(row: Row) -> list[str]:
    return list(dict.fromkeys(x for task in row.tasks.values() for x in task.review_reasons))


def _typed(meme: Meme) -> tuple[str | None, str]:
    return meme.text, meme.context
