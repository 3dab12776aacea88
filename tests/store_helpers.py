import os

import memehub
from helpers import Silent, as_plugin, main, picture
from memehub.testing import ToyEncoder
from memehub_moderation.store.records import Arrival, Author, Change, Copy, Post

TONE = memehub.Task("tone", ("kind", "rude"), benign="kind")
ANN, BOB = Author("ann", "tab 1"), Author("bob", "tab 2")


def meme(n, **fields):
    made = memehub.Meme.from_bytes(picture(n % 3, n), f"{n}.png")
    vars(made).update(fields)
    return made


def key(n):
    return meme(n).digest()


def post(n):
    return Post(f"{n}.png", f"post {n}", f"https://example.org/{n}")


def change(n, label, seen=None):
    return Change(key(n), "tone", label, seen, Copy.of(meme(n), f"words {n}"), [post(n)])


def arrival(n, **fields):
    return Arrival(key(n), post(n), Copy.of(meme(n), f"words {n}"), **fields)


def repost(n, of):
    return Arrival(key(n), post(n), repost_of=key(of))


def run_with_toys(arguments, log):
    """The command line, as the target of a new process."""
    file = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(file, stream)
    memehub.register(as_plugin("toy", encoders=[ToyEncoder], readers=[Silent]))
    main(arguments)


def story(store, after=0):
    return [
        (event.kind, event.label, [x.post_id for x in event.posts])
        for event in store.feed(after, 10_000)
    ]
