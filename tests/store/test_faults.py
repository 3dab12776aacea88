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
from memehub_moderation.store.store import Store
from postgres_server import PASSWORD
from store_helpers import STORE, copy, reviewing, serving, wait_for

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
        memehub.open_known("memes/decisions.db", memehub.zero_shot("tone.toml").tasks).changes()
        toolkit.open_inputs("memes", "review", memehub.DataOptions())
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


def refuses_everything(service, cause):
    wait_for(lambda: service.get("ready").status_code == 503)
    files = {"files": ("a.png", copy(1))}
    for answer in (
        service.post("v1/decisions", files=files, data={"label": "rude"}),
        service.post("v1/classify", files=files),
    ):
        assert answer.status_code == 503 and answer.headers["Retry-After"]
        assert cause in answer.json()["error"]["message"]
    assert service.get("health").is_success
    assert "memehub_store_available 0" in service.get("metrics").text


def recovers(service, events):
    service.decide(copy(2), "kind")
    assert len(service.feed()) == events
    wait_for(lambda: service.get("ready").is_success)


def test_a_file_that_was_moved_away_confirms_nothing(service):
    os.rename(STORE, "aside.sqlite")
    refuses_everything(service, "cannot be used")
    os.rename("aside.sqlite", STORE)
    recovers(service, 1)


def test_a_store_that_hangs_gets_a_refusal_too(service, monkeypatch):
    thawed, database = threading.Event(), service.deployment.store.database
    monkeypatch.setattr("memehub_moderation.service.supervision._SECONDS_TO_ANSWER", 0.1)
    monkeypatch.setattr(database, "check_writable", lambda: thawed.wait(60))
    refuses_everything(service, "does not answer")
    thawed.set()
    wait_for(lambda: service.get("ready").is_success)


@pytest.mark.system
def test_it_says_that_the_server_is_away_and_then_recovers(postgres):
    with serving("tone.toml", decisions=postgres.new_database()) as service:
        service.decide(copy(1), "rude")
        postgres.crash()
        try:
            refuses_everything(service, "postgresql://memehub@127")
            assert service.get("v1/decisions").status_code == 503
        finally:
            postgres.start()
        recovers(service, 2)


@pytest.mark.system
def test_a_server_that_hangs_is_given_up_on(postgres, monkeypatch):
    store = Store(postgres.new_database())
    monkeypatch.setattr("memehub_moderation.store.postgres.SECONDS_SILENT", 1)
    stopped = []
    try:
        with pytest.raises(toolkit.StoreUnavailableError, match="not answered"), store.write():
            for pid in (stopped := postgres.client_processes()):
                os.kill(pid, signal.SIGSTOP)
            store.tasks()
    finally:
        for pid in stopped:
            os.kill(pid, signal.SIGCONT)
    monkeypatch.undo()
    assert store.setting("revision") == "0"


def test_a_store_in_the_reviewed_folder_does_not_have_it_listed_again():
    write_files("in", {f"{n}.png": copy(n) for n in range(3)})
    with reviewing("in", decisions="in/decisions.db", policy="tone.toml") as page:
        write_files("in", {"3.png": copy(3)})
        wait_for(lambda: page.settled()["undecided"] == 4)
        listed = page.session.inbox.memes
        while meme := page.next():
            page.label(meme, "kind")
        assert not any(page.session.reader.call(lambda: page.session.inbox.changes([])).result())
        assert page.session.inbox.memes == listed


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
    assert all(name.endswith(".toml") for name in os.listdir())


@pytest.mark.system
def test_no_output_or_file_holds_the_password(postgres, model, dataset, cold_cache):
    with serving("tone.toml", decisions=(place := postgres.new_database())) as service:
        service.decide(copy(1), "rude")
    options = dataset / "images/1.png", "--model", model, "--reader", "silent"
    said = run("classify", *options, "--known", place, "-o", "rows.jsonl").output
    said += run("review", "--decisions", place, "--export", "out.csv").output
    said += run("classify", *options, "--known", place.replace("@127", "x@127"), code=1).output
    assert '"match"' in Path("rows.jsonl").read_text() and "authentication failed" in said
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert PASSWORD[:7].encode() not in written + said.encode()
