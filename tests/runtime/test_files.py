import os
import subprocess
import sys
from pathlib import Path

import pytest

import memehub
from helpers import write_files
from memehub import toolkit
from memehub.runtime import devices
from memehub.runtime.devices import threads

KILLED = """
import memehub, os, pathlib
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


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": b"100000 100000\n"},
        {"cpu/cpu.cfs_quota_us": b"50000\n", "cpu/cpu.cfs_period_us": b"100000\n"},
    ],
)
def test_a_containers_cpu_quota_is_respected(files, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    monkeypatch.setattr(devices, "_CGROUP", write_files("limited", files))
    assert threads() == 1
    monkeypatch.setattr(devices, "_CGROUP", write_files("free", {"cpu.max": b"max 100000"}))
    assert threads() == 8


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
