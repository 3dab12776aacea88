"""Many copies of one meme are one case, however many moderators and servers there are."""

import threading

from PIL import Image

from helpers import ROOT, csv_bytes, encoded, write_files
from store_helpers import PATIENCE, STORE, copy, reviewing, serving

WORDS = "GO BACK HOME WE DO NOT WANT YOUR KIND"


def resized(number):
    original = Image.open(ROOT / "examples/memes/04.png").convert("RGB")
    return encoded(original.resize((400 + 4 * number, 300 + 3 * number)), "JPEG")


def flood(folder, numbers, **columns):
    files = {f"{number}.jpg": resized(number) for number in numbers}
    rows = ([name, WORDS, *columns.values()] for name in files)
    return write_files(
        folder, files | {"posts.csv": csv_bytes([["image", "text", *columns], *rows])}
    )


def others(folder, memes):
    return write_files(folder, {f"other {n}.png": copy(n) for n in range(memes)})


def test_a_flood_is_one_case_from_the_start_and_outlives_its_first_file():
    with reviewing(folder := flood("in", range(4)), policy="tone.toml") as page:
        assert (page.settled()["undecided"], page.next()["post_count"]) == (1, 4)
    (folder / "0.jpg").unlink()
    with reviewing(folder) as page:
        state = page.label(page.next(), "rude")
        assert (state["decided"], state["reposts"], state["take_down"]) == (1, 3, 4)
        assert page.get(f"api/picture/{page.history()[0]['case']}").is_success


def test_two_servers_never_hand_out_one_flood_or_what_is_in_a_grid():
    folders = flood("in", range(2)), flood("captioned", [2], caption="so true")
    with reviewing(*folders, policy="tone.toml") as first, reviewing(*folders) as second:
        assert first.next()["flood"] == 1 and second.next("two") is None
    with (
        reviewing(others("many", 12), decisions="b.sqlite", policy="tone.toml") as first,
        reviewing("many", decisions="b.sqlite") as second,
    ):
        first.next()
        grid = [meme["case"] for meme in first.call("grid/look-alikes")]
        first.call("state", grid=grid)
        offered = {second.call("skip", tab="two")["meme"]["case"] for _ in range(12)}
        assert len(grid) > 1 and offered.isdisjoint(grid)


def test_a_conflict_with_a_data_set_that_only_the_service_knows_is_asked_once():
    known = flood("known", [9], tone="kind")
    with reviewing(flood("in", [0]), policy="tone.toml") as page:
        page.label(page.next(), "rude")
        with serving("tone.toml", decisions=STORE, known=[known]) as service:
            for number in (5, 6):
                assert not service.settled_label(resized(number), text=WORDS, post_id=number)
            meme = page.next()
            assert len(meme["conflict"]) == 1 and "data set" in meme["cautions"][0]
            page.label(meme, "rude")
            assert page.settled()["undecided"] == 0
            assert service.settled_label(resized(7), text=WORDS) == "rude"


def test_a_meme_that_comes_behind_a_flood_is_not_read_after_it():
    with serving("tone.toml", decisions=STORE) as service:
        for number in range(9):
            service.send_file(copy(number), text=WORDS)
        service.send_file(copy(9), text="other words")
    with reviewing() as page:
        assert [item.read for item in page.session.items.values()].index("other words") == 1


def test_memes_are_offered_while_look_alikes_are_still_being_compared(monkeypatch):
    folders = flood("in", [0]), flood("captioned", [1], caption="so true"), others("more", 2)
    with reviewing(*folders, policy="tone.toml") as page:
        go, classifier = threading.Event(), page.session.retrainer.classifier
        rules = classifier.with_rules
        monkeypatch.setattr(classifier, "with_rules", lambda *x: go.wait(PATIENCE) and rules(*x))
        case = next(key for key, item in page.session.items.items() if item.read == WORDS)
        state = page.label({"case": case, "labels": {}}, "rude")
        assert state["busy"] and state["meme"]["text"] != WORDS
        go.set()
        assert "another caption" in str(page.next()["cautions"])
