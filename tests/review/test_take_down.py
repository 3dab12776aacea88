"""From a chat's export to the posts that must go, in a real browser."""

import csv
import io
from pathlib import Path

import pytest
from selenium.webdriver.support.select import Select

from chats import Said, discord_json, discord_link
from helpers import picture, write_files
from review_page import Tab, wait_for
from store_helpers import reviewing

pytestmark = pytest.mark.system

RULES = {
    "hate": "attacks people for their race, religion, caste, nationality, gender or disability",
    "harassment": "insults, bullies or threatens a particular person",
    "sexual": "nudity or sexually explicit content",
    "violence": "gore, or content that glorifies violence",
    "outing": "somebody's personal information",
    "spam": "an advert, a scam or a fake giveaway",
}
KEYS = {rule: str(key) for key, rule in enumerate(["ok", *RULES], 1)}
MARKUP = "<b>dee</b>"


def posted(number, author, caption, *seeds):
    """A caption's first word is what the moderator will make of the post."""
    return Said(number, author, caption, [picture(seed % 3, seed) for seed in seeds])


MONDAY = [
    posted(1, "ann", "ok my cat", 1),
    posted(2, "bob", "hate them all", 2),
    posted(3, "ann", "no picture"),
    posted(4, "cy", "hate them all", 2),
    posted(5, "bob", "spam free coins", 3, 4),
    posted(6, "eve", "ok look what bob posted", 2),
    posted(7, MARKUP, "outing <i>her</i> address", 5),
]
TUESDAY = [
    *MONDAY[3:],
    posted(8, "fay", "hate them all", 2),
    posted(9, "ann", "ok my cat", 1),
    posted(10, "cy", "violence tonight", 6),
]


@pytest.fixture(params=["sections", "labels"])
def rule_book(request):
    """The two ways to write six rules."""
    start = '[{0}]\nbenign = "ok"\n[{0}.labels]\nok = "an ordinary post"\n'.format
    lines = {rule: f'{rule} = "{wording}"\n' for rule, wording in RULES.items()}
    if request.param == "sections":
        Path("rules.toml").write_text("".join(start(rule) + lines[rule] for rule in RULES))
    else:
        Path("rules.toml").write_text(start("rule") + "".join(lines.values()))
    return "rules.toml"


def decide_all(tab, memes):
    """One key each."""
    done = int(tab["progress"].text.split()[0])
    tab.shows("progress", f"^{done} of {done + memes} decided$")
    for number in range(done + 1, done + memes + 1):
        tab.see()
        rule = tab["#caption bdi"].text.split()[0]
        tab.press(KEYS[rule])
        tab.shows("progress", f"^{number} of")
        tab.shows("status", "breaks no rule" if rule == "ok" else f"breaks the rule .{rule}")


def listed(tab):
    """Each row's author, message number and rule, and whether it is ticked."""
    script = """return [...document.querySelectorAll("#take-down li")].map((row) => [
        row.closest("section").querySelector("h3").textContent, row.querySelector("a").href,
        row.querySelector(".badge").textContent, row.querySelector("input").checked])"""
    numbers = {discord_link(number): number for number in range(20)}
    rows = tab.browser.execute_script(script)
    return sorted((author, numbers[url], rule, done) for author, url, rule, done in rows)


def test_from_an_export_to_the_list_and_on_to_the_next_day(browser, rule_book):
    # What a browser leaves of a screen of 1280 by 800.
    screen = {"width": 1280, "height": 660, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    with reviewing(write_files("monday", discord_json(MONDAY)), policy=rule_book) as page:
        tab = Tab(browser, page.url)
        tab.see()
        assert all(map(tab.in_view, ("veil", "key-1", "key-7", "skip")))
        decide_all(tab, 6)
        tab.click("See the 5 posts to take down")
        tab.shows("take-down-title", "^5 posts to take down$")
        assert listed(tab) == [
            (MARKUP, 7, "outing", False),
            ("bob", 2, "hate", False),
            ("bob", 5, "spam", False),
            ("bob", 5, "spam", False),
            ("cy", 4, "hate", False),
        ]
        assert any(RULES["outing"] in message for message in tab.texts(".message"))
        tab.click("Copy message")
        tab.shows("status", "Copied")
        tab.click("Tick all")
        tab.shows("take-down-title", "2 posts to take down, 3 dealt with")
        tab[f"#take-down li:has(a[href='{discord_link(4)}']) input"].click()
        tab.shows("to-take-down", "^1$")
        browser.refresh()
        tab.shows("take-down-title", "1 post to take down, 4 dealt with")

    with reviewing(write_files("tuesday", discord_json(TUESDAY))) as page:
        tab = Tab(browser, page.url)
        tab.shows("posted", "cy.*1 of their posts broke a rule")
        decide_all(tab, 1)
        tab.press("d")
        tab.shows("take-down-title", "3 posts to take down, 3 dealt with")
        assert (shown := listed(tab)) == [
            (MARKUP, 7, "outing", False),
            ("bob", 5, "spam", True),
            ("bob", 5, "spam", True),
            ("cy", 4, "hate", True),
            ("cy", 10, "violence", False),
            ("fay", 8, "hate", False),
        ]
        table = page.get(tab["take-down-csv"].get_attribute("href")).content.decode("utf-8-sig")
        rows = [(x["author"], x["url"], x["rule"]) for x in csv.DictReader(io.StringIO(table))]
        assert sorted(rows) == sorted((who, discord_link(n), rule) for who, n, rule, _ in shown)
        tab["hide-done"].click()
        wait_for(lambda: len(listed(tab)) == 3)

        tab.press("h")
        wait_for(lambda: "bob" in tab.texts("[name=author] option"))
        Select(tab["#search [name=author]"]).select_by_visible_text("bob")
        tab.shows("found", "of 3$")
        Select(tab["#search [name=folder]"]).select_by_index(2)
        tab.shows("found", "of 2$")


@pytest.fixture
def decided(phone, rule_book):
    """The history of a meme that two posted, and that a third posted with another caption."""
    messages = [MONDAY[n] for n in (1, 3, 5)]
    with reviewing(write_files("chat", discord_json(messages)), policy=rule_book) as page:
        tab = Tab(phone, page.url)
        tab.see()
        assert all(map(tab.in_view, ("veil", "key-1", "progress"))) and tab.fits()
        decide_all(tab, 2)
        tab.press("d")
        tab.click("Change…", "#take-down section:last-child")
        tab.shows("found", "of 1$")
        assert tab.texts("#history .author") == ["cy"]
        assert len(tab.all("#history img")) == len(tab.all("#history .caption")) == 1
        yield tab


def take_down(tab, title):
    tab.press("d")
    tab.shows("take-down-title", title)
    assert tab.fits()
    return [row[:3] for row in listed(tab)]


@pytest.mark.parametrize("rule_book", ["sections"], indirect=True)
def test_a_change_is_for_one_post_or_for_all(decided):
    tab = decided
    tab.click("spam", "#history")
    tab.click("All 2 posts")
    tab.shows("status", "Changed")
    tab.click("Breaks no rule", "#history li:last-child")
    tab.click("Only this post")
    assert take_down(tab, "^1 post") == [("bob", 2, "spam")]
    tab["open-meme"].click()
    tab.shows("disagreement", "cy.*Breaks no rule")
    tab.shows("stopping", "^Before you stop, take a second look at 1 meme")
    tab.press(KEYS["spam"])
    tab.shows("why-empty", "Nothing is left")
    assert take_down(tab, "^1 post") == [("bob", 2, "spam")]


@pytest.mark.parametrize("rule_book", ["labels"], indirect=True)
@pytest.mark.parametrize("answer", ["Erase", "Erase, but keep blocking"])
def test_erasing_goes_by_picture(decided, answer):
    tab = decided
    tab.click("Erase…", "#history li:last-child")
    tab.click("Erase only this post")
    tab.shows("question", discord_link(4))
    tab.click("Close", "#question")
    tab.shows("found", "Nothing found")
    take_down(tab, "^1 post")
    tab.click("Change…")
    tab.click("Erase…", "#history")
    tab.shows("question", "look what bob posted")
    assert tab.fits()
    tab.click(answer, "#question")
    tab.click("Close", "#question")
    tab["open-history"].click()
    tab.shows("found", "Nothing found" if answer == "Erase" else "of")
    assert not tab.all("#history img, #history .caption")
    assert ("still blocked" in tab["history"].text) == (answer != "Erase")
