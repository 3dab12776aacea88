"""In a browser: from no labels to a served model, its spot checks and a broken limit."""

import hashlib
import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest

import memehub
from helpers import csv_bytes, listening, picture, write_files
from memehub_moderation.service.app import create_app
from memehub_moderation.service.deployment import Deployment
from memehub_moderation.store.store import Store
from review_page import PATIENCE, Tab, reviewing, wait_for

pytestmark = pytest.mark.system
MODEL = Path("memehub-model")


def words(number, rude):
    return f"{'you fool' if rude else 'so lovely'} {hashlib.sha256(bytes(number)).hexdigest()[:30]}"


@contextmanager
def serving():
    with closing(Store("memehub-review.sqlite")) as store:
        deployment = Deployment(lambda: memehub.load(MODEL), [MODEL], store, reader="silent")
        (watcher := threading.Thread(target=deployment.run, daemon=True)).start()
        try:
            with (
                listening(create_app(deployment, None, 64, 10**9, 1.0)) as url,
                httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE) as client,
            ):
                wait_for(lambda: client.get("ready").is_success)
                yield client
        finally:
            deployment.stop()
            watcher.join(30)


def post(client, number):
    """Harm of a new kind, which looks like the harmless memes that the model learned from."""
    url = f"https://forum.example/{number}" if number % 2 else "javascript:alert(1)"
    form = {"text": words(number, False), "post_id": f"p{number}", "url": url}
    answer = client.post("v1/classify", data=form, files={"files": picture(1, number)})
    return answer.raise_for_status().json()[0]["tasks"]["tone"]


def test_from_no_labels_to_a_served_model_and_a_broken_limit(browser):
    table = [["image", "text"], *([f"{n}.png", words(n, n % 2 == 0)] for n in range(130))]
    files = {f"{n}.png": picture(n % 2, n) for n in range(130)}
    folder = write_files("in", files | {"texts.csv": csv_bytes(table)})
    with reviewing(folder, policy="tone.toml") as page:
        tab = Tab(browser, page.url)
        tab.shows("tasks", "not judged")
        tab.click("Not judged: 130")
        wait_for(lambda: len(tab.all("#grid input")) == 48)
        browser.back()
        for done in range(1, 4):
            tab.decide(done)
        tab.shows("remaining", r"Probably \d+ to \d+ harmful memes are left.*in 3 memes")
        tab.shows("needs", r"To clear memes with no review, a model needs at least \d+ more")
        page.label_many(130)
        tab.press("s", "t")
        tab.shows("model", "Trained on 130.*decides some memes with no review")

        with serving() as client:
            answers = [post(client, number) for number in range(200, 214)]
            assert sum(not answer["needs_review"] for answer in answers) >= 10
            tab.shows("progress", "^130 of 144 decided$")
            links = set()
            for done in range(131, 145):
                tab.see()
                tab.shows("posted", r"Post p\d+")
                assert not re.search("spot|unsure", tab["meme"].text)
                links |= {link.get_attribute("protocol") for link in tab.all("#posted a")}
                tab.press("2")
                tab.shows("progress", f"^{done} of")
            assert links == {"https:"}
            tab.shows("alerts", "no longer clears memes")
            wait_for(lambda: "broken limit" in str(post(client, 300)))
        tab["open-overview"].click()
        tab.shows("weeks", r"\d+ of 14")
        export = page.get(tab["#overview-view a"].get_attribute("href")).text
        assert len(export.splitlines()) == 2


@pytest.mark.slow
def test_review_may_start_before_the_service(browser, sure_model):
    command = [sys.executable, "-m", "memehub", "review", "--decisions=later.sqlite", "--port=0"]
    with (
        open("log", "w") as log,
        subprocess.Popen([*command, "--no-open"], stderr=log) as process,
    ):
        try:
            browser.get(wait_for(lambda: re.search(r"http\S+", Path("log").read_text()))[0])
            wait_for(lambda: "Waiting for memehub serve" in browser.page_source)
            with closing(Store("later.sqlite")) as store:
                store.add_tasks(memehub.load(sure_model).tasks)
            wait_for(lambda: "Nothing is left to decide" in browser.page_source)
        finally:
            process.kill()
