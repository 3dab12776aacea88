import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

import memehub
from helpers import ROOT, labelled_folder, run, write_files
from memehub import toolkit
from store_helpers import STORE, copy, read_records, records, reviewing, serving

FIXTURES = ROOT / "tests/fixtures"


def old(format):
    return shutil.copy(FIXTURES / f"format{format}/review.sqlite", STORE)


def query(path, statement):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(statement).fetchall()


def example(number):
    return (ROOT / f"examples/memes/{number:02}.png").read_bytes()


def cells(rows, columns):
    return sorted({tuple(row[x].replace("[no text]", "") for x in columns) for row in rows})


@pytest.mark.parametrize("format", [1, 2])
def test_an_older_file_keeps_its_whole_history(format):
    before = Path(old(format)).read_bytes()
    history = query(STORE, "SELECT digest, task, label, time FROM decisions WHERE task NOTNULL")
    then = read_records(FIXTURES / f"format{format}/decided.csv")
    columns = list(then[0])[1:]
    for migrated in (False, True):
        run("review", ROOT / "examples/memes", "--export", "out.csv")
        now = read_records("out.csv")
        assert len(now) == len(then) and cells(now, columns) == cells(then, columns)
        assert (Path(STORE).read_bytes() == before) != migrated
        with reviewing(ROOT / "examples/memes") as page:
            rows = page.history()
    entries = [(x["case"], y["task"], y["label"], y["time"]) for x in rows for y in x["entries"]]
    assert sorted(entries) == sorted(history)
    with serving(str(ROOT / "examples/policy.toml"), decisions=STORE) as service:
        told = {event["meme"]: event["labels"] for event in service.feed()}
    in_force = {row["case"]: row["labels"] for row in rows if row["labels"]}
    assert {meme: labels for meme, labels in told.items() if labels} == in_force
    assert len(in_force) == {1: 12, 2: 13}[format]


def test_a_format_2_file_goes_on_where_it_was():
    old(2)
    with reviewing() as page:
        assert page.fetch("history")["reviewers"] == ["first", "platform", "second"]
        assert any(card["caption"] for card in page.call("grid/not-judged") + [page.next()])
        assert "skipping" in page.call("undo")["said"] and "Undone" in page.call("undo")["said"]


def test_format_1_decisions_hold_with_any_words_and_are_named_until_they_are_seen_again():
    old(1)
    with reviewing(labelled_folder("other", 2)) as page:
        assert any("lack 12 decided memes" in line for line in page.settled()["warnings"])
    with serving(str(ROOT / "examples/policy.toml"), decisions=STORE) as service:
        assert service.settled_label(example(2), text="supplied") == "hostile"
    with reviewing(ROOT / "examples/memes") as page:
        assert page.settled()["decided"] == 12
    with reviewing() as page:
        assert not any("of which no copy" in line for line in page.settled()["warnings"])


@pytest.fixture
def format_3(place):
    """For PostgreSQL, the file's tables and rows are put there as they are."""
    if not old(3) or place == STORE:
        return place
    source = sa.create_engine(f"sqlite:///{STORE}")
    target = sa.create_engine(place.replace("postgresql:", "postgresql+psycopg:"))
    (tables := sa.MetaData()).reflect(source)
    with source.connect() as reading, target.begin() as writing:
        for table in tables.tables.values():
            rows = [row._asdict() for row in reading.execute(table.select())]
            for column in table.c:
                column.type, column.server_default = column.type.as_generic(), None
            table.create(writing)
            if rows:
                writing.execute(table.insert(), rows)
    source.dispose(), target.dispose()
    return place


def test_format_3_keeps_every_posts_label_the_feed_and_the_checks(format_3):
    then = [x for x in read_records(FIXTURES / "format3/decided.csv") if x["url"] or x["source"]]
    columns = [column for column in then[0] if column != "image"]
    feed = json.loads((FIXTURES / "format3/feed.json").read_text())["decisions"]
    overview = records((FIXTURES / "format3/overview.csv").read_text("utf-8"))
    run("review", "--decisions", format_3, "--export", "out.csv")
    assert cells(read_records("out.csv"), columns) == cells(then, columns)
    write_files("memes", {f"0{n}.png": example(n) for n in (1, 2, 3, 4)})
    with (
        reviewing("memes", decisions=format_3) as page,
        serving(str(ROOT / "examples/policy.toml"), decisions=format_3) as service,
    ):
        assert service.feed() == feed
        assert len(now := page.table()) == len(then)
        assert cells(now, ["name", "tone", "note"]) == cells(then, ["name", "tone", "note"])
        assert page.table("overview.csv")[0]["missed_of"] == overview[0]["missed_of"]
        assert [x["undone"] for x in page.posts()["03"]["entries"]] == [False, True]
        (skipped,) = page.call("grid/skipped")
        assert (skipped["text"], page.settled()["undecided"]) == ("CORRECTED WORDS", 2)

        assert service.settled_label(example(5), post_id="3", caption="look who it is") == "hostile"
        assert service.settled_label(example(6), post_id="2") == "hostile"
        page.relabel(page.posts()["7"], "friendly", only_post=False)
        assert service.story(len(feed)) == [("change", "friendly", ["1", "2", "7", "9"])]


def test_known_follows_an_older_file_once_it_is_migrated():
    source = memehub.open_known(old(2), toolkit.known_tasks(STORE))
    first, *_ = source.changes()
    with reviewing() as page:
        page.call("erase", of=first)
        page.label(meme := page.next(), "hostile")
    changes = source.changes()
    assert changes[meme["case"]].labels == {"tone": "hostile"} and changes[first] is None


def test_a_newer_format_and_other_files_are_refused_untouched():
    with reviewing(policy="tone.toml"):
        pass
    query(STORE, "PRAGMA user_version = 99")
    query("other.sqlite", "CREATE TABLE theirs (x)")
    Path("notes.txt").write_text("not a database")
    causes = {STORE: "Upgrade", "other.sqlite": "another program", "notes.txt": "not a data"}
    for name, cause in causes.items():
        before = Path(name).read_bytes()
        with pytest.raises(memehub.UsageError, match=cause), reviewing(decisions=name):
            pass
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize("format", [1, 2, 3])
def test_one_command_copies_a_whole_history(format, place):
    shutil.move(old(format), "old.sqlite")
    assert "hunter2" not in run("copy-decisions", "old.sqlite", place).output
    seen = []
    for decisions in ("old.sqlite", place):
        with (
            serving(str(ROOT / "examples/policy.toml"), decisions=decisions) as service,
            reviewing(decisions=decisions) as page,
        ):
            seen.append((service.feed(), page.history(), page.table(), page.settled()["store"]))
            service.decide(copy(9), "friendly")
            assert len(service.feed()) == len(seen[-1][0]) + 1
    assert seen[0] == seen[1]
    assert "already holds" in run("copy-decisions", "old.sqlite", place, code=2).output
    with reviewing(decisions="another.sqlite", policy="tone.toml"):
        pass
    assert "cannot be merged" in run("copy-decisions", "another.sqlite", place, code=2).output
