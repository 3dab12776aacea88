"""The page in a real browser."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import Keys

import memehub
from helpers import ROOT, labelled_folder, labelled_table, picture, read_csv, run, write_files
from review_page import Tab, wait_for
from store_helpers import read_records, reviewing

pytestmark = pytest.mark.system
HTML = '<img src=x onerror="document.title=1"><b>bold</b>'


def clip_with_sound():
    with av.open(stream := io.BytesIO(), "w", "mp4") as clip:
        video = clip.add_stream("mpeg4", 10, width=64, height=256)
        audio = clip.add_stream("aac", 8000, layout="mono")
        frame = av.VideoFrame.from_image(Image.open(io.BytesIO(picture(0, 1))).resize((64, 256)))
        tone = np.sin(np.arange(8000, dtype=np.float32))[None]
        sound = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
        sound.sample_rate = 8000
        for number in range(10):
            frame.pts = number
            clip.mux(video.encode(frame))
        clip.mux([*video.encode(), *audio.encode(sound), *audio.encode()])
    return stream.getvalue()


def undecided(folder, size, start=0):
    return labelled_folder(folder, size, start, [row[:2] for row in labelled_table(size, start)])


def labels(page):
    return [row["labels"] for row in page.history() if row["labels"]]


def stored_text(page, tab):
    """What the server has as the correction of the tab's meme."""
    return page.call("state", tab="other", case=case_of(tab))["meme"]["correction"] or ""


def case_of(tab):
    return tab["picture"].get_attribute("src").rpartition("/")[2]


@pytest.fixture(params=["browser", "phone"])
def screen(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def page():
    with reviewing(undecided("in", 14), policy="tone.toml") as page:
        yield page


def test_two_tabs_get_different_memes_and_lose_nothing_of_each_others(browser, page):
    first, second = Tab(browser, page.url), Tab(browser, page.url, new=True)
    name = first["name"].text
    assert name != second["name"].text
    assert first.was_asked and not second.was_asked
    first.press("1")
    first.shows("progress", "^1 of")
    second.press("u")
    second.shows("status", "nothing to undo")
    second.press("h")
    second.shows("history", "Breaks no rule, by Ann")
    first.press("u")
    first.shows("status", f"Undone.*“{name}”")
    first.press("2")
    first.shows("progress", "^1 of")
    second.shows("history", "rude, by A")
    assert labels(page) == [{"tone": "rude"}]


def test_a_correction_does_not_overwrite_anothers(browser, page):
    tab = Tab(browser, page.url)
    tab.press("e")
    page.call("text", tab="other", of=case_of(tab), text="theirs", seen=None)
    tab.press(" mine", Keys.ESCAPE)
    tab.shows("status", "corrected this text meanwhile")
    assert stored_text(page, tab) == "theirs"
    tab["keep-mine"].click()
    wait_for(lambda: "mine" in stored_text(page, tab))


def test_undo_takes_back_a_whole_correction(browser, page):
    tab = Tab(browser, page.url)
    before = tab["text"].get_property("value")
    tab.press("e", "one ")
    tab.shows("status", "Text saved")
    tab.press("two ", Keys.ESCAPE)
    wait_for(lambda: "two" in stored_text(page, tab))
    tab.press("u")
    wait_for(lambda: tab["text"].get_property("value") == before)


def test_a_note_outlives_a_reload_and_a_skip(browser):
    with reviewing(undecided("in", 2), policy="tone.toml") as page:
        tab = Tab(browser, page.url)
        tab.press("n", "ask Bo")
        browser.refresh()
        wait_for(lambda: tab["note"].get_property("value") == "ask Bo")
        tab.press("s")
        tab.shows("status", "Skipped")
        assert tab["note"].get_property("value") == ""
        tab.decide(1)
        wait_for(lambda: tab["note"].get_property("value") == "ask Bo")
        tab.decide(2)
        assert [row["entries"][0]["note"] for row in page.history()] == ["ask Bo", ""]


def test_a_key_pressed_again_after_a_lost_answer_acts_once(browser, page):
    tab = Tab(browser, page.url)
    tab.decide(1)
    tab.press("n", "a note makes each try count", Keys.ESCAPE)
    for route, key, done in (("decide", "2", 2), ("undo", "u", 1)):
        with tab.network(route, "lossy"):
            tab.press(key)
            tab.shows("status", "does not answer")
            tab.shows("progress", f"^{done} of")
        tab.press(key)
        tab.shows("status", "already")
        assert len(labels(page)) == done
    assert [len(row["entries"]) for row in page.history()] == [1, 1]


def test_a_double_click_or_space_labels_only_one_meme(screen, page):
    tab = Tab(screen, page.url)

    def click(count):
        box = tab["key-1"].rect
        where = {"x": box["x"] + 9, "y": box["y"] + 9, "button": "left", "clickCount": count}
        for kind in ("mousePressed", "mouseReleased"):
            screen.execute_cdp_cmd("Input.dispatchMouseEvent", where | {"type": kind})

    tab.see()
    click(1)
    tab.shows("progress", "^1 of")
    tab.see(200)
    click(1)  # a touch screen may count each tap as the first
    tab.shows("status", "before this meme could be seen")
    tab.see()
    click(2)
    tab.press(Keys.SPACE, Keys.ENTER)
    tab.press("s")
    tab.shows("status", "Skipped")
    assert len(labels(page)) == 1
    assert all(map(tab.in_view, ("veil", "key-2", "status")))
    assert tab.fits()
    tab.click("Skipped: 1")
    wait_for(lambda: [box for box in tab.all("#grid input") if box.is_displayed()])


def test_typing_while_training_ends_stays_on_its_meme(browser, page):
    tab = Tab(browser, page.url)
    page.label_many(10, but=(name := tab["name"].text))
    with tab.network("retrain", "slow"):
        tab.press("t")
        tab.press("e", " before")
    tab.shows("model", "Trained on 10")
    tab.press(" after", Keys.ESCAPE)
    wait_for(lambda: "before after" in stored_text(page, tab))
    assert tab["name"].text == name


def test_a_correction_outlives_a_failed_save_and_a_reload(screen, page):
    tab = Tab(screen, page.url)
    with tab.network("text", "down"):
        tab.press("e", "typed ", Keys.ESCAPE)
        tab.shows("status", "does not answer")
        tab.press("1")
        screen.execute_script("scrollTo(0, 9999)")
        assert tab.in_view("status")
        screen.refresh()
        wait_for(lambda: "typed" in tab["text"].get_attribute("value"))
    wait_for(lambda: "typed" in stored_text(page, tab))
    assert not labels(page)


def test_typing_is_not_taken_for_keys_when_the_file_goes(browser, page):
    tab = Tab(browser, page.url)
    tab.decide(1)
    tab.press("e")
    Path("in/images", tab["name"].text).unlink()
    (Path("in") / "touched").touch()
    tab.shows("status", "no longer here")
    tab.press("you 2")
    assert "you 2" in tab["text"].get_attribute("value")
    assert len(labels(page)) == 1


def test_another_day_and_folder_lose_neither_decisions_nor_the_model(browser):
    with reviewing(undecided("monday", 11), policy="tone.toml") as page:
        page.label_many(10)
        page.call("retrain")
    shutil.rmtree("monday")
    with reviewing(undecided("tuesday", 3, start=50)) as page:
        tab = Tab(browser, page.url)
        tab.shows("model", "Trained on 10")
        tab.press("e")
        tab["text"].send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, Keys.ESCAPE)
        tab.shows("status", "Text saved")
        tab.decide(1)
        tab.press("t")
        tab.shows("model", "Trained on 11")
        export = page.get(tab["#reviewer + a"].get_attribute("href")).text
        assert len(export.splitlines()) == 12 and export.count("[no text]") == 1


def test_with_another_model_half_labelled_memes_return_and_retraining_asks(browser, model):
    with reviewing(undecided("in", 5, start=100), model=model) as page:
        tab = Tab(browser, page.url)
        first = tab["name"].text
        tab.press("1")
        tab.shows("status", "Saved")
        tab.press("s")
        tab.shows("status", "Skipped")
        for done in range(1, 5):
            tab.press(*("14" if done % 2 else "25"))
            tab.shows("progress", f"^{done} of")
        tab.see()
        assert tab["name"].text == first and tab["progress"].text == "4 of 5 decided"
        tab.press("t")
        tab.click("Replace it anyway")
        tab.shows("model", "Trained on 5")
    assert memehub.load("memehub-model").meta.options.encoder.name == "toy"


def test_history_finds_changes_and_erases(screen, page):
    tab = Tab(screen, page.url)
    name, was_rude = tab["name"].text, "fool" in tab["text"].get_property("value")
    for done in range(1, 4):
        tab.decide(done)
    tab["open-history"].click()
    tab.shows("found", "of 3")
    tab["#search input"].send_keys(name)
    tab.shows("found", "of 1$")
    tab["#search select"].send_keys("u", "h")  # they choose an option, and are no shortcuts
    tab.click("Breaks no rule" if was_rude else "rude", "#history")
    tab.shows("status", f"Changed.*“{name}”")
    wait_for(lambda: len(tab.all("#history .decision")) == 2)
    assert len(labels(page)) == 3
    tab["#history .thumbnail"].click()
    wait_for(lambda: tab["enlarged"].get_property("naturalWidth"))
    screen.back()
    wait_for(lambda: not tab["zoomed"].is_displayed())
    tab.shows("found", "of 1$")
    tab.click("Erase…", "#history")
    tab.click("Erase", "#question")
    tab.shows("question", f"Still in the folder.*{name}")
    tab.click("Close", "#question")
    tab.shows("found", "Nothing found")
    assert tab.fits()
    screen.back()
    wait_for(tab["veil"].is_displayed)


def test_the_grid_labels_many_memes_with_one_action(screen, page):
    tab = Tab(screen, page.url)
    tab["open-grid"].click()
    flood = len(wait_for(lambda: tab.all("#grid input")))
    tab["select-all"].click()
    assert flood > 1 and tab.in_view("grid-labels")
    tab.all("#grid-labels button")[1].click()
    tab.shows("progress", f"^{flood} of")
    assert labels(page) == [{"tone": "rude"}] * flood
    tab.press("u")
    tab.shows("progress", "^0 of")


def test_a_key_during_a_save_goes_to_the_meme_that_was_on_the_screen(browser):
    with reviewing(undecided("in", 4), policy="both.toml") as page:
        tab = Tab(browser, page.url)
        with tab.network("decide", "slow"):
            tab.press("n", "seen <b>twice</b>", Keys.ENTER, "1", "3", "2")
            name = tab["name"].text
        tab.shows("status", f"came while {name} was on the screen")
        assert labels(page) == [{"tone": "rude", "colour": "red"}]
        tab.press("h")
        tab.shows("history", "Note: seen <b>twice</b>")


def test_a_clip_can_be_heard_and_zoom_scrolls_by_keys(browser):
    write_files("in", {"clip.mp4": clip_with_sound()})
    with reviewing("in", policy="tone.toml") as page:
        tab = Tab(browser, page.url)
        tab.shows("cautions", "sound was not judged")
        tab.press("p")
        wait_for(lambda: tab["sound"].get_property("duration"))
        tab.press("z")
        wait_for(lambda: tab["enlarged"].get_property("naturalWidth"))
        tab.press(Keys.PAGE_DOWN)
        wait_for(lambda: tab["scroller"].get_property("scrollTop"))
        browser.back()
        wait_for(lambda: not tab["zoomed"].is_displayed())
        tab.press("2")
        tab.shows("status", "Saved: breaks the rule .rude")


def test_keys_work_under_a_hindi_layout_and_pictures_unveil_in_steps(browser, page):
    tab = Tab(browser, page.url)

    def press(key, code):
        browser.execute_cdp_cmd(
            "Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": code}
        )
        return tab["picture"].value_of_css_property("filter")

    tab.see()
    assert "blur" in tab["picture"].value_of_css_property("filter")
    assert (press("ु", "KeyG"), press("ी", "KeyR")) == ("grayscale(1)", "none")
    press("ॆ", "KeyZ")
    assert tab["#zoomed img"].size["width"] > 2 * 64
    tab.press(Keys.ESCAPE)
    press("२", "Digit2")
    tab.shows("status", "Saved: breaks the rule .rude")


@pytest.mark.slow
def test_the_real_command_survives_a_kill_and_renaming(browser):
    shutil.copytree(ROOT / "examples/memes", "memes")
    truth = {Path(image).stem: tone for image, tone in read_csv(ROOT / "examples/labels.csv")}

    def started(*options):
        command = [sys.executable, "-m", "memehub", "review", "memes", "--port=0", "--no-open"]
        with open("log", "w") as log:
            return subprocess.Popen([*command, *options], stderr=log)

    def opened():
        return Tab(browser, wait_for(lambda: re.search(r"http\S+", Path("log").read_text()))[0])

    with started("--policy", ROOT / "examples/policy.toml") as process:
        try:
            tab = opened()
            tab.see()
            tab.press("e", HTML, Keys.ESCAPE)
            tab.shows("status", "Text saved")
            for done in range(1, 13):
                tab.see()
                tab.press("1" if truth[tab["name"].text] == "friendly" else "2")
                tab.shows("progress", f"^{done} of")
            tab.press("t")
            tab.shows("model", "(?s)Trained on 12 memes.*not a score on typical traffic")
            tab.press("h")
            tab.shows("history", re.escape(HTML))
            assert browser.title == "memehub review"
        finally:
            process.kill()
    for path in Path("memes").iterdir():
        path.rename(path.with_stem(f"moved-{path.stem}"))
    with started() as process:
        try:
            opened().shows("progress", "^12 of 16 decided$")
        finally:
            process.kill()
    run("review", "memes", "--export", "decided.csv")
    rows = read_records("decided.csv")
    assert sum("moved" in row["image"] for row in rows) == 12
    assert all(row["tone"] == truth[row["source"][-6:-4]] for row in rows)
    assert memehub.load("memehub-model").meta.memes == 12
    assert memehub.train("decided.csv").meta.memes == len(rows) == 24  # a row for each path
