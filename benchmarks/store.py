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

import memehub
from memehub_moderation.store import schema, sql
from memehub_moderation.store.records import Arrival, Author, Change, Copy, Post
from memehub_moderation.store.store import Store

TASK = memehub.Task("tone", ("kind", "rude"), benign="kind")
WAITING_SIZE = 1500


def digest(name: object) -> str:
    return hashlib.sha256(str(name).encode()).hexdigest()


def fill(store: Store, size: int) -> None:
    """In bulk, since a commit for each decision would take an hour."""
    store.set_tasks([TASK])
    keys = [{"digest": digest(n), "number": n} for n in range(1, size + size // 10 + 1)]
    decided, undecided = keys[:size], keys[size:]
    label = {"task": "tone", "label": "rude", "time": sql.now()}
    rows = {
        schema.memes: [{"digest": key["digest"], "waiting": True} for key in keys],
        schema.copies: [key | {"file_digest": key["digest"], "size": 100} for key in keys],
        schema.pictures: [{"digest": key["digest"], "data": bytes(100)} for key in keys],
        schema.posts: [key | {"identity": "", "post_id": "1"} for key in keys],
        schema.changes: keys,
        schema.waiting: [key | {"priority": 0.1, "size": WAITING_SIZE} for key in undecided],
        schema.decisions: [x | label | {"kind": "label", "action": x["number"]} for x in decided],
        schema.events: [
            x | label | {"kind": "decision", "action": 0, "labels": {}} for x in decided
        ],
        schema.event_posts: [
            {"digest": key["digest"], "event": key["number"], "position": 0} for key in decided
        ],
    }
    with store.database.write() as db:
        for table, values in rows.items():
            for chunk in sql.chunks(values):
                sql.insert(db, table, chunk)
        sql.set_setting(db, "waiting_bytes", str(len(undecided) * WAITING_SIZE))


def jobs(store: Store, size: int) -> dict[str, Callable[[int], object]]:
    known, page, author = memehub.open_known(store.name, [TASK]), store.follow(), Author("", "tab")
    known.changes(), page.refresh()

    def doubt(n: int) -> None:
        known.changes()
        key = digest(f"new {n}")
        copy = Copy("new.png", "words", False, "", key, bytes(2000))
        store.arrive([Arrival(key, Post("new.png", key), copy, 0.9)], size // 10 * WAITING_SIZE)

    def decide(n: int) -> None:
        store.decide([Change(digest(f"new {n}"), "tone", "kind")], author)
        page.refresh()

    def repost(n: int) -> None:
        known.changes()
        store.arrive([Arrival(digest(f"copy {n}"), Post("", str(n)), repost_of=digest(1))])

    return {
        "a doubted meme": doubt,
        "a decision": decide,
        "a settled repost": repost,
        "an undo": lambda n: store.undo(author),
        "a page of the feed": lambda n: store.feed(size - 200, 100),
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
    times, work = defaultdict(list), {}
    with ExitStack() as stack:
        for size in arguments.sizes:
            store = Store(stack.enter_context(empty_place(arguments.postgres, size)))
            fill(store, size)
            started = time.process_time()
            work[size] = jobs(store, size)
            print(f"Two first reads of {size:,}: {time.process_time() - started:.1f} s of CPU")
        for n in range(100):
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
