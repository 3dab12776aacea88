"""A page's work: the store says which cases, and the model's view of each is kept here."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from itertools import count

from memehub import Meme, Task
from memehub_moderation.review.items import Item, Items
from memehub_moderation.store import queries, sql
from memehub_moderation.store.labels import is_finished
from memehub_moderation.store.schema import decisions
from memehub_moderation.store.store import Store


class Backlog:
    """`lock` guards all of it, and is never held while a network runs."""

    def __init__(self, store: Store, tasks: Sequence[Task], places: Sequence[str]) -> None:
        self.store, self.tasks, self.places = store, tasks, places
        self.lock = threading.RLock()
        self.items = Items()
        self.files: dict[str, list[Meme]] = {}  # of the inputs, by case
        self.to_read = 0  # files that are not admitted, and open cases that are not judged
        self.missing: dict[str, str] = {}  # names of files that went undecided, by case
        # Cases that may be reposts, each with a ticket, so that one which is added again while it
        # is being compared stays.
        self.to_compare: dict[str, int] = {}
        self.revision = ""
        self.changes = 0  # it rises with any change of `cases` or `items`
        self._tickets = count()
        self._decided_unseen: set[str] = set()
        self._undecided: tuple[int, list[str]] = (-1, [])
        with store.read() as db:
            self.last_decision = sql.last_number(db, decisions)
        self.follow()

    def follow(self) -> None:
        """Ask the store afresh if it has changed, and note what that calls into question."""
        with self.lock:
            with self.store.read() as db:
                if (revision := sql.setting(db, "revision")) == self.revision:
                    return
                cases = queries.cases_for(db, self.places, len(self.files))
                progress = queries.progress(db, self.places)
                changed = queries.changed_since(db, self.last_decision)
                self.last_decision = sql.last_number(db, decisions)
            # A service may have added tasks that this page does not offer.
            begun = cases.open.intersection(cases.labels) - cases.disputed
            finished = {x for x in begun if is_finished(self.tasks, cases.labels[x])}
            cases.open -= finished
            progress["decided"] += len(finished)
            self.revision, self.cases, self.progress = revision, cases, progress
            self._doubt(changed)
            for case_id in self.items.keys() - cases.open - cases.labels.keys():
                self.items.remove(case_id)
            self.changes += 1

    @property
    def undecided(self) -> list[str]:
        """The open cases that have been judged."""
        if self._undecided[0] != self.changes:
            self._undecided = self.changes, [x for x in self.items if x in self.cases.open]
        return self._undecided[1]

    def is_undecided(self, case_id: str | None) -> bool:
        return case_id in self.cases.open and case_id in self.items

    def put(self, case_id: str, item: Item) -> None:
        self.items.put(case_id, item)
        self.missing.pop(case_id, None)
        if case_id not in self.cases.open and case_id not in self.cases.labels:
            self.revision = ""  # it has just gone, which the next look will find
        if case_id in self._decided_unseen:
            self._decided_unseen.remove(case_id)
            self._doubt({case_id})
        self.changes += 1

    def lose(self, gone: set[Meme]) -> None:
        """These files have left the inputs. Their cases are judged again if they can be."""
        self.files = {
            case_id: left
            for case_id, files in self.files.items()
            if (left := [meme for meme in files if meme not in gone])
        }
        for case_id in [case_id for case_id, item in self.items.items() if item.meme in gone]:
            name = self.items.remove(case_id).meme.id
            if case_id in self.cases.open:
                self.missing[case_id] = name
        self.changes += 1

    def compare_later(self, case_ids: Iterable[str]) -> None:
        unlabelled = (x for x in case_ids if x in self.cases.open and x not in self.cases.labels)
        self.to_compare |= dict.fromkeys(unlabelled, next(self._tickets))

    def _doubt(self, changed: set[str]) -> None:
        if not changed:
            return
        decided = changed & self.cases.labels.keys()
        self._decided_unseen |= decided - self.items.keys()
        for case_id in decided & self.items.keys():
            # The least alike first: they are the likeliest to be freed for a person.
            self.compare_later(reversed(self.items.possible_reposts(case_id)))
        self.compare_later(changed & self.items.keys())  # those whose labels were undone
        # Deciding one case can end a conflict that others share.
        shared = changed.union(*(self.items[x].conflict for x in changed if x in self.items))
        self.compare_later(x for x, item in self.items.items() if item.match and item.like & shared)
