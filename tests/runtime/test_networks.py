import subprocess
import sys

import pytest

import memehub
from memehub_ocr_readers import runtime

FIRST_USE = """
import sys, threading
import memehub
from memehub import testing

reader, start, texts = memehub.create_reader("rapidocr"), threading.Barrier(6), []

def read(image):
    start.wait(60)
    texts.append(reader.read([image])[0].text)

sys.setswitchinterval(1e-5)
threads = [threading.Thread(target=read, args=[testing.draw_meme("HELLO")]) for _ in range(6)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join(60)
print(*texts)
"""


@pytest.mark.slow
def test_threads_may_race_to_the_first_reading():
    printed = subprocess.check_output([sys.executable, "-c", FIRST_USE], text=True, timeout=120)
    assert printed.split() == ["HELLO"] * 6


def test_a_readers_fingerprint_includes_the_precision(monkeypatch):
    found = set()
    for precision in ("f32", "bf16"):
        monkeypatch.setattr(runtime, "precision", lambda own=precision: own)
        found.add(memehub.create_reader("rapidocr").fingerprint())
    assert len(found) == 2
