import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

import memehub
from helpers import write_files
from memehub import toolkit

KILLED = """
import os, pathlib
from memehub import toolkit
with toolkit.atomic_write(pathlib.Path("out")) as partial:
    partial.write_text("half")
    os._exit(0)
"""


def test_what_a_killed_write_left_is_removed_but_a_running_one_is_not():
    subprocess.run([sys.executable, "-c", KILLED], check=True, timeout=60)
    assert len(os.listdir()) == 1
    with toolkit.atomic_write(Path("out")) as slow:
        slow.write_text("slow")
        with toolkit.atomic_write(Path("out")) as quick:
            quick.write_text("quick")
    assert os.listdir() == ["out"] and Path("out").read_text() == "slow"


@pytest.mark.parametrize(("asked", "used"), [("", 8), ("2", 2), ("64", 8), ("0", 8), ("2,1", 8)])
def test_threads_keep_within_the_cores_allowed_and_asked_for(asked, used, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert toolkit.threads() == used


WHOLE = {
    "config.json": b'{"text_config": {}, "vision_config": {}}',
    "model-00001-of-00002.safetensors": b"",
    "model-00002-of-00002.safetensors": b"",
    "tokenizer.json": b"",
    "tokenizer_config.json": b"",
    "preprocessor_config.json": b"",
}


@pytest.mark.parametrize("lacking", WHOLE)
def test_a_model_that_lacks_a_file_is_not_taken_as_whole(lacking, monkeypatch):
    files = {name: data for name, data in WHOLE.items() if name != lacking}
    with pytest.raises(memehub.MissingComponentError, match="lacks"):
        memehub.pretrained_folder(str(write_files("local", files)))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", os.path.abspath("hub"))
    write_files("hub/models--a--b", {"refs/main": b"1" * 40})
    snapshot = write_files(f"hub/models--a--b/snapshots/{'1' * 40}", files)
    assert memehub.Download("a/b").find() is None
    write_files(snapshot, WHOLE)
    assert memehub.Download("a/b").pinned() == f"a/b@{'1' * 40}"
    assert memehub.Download(f"a/b@{'2' * 40}").find() is None


@pytest.mark.slow
def test_a_download_shows_its_megabytes_as_they_come(monkeypatch):
    totals, steps = [], []

    def display(description, total):
        totals.append(total)
        return nullcontext(steps.append)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", os.path.abspath("hub"))
    token = toolkit.progress.display.set(display)
    try:
        memehub.pretrained_folder("sentence-transformers/all-MiniLM-L6-v2")
    finally:
        toolkit.progress.display.reset(token)
    assert 80 < totals[0] < 100 and abs(sum(steps) - totals[0]) <= 1 and max(steps) < 80
