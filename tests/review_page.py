import re
import time
from contextlib import closing, contextmanager, suppress
from functools import partial

import httpx
import pytest
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains

import helpers
import memehub
from helpers import listening

# Deadlines only end a test that hangs, so a slow machine is far from them.
PATIENCE = 600
wait_for = partial(helpers.wait_for, seconds=PATIENCE)

# The page ignores input that comes before anyone could have looked. Its clock moves only when a
# test says so, and then the speed of the machine plays no part. It also polls sooner.
CLOCK = """
window.later ??= setTimeout.bind(window);
window.setTimeout = (work, delay) => later(work, work.name === "poll" ? delay / 4 : delay);
window.clock = 0;
performance.now = () => clock;
document.addEventListener("load", ({ target }) => (target.loaded = target.src), true);
"""
HAS_PICTURE = """
const { complete, src, loaded } = document.getElementById("picture");
return complete && Boolean(src) && loaded === src;
"""


class Page(httpx.Client):
    """Talks to the review page's server as its script does."""

    def call(self, path, status=200, tab="one", **body):
        answer = self.post(f"api/{path}", json={"tab": tab, "digest": self.shown.get(tab)} | body)
        assert answer.status_code == status, answer.text
        if isinstance(state := answer.json(), dict) and "meme" in state:
            self.shown[tab] = state["meme"] and state["meme"]["digest"]
        return answer.json()

    def label(self, meme, label, task="tone", **body):
        seen = {meme["digest"]: meme["labels"].get(task)}
        return self.call("decide", digest=meme["digest"], task=task, label=label, seen=seen, **body)

    def label_many(self, memes, but=None):
        """By their words. `but` names one to leave."""
        free = [(d, x) for d, x in self.session.items.items() if x.meme.id != but][:memes]
        for label in ("kind", "rude"):
            seen = {d: None for d, item in free if ("fool" in item.read) == (label == "rude")}
            self.call("decide", task="tone", label=label, seen=seen, tab="many", digest="0" * 64)
        self.settled(tab="many", digest="0" * 64)

    def settled(self, **body):
        """The state once nothing runs in the background."""

        def is_calm():
            state = self.call("state", tab="watcher", digest="0" * 64)  # which takes no meme
            problem = self.session.worker.problem or self.session.study.problem
            assert not problem, problem
            time.sleep(0.2 * state["training"])  # or asking would slow it
            return not (state["busy"] or state["learning"] or state["training"])

        wait_for(is_calm)
        return self.call("state", **body)

    def history(self, **search):
        return self.get("api/history", params=search).json()["memes"]

    def stored(self, field):
        """By digest, that field of each record that has it."""
        (view := self.session.store.follow()).refresh()
        return {d: value for d, x in view.records.items() if (value := getattr(x, field))}


class Tab:
    """The page in a browser, used as a moderator would."""

    def __init__(self, browser, url, new=False):
        if new:
            browser.switch_to.new_window("tab")
        self.browser, self.handle = browser, browser.current_window_handle
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": CLOCK})
        browser.get(url)
        self.shows("progress", "decided$")

    def __getitem__(self, name):
        self.browser.switch_to.window(self.handle)
        return self.browser.find_element("css selector", name if name[0] in ".#" else f"#{name}")

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def shows(self, name, pattern):
        try:
            wait_for(lambda: re.search(pattern, self[name].get_property("textContent")))
        except AssertionError:
            pytest.fail(f"no {pattern} in: {self.browser.find_element('tag name', 'body').text}")

    def press(self, *keys):
        self.browser.switch_to.window(self.handle)
        if keys[0] not in ("u", "h", "t"):  # these need no meme
            self.see()
        ActionChains(self.browser).send_keys(*keys).perform()

    def see(self, milliseconds=1000):
        """Look-alikes are withheld for a moment after a decision, so there may be no meme yet."""
        self.browser.switch_to.window(self.handle)
        wait_for(lambda: self.browser.execute_script(HAS_PICTURE))
        self.browser.execute_script(f"clock += {milliseconds}")

    def decide(self, done):
        self.see()
        self.press("2" if "fool" in self["text"].get_attribute("value") else "1")
        self.shows("progress", f"^{done} of")

    def in_view(self, name):
        script = "const r = arguments[0].getBoundingClientRect();"
        script += "return r.top >= 0 && r.bottom <= innerHeight"
        return self.browser.execute_script(script, self[name])

    def click(self, words, within="body"):
        """The button that says this, once it has been there long enough to be seen."""

        def clicked():
            with suppress(StaleElementReferenceException):  # it was drawn anew
                for button in self.all(f"{within} button"):
                    if button.text == words:
                        self.browser.execute_script("clock += 1000")
                        button.click()
                        return True
            return False

        wait_for(clicked)

    def fits(self):
        return self.browser.execute_script(
            "return document.documentElement.scrollWidth <= innerWidth"
        )


@contextmanager
def reviewing(*inputs, decisions="memehub-review.sqlite", **options):
    from memehub_moderation.review.app import create_app
    from memehub_moderation.review.inbox import Inbox
    from memehub_moderation.review.notices import Notices
    from memehub_moderation.review.session import ReviewSession
    from memehub_moderation.store.store import Store

    if "model" not in options:
        options = {"encoder": "toy", "reader": "silent"} | options
    with (
        (notices := Notices()).listening(),
        closing(Store(decisions)) as store,
        ReviewSession(Inbox(inputs, memehub.DataOptions()), store, **options) as session,
        listening(create_app(session, None, notices)) as url,
        Page(base_url=url, trust_env=False, timeout=PATIENCE) as page,
    ):
        page.session, page.url, page.shown = session, url, {}
        page.settled(digest="0" * 64)
        yield page
