"""With --decisions: posts go to the moderators, and their decisions go to the platform."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

from memehub import Classifier, Decision, Match, Meme, Row, Task, UsageError
from memehub.toolkit import Explanation, StoreUnavailableError, column_for, find_label, with_label
from memehub_moderation.runner import Job
from memehub_moderation.service import schemas
from memehub_moderation.service.batcher import is_settled
from memehub_moderation.service.deployment import Deployment
from memehub_moderation.service.supervision import Supervision
from memehub_moderation.store import feed, intake, queries, spot_checks, sql
from memehub_moderation.store.actions import Actor, acting
from memehub_moderation.store.copies import Copy, kept_meme
from memehub_moderation.store.identity import meme_digest
from memehub_moderation.store.intake import Arrival, Found
from memehub_moderation.store.known import spelled
from memehub_moderation.store.labels import broken, message_for
from memehub_moderation.store.limit_test import Outcome
from memehub_moderation.store.schema import Labels
from memehub_moderation.store.store import Store

_DISPUTED = "earlier decisions conflict"
_SECONDS_BETWEEN_LOOKS = 1
_AS_STORED = "kind", "repost_of", "task", "label", "previous", "labels", "reviewer", "note"


class People:
    def __init__(
        self,
        store: Store,
        deployment: Deployment,
        supervision: Supervision,
        limit: int,
        spot_check: float,
    ) -> None:
        """`limit` is the bytes that undecided memes may take."""
        self._store, self._deployment, self._supervision = store, deployment, supervision
        self._limit, self._spot_check = limit, spot_check
        self._decided: deque[str] = deque()  # cases whose waiting reposts have not been looked for
        self._to_compare: dict[str, None] = {}
        self.job = Job("Looking for waiting reposts", self._settle_waiting, _SECONDS_BETWEEN_LOOKS)

    def answer(
        self, memes: Sequence[Meme], rows: Sequence[Row], classifier: Classifier, explain: bool
    ) -> list[Row]:
        """The rows with what people decided, once the posts that need a person are kept."""
        rows = [self._supervision.restrained(row, classifier) for row in rows]
        seen = [place for place, row in enumerate(rows) if not row.error]
        found = self._keep([self._arrival(memes[x], rows[x], classifier) for x in seen])
        for place, known in zip(seen, found, strict=True):
            row = rows[place] = _as_decided(rows[place], known, classifier.tasks)
            if explain:
                rows[place] = explained(row, classifier.tasks, self._notes(known))
            for task in classifier.tasks:
                outcome = Outcome.of(task, row.tasks[task.name])
                if is_settled(row, task.name) or _breaks_a_rule(known):
                    outcome = Outcome.REPOST
                self._supervision.count(task.name, outcome)
        return rows

    def record(
        self,
        memes: Sequence[Meme],
        rows: Sequence[Row],
        classifier: Classifier,
        labels: Labels,
        form: schemas.DecisionForm,
    ) -> list[str]:
        """Gives the memes' digests, once the decision is kept."""
        if unseen := next((row for row in rows if row.error), None):
            raise UsageError(f"{unseen.id}: {unseen.error}")
        arrivals = [
            Arrival(meme, labels=labels, row=row, copy=Copy.of(meme, row.lettering))
            for meme, row in zip(memes, rows, strict=True)
        ]
        with acting(self._store, Actor(form.reviewer or "the platform"), form.note) as action:
            before = [intake.find(action.db, meme, is_request=True) for meme in memes]
            found = [intake.admit(action, arrival, form.whole_case) for arrival in arrivals]
        for row, known in zip(rows, before, strict=True):
            answer = _as_decided(
                self._supervision.restrained(row, classifier), known, classifier.tasks
            )
            for task, decision in answer.tasks.items():
                was_final = decision.label and not decision.needs_review
                if was_final and labels.get(task) not in (None, decision.label):
                    self._supervision.count(task, Outcome.APPEALED)
        for old, new in zip(before, found, strict=True):
            if new.case and not (old.case and old.case.labels):
                self._decided.append(new.case.id)
        self.job.wake()
        return [known.digest for known in found]

    def feed(self, after: int, limit: int) -> schemas.Feed:
        with self._store.read() as db:
            events, tasks = feed.read(db, after, limit), sql.tasks(db)
        told = [
            schemas.Event(
                cursor=str(event.number),
                meme=event.digest,
                harmful=list(broken(tasks, event.labels).values()),
                time=f"{event.time.replace(' ', 'T')}Z",
                posts=[schemas.Post(**post) for post in posts],
                **{name: getattr(event, name) for name in _AS_STORED},
            )
            for event, posts in events
        ]
        return schemas.Feed(decisions=told, next=told[-1].cursor if told else str(after))

    def _arrival(self, meme: Meme, row: Row, classifier: Classifier) -> Arrival:
        arrival = Arrival(meme, row=row, unfiltered=not classifier.decides_alone)
        if not any(is_settled(row, task) for task in row.tasks) and self._is_drawn(meme):
            arrival.checks = [
                spot_checks.drawn(classifier.model_id, task, row.tasks[task.name], self._spot_check)
                for task in classifier.tasks
            ]
        if arrival.checks or row.needs_review:
            arrival.copy = Copy.of(meme, row.lettering)
        return arrival

    def _keep(self, arrivals: Sequence[Arrival]) -> list[Found]:
        """Raises if that fails, since the answer may depend on what the store holds."""
        kept = self._deployment.metrics.kept
        try:
            if (found := intake.look_up(self._store, arrivals)) is not None:
                return found
            with acting(self._store, Actor()) as action:
                found = [intake.admit(action, arrival) for arrival in arrivals]
                dropped = intake.make_room(action.db, self._limit)
        except StoreUnavailableError:
            kept.labels("failed").inc(sum(bool(arrival.copy) for arrival in arrivals))
            raise
        kept.labels("kept").inc(sum(bool(arrival.copy) for arrival in arrivals))
        kept.labels("dropped").inc(dropped)
        return found

    def _is_drawn(self, meme: Meme) -> bool:
        """By content, so that replicas agree, and a meme that is sent again gets no second chance.
        The store's random id keeps a poster from working out the draw."""
        lot = hashlib.sha256(f"spot check {self._store.id} {meme_digest(meme)}".encode()).digest()
        return int.from_bytes(lot[:6]) < self._spot_check * 2**48

    def _notes(self, found: Found) -> dict[str, str]:
        """By task, those of the decisions that hold for this post."""
        if not (found.case and found.post):
            return {}
        with self._store.read() as db:
            entries = queries.entries(db, found.case.id, found.post.number)
        labels = found.post.labels.items()
        holding = [x for x in entries if not x["undone"] and (x["task"], x["label"]) in labels]
        return {entry["task"]: entry["note"] for entry in reversed(holding)}

    def _settle_waiting(self) -> bool:
        """A page does this too, but a platform may decide with no page running."""
        while self._decided:
            with self._store.read() as db:
                self._to_compare |= dict.fromkeys(queries.worded_alike(db, self._decided[0]))
            self._decided.popleft()
        if not (case_id := next(iter(self._to_compare), None)):
            return False
        with self._store.read() as db:
            case = queries.load(db, [case_id]).get(case_id)
        if case and not case.labels:
            meme, classifier = kept_meme(self._store, case), self._deployment.classifier
            with self._deployment.engine, classifier.features.forgetting():
                (row,) = classifier.classify([meme], costly=False)
            original = row.match.key if row.match and row.match.same else ""
            joined = original and intake.join(self._store, case_id, original, meme, row.lettering)
            if joined and not case.text:
                self._decided.append(original)  # of those with no words, only a few were taken
        del self._to_compare[case_id]
        return True


def labels_in(items: Sequence[str], tasks: Sequence[Task]) -> Labels:
    found: Labels = {}
    for item in items:
        task, label = find_label(tasks, item, "label")
        if found.setdefault(task.name, label) != label:
            raise UsageError(f"'{task.name}' is given two labels")
    return found


def explained(row: Row, tasks: Sequence[Task], notes: Mapping[str, str] | None = None) -> Row:
    """As a client may see it: with a person's reasons, and no precedents, as they are posts."""
    ruled, notes = dict(row.tasks), notes or {}
    for task in tasks if ruled else ():
        why, label = ruled[task.name].explanation, ruled[task.name].label
        if is_settled(row, task.name) and label:
            message = message_for([task], {task.name: label})
            note = notes.get(column_for(task.name, notes) or "", "")
            why = Explanation({}, None, None, [], message, {}, note)
        ruled[task.name] = replace(
            ruled[task.name], explanation=why and replace(why, precedents=[])
        )
    return replace(row, tasks=ruled)


def _as_decided(row: Row, found: Found, tasks: Sequence[Task]) -> Row:
    """The store has the last word on a post that it knows. The rule knows only its picture."""
    if not (found.post and found.case and (found.post.labels or found.case.labels)):
        return row
    labels, ruled = spelled(tasks, found.post.labels), dict(row.tasks)
    for task in tasks:
        decision = ruled[task.name]
        if task.name in labels:
            ruled[task.name] = with_label(task, decision, labels[task.name])
        elif decision.needs_review and _breaks_a_rule(found):
            ruled[task.name] = _left_unjudged(task, decision)
        elif not found.post.labels and _DISPUTED not in decision.review_reasons:
            ruled[task.name] = replace(
                decision, review_reasons=(*decision.review_reasons, _DISPUTED)
            )
    name = found.case.name or found.case.id[:12]
    match = Match(name, labels or spelled(tasks, found.case.labels), found.case.id)
    return replace(row, tasks=ruled, match=match)


def _breaks_a_rule(found: Found) -> bool:
    return bool(found.post and found.post.harmful)


def _left_unjudged(task: Task, decision: Decision) -> Decision:
    """One harmful label finishes a meme, so no review will come, and a guess must not stand."""
    return replace(
        decision,
        label=None,
        harm=None,
        probabilities=dict.fromkeys(task.labels, 0.0),
        review_reasons=(),
        explanation=None,
        unjudged=tuple(task.harmful),
    )
