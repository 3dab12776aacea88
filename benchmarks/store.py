"""Whether the store's daily work costs more with 100,000 decisions than with 1,000.

    python benchmarks/store.py [--postgres postgresql://USER@HOST/DATABASE]

Every decision has a kept copy, a post and an event, and a tenth as many memes wait, which fills
--keep. The sizes take turns, so that a busy machine slows both. In PostgreSQL, each gets a schema
of its own, which is dropped afterwards.
"""

import argparse
import hashlib
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import memehub
from memehub.testing import ToyEncoder
from memehub_moderation.review.backlog import Backlog
from memehub_moderation.review.inbox import Inbox
from memehub_moderation.review.session import ReviewSession
from memehub_moderation.service.deployment import Deployment
from memehub_moderation.store import actions, feed, intake, schema, sql
from memehub_moderation.store.actions import Actor, acting
from memehub_moderation.store.copies import Copy
from memehub_moderation.store.store import Store

TASK = memehub.Task("tone", ("kind", "rude"), benign="kind")
WAITING_SIZE = 1500


def digest(name: object) -> str:
    return hashlib.sha256(str(name).encode()).hexdigest()


def fill(store: Store, size: int) -> None:
    """In bulk, since a commit for each decision would take an hour. A tenth are harmful."""
    store.add_tasks([TASK])
    rows: defaultdict[Any, list[Any]] = defaultdict(list)
    for n in range(1, size + size // 10 + 1):
        key, label, waits = digest(n), "kind" if n % 10 else "rude", n > size
        labels, number = {} if waits else {"tone": label}, None if waits else n
        room = {"room": WAITING_SIZE if waits else None, "priority": 0.1 if waits else None}
        rows[schema.cases].append(
            {"id": key, "post": n, "picture_digest": key, "size": 100, "served": True, **room}
            | {"labels": labels, "open": waits, "first": number, "last": number}
        )
        rows[schema.memes].append({"digest": key, "case_id": key, "file_digest": key})
        rows[schema.pictures].append({"case_id": key, "data": bytes(100)})
        rows[schema.posts].append(
            {"number": n, "meme": key, "case_id": key, "joined": 0, "post_id": str(n)}
            | {
                "identity": key,
                "alias": key,
                "labels": labels,
                "harmful": label == "rude" and not waits,
            }
        )
        if not waits:
            decided = {"number": n, "task": "tone", "label": label, "time": sql.now()}
            rows[schema.decisions].append(decided | {"case_id": key, "kind": "label", "action": n})
            rows[schema.events].append(
                decided | {"digest": key, "kind": "decision", "labels": labels}
            )
            rows[schema.event_posts].append({"digest": key, "event": n, "position": 0, "post": n})
    with store.write() as db:
        for table, values in rows.items():
            for chunk in sql.chunks(values):
                sql.insert(db, table, chunk)


def time_starts(place: str, size: int) -> None:
    """Until each would listen. Reading memes and indexing them for reposts go on after that."""
    with tempfile.TemporaryDirectory() as folder:
        starts = {
            "page": lambda: ReviewSession(
                Inbox([], memehub.DataOptions()), Store(place), encoder="toy", output=Path(folder)
            ),
            "service": lambda: Deployment(
                lambda: memehub.Model.untrained([TASK]), [], Store(place), encoder="toy"
            ),
        }
        for name, start in starts.items():
            started = time.process_time()
            start()
            print(f"A {name} starts at {size:,} in {time.process_time() - started:.1f} s of CPU")


def jobs(store: Store, size: int) -> dict[str, Callable[[int], object]]:
    known, page = memehub.open_known(store.name, [TASK]), Backlog(store, [TASK], [])
    known.changes()

    def request(content: object, post_id: str, waits: bool) -> None:
        known.changes()
        meme = memehub.Meme.from_bytes(str(content).encode())
        meme.post_id = post_id
        arrival = intake.Arrival(meme, copy=Copy(meme, "words", bytes(2000)) if waits else None)
        if intake.look_up(store, [arrival]) is None:
            with acting(store, Actor()) as action:
                intake.admit(action, arrival)
                intake.make_room(action.db, size // 10 * WAITING_SIZE)

    def decide(n: int) -> None:
        with acting(store, Actor("", "tab")) as action:
            action.decide_case(action.case(digest(f"new {n}")), {"tone": "kind"})

    def undo(_: int) -> None:
        with acting(store, Actor("", "tab")) as action:
            actions.undo(action)

    def read_feed(_: int) -> None:
        with store.read() as db:
            feed.read(db, size - 200, 100)

    return {
        "a doubted meme": lambda n: request(f"new {n}", f"new {n}", waits=True),
        "a decision": decide,
        "the page's queries": lambda n: page.follow(),
        "a settled repost": lambda n: request(1, f"copy {n}", waits=False),
        "an undo": undo,
        "a page of the feed": read_feed,
    }


@contextmanager
def empty_place(server: str | None, size: int) -> Iterator[str]:
    if server is None:
        with tempfile.TemporaryDirectory() as folder:
            yield f"{folder}/decisions.sqlite"
        return
    import psycopg

    name = f"memehub_benchmark_{size}"
    with psycopg.connect(server, autocommit=True) as db:
        db.execute(f"CREATE SCHEMA {name}")
        try:
            yield f"{server}{'&' if '?' in server else '?'}options=-csearch_path%3D{name}"
        finally:
            db.execute(f"DROP SCHEMA {name} CASCADE")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="ADDRESS")
    parser.add_argument("--sizes", type=int, nargs=2, default=[1000, 100_000])
    arguments = parser.parse_args()
    memehub.register(SimpleNamespace(memehub_encoders=memehub.hookimpl(lambda: [ToyEncoder])))
    times, work = defaultdict(list), {}
    with ExitStack() as stack:
        for size in arguments.sizes:
            store = Store(stack.enter_context(empty_place(arguments.postgres, size)))
            fill(store, size)
            time_starts(store.name, size)
            work[size] = jobs(store, size)
        for n in range(50):
            for size, by_name in work.items():
                for name, job in by_name.items():
                    wall, cpu = time.perf_counter(), time.process_time()
                    job(n)
                    times[name, "wall", size].append(time.perf_counter() - wall)
                    times[name, "CPU", size].append(time.process_time() - cpu)
    print("Median ms at {:,} and at {:,} decisions, and their ratio".format(*arguments.sizes))
    for name, clock in dict.fromkeys(key[:2] for key in times):
        few, many = (1000 * statistics.median(times[name, clock, size]) for size in arguments.sizes)
        print(f"{name:20}{clock:5}{few:8.1f}{many:8.1f}{many / few:8.2f}")


if __name__ == "__main__":
    main()
