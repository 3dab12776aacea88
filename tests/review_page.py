"""The review page in a browser, used as a moderator would."""

import re
from contextlib import contextmanager, suppress
from functools import partial

import pytest
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains

import helpers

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


# The network, on which a test can make one route's requests wait, fail, or lose their answers.
NETWORK = """
window.send ??= fetch.bind(window);
window.fetch = async (path, options) => {
  const fault = () => localStorage.getItem(`fault ${path}`);
  while (fault() === "slow") await new Promise((go) => later(go, 20));
  if (fault() === "down") throw new TypeError();
  const answer = await send(path, options);
  if (fault() === "lossy") throw new TypeError();
  return answer;
};
"""


class Tab:
    def __init__(self, browser, url, new=False, name="Ann"):
        """The name is given if the page asks for one."""
        if new:
            browser.switch_to.new_window("tab")
        self.browser, self.handle = browser, browser.current_window_handle
        browser.execute_cdp_cmd(
            "Page.addScriptToEvaluateOnNewDocument", {"source": CLOCK + NETWORK}
        )
        browser.get(url)
        self.shows("progress", "decided$")
        self.was_asked = self["welcome"].is_displayed()
        if self.was_asked:
            self["my-name"].send_keys(name + "\n")
            self.shows("reviewer", name)

    @contextmanager
    def network(self, route, fault):
        self.browser.execute_script(f"localStorage.setItem('fault api/{route}', '{fault}')")
        yield
        self.browser.execute_script(f"localStorage.removeItem('fault api/{route}')")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((x) => x.textContent)"
        return self.browser.execute_script(script, selector)

    def __getitem__(self, name):
        self.browser.switch_to.window(self.handle)
        return self.browser.find_element("css selector", name if name[0] in ".#" else f"#{name}")

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def shows(self, name, pattern):
        try:
            wait_for(lambda: re.search(pattern, self[name].get_property("textContent")))
        except AssertionError:
            pytest.fail(
                f"no {pattern} in {name}: {self[name].text!r}, after {self['status'].text!r}"
            )

    def press(self, *keys):
        self.browser.switch_to.window(self.handle)
        if keys[0] not in ("u", "h", "d", "t"):  # these need no meme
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
