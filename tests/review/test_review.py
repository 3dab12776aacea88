import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common import TimeoutException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

import memehub
from helpers import ROOT, labelled_folder, read_csv, run
from memehub.datasets.dataset import memes_of
from memehub.datasets.inputs import open_inputs
from memehub.review.session import ReviewSession
from memehub.review.store import Store

HTML = '<img src=x onerror="document.title=1"><b>bold</b>'


@pytest.fixture
def browser():
    driver = shutil.which("chromedriver")
    assert driver, "this test needs Chromium and its driver: apt install chromium chromium-driver"
    options = webdriver.ChromeOptions()
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "no-proxy-server"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as own:
        yield own


@contextmanager
def reviewing(*arguments):
    command = [sys.executable, "-m", "memehub", "review", *arguments, "--port", "0", "--no-open"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(m[0] for line in process.stderr if (m := re.search(r"http\S+", line)))
        finally:
            process.kill()


def test_a_sitting_by_keyboard_survives_a_kill_and_renaming(browser):
    shutil.copytree(ROOT / "examples/memes", "memes")
    truth = {Path(image).stem: tone for image, tone in read_csv(ROOT / "examples/labels.csv")}

    def element(name):
        return browser.find_element("id", name)

    def press(*keys, until, showing):
        ActionChains(browser).send_keys(*keys).perform()
        try:
            WebDriverWait(browser, 180, 0.2).until(
                lambda _: re.search(showing, element(until).text)
            )
        except TimeoutException:
            pytest.fail(f"no {showing} in: {browser.find_element('tag name', 'body').text}")

    with reviewing("memes", "--policy", ROOT / "examples/policy.toml") as url:
        browser.get(url)
        press(until="progress", showing="^0 of 16 decided$")
        assert "blur" in element("picture").value_of_css_property("filter")
        press("r", "e", HTML, Keys.ESCAPE, until="status", showing="Text saved")
        assert element("picture").value_of_css_property("filter") == "none"
        decided = []
        for done in range(1, 14):
            decided.append(element("name").text)
            key = "1" if truth[decided[-1]] == "friendly" else "2"
            press(key, until="progress", showing=f"^{done} of")
            if done == 1:
                assert HTML[:20] in element("similar").text and browser.title == "memehub review"
        press("u", until="progress", showing="^12 of")
        assert element("name").text == decided.pop()
        press("s", until="status", showing="Skipped")
        press("t", until="model", showing="(?s)Trained on 12 memes.*not a score on typical traffic")
    for path in Path("memes").iterdir():
        path.rename(path.with_stem(f"moved-{path.stem}"))
    with reviewing("memes") as url:
        browser.get(url)
        press(until="progress", showing="^12 of 16 decided$")
        assert "Trained on 12" in element("model").text
    run("review", "memes", "--export", "decided.csv")
    table = read_csv("decided.csv")[1:]
    assert {(image, tone) for image, _, tone in table} == {
        (f"memes/moved-{name}.png", truth[name]) for name in decided
    }
    assert sum(HTML in text for _, text, _ in table) == 1
    assert memehub.load("memehub-model").meta.memes == memehub.train("decided.csv").meta.memes == 12


def session(folder, **options):
    memes = memes_of(open_inputs(folder, "classify", memehub.DataOptions()))
    made = ReviewSession(memes, Store(Path("decisions.sqlite")), encoder="toy", **options)
    made.look_at_all()
    return made


def test_a_meme_stays_until_each_task_is_decided_or_it_is_skipped(dataset, model):
    own = session(dataset, model=model)
    own.store.decide(first := own.next(), "tone", "kind")
    assert own.next() == first
    own.store.decide(first, None, None)
    assert own.next() not in (first, None)


def test_retraining_leaves_another_model_alone(dataset, model):
    shutil.copytree(model, "memehub-model")
    own = session(dataset, policy="hate")
    with pytest.raises(memehub.UsageError, match="two labels"):
        own.retrain()
    for number, digest in enumerate(list(own.items)[:8]):
        own.store.decide(digest, "hateful", own.tasks[0].labels[number % 2])
    own.retrain()
    assert memehub.load("memehub-model").meta.memes == 48
    assert memehub.load("memehub-review-model").meta.memes == 8


def test_decisions_are_never_opened_under_another_policy_or_format():
    own = session(labelled_folder("in", 3), policy="hate")
    own.store.decide(own.next(), "hateful", "hateful")
    with pytest.raises(memehub.UsageError, match="this policy lacks"):
        session("in", policy="anti-lgbt")
    with closing(sqlite3.connect("decisions.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(memehub.UsageError, match="format 99"):
        session("in")
