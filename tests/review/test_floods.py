"""Many copies of one meme are one case, however many moderators and servers there are."""

import threading
from pathlib import Path

import pytest
from PIL import Image

from helpers import ROOT, csv_bytes, encoded, labelled_folder, picture, write_files
from memehub import Meme
from memehub_moderation.store.records import Arrival, Copy
from review_page import PATIENCE, reviewing, wait_for

WORDS = "GO BACK HOME WE DO NOT WANT YOUR KIND"


def copy(number):
    original = Image.open(ROOT / "examples/memes/04.png").convert("RGB")
    return encoded(original.resize((400 + 4 * number, 300 + 3 * number)), "JPEG")


def flood(folder, numbers):
    files = {f"{number}.jpg": copy(number) for number in numbers}
    table = csv_bytes([["image", "text"], *([name, WORDS] for name in files)])
    return write_files(folder, files | {"labels.csv": table})


def send(page, number, conflict=()):
    """As a service does with a meme that it doubts."""
    meme, store = Meme.from_bytes(copy(number), f"sent-{number}", WORDS), page.session.store
    store.arrive([Arrival(store.key(meme), copy=Copy.of(meme, WORDS), conflict=conflict)])


def relabel(page, meme, label, scope):
    seen = {meme["digest"]: meme["labels"].get("tone")}
    page.call("relabel", task="tone", label=label, seen=seen, scope=scope)
    page.settled()


def labels(page):
    shown = page.history(text="home")
    return sorted((meme["labels"] or meme["inherited"])["tone"] for meme in shown)


def test_two_servers_never_hand_out_one_flood_or_what_is_in_a_grid():
    with (
        reviewing(flood("in", range(4)), policy="tone.toml") as first,
        reviewing("in") as second,
    ):
        assert first.settled()["meme"]["flood"] == 3
        assert second.settled(tab="two")["meme"] is None
    with (
        reviewing(labelled_folder("many", 12), decisions="b.sqlite", policy="tone.toml") as first,
        reviewing("many", decisions="b.sqlite") as second,
    ):
        first.settled()
        grid = [meme["digest"] for meme in first.call("look-alikes")]
        first.call("state", grid=grid)
        offered = {second.call("skip", tab="two")["meme"]["digest"] for _ in range(12)}
        assert len(grid) > 1 and offered.isdisjoint(grid)


@pytest.fixture
def settled_flood():
    with reviewing(flood("in", range(3)), policy="tone.toml") as page:
        page.label(page.settled()["meme"], "rude", reviewer="Ana")
        assert page.settled()["reposts"] == 2
        yield page


def test_correcting_a_copy_changes_that_one_or_all(settled_flood):
    page = settled_flood
    repost = page.history(reposts=True)[0]
    assert page.call("copies", of=repost["digest"], task="tone") == 2
    relabel(page, repost, "kind", "all")
    assert labels(page) == ["kind"] * 3
    relabel(page, page.history()[0], "rude", "one")
    assert labels(page) == ["kind", "kind", "rude"]


def test_a_conflict_is_asked_once_with_both_decisions(settled_flood):
    page = settled_flood
    relabel(page, page.history(reposts=True)[0], "kind", "one")
    send(page, 5)
    send(page, 6)
    wait_for(lambda: page.settled(digest="0" * 64)["undecided"] >= 2)
    meme = page.settled(digest=None)["meme"]
    sides = [(x["entries"][0]["label"], x["entries"][0]["reviewer"]) for x in meme["conflict"]]
    assert sides == [("rude", "Ana"), ("kind", "")]
    assert page.settled(tab="two")["meme"] is None
    page.label(meme, "rude")
    send(page, 7)
    assert page.settled()["undecided"] == 0
    assert labels(page) == ["kind"] + ["rude"] * 5
    page.call("erase", of=page.history(reposts=True)[0]["digest"], scope="all")
    assert page.settled() and not labels(page)


def test_a_conflict_with_a_data_set_that_only_the_service_knows_is_asked_too(settled_flood):
    page = settled_flood
    for number in (5, 6):
        send(page, number, conflict=[*page.stored("labels")])
    meme = wait_for(lambda: page.settled(digest=None)["meme"])
    assert len(meme["conflict"]) == 1 and "data set" in meme["cautions"][0]
    page.label(meme, "rude")
    assert page.settled()["undecided"] == 0


def test_erasing_takes_the_copies_only_if_asked(settled_flood):
    page = settled_flood
    page.call("erase", of=page.history(reposts=True)[0]["digest"])
    assert page.settled()["reposts"] == 1
    assert "1 other" in page.call("erase", of=page.history()[0]["digest"], scope="all")["said"]
    state = page.settled()
    assert state["decided"] + state["reposts"] + state["undecided"] == 0
    assert WORDS.encode() not in Path("memehub-review.sqlite").read_bytes()


def test_a_meme_that_comes_behind_a_flood_is_not_read_after_it():
    with reviewing(policy="tone.toml") as page:
        other = Meme.from_bytes(picture(0, 1), "other", "other words")
        with page.session.lock:  # so that they are all there before any is read
            for number in range(12):
                send(page, number)
            page.session.store.arrive([Arrival("1" * 64, copy=Copy.of(other, "other words"))])
        assert page.settled()["undecided"] == 13
        assert [*page.session.items].index("1" * 64) == 1


def test_memes_are_offered_while_a_flood_is_still_being_compared(monkeypatch):
    with reviewing(flood("in", range(3)), labelled_folder("more", 2), policy="tone.toml") as page:
        go, classifier = threading.Event(), page.session.retrainer.classifier
        rules = classifier.with_rules
        monkeypatch.setattr(classifier, "with_rules", lambda *x: go.wait(PATIENCE) and rules(*x))
        digest = next(d for d, item in page.session.items.items() if item.read == WORDS)
        state = page.label({"digest": digest, "labels": {}}, "rude")
        assert state["busy"] and state["meme"]["text"] != WORDS
        send(page, 4)
        go.set()
        assert page.settled()["reposts"] == 3
