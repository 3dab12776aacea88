import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

import memehub
from helpers import QUICK, ROOT, labelled_folder, picture, run, wait_for
from memehub_moderation.service import app


@pytest.fixture(autouse=True)
def _look_often(monkeypatch):
    monkeypatch.setattr(app, "_SECONDS_BETWEEN_UPDATES", 0.05)


def classify(client, data=None):
    answer = client.post("v1/classify", files={"files": ("a.png", data or picture(0, 1))})
    return answer.raise_for_status().json()[0]


def test_a_new_model_is_taken_up_with_no_failed_request_and_a_bad_one_is_refused(serve, dataset):
    run("train", dataset, *QUICK, "-o", "model")
    client, done, seen = serve("model"), threading.Event(), set()
    first = client.get("health").json()["model"]

    def keep_asking():
        while not done.wait(0.02):
            seen.add(classify(client)["model"])

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            wait_for(lambda: first in seen)
            memehub.train(dataset, encoder="toy", experts=["precedents"], output="model")
            second = memehub.Classifier(memehub.load("model"), reader="silent").model_id
            wait_for(lambda: second in seen)
            Path("model/precedents/learned.npz").write_bytes(b"damaged")
            assert wait_for(lambda: client.get("health").json()["refused"]) == "ModelError"
        finally:
            done.set()
        asking.result(60)
    assert seen == {first, second} and classify(client)["model"] == second


def test_a_changed_source_of_known_memes_is_taken_up(serve, sure_model):
    client = serve(sure_model, known=[labelled_folder("known", 3)])
    assert "match" not in classify(client, picture(4 % 3, 4))
    labelled_folder("known", 5)
    assert wait_for(lambda: classify(client, picture(4 % 3, 4)).get("match"))["id"] == "4.png"


@pytest.mark.slow
def test_sighup_reloads_and_does_not_kill():
    shutil.copytree(ROOT / "tests/fixtures/format1/model", "memehub-model")
    command = [sys.executable, "-m", "memehub", "serve", "--port", "0"]
    with open("log", "w") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            url = wait_for(lambda: re.search(r"http\S+", Path("log").read_text()), 180)[0]
            with httpx.Client(base_url=url, trust_env=False, timeout=180) as client:
                wait_for(lambda: client.get("ready").is_success, 180)
                process.send_signal(signal.SIGHUP)
                wait_for(lambda: 'updates_total{result="applied"} 1' in client.get("metrics").text)
                assert classify(client)["model"] == memehub.load("memehub-model").id
        finally:
            process.kill()
