"""In a browser: from no labels to a served model, its spot checks and a broken limit."""

import hashlib
import itertools
import re
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import csv_bytes, picture, write_files
from review_page import Tab, wait_for
from store_helpers import STORE, reviewing, serving

pytestmark = pytest.mark.system
MODEL = Path("memehub-model")


def words(number, rude):
    return f"{'you fool' if rude else 'so lovely'} {hashlib.sha256(bytes(number)).hexdigest()[:30]}"


def post(client, number):
    """Harm of a new kind, which looks like the harmless memes that the model learned from."""
    url = f"https://forum.example/{number}" if number % 2 else "javascript:alert(1)"
    form = {"text": words(number, False), "post_id": f"p{number}", "url": url}
    return client.send_file(picture(1, number), **form)[0]["tasks"]["tone"]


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
        tab.shows("model", r"To clear memes with no review, a model needs at least \d+ more")
        page.label_many(130)
        tab.press("s", "t")
        tab.shows("model", "Trained on 130")
        tab.shows("automation", "decides some memes with no review")

        with serving(MODEL, decisions=STORE, spot_check=1) as client:
            sent = cleared = 0
            while cleared < 10:
                cleared += not post(client, 200 + sent)["needs_review"]
                assert (sent := sent + 1) < 40
            tab.shows("progress", f"^130 of {130 + sent} decided$")
            links = set()
            for done in range(131, 131 + sent):
                tab.see()
                tab.shows("posted", "^forum.example|^javascript")
                assert not re.search("spot|unsure", tab["meme"].text)
                links |= {link.get_attribute("protocol") for link in tab.all("#posted a")}
                tab.press("2")
                tab.shows("progress", f"^{done} of")
            assert links == {"https:"}
            tab.shows("alerts", "no longer clears memes")
            later = itertools.count(300)
            wait_for(lambda: "broken limit" in str(post(client, next(later))))
        tab["open-overview"].click()
        tab.shows("weeks", f"10 of {sent}")
        tab.shows("limits", r"limit 10%\).*broken")
        export = page.get(tab["#overview-csv"].get_attribute("href")).text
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
            with serving(sure_model, decisions="later.sqlite"):
                wait_for(lambda: "Nothing is left to decide" in browser.page_source)
        finally:
            process.kill()
