import hashlib
import re
import shutil
from pathlib import Path

import pytest

import helpers
import memehub
from chats import Said, discord_json, discord_link
from helpers import (
    QUICK,
    ROOT,
    csv_bytes,
    picture,
    run,
    write_files,
)
from memehub.toolkit import Queue
from store_helpers import STORE, reviewing, serving, wait_for


def decide(page, memes):
    """Gives their labels, in the order offered."""
    labels = []
    for _ in range(memes):
        meme = page.settled()["meme"]
        labels.append("rude" if "fool" in meme["text"] else "kind")
        page.label(meme, labels[-1])
    return labels


def fair_sample(page):
    return int(re.search(r"has (\d+)", page.settled()["needs"][0])[1])


def labelled_folder(folder, size, start=0, table=None):
    """Without its labels, which would count as decisions."""
    rows = table or [row[:2] for row in helpers.labelled_table(size, start)]
    return helpers.labelled_folder(folder, size, start, table=rows)


def retrain(page, **body):
    page.call("retrain", **body)
    assert not page.settled()["training_error"]
    return memehub.load(page.session.retrainer.output)


def test_decisions_count_after_their_files_are_gone():
    with reviewing(labelled_folder("monday", 12), policy="tone.toml") as page:
        page.label_many(12)
    shutil.rmtree("monday")
    with reviewing(labelled_folder("tuesday", 4, start=50)) as page:
        decide(page, 4)
        assert retrain(page).meta.memes == 16
        assert len(page.get("api/export").text.splitlines()) == 17
        Path("all.zip").write_bytes(page.get("api/export?kind=zip").content)
    run("review", "tuesday", "--export", "decided.csv")
    for export in ("decided.csv", "all.zip"):
        run("train", export, *QUICK, "-o", "again")
        assert memehub.load("again").meta.memes == 16


def test_retraining_from_another_model_asks_first_and_records_its_components(model):
    shutil.copytree(model, "memehub-model")
    with reviewing(labelled_folder("in", 12, start=100), model=Path("memehub-model")) as page:
        assert "two labels" in page.call("retrain", 400)["error"]["message"]
        for n in range(12):
            meme = page.settled()["meme"]
            page.label(meme, ("kind", "rude")[n % 2])
            page.label(meme, ("red", "blue")[n % 2], "colour")
        assert "learned from 48" in page.call("retrain", 409)["error"]["message"]
        assert retrain(page, forget=True).meta.options.encoder.name == "toy"
    assert memehub.load("memehub-model").meta.memes == 48
    run("classify", "in", "--model", "memehub-review-model")


def test_a_half_labelled_meme_is_not_decided_and_comes_back():
    with reviewing(labelled_folder("in", 2), policy="both.toml") as page:
        first = page.settled()["meme"]
        state = page.label(first, "kind")
        assert (state["meme"]["id"], state["decided"]) == (first["id"], 0)
        page.call("skip", case=first["case"])
        # A look-alike is held back until it is known to be no repost.
        second = page.settled()["meme"]
        page.label(second, "kind")
        page.label(second, "red", "colour")
        state = page.settled()
        assert (state["meme"]["id"], state["decided"]) == (first["id"], 1)


def test_a_text_corrected_to_nothing_is_not_read_again():
    with reviewing(labelled_folder("in", 1), policy="tone.toml") as page:
        meme = page.settled()["meme"]
        page.call("text", of=meme["case"], text="", seen=None)
        page.label(meme, "kind")
    run("review", "in", "--export", "decided.csv")
    assert memehub.classify("decided.csv", encoder="toy", reader=None)[0].text == ""


def test_an_export_in_the_reviewed_folder_reopens_nothing():
    folder = write_files("in", {"a.png": picture(0, 1), "b.png": picture(1, 2)})
    with reviewing(folder, policy="tone.toml") as page:
        meme = page.settled()["meme"]
        page.call("text", of=meme["case"], text="-mended", seen=None)
        page.label(meme, "kind")
    run("review", "in", "--export", "in/decided.csv", "--encoder=toy", "--reader=silent")
    with reviewing(folder) as page:
        assert (page.settled()["decided"], page.settled()["undecided"]) == (1, 1)


def rare_harm(size, every=10):
    """No two texts are alike, so that no time goes on looking for reposts."""
    table, files = [["image", "text"]], {}
    for n in range(size):
        words = hashlib.sha256(bytes(n)).hexdigest()[:24]
        table.append([f"{n}.png", words if n % every else f"you fool {words}"])
        files[f"{n}.png"] = picture(1 + n % 2 if n % every else 0, n)
    return write_files("in", files | {"texts.csv": csv_bytes(table)})


def test_the_order_learns_with_no_training_and_says_what_is_left():
    with reviewing(rare_harm(100), policy="tone.toml") as page:
        state = page.settled()
        assert state["unjudged"] == 100 and state["meme"]["tasks"]["tone"]["label"] is None
        assert not state["meme"]["tasks"]["tone"]["probabilities"]
        rude = next(d for d, item in page.session.items.items() if "fool" in item.read)
        page.call("decide", labels={"tone": "rude"}, seen={rude: {}})
        found = 1 + decide(page, 24).count("rude")
        harm = page.settled()["harm"]
        assert found >= 9 and harm["curve"][-1] == [25, found]
        assert harm["remaining"]["low"] <= 10 - found <= harm["remaining"]["high"]
        assert fair_sample(page) >= 2


def test_limits_are_fitted_only_on_a_fair_sample_of_the_decisions():
    with reviewing(rare_harm(30, every=3), policy="tone.toml") as page:
        decide(page, 20)
        assert fair_sample(page) < 15
        retrain(page)
        model = page.settled()["model"]
        assert page.settled()["automation"] == "Not ready to decide alone."
        assert "--max" not in str(model)
        decide(page, 10)
        needs = " ".join(page.settled()["needs"])
        assert re.search("has 30 memes.* 19 more harmful .* 279 more harmless", needs)
    with reviewing(labelled_folder("tuesday", 9, start=50)) as page:
        decide(page, 1)
        assert fair_sample(page) in (30, 31)


@pytest.mark.parametrize("start", [0, 20, 40])
def test_the_fair_sample_is_the_front_of_one_random_order_whatever_was_renamed(start):
    folder = write_files("in", {f"{n}.png": picture(n % 3, n) for n in range(start, start + 16)})
    with reviewing(folder, policy="tone.toml") as page:
        for number in range(12):
            page.label(page.next(), ("kind", "rude")[number % 2])
        retrain(page)
    for path in list(folder.iterdir()):
        path.rename(path.with_stem(f"moved-{path.stem}"))
    with reviewing(folder) as page:
        decided = {row["case"] for row in page.history()}
        front = Queue(0).fair_sample(decided, page.session.items.keys() - decided)
        assert sum(row["representative"] == "yes" for row in page.table()) == len(front)


def test_deleting_the_undecided_files_does_not_make_the_rest_a_fair_sample():
    folder = write_files("in", {f"{n}.png": picture(n % 3, n) for n in range(30)})
    with reviewing(folder, policy="tone.toml") as page:
        decide(page, 12)
        before, kept = fair_sample(page), {row["id"] for row in page.history()}
    for path in Path("in").glob("*.png"):
        if path.stem not in kept:
            path.unlink()
    with reviewing("in") as page:
        assert (page.settled()["decided"], page.settled()["undecided"]) == (12, 0)
        assert fair_sample(page) == before < 12
        write_files("in", {f"new{n}.png": picture(n, 90 + n) for n in range(3)})
        wait_for(lambda: page.call("state")["undecided"] == 3)
        decide(page, 3)
        assert fair_sample(page) == before + 3


def test_a_folder_that_was_mostly_skipped_is_not_reviewed_whole():
    with reviewing(labelled_folder("in", 20), policy="tone.toml") as page:
        for _ in range(10):
            decide(page, 1)
            page.settled()
            page.call("skip")
        assert fair_sample(page) < 10
        assert "held up by 10 skipped memes" in page.settled()["needs"][1]
        seen = {meme["case"]: {} for meme in page.call("grid/skipped")}
        page.call("decide", labels={"tone": "kind"}, seen=seen)
        assert "has 20 memes" in page.settled()["needs"][0]


def test_undo_takes_back_the_last_thing_and_names_it():
    with reviewing(labelled_folder("in", 3), policy="tone.toml") as page:
        decide(page, 1)
        meme = page.settled()["meme"]
        page.call("text", of=meme["case"], text="men", seen=None)
        page.call("text", of=meme["case"], text="mended", seen="men")
        state = page.call("undo")
        assert state["said"] == f"Undone: the correction of the text of “{meme['id']}”."
        assert (state["meme"]["text"], state["decided"]) == (meme["text"], 1)


def test_a_failed_or_lost_training_is_still_shown_after_a_restart(monkeypatch):
    def fail():
        shutil.copy(".memehub-model.training", "as a kill leaves it")
        raise memehub.MemehubError("the disk is full")

    with reviewing(labelled_folder("in", 12), policy="tone.toml") as page:
        page.label_many(12)
        monkeypatch.setattr(page.session.retrainer, "train", fail)
        page.call("retrain")
        assert "failed: the disk is full" in page.settled()["alerts"][0]
    shutil.move("as a kill leaves it", ".memehub-model.training")
    with reviewing("in") as page:
        assert "did not finish" in page.settled()["alerts"][0]
        retrain(page)
        assert not page.settled()["alerts"] and not Path(".memehub-model.training").exists()


def test_search_finds_captions_notes_and_either_apostrophe():
    table = [["image", "text", "caption"], ["0.png", "don\u2019t go", "posted beside"]]
    with reviewing(labelled_folder("in", 1, table=table), policy="tone.toml") as page:
        meme = page.settled()["meme"]
        assert page.call("grid/look-alikes")[0]["caption"] == "posted beside"
        page.label(meme, "kind", note="a regular's joke")
        for text in ("DON'T", "beside", "regular\u2019s", "0.png go"):
            assert [found["caption"] for found in page.history(text=text)] == ["posted beside"]
        assert not page.history(text="absent")


def test_a_meme_saved_over_a_decided_file_is_offered():
    with reviewing(write_files("in", {"a.png": picture(0, 1)}), policy="tone.toml") as page:
        page.label(first := page.settled()["meme"], "kind")
        Path("in/a.png").write_bytes(picture(1, 2))
        assert wait_for(lambda: page.call("state")["meme"])["case"] != first["case"]


def test_a_half_done_meme_whose_file_goes_is_offered_from_its_copy():
    with reviewing(write_files("in", {"a.png": picture(0, 1)}), policy="both.toml") as page:
        page.label(page.settled()["meme"], "kind")
        Path("in/a.png").unlink()
        wait_for(lambda: "file is gone" in str(page.call("state", case=None)["meme"]))
    with reviewing() as page:
        assert page.settled()["meme"]["labels"] == {"tone": "kind"}


def test_the_folder_is_watched_and_its_troubles_are_shown():
    write_files("in", {"a.png": picture(0, 1), "b.png": picture(1, 2), "notes.txt": b"hi"})
    with reviewing("in", policy="tone.toml") as page:

        def warned(words):
            return any(words in line for line in page.call("state")["warnings"])

        assert warned("notes.txt")
        write_files("in", {"copy.png": picture(0, 1), "slow.png": picture(2, 3)[:100]})
        wait_for(lambda: warned("slow (the file is cut short"))
        write_files("in", {"slow.png": picture(2, 3)})
        wait_for(lambda: page.call("state")["undecided"] == 3 and not warned("slow ("))
        Path("in/b.png").unlink()
        wait_for(lambda: warned("went missing, undecided: b"))
        assert page.settled()["undecided"] == 2


@pytest.mark.slow
def test_a_repost_gets_the_decision_until_it_is_undone():
    from PIL import Image

    original = Image.open(ROOT / "examples/memes/02.png").convert("RGB")
    Path("in").mkdir()
    original.save("in/a.png")
    original.resize((400, 300)).save("in/b.jpg")
    with reviewing("in", policy="tone.toml", reader="rapidocr") as page:
        page.label(page.settled()["meme"], "rude")
        state = page.settled()
        assert (state["decided"], state["reposts"], state["meme"]) == (1, 1, None)
        assert page.history(reposts=True)[0]["labels"] == {"tone": "rude"}
        assert len(page.history(text="a.png") + page.history(text="b.jpg")) == 2
        assert len(page.get("api/export").text.splitlines()) == 3
        page.call("undo")
        assert (page.settled()["undecided"], page.next()["post_count"]) == (1, 2)


def test_a_note_survives_a_skip_a_restart_and_an_undo():
    with reviewing(labelled_folder("in", 2), policy="tone.toml") as page:
        first, second = page.next()["case"], page.call("skip", note="ask Bo")["meme"]["case"]
        page.call("note", 204, of=second, note="half a thou")
    with reviewing("in") as page:
        assert (meme := page.next())["note"] == "half a thou"
        page.label(meme, "kind", note="a thought")
        assert page.next()["note"] == "ask Bo"
        assert page.call("undo")["meme"]["note"] == "a thought" and first != second


def test_one_harmful_label_or_one_key_for_none_finishes_a_meme():
    with reviewing(labelled_folder("in", 3), policy="rules.toml") as page:
        state = page.label(page.next(), "spam", "spam")
        assert (
            state["said"].startswith("Saved: breaks the rule “spam”, for") and state["decided"] == 1
        )
        assert page.call("decide", seen={page.next()["case"]: {}}, no_rule=True)["decided"] == 2
        assert "1 meme will stay" in page.settled()["stopping"] and not page.settled()["trained"]
        labels = [row["labels"] for row in page.history()]
        assert labels == [{"tone": "kind", "spam": "fine"}, {"spam": "spam"}]
        page.call("decide", 400, seen={page.next()["case"]: {}}, labels={"tone": "spam"})


def test_the_page_names_the_rules_that_it_cannot_judge_and_no_component():
    with reviewing(labelled_folder("in", 1), policy="rules.toml") as page:
        state = page.settled()
        assert "cannot judge rude, spam until" in state["model"][-1] and "vlm" not in str(state)


def test_erasing_a_flood_gives_every_link_one_last_time():
    flood = [Said(n, "bob", "", [picture(0, 1)]) for n in range(1, 15)]
    with reviewing(write_files("chat", discord_json(flood)), policy="tone.toml") as page:
        state = page.call("erase", of=page.next()["case"])
        assert state["heed"] and state["links"] == list(map(discord_link, range(1, 15)))


def test_a_task_that_only_a_service_has_does_not_hold_a_meme_open():
    with reviewing(policy="tone.toml") as page, serving("both.toml", decisions=STORE) as service:
        service.send_file(picture(0, 1))
        state = page.label(page.next(), "kind")
        assert (state["decided"], state["undecided"], state["meme"]) == (1, 0, None)


def test_what_was_found_stays_found_when_its_files_are_deleted():
    with reviewing(rare_harm(12, every=3), policy="tone.toml") as page:
        page.label_many(12)
    for number in range(0, 12, 3):
        Path(f"in/{number}.png").unlink()
    with reviewing("in") as page:
        assert page.settled()["harm"]["curve"][-1] == [12, 4]
