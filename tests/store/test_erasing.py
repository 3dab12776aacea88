import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

import memehub
from helpers import ROOT, csv_bytes, encoded, labelled_folder, write_files
from memehub.toolkit import Cache, cache_folder
from store_helpers import STORE, copy, reviewing, serving, wait_for

SECRET = {"name": "SECRET.png", "url": "https://example.org/SECRET", "author": "SECRET author"}


def dump(place):
    """All that the database holds, its statistics too."""
    if not place.startswith("postgresql"):
        return Path(place).read_bytes()
    import psycopg

    with psycopg.connect(place) as db:
        tables = db.execute("SELECT tablename FROM pg_tables WHERE tablename LIKE 'memehub%'")
        names = [*(name for (name,) in tables), "pg_stats WHERE tablename LIKE 'memehub%'"]
        rows = [db.execute(f"SELECT t::text FROM (SELECT * FROM {x}) t").fetchall() for x in names]
    return repr(rows).encode()


def erase_all(page, row, **more):
    also = [card["case"] for card in page.call("copies", of=row["case"]) if card["sure"]]
    return page.call("erase", of=row["case"], also=also, **more)["said"]


def test_erasing_a_picture_leaves_nothing_of_it_under_any_caption(place, service, page):
    service.decide(copy(2), "kind", post_id="stays")
    service.decide(copy(1), "rude", post_id="1", caption="SECRET one", note="SECRET note", **SECRET)
    service.decide(copy(1, 1), "kind", post_id="2", caption="SECRET one", note="SECRET", **SECRET)
    service.send_file(copy(1), post_id="3", caption="SECRET two", **SECRET)
    service.send_file(copy(1, 2), post_id="4", caption="SECRET three", **SECRET)
    row = page.settled() and page.posts()["1"]
    page.call("text", of=row["case"], text="SECRET correction", seen=None)
    page.call("note", 204, of=row["case"], note="SECRET draft")
    if place.startswith("postgresql"):
        import psycopg

        with psycopg.connect(place, autocommit=True) as db:
            db.execute("ANALYZE")
    assert b"SECRET" in dump(place)
    page.call("undo")
    page.settled()
    assert "Erased 4 posts" in erase_all(page, row)
    assert list(page.posts()) == ["stays"] and not page.next()
    held = dump(place).lower()
    assert b"secret" not in held and "SECRET" not in repr(service.feed())
    assert copy(1)[100:200].lower() not in held and copy(1)[100:200].hex().encode() not in held
    erased = [post for kind, _, posts in service.story() if kind == "erasure" for post in posts]
    assert sorted(erased) == ["1", "2", "3", "4"]
    assert "cannot be undone" in page.call("undo", 400)["error"]["message"]
    assert service.settled_label(copy(1), post_id="5", caption="SECRET one") is None


def test_erasing_finds_copies_however_old_and_many(service, monkeypatch):
    monkeypatch.setattr("memehub_moderation.store.queries._MOST_LEARNED", 1)
    monkeypatch.setattr("memehub_known.index._NEAREST", 1)
    monkeypatch.setattr("memehub_known.index._NEWEST", 1)
    for n in range(4):
        service.decide(copy(1, n), "rude", post_id=str(n), caption=f"SECRET {n}")
    service.decide(copy(2), "kind", post_id="stays")
    with reviewing(policy="tone.toml") as page:
        assert "Erased 4 posts" in erase_all(page, page.history(text="SECRET")[-1])
        assert list(page.posts()) == ["stays"]
    assert b"secret" not in dump(STORE).lower()


def test_erasing_one_post_leaves_the_others_as_they_are(place, service, page):
    service.decide(copy(1), "rude", post_id="1", **SECRET)
    service.send_file(copy(1, 1), post_id="2", name="b.png")
    row = page.posts()["1"]
    assert "1 other post" in page.call("erase", of=row["case"], post=row["post"]["post"])["said"]
    assert [(x["post_id"], x["tone"], x["name"]) for x in page.table()] == [("2", "rude", "b")]
    assert service.story()[-1] == ("erasure", None, ["1"]) and b"secret" not in dump(place).lower()


def test_a_blocked_picture_is_unreadable_and_still_gets_its_label(place, service, page):
    original = Image.open(ROOT / "examples/memes/02.png").convert("RGB")
    data = encoded(original)
    service.send_file(data, post_id="1", caption="SECRET", text="SECRET words", **SECRET)
    meme = page.next()
    assert "which rule" in page.call("erase", 400, of=meme["case"], block=True)["error"]["message"]
    page.call("erase", of=meme["case"], block=True, labels={"tone": "rude"})
    assert service.settled_label(data, post_id="2", caption="SECRET again") == "rude"
    (near,) = service.send_file(encoded(original, "JPEG"), post_id="3")
    assert near["tasks"]["tone"]["needs_review"] and near["match"]["labels"] == {"tone": "rude"}
    assert service.story()[-1] == ("repost", "rude", ["2"]) and b"secret" not in dump(place).lower()
    (row,) = page.history()
    assert row["blocked"] and page.get(f"api/picture/{row['case']}").status_code == 404
    assert [x["post_id"] for x in page.table("take-down.csv")] == ["2"]
    page.call("erase", of=row["case"])
    assert service.settled_label(data, post_id="4") is None


def test_an_erased_file_stays_gone_but_a_new_message_with_it_is_offered():
    def export(*post_ids):
        table = csv_bytes([["image", "post_id"], *(["a.png", x] for x in post_ids)])
        return write_files("chat", {"a.png": copy(1), "posts.csv": table})

    write_files("in", {"a.png": copy(1)})
    with reviewing("in", export("1"), policy="tone.toml") as page:
        assert "in/a.png" in page.call("erase", of=page.next()["case"])["said"]
        assert any("Erased here" in line for line in page.settled()["warnings"])
    with reviewing("in", export("1", "2")) as page:
        assert [post["post_id"] for post in page.next()["posts"]] == ["2"]


def test_erased_spot_checks_wait_no_longer(page):
    with serving("tone.toml", decisions=STORE, spot_check=1) as service:
        service.send_file(copy(1))
    assert page.fetch("overview")["weeks"][0]["waiting"] == 1
    page.call("erase", of=page.next()["case"])
    assert page.fetch("overview")["weeks"][0]["waiting"] == 0


def cached_readings():
    with closing(sqlite3.connect(cache_folder() / "cache.sqlite")) as db:
        return db.execute("SELECT key FROM results WHERE space LIKE 'text/%'").fetchall()


def test_erasing_clears_the_cache_of_copies_that_were_encoded_anew(cold_cache, monkeypatch):
    monkeypatch.setattr("memehub_moderation.store.copies._UNCHANGED_BYTES", 0)
    original = Image.open(ROOT / "examples/memes/02.png").convert("RGB")
    with serving("tone.toml", decisions=STORE) as service:
        service.send_file(encoded(original), post_id="1")
        service.send_file(encoded(original, "JPEG"), post_id="2")
    with reviewing() as page:
        assert "Erased 2 posts" in page.call("erase", of=page.next()["case"])["said"]
        wait_for(lambda: not page.session._cleaner.pending())
    assert not cached_readings()


def test_erasing_clears_the_cache_after_a_backup_was_restored(cold_cache):
    with serving("tone.toml", decisions=STORE) as service:
        service.send_file(copy(1))
    backup = Path(STORE).read_bytes()
    for _ in range(2):
        Path(STORE).write_bytes(backup)
        with reviewing() as page:
            assert cached_readings()
            page.call("erase", of=page.next()["case"])
            assert not cached_readings()
            wait_for(lambda: not page.session._cleaner.pending())


def saved_model():
    return b"".join(x.read_bytes() for x in Path("memehub-model").rglob("*") if x.is_file())


@pytest.mark.parametrize("memes", [12, 4])
def test_erasing_reaches_the_model_that_the_page_saved(memes):
    table = [
        ["image", "text"],
        *([f"{n}.png", f"{'fool' * (n % 2)} word{n}x"] for n in range(memes)),
    ]
    with reviewing(labelled_folder("in", memes, table=table), policy="tone.toml") as page:
        page.label_many(memes)
        page.call("retrain")
        page.settled()
        assert b"word1x" in saved_model()
        said = page.call("erase", of=page.history(text="word1x")[0]["case"])["said"]
        state = page.settled()
    assert "trained anew" in said and b"word1x" not in saved_model()
    if memes == 4:  # too few are left to train on
        assert not state["trained"] and "is deleted" in state["alerts"][0]
    else:
        assert memehub.load("memehub-model").meta.memes == 11


@pytest.mark.slow
def test_the_cache_is_cleared_later_if_it_cannot_be_now(cold_cache, monkeypatch):
    def cached():
        with closing(sqlite3.connect(cache_folder() / "cache.sqlite")) as db:
            rows = db.execute("SELECT space, key FROM results WHERE space NOT LIKE 'erasures%'")
            return set(rows)

    def full_disk(*_):
        raise OSError("the disk is full")

    def decide(text):
        memehub.testing.draw_meme(text).save(Path("in", f"{len(text)}.png"))
        table = [
            ["image", "caption"],
            *([x.name, f"by {x.stem}"] for x in Path("in").glob("*.png")),
        ]
        write_files("in", {"posts.csv": csv_bytes(table)})
        with reviewing("in", policy="tone.toml", reader="rapidocr") as page:
            page.label(meme := page.next(), "rude")
            page.settled()
        with reviewing("in", reader="rapidocr", decisions=STORE) as page:
            page.session.retrainer.repost_rule.fingerprint()  # which indexes what was decided
        return meme["case"]

    Path("in").mkdir()
    decide("THIS ONE STAYS")
    before, case = cached(), decide("PRIVATE WORDS HERE")
    assert len(cached() - before) >= 3
    with monkeypatch.context() as patch, reviewing("in", reader="rapidocr") as page:
        patch.setattr(Cache, "erase", full_disk)
        page.call("erase", of=case)
        wait_for(lambda: "the disk is full" in str(page.call("state")["alerts"]))
    with reviewing("in", reader="rapidocr"):
        wait_for(lambda: cached() <= before)
    assert b"PRIVATE" not in (cache_folder() / "cache.sqlite").read_bytes()
