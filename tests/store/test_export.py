import csv
import io
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import memehub
from helpers import encoded, picture, run, write_files
from memehub.datasets.dataset import memes_of
from memehub.datasets.formats import writers
from memehub.datasets.formats.tables import read_tables
from memehub.datasets.options import DataOptions
from memehub.media.files import disk_file
from memehub.registry.sources import open_inputs
from memehub.runtime.files import cache_folder
from memehub_moderation.store import export
from memehub_moderation.store.errors import ConflictError
from memehub_moderation.store.records import Arrival, Change, Copy, Post
from memehub_moderation.store.store import Store
from store_helpers import ANN, BOB, TONE, arrival, change, key, meme, repost


@pytest.fixture
def reviewed():
    """A decided meme, its identical copy and its repost; an undecided one; and two posts."""
    files = {f"{n}.png": picture(n % 3, n) for n in (1, 2, 3)} | {"again.png": picture(1, 1)}
    write_files("memes", files)
    store = Store("x.sqlite")
    store.set_tasks([TONE])
    first = change(1, "rude")._replace(posts=[Post("1", path="memes/1.png")])
    store.decide([first], ANN, note="=why")
    store.correct(key(1), "- a dash", None, ANN)
    store.arrive([Arrival(key(2), Post("2.png", path="memes/2.png"), repost_of=key(1))])
    store.decide([change(4, "kind")], BOB)
    store.arrive([repost(5, of=4)])
    store.mark_whole([key(1), key(2)])
    return store


@pytest.fixture
def export_to(sure_model):
    options = "--decisions", "x.sqlite", "--model", sure_model, "--reader", "silent"
    return lambda path, *inputs: run("review", *inputs, *options, "--export", path).output


def table(path, *columns):
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return sorted(tuple(row[column] for column in columns) for row in csv.DictReader(stream))


@pytest.mark.parametrize("inputs", [["memes"], []])
def test_the_export_has_a_row_for_every_file_and_post(reviewed, export_to, inputs):
    if not inputs:
        reviewed.arrive([Arrival(key(1), Post("again.png", path="memes/again.png"))])
    said = export_to("out.csv", *inputs)
    assert ("1 file with no decision: 3.png" in said) == bool(inputs)
    assert table(
        "out.csv", "name", "post_id", "tone", "reviewer", "repost_of", "representative"
    ) == [
        ("1.png", "", "rude", "ann", "", "yes"),
        ("2.png", "", "rude", "ann", "1.png", "no"),
        ("4.png", "post 4", "kind", "bob", "", "no"),
        ("5.png", "post 5", "kind", "bob", "4.png", "no"),
        ("again.png", "", "rude", "ann", "", "no"),
    ]
    assert all(Path(image).is_file() and time for image, time in table("out.csv", "image", "time"))
    (dataset,) = open_inputs("out.csv", "train", DataOptions())
    assert list(dataset.labels) == ["tone"] and sum(dataset.representative) == 1
    assert dataset.memes[0].text == "- a dash" and not any(x.error for x in dataset.memes)


def test_the_export_finds_a_repost_that_no_page_has_seen(reviewed, export_to):
    reviewed.decide([change(6, "rude")._replace(copy=Copy.of(meme(6), ""))], BOB)
    write_files("memes", {"new.bmp": encoded(Image.open(io.BytesIO(picture(0, 6))), "BMP")})
    before = Path("x.sqlite").read_bytes()
    assert "1 file with no decision: 3.png" in export_to("out.csv", "memes")
    rows = table("out.csv", "source", "tone", "reviewer", "repost_of")
    assert ("memes/new.bmp", "rude", "bob", "6.png") in rows
    assert Path("x.sqlite").read_bytes() == before


def test_a_renamed_file_is_exported_once(reviewed, export_to):
    Path("memes/1.png").rename("memes/moved.png")
    export_to("out.csv", "memes")
    sources = [source for (source,) in table("out.csv", "source")]
    assert "memes/moved.png" in sources and "memes/1.png" not in sources


def test_a_download_names_no_file_that_never_was(reviewed):
    export.export_table(reviewed, [], Path("out.csv"), copies=False)
    assert table("out.csv", "image") == [("4.png",), ("5.png",), ("memes/1.png",), ("memes/2.png",)]


@pytest.mark.parametrize("inputs", [["memes"], []])
def test_a_file_that_another_meme_replaced_is_not_given_as_the_source(reviewed, export_to, inputs):
    Path("memes/1.png").write_bytes(picture(0, 9))
    export_to("out.csv", *inputs)
    sources = [source for (source,) in table("out.csv", "source")]
    assert "memes/2.png" in sources and "memes/1.png" not in sources


def test_a_zip_holds_each_picture_once(reviewed, export_to):
    export_to("out.zip", "memes")
    (dataset,) = open_inputs("out.zip", "train", DataOptions())
    assert len(dataset.memes) == 5 and all(x.read() for x in dataset.memes)
    assert len(zipfile.ZipFile("out.zip").namelist()) == 3 + 1


def test_exporting_into_the_reviewed_folder_changes_nothing_in_it(reviewed, export_to):
    def under_review():
        memes = memes_of(export.open_for_review(["memes"], DataOptions()))
        return [(x.id, reviewed.key(x)) for x in memes]

    before = under_review()
    for _ in range(2):
        export_to("memes/out.csv", "memes")
        assert under_review() == before


@given(st.text("'-=+@ a1\t", min_size=1).filter(lambda text: text == text.strip()))
def test_a_text_comes_back_from_a_csv_without_its_guard(text):
    writers.write_table(Path("t.csv"), ["image", "text"], [["1.png", text]])
    assert read_tables(disk_file(Path("t.csv")), "utf-8")[0].columns["text"] == [text]


def test_an_erased_meme_leaves_no_trace_and_stays_gone(place, store):
    secret = meme(1, id="SECRET.png", context="SECRET caption")
    digest, post = store.key(secret), Post("SECRET.png", "17", "https://example.org/SECRET")
    copy = Copy.of(secret, "SECRET words")
    store.decide([Change(digest, "tone", "rude", None, copy, [post])], ANN, note="SECRET note")
    store.correct(digest, "SECRET correction", None, ANN)
    store.arrive([Arrival(key(2), Post("2.png", "18"), repost_of=digest), arrival(1)])
    assert store.copies(digest) == [key(2), key(1)]
    store.erase([digest, key(1)], ANN)

    again = Store(place)
    again.arrive([Arrival(digest, Post("SECRET.png", path="memes/SECRET.png"))])
    with pytest.raises(ConflictError, match="erased"):
        again.decide([Change(digest, "tone", "rude", None, copy)], BOB)
    record = again.record(digest)
    assert record.erased and not (record.entries or record.kept or again.record(key(2)).repost_of)
    assert "SECRET" not in repr(again.feed()) and not again.find_posts("SECRET")
    assert [x.post_id for x in again.feed()[2].posts] == ["17", "18"]
    if not store.database.is_server:
        store.close(), again.close()
        assert not any(x in Path(place).read_bytes() for x in (b"SECRET", copy.picture[100:200]))


@pytest.mark.slow
@pytest.mark.parametrize("elsewhere", [False, True])
def test_an_erasure_reaches_the_cache_of_every_machine(model, cold_cache, monkeypatch, elsewhere):
    def cached():
        with closing(sqlite3.connect(cache_folder() / "cache.sqlite")) as db:
            return set(db.execute("SELECT space, key FROM results"))

    def classify(n, text):
        memehub.testing.draw_meme(text).save(path := Path(f"{n}.png"))
        made = memehub.Meme(path.name, disk_file(path), context=f"caption {n}")
        (row,) = memehub.classify([made], model, reader="rapidocr", known=["x.sqlite"])
        list(memehub.classify([made], reader="rapidocr"))
        copy = Copy.of(made, row.lettering)
        store.decide([Change(store.key(made), "tone", "rude", None, copy)], ANN)
        list(memehub.classify([made], model, reader="rapidocr", known=["x.sqlite"]))
        return store.key(made)

    store = Store("x.sqlite")
    classify(1, "THIS ONE STAYS")
    before = cached()
    digest = classify(2, "PRIVATE WORDS HERE")
    source = memehub.open_known("x.sqlite", [TONE])
    assert len(cached() - before) >= 5
    with monkeypatch.context() as patch:
        if elsewhere:
            patch.setenv("MEMEHUB_CACHE", "another")
        store.erase(digest)
    if elsewhere:
        source.changes()
    assert cached() == before
    assert b"PRIVATE" not in (cache_folder() / "cache.sqlite").read_bytes()
