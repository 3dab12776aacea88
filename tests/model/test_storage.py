import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import QUICK, Silent, Uniform, labelled_folder, rows, run, write_files
from memehub.features.cache import Cache
from memehub.testing import ToyEncoder

WRITER = """
import itertools, sys
from memehub.features.cache import Cache
cache = Cache()
for n in itertools.islice(itertools.count(), int(sys.argv[2])):
    cache.put(sys.argv[1], {f"{n}/{i}": bytes([n % 256]) * 3000 for i in range(4)})
    print(n, flush=True)
"""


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


def test_the_cache_survives_a_second_writer_and_a_kill(cold_cache):
    def start(space, batches):
        command = [sys.executable, "-c", WRITER, space, str(batches)]
        return subprocess.Popen(command, stdout=subprocess.PIPE)

    with start("killed", 10**9) as killed, start("whole", 50) as whole:
        for _ in range(20):
            killed.stdout.readline()
        killed.kill()
        assert whole.wait() == 0
    keys = [f"{n}/{i}" for n in range(2000) for i in range(4)]
    assert len(Cache().get("whole", keys)) == 200
    kept = Cache().get("killed", keys)
    assert len(kept) >= 80 and len(kept) % 4 == 0
    assert all(value == bytes([int(key[:-2]) % 256]) * 3000 for key, value in kept.items())


def test_a_model_holds_plain_data_and_a_format_number(model):
    assert {path.suffix for path in model.rglob("*.*")} == {".json", ".npz"}
    assert json.loads((model / "meta.json").read_text())["format"] == 2


def test_a_folder_that_is_not_a_model_is_never_replaced(dataset):
    write_files("mine", {"meta.json": b"{}"})
    assert "not a memehub model" in run("train", dataset, *QUICK, "-o", "mine", code=5).stderr
    assert Path("mine/meta.json").read_bytes() == b"{}"


def test_a_failed_save_keeps_the_old_model(dataset, model, install):
    class Pickler(Uniform):
        def save(self, folder):
            (folder / "state.pkl").touch()

    install(experts=[Pickler])
    shutil.copytree(model, "memehub-model")
    run("train", dataset, "--encoder", "toy", "--experts", "uniform", code=5)
    assert "clip_tfidf" in rows(run("classify", dataset))[0]["tasks"]["tone"]["experts"]


def test_another_encoder_is_an_error(dataset, model, monkeypatch):
    monkeypatch.setattr(ToyEncoder, "fingerprint", lambda self: "retrained")
    assert "differs" in run("classify", dataset, "--model", model, code=5).stderr


@pytest.mark.parametrize("victim", ["meta.json", "held_out.npz", "clip_tfidf/learned.npz"])
def test_a_damaged_model_is_refused(dataset, model, victim):
    shutil.copytree(model, "memehub-model")
    Path("memehub-model", victim).write_bytes(b"PK")
    assert "Error" in run("classify", dataset, code=5).stderr
