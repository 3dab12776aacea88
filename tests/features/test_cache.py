import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from helpers import (
    Silent,
    labelled_folder,
    rows,
    run,
)
from memehub.features.cache import Cache
from memehub.testing import ToyEncoder, sample

WRITER = """
import itertools, sys
from memehub.features.cache import Cache
cache = Cache()
for n in itertools.islice(itertools.count(), int(sys.argv[2])):
    cache.put(sys.argv[1], {f"{n}/{i}": bytes([n % 256]) * 3000 for i in range(4)})
    print(n, flush=True)
"""


@pytest.mark.slow
def test_each_meme_is_read_and_embedded_once(install, cold_cache):
    seen = {"read": 0, "embedded": 0}

    class Reader(Silent):
        name = "counting"

        def read(self, images):
            seen["read"] += len(images)
            return super().read(images)

    class Encoder(ToyEncoder):
        name = "counting"

        def embed_images(self, images):
            seen["embedded"] += len(images)
            return super().embed_images(images)

    install(readers=[Reader], encoders=[Encoder])
    options = ["--reader", "counting", "--encoder", "counting"]
    run("train", labelled_folder("data"), *options)
    assert seen == {"read": 0, "embedded": 48}
    run("train", "data", *options, "--text-column", "none")
    shutil.copytree("data/images", "renamed")
    run("classify", "renamed")
    assert seen == {"read": 48, "embedded": 48}


@pytest.mark.slow
def test_the_cache_survives_a_second_writer_and_a_kill(cold_cache):
    def start(space, batches):
        command = [sys.executable, "-c", WRITER, space, str(batches)]
        return subprocess.Popen(command, stdout=subprocess.PIPE)

    with start("killed", 10**9) as killed, start("whole", 50) as whole:
        for _ in range(20):
            killed.stdout.readline()
        killed.kill()
        assert whole.wait(120) == 0
    keys = [f"{n}/{i}" for n in range(2000) for i in range(4)]
    assert len(Cache().get("whole", keys)) == 200
    kept = Cache().get("killed", keys)
    assert len(kept) >= 80 and len(kept) % 4 == 0
    assert all(value == bytes([int(key[:-2]) % 256]) * 3000 for key, value in kept.items())


def test_precision_is_part_of_the_key(dataset, model, monkeypatch):
    embedded, embed = [], ToyEncoder.embed_images
    monkeypatch.setattr(ToyEncoder, "embed_images", lambda *x: embedded.extend(x[1]) or embed(*x))
    run("classify", dataset, "--model", model)
    embedded.clear()
    monkeypatch.setattr(ToyEncoder, "precision", lambda self: "int4")
    run("classify", dataset, "--model", model)
    assert len(embedded) == 48


def test_a_batch_of_new_memes_is_one_commit(model, cold_cache):
    run(
        "classify",
        labelled_folder("new", 32, 300) / "images",
        "--model",
        model,
        "--reader",
        "silent",
    )
    commits = int.from_bytes(Path("cold/cache.sqlite").read_bytes()[24:28])  # SQLite's own count
    assert 2 <= commits <= 6


def test_the_oldest_entries_make_room(cold_cache, monkeypatch):
    monkeypatch.setenv("MEMEHUB_CACHE_SIZE", "500kB")
    cache = Cache()
    for batch in range(30):
        cache.put("space", {f"{batch}/{n}": bytes(3000) for n in range(20)})
    assert set(Cache().get("space", ["0/0", "29/0"])) == {"29/0"}
    assert Path("cold/cache.sqlite").stat().st_size < 650_000


@pytest.mark.parametrize("fault", ["damaged", "damaged values", "not a folder", "full"])
def test_a_faulty_cache_does_not_end_a_run(dataset, model, cold_cache, fault, monkeypatch):
    expected = rows(run("classify", dataset, "--model", model))
    path = Path("cold/cache.sqlite")
    if fault == "damaged":
        path.write_bytes(path.read_bytes()[:4096] + b"\xff" * 50_000)
    elif fault == "damaged values":
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("UPDATE results SET value = randomblob(length(value))")
    elif fault == "not a folder":
        monkeypatch.setenv("MEMEHUB_CACHE", str(path / "below"))
    else:
        path.unlink()
        connect = sqlite3.connect

        def small(*arguments, **options):
            (db := connect(*arguments, **options)).execute("PRAGMA max_page_count = 4")
            return db

        monkeypatch.setattr(sqlite3, "connect", small)
    result = run("classify", dataset, "--model", model)
    assert rows(result) == expected
    assert result.stderr.count("The cache at") == (fault != "damaged values")


def test_erasing_takes_saved_and_unsaved_results_or_else_raises(cold_cache, monkeypatch):
    monkeypatch.setattr("memehub.features.cache._SECONDS_LOCKED", 0)
    cache = Cache()
    cache.put("text", {"gone": b"1", "kept": b"2"})
    with closing(sqlite3.connect("cold/cache.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(OSError, match="locked"):
            cache.erase(["gone"])
    with cache.batch():
        cache.put("image", {"gone/0": b"3"})
        assert cache.erase(["gone"]) == {("text", "gone"): b"1", ("image", "gone/0"): b"3"}
    assert Cache().get("text", ["gone", "kept"]) == {"kept": b"2"}
    assert not Cache().get("image", ["gone/0"])


def test_an_expert_can_cache_its_own_results():
    memes, asked = sample(12)[0], []

    def lengths(part):
        asked.extend(part.texts())
        return [None if "fool" in text else np.array([len(text)]) for text in part.texts()]

    first = memes.cached("lengths", lengths, picture=False)
    assert sorted(asked) == sorted(set(memes.texts()))
    asked.clear()
    assert memes.cached("lengths", lengths, picture=False) == first
    assert asked == ["go away you fool"]
