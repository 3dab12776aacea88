import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import memehub
from helpers import ROOT, read_csv, run
from memehub import toolkit
from memehub_moderation.store.records import Author, Change
from memehub_moderation.store.store import Store
from store_helpers import ANN, arrival, change, key, repost

FIXTURES = ROOT / "tests/fixtures"


def old(format):
    return shutil.copy(FIXTURES / f"format{format}/review.sqlite", "old.sqlite")


def query(path, statement):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(statement).fetchall()


def everything(store):
    (view := store.follow()).refresh()
    return {
        digest: (x.entries, x.text, x.waiting, x.spot_check, x.kept and x.kept.meme.read())
        for digest, x in view.records.items()
    }


@pytest.mark.parametrize("read_only", [True, False])
@pytest.mark.parametrize("format", [1, 2])
def test_an_older_file_keeps_its_whole_history(format, read_only):
    path = old(format)
    before = Path(path).read_bytes()
    history = query(path, "SELECT number, digest, task, label, time FROM decisions")
    texts = dict(query(path, "SELECT digest, text FROM texts"))
    store = Store(path, read_only=read_only)
    (view := store.follow()).refresh()
    entries = sorted(x for record in view.records.values() for x in record.entries)
    assert [entry[:5] for entry in entries if entry.kind != "text"] == history
    assert {d: x.text for d, x in view.records.items() if x.text is not None} == texts
    in_force = {d: x.labels for d, x in view.records.items() if x.labels}
    told = {event.digest: event.labels for event in store.feed()}
    assert {digest: labels for digest, labels in told.items() if labels} == in_force
    assert len(in_force) == {1: 12, 2: 13}[format]

    run("review", ROOT / "examples/memes", "--decisions", path, "--export", "out.csv")
    then, now = read_csv(FIXTURES / f"format{format}/decided.csv"), read_csv("out.csv")
    cells = [[cell.replace("[no text]", "") for cell in row[1 : len(then[0])]] for row in now]
    assert cells == [row[1:] for row in then]
    assert (Path(path).read_bytes() == before) == read_only


def test_a_format_2_file_goes_on_where_it_was():
    pictures = dict(query(old(2), "SELECT digest, data FROM pictures"))
    store = Store("old.sqlite")
    records = store.records(pictures)
    assert {digest: x.kept.meme.read() for digest, x in records.items()} == pictures
    assert store.is_served() and {x.reviewer for x in store.feed()} == {
        "first",
        "second",
        "platform",
    }
    assert [store.undo(Author(tab="one")).kind for _ in range(2)] == ["skip", "label"]
    (waiting,) = [digest for digest, record in records.items() if record.waiting]
    assert store.arrive([arrival(1, harm=0.9)], limit=8000) == 1
    assert store.record(waiting) is None and store.record(key(1))


def test_a_format_1_decision_holds_for_its_file_with_any_words():
    store = Store(old(1))
    meme = memehub.Meme.from_bytes((ROOT / "examples/memes/02.png").read_bytes(), text="supplied")
    assert store.record(store.key(meme)).labels == {"tone": "hostile"}


def test_known_follows_an_older_file_once_it_is_migrated():
    source = memehub.open_known(old(2), toolkit.known_tasks("old.sqlite"))
    first, *_ = source.changes()
    Store("old.sqlite").decide([Change("new", "tone", "hostile")], ANN)
    Store("old.sqlite").erase(first)
    changes = source.changes()
    assert changes["new"].labels == {"tone": "hostile"} and changes[first] is None


def test_a_newer_format_and_other_files_are_refused_untouched():
    Store("new.sqlite").close()
    query("new.sqlite", "PRAGMA user_version = 99")
    query("other.sqlite", "CREATE TABLE theirs (x)")
    Path("notes.txt").write_text("not a database")
    causes = {"new.sqlite": "Upgrade", "other.sqlite": "another program", "notes.txt": "not a data"}
    for name, cause in causes.items():
        before = Path(name).read_bytes()
        with pytest.raises(memehub.UsageError, match=cause):
            Store(name)
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize("format", [1, 2, 3])
def test_one_command_copies_a_whole_history(format, place):
    if format == 3:
        source = Store("old.sqlite")
        source.decide([change(1, "rude")], ANN, note="why")
        source.arrive([repost(2, of=1), arrival(3)])
    else:
        source = Store(old(format), read_only=True)
    said = run("copy-decisions", "old.sqlite", place).output
    copy = Store(place)
    assert "hunter2" not in said and everything(copy) == everything(source)
    assert (copy.id, copy.tasks(), copy.feed()) == (source.id, source.tasks(), source.feed())
    assert copy.decide([change(9, "kind")], ANN) == [len(source.feed()) + 1]
    assert "already holds" in run("copy-decisions", "old.sqlite", place, code=2).output
    Store("another.sqlite").close()
    assert "cannot be merged" in run("copy-decisions", "another.sqlite", place, code=2).output
