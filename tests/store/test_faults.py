import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import pytest

import memehub
from helpers import ROOT, picture, read_csv, run, write_files
from memehub import toolkit
from memehub.datasets.options import DataOptions
from memehub_moderation.store import export
from memehub_moderation.store.records import Change
from memehub_moderation.store.store import Store
from postgres_server import PASSWORD
from store_helpers import ANN, TONE, change, key

TRY_TO_WRITE = """
import sqlite3, sys
sqlite3.connect(sys.argv[1], timeout=0).execute("BEGIN IMMEDIATE")
"""
DIE_IN_MID_WRITE = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript(f'''PRAGMA cache_size = 1; BEGIN; DELETE FROM {sys.argv[2]};
    CREATE TABLE filler AS SELECT randomblob(2000000)''')
os._exit(0)
"""


def python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def test_looking_at_the_live_file_does_not_drop_its_lock():
    write_files("memes", {"1.png": picture(1, 1)})
    store = Store("memes/decisions.db")
    with store.database.write():
        assert toolkit.source_for("memes/decisions.db")
        memehub.open_known("memes/decisions.db", [TONE]).changes()
        export.open_for_review(["memes"], DataOptions())
        assert "locked" in python(TRY_TO_WRITE, "memes/decisions.db").stderr
    assert python(TRY_TO_WRITE, "memes/decisions.db").returncode == 0


def test_other_things_are_not_stores():
    write_files(".", {"empty": b"", "list.txt": b"0" * 64 + b"\n", "short": b"\n"})
    assert not any(map(toolkit.source_for, ["empty", "list.txt", "short", ".", "none", "s3://a/b"]))


@pytest.mark.parametrize("table", ["decisions", "memehub_decisions"])
@pytest.mark.parametrize("reader", ["export", "known"])
def test_a_kill_in_mid_write_leaves_a_file_that_can_be_read(table, reader):
    shutil.copy(ROOT / "tests/fixtures/format2/review.sqlite", "x.sqlite")
    if table == "memehub_decisions":
        Store("x.sqlite").close()
    python(DIE_IN_MID_WRITE, "x.sqlite", table)
    assert Path("x.sqlite-journal").stat().st_size
    if reader == "export":
        run("review", "--decisions", "x.sqlite", "--export", "out.csv")
        assert len(read_csv("out.csv")) == 1 + 13
    else:
        assert len(memehub.open_known("x.sqlite", toolkit.known_tasks("x.sqlite")).memes()) == 13


def test_a_file_that_was_deleted_confirms_nothing():
    store = Store("x.sqlite")
    os.rename("x.sqlite", "aside.sqlite")
    for _ in range(2):
        with pytest.raises(toolkit.StoreUnavailableError):
            store.decide([change(1, "rude")], ANN)
    os.rename("aside.sqlite", "x.sqlite")
    assert store.decide([change(1, "rude")], ANN) == [1]


def test_a_reader_that_follows_the_cursor_misses_no_concurrent_writer(place):
    def write(writer):
        store = Store(place)  # they all find no store, and make it at once
        for n in range(15):
            store.decide([Change(f"{writer}/{n}", "tone", "rude")], ANN)

    writers = [threading.Thread(target=write, args=[writer]) for writer in range(4)]
    for writer in writers:
        writer.start()
    store, events, writing = Store(place), [], True
    follower = store.follow()
    while writing:
        writing = any(writer.is_alive() for writer in writers)
        events += store.feed(events[-1].number if events else 0)
        follower.refresh()
    assert [event.number for event in events] == list(range(1, 61))
    assert len(follower.records) == 60 and {x.digest for x in events} == follower.records.keys()


@pytest.mark.system
def test_it_says_that_the_server_is_away_and_then_recovers(postgres):
    store = Store(place := postgres.new_database())
    store.decide([change(1, "rude")], ANN)
    source, copy = memehub.open_known(place, [TONE]), store.record(key(1)).kept.meme
    postgres.crash()
    try:
        for call in (store.ping, source.changes, copy.read, lambda: store.undo(ANN)):
            with pytest.raises(toolkit.StoreUnavailableError, match="postgresql://memehub@127"):
                call()
    finally:
        postgres.start()
    assert store.decide([change(2, "kind")], ANN) == [2]
    assert source.changes().keys() == {key(1), key(2)}


@pytest.mark.system
def test_a_server_that_hangs_is_given_up_on(postgres, monkeypatch):
    store = Store(postgres.new_database())
    monkeypatch.setattr("memehub_moderation.store.postgres.SECONDS_SILENT", 1)
    stopped = []
    try:
        with pytest.raises(toolkit.StoreUnavailableError, match="not answered"):
            with store.database.write():
                for pid in (stopped := postgres.client_processes()):
                    os.kill(pid, signal.SIGSTOP)
                store.decide([change(1, "rude")], ANN)
    finally:
        for pid in stopped:
            os.kill(pid, signal.SIGCONT)
    monkeypatch.undo()
    assert store.decide([change(2, "kind")], ANN) == [1]


@pytest.mark.parametrize(
    "place",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/x",
        "postgresql://me:hunter2@127.0.0.1:{port}/x?nonsense=1",
        "postgresql://me:hunter2@127.0.0.1:no port/x",
        "postgresql://me@127.0.0.1:{port}/x?password=hunter2",
        "mysql://me:hunter2@127.0.0.1:{port}/x",
        "host=127.0.0.1 port={port} password=hunter2",
    ],
)
def test_no_error_shows_a_password_and_no_address_becomes_a_file(place):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = place.format(port=closed.getsockname()[1])
        with pytest.raises(memehub.MemehubError) as raised:
            Store(place)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))
    assert os.listdir() == []


@pytest.mark.system
def test_no_output_or_file_holds_the_password(postgres, model, dataset, cold_cache):
    store = Store(place := postgres.new_database())
    store.set_tasks([TONE])
    store.decide([change(1, "rude")], ANN)
    options = dataset / "images/1.png", "--model", model, "--reader", "silent"
    said = run("classify", *options, "--known", place, "-o", "rows.jsonl").output
    said += run("review", "--decisions", place, "--export", "out.csv").output
    said += run("classify", *options, "--known", place.replace("@127", "x@127"), code=1).output
    assert '"match"' in Path("rows.jsonl").read_text() and "authentication failed" in said
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert PASSWORD[:7].encode() not in written + said.encode()
