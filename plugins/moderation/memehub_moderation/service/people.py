"""With --decisions: memes go to the moderators, and their decisions go to the platform."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from memehub import Classifier, Meme, Row, Task, UsageError
from memehub.toolkit import StoreUnavailableError, column_for, find_label
from memehub.toolkit import key as name_key
from memehub_moderation.service import schemas
from memehub_moderation.service.answers import is_settled
from memehub_moderation.service.metrics import Metrics
from memehub_moderation.store.oversight import Oversight
from memehub_moderation.store.records import Arrival, Author, Change, Copy, Event, Post, SpotCheck
from memehub_moderation.store.store import Store


class ReviewLoop:
    def __init__(
        self, store: Store, oversight: Oversight, limit: int, spot_check: float, metrics: Metrics
    ) -> None:
        """`limit` is the bytes that undecided memes may take."""
        self._store, self._oversight, self._metrics = store, oversight, metrics
        self._limit, self._spot_check = limit, spot_check

    def keep(
        self,
        memes: Sequence[Meme],
        posts: Sequence[Post],
        rows: Sequence[Row],
        classifier: Classifier,
    ) -> None:
        """Raises if a meme that needs review, or a repost's place in the feed, was not kept."""
        try:
            self._keep(list(zip(memes, posts, rows, strict=True)), classifier)
        except StoreUnavailableError:
            self._metrics.kept.labels("failed").inc(sum(row.needs_review for row in rows))
            # A lost spot check changes no answer.
            for post, row in zip(posts, rows, strict=True):
                if row.needs_review or (_original(row) and (post.post_id or post.url)):
                    raise

    def record(
        self,
        memes: Sequence[Meme],
        posts: Sequence[Post],
        rows: Sequence[Row],
        labels: dict[str, str],
        form: schemas.DecisionForm,
    ) -> list[str]:
        """Gives the memes' digests, once the decision is kept."""
        changes, digests = [], []
        for meme, post, row in zip(memes, posts, rows, strict=True):
            if row.error:
                raise UsageError(f"{row.id}: {row.error}")
            digests.append(digest := self._store.key(meme))
            copy, conflict = Copy.of(meme, row.lettering), _conflict(row)
            changes += [
                Change(digest, task, label, copy=copy, posts=(post,), conflict=conflict)
                for task, label in labels.items()
            ]
        author = Author(form.reviewer or "the platform")
        self._store.decide(changes, author, force=True, note=form.note)
        return digests

    def notes(self, row: Row) -> dict[str, str]:
        """By task, those of the decisions that settled this meme."""
        if not (original := _original(row)) or not (record := self._store.record(original)):
            return {}
        entries = {x: record.decision(column_for(x, record.labels) or x) for x in row.tasks}
        return {task: entry.note for task, entry in entries.items() if entry}

    def feed(self, after: int, limit: int, served: Sequence[Task]) -> schemas.Feed:
        events = self._store.feed(after, limit)
        tasks = [*self._store.tasks(), *served] if events else []
        return schemas.Feed(
            decisions=[_in_feed(event, tasks) for event in events],
            next=str(events[-1].number if events else after),
        )

    def _keep(self, answered: list[tuple[Meme, Post, Row]], classifier: Classifier) -> None:
        arrivals, checked = [], []
        for meme, post, row in answered:
            if row.error:
                continue
            digest, original = self._store.key(meme), _original(row)
            settled = any(is_settled(row, task) for task in row.tasks)
            if drawn := not settled and self._is_drawn(digest):
                checked.append((digest, row))
            if drawn or row.needs_review:
                arrival = Arrival(
                    digest,
                    post,
                    Copy.of(meme, row.lettering),
                    row.harm,
                    conflict=_conflict(row),
                    spot_check=SpotCheck(self._spot_check) if drawn else None,
                    unfiltered=not classifier.decides_alone,
                )
                arrivals.append(arrival)
            elif original:
                arrivals.append(Arrival(digest, post, repost_of=original))
        if not arrivals:
            return
        with self._store.database.write():
            dropped = self._store.arrive(arrivals, self._limit)
            for digest, row in checked:
                for task in classifier.tasks:
                    self._oversight.add_check(
                        classifier.model_id, task, digest, row.tasks[task.name], self._spot_check
                    )
        self._metrics.kept.labels("kept").inc(sum(bool(arrival.copy) for arrival in arrivals))
        self._metrics.kept.labels("dropped").inc(dropped)

    def _is_drawn(self, digest: str) -> bool:
        """By content, so that replicas agree, and a meme that is sent again gets no second chance.
        The store's random id keeps a poster from working out the draw."""
        lot = hashlib.sha256(f"spot check {self._store.id} {digest}".encode()).digest()
        return int.from_bytes(lot[:6]) < self._spot_check * 2**48


def labels_in(items: Sequence[str], tasks: Sequence[Task]) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items:
        task, label = find_label(tasks, item, "label")
        if found.setdefault(task.name, label) != label:
            raise UsageError(f"'{task.name}' is given two labels")
    return found


def _original(row: Row) -> str:
    """The digest of the decided meme that settled this one, if the store has it."""
    return row.match.key if row.match and any(is_settled(row, x) for x in row.tasks) else ""


def _conflict(row: Row) -> tuple[str, ...]:
    return tuple(match.key or match.id for match in row.match.conflict) if row.match else ()


def _in_feed(event: Event, tasks: Sequence[Task]) -> schemas.Event:
    harmful = {(name_key(task.name), name_key(x)) for task in tasks for x in task.harmful}
    return schemas.Event(
        cursor=str(event.number),
        kind=event.kind,
        meme=event.digest,
        repost_of=event.repost_of,
        task=event.task,
        label=event.label,
        previous=event.previous,
        labels=event.labels,
        harmful=[x for t, x in event.labels.items() if (name_key(t), name_key(x)) in harmful],
        reviewer=event.reviewer,
        time=f"{event.time.replace(' ', 'T')}Z",
        note=event.note,
        posts=[
            schemas.Post(name=post.name, post_id=post.post_id, url=post.url, repost=post.repost)
            for post in event.posts
        ],
    )
