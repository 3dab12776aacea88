import shutil
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import memehub
from helpers import QUICK, csv_bytes, labelled_folder, run, write_files
from memehub.toolkit import open_inputs, write_table
from store_helpers import STORE, copy, read_records, reviewing, serving


@pytest.fixture
def reviewed():
    """A decided meme, its identical copy and its repost; an undecided one; and two posts."""
    write_files("memes", {"1.png": copy(1), "again.png": copy(1), "2.png": copy(1, 1)})
    with reviewing("memes", policy="tone.toml") as page:
        page.label(meme := page.next(), "rude", reviewer="ann", note="=why")
        page.call("text", of=meme["case"], text="- a dash", seen=None)
        page.settled()
    write_files("memes", {"3.png": copy(3)})
    with serving("tone.toml", decisions=STORE) as service:
        service.decide(copy(4), "kind", name="4.png", post_id="post 4", reviewer="bob")
        service.send_file(
            copy(4, 1), name="5.png", post_id="post 5", author="Cy", time="2026-05-01T10:00:00"
        )


def export(path, *arguments):
    return run("review", *arguments, "--export", path, "--encoder=toy", "--reader=silent").output


def table(path, *columns):
    return sorted(tuple(row[column] for column in columns) for row in read_records(path))


def training_set(path):
    (dataset,) = open_inputs(path, "train", memehub.DataOptions())
    return dataset


@pytest.mark.parametrize("inputs", [["memes"], []])
def test_the_export_has_a_row_for_every_file_and_post(reviewed, inputs):
    assert ("1 file with no decision: 3.png" in export("out.csv", *inputs)) == bool(inputs)
    assert table("out.csv", "name", "post_id", "author", "tone", "reviewer", "repost_of") == [
        ("1.png", "", "", "rude", "ann", ""),
        ("2.png", "", "", "rude", "ann", "1.png"),
        ("4", "post 4", "", "kind", "bob", ""),
        ("5", "post 5", "Cy", "kind", "bob", "4"),
        ("again.png", "", "", "rude", "ann", ""),
    ]
    assert all(Path(image).is_file() and time for image, time in table("out.csv", "image", "time"))
    for dataset in map(training_set, ["out.csv", STORE]):
        assert list(dataset.labels) == ["tone"] and sum(dataset.representative) == 1
        assert dataset.memes[0].text == "- a dash" and all(x.read() for x in dataset.memes)
        assert (dataset.memes[-1].author, dataset.memes[-1].time) == ("Cy", "2026-05-01T10:00:00")


def test_the_export_finds_reposts_that_no_page_has_seen_and_stores_nothing(reviewed):
    write_files("new", {"same.png": copy(1), "alike.png": copy(4, 2), "other.png": copy(6)})
    before = Path(STORE).read_bytes()
    assert "1 file with no decision: other.png" in export("out.csv", "new")
    rows = table("out.csv", "source", "tone", "repost_of")
    assert {("new/same.png", "rude", ""), ("new/alike.png", "kind", "4")} < set(rows)
    assert Path(STORE).read_bytes() == before


def test_a_deleted_file_keeps_its_row_when_its_picture_turns_up_elsewhere(reviewed):
    shutil.move("memes", "tuesday")
    export("out.csv", "tuesday")
    assert {("memes/1.png",), ("tuesday/1.png",)} < set(table("out.csv", "source"))


@pytest.mark.parametrize("inputs", [["memes"], []])
def test_a_file_that_another_meme_replaced_is_not_given_as_the_source(reviewed, inputs):
    Path("memes/1.png").write_bytes(copy(9))
    export("out.csv", *inputs)
    sources = [source for (source,) in table("out.csv", "source")]
    assert "memes/2.png" in sources and "memes/1.png" not in sources


def test_a_zip_holds_each_picture_once(reviewed):
    export("out.zip", "memes")
    assert [bool(meme.read()) for meme in training_set("out.zip").memes] == [True] * 5
    assert len(zipfile.ZipFile("out.zip").namelist()) == 3 + 1


def test_a_download_names_no_file_that_never_was_and_its_warnings_do_not_pile_up(reviewed):
    with reviewing("memes") as page:
        images = sorted(row["image"] for row in page.table())
        assert images == ["4", "5", "memes/1.png", "memes/2.png", "memes/again.png"]
        assert "3.png" in str(page.settled()["warnings"])
        page.label(page.next(), "kind")
        page.table()
        assert "3.png" not in str(page.settled()["warnings"])


def test_exporting_into_the_reviewed_folder_changes_nothing_in_it(reviewed):
    export("memes/out.csv", "memes")
    export("memes/go.csv", "memes", "--harmful")
    with reviewing("memes") as page:
        state = page.settled()
    assert (state["undecided"], state["take_down"]) == (1, 3)


def chat(folder, *posts):
    """Each post is its id, its author and the number of its picture."""
    rows = [[f"{n}.png", post, author, f"https://chat.example/{post}"] for post, author, n in posts]
    listing = csv_bytes([["image", "post_id", "author", "url"], *rows])
    return write_files(folder, {f"{n}.png": copy(n) for *_, n in posts} | {"chat.csv": listing})


def test_from_two_overlapping_exports_to_the_posts_to_take_down():
    verdicts = {"1": {"labels": {"spam": "spam"}}, "2": {"no_rule": True}}
    verdicts["5"] = {"labels": {"tone": "rude"}}

    def decide_all(page):
        said = {}
        while meme := page.next():
            post = meme["posts"][0]["post_id"]
            said[post] = page.call("decide", seen={meme["case"]: {}}, **verdicts[post])["said"]
        return said

    def listed(page):
        authors = page.fetch("take-down")["authors"]
        return [(x["author"], [(p["post_id"], p["done"]) for p in x["posts"]]) for x in authors]

    monday = [("1", "Zed", 1), ("2", "Al", 2), ("3", "Al", 1)]
    with reviewing(chat("monday", *monday), policy="rules.toml") as page:
        said = decide_all(page)
        assert "breaks the rule “spam”" in said["1"] and "breaks no rule" in said["2"]
        post = page.posts()["3"]["post"]["post"]
        assert page.call("done", posts=[post], done=True)["take_down"] == 1
    with reviewing(chat("tuesday", *monday[1:], ("4", "Zed", 1), ("5", "Zed", 5))) as page:
        assert page.next()["posts"][0]["offences"] == 2 and list(decide_all(page)) == ["5"]
        assert listed(page) == [("Zed", [("4", False), ("5", False)]), ("Al", [("3", True)])]
        download = page.table("take-down.csv")
        assert sorted(x["post"]["post_id"] for x in page.history(author="Zed")) == ["1", "4", "5"]
        monday_folder = page.fetch("history")["folders"][0]
        assert sorted(x["post"]["post_id"] for x in page.history(folder=monday_folder)) == [*"123"]
    export("go.csv", "tuesday", "--harmful")
    columns = "author", "post_id", "rule", "url", "done", "message"
    assert table("go.csv", *columns) == sorted(tuple(x[c] for c in columns) for x in download)
    assert table("go.csv", *columns)[0] == (
        *("Al", "3", "spam", "https://chat.example/3", "yes"),
        'A moderator decided that this meme breaks our rule "spam" (a fake giveaway).',
    )
    export("all.csv", "--harmful")
    assert table("all.csv", "post_id") == [(post,) for post in "1345"]
    assert not list(Path().glob("*-pictures"))
    assert "needs --export" in run("review", "tuesday", "--harmful", code=2).output


def test_a_tables_labels_count_as_decisions_once():
    with reviewing(folder := labelled_folder("in", 12), policy="tone.toml") as page:
        state = page.settled()
        assert (state["decided"], state["undecided"]) == (12, 0)
        assert "'colour' has labels that the policy lacks" in str(state["warnings"])
        row = page.history(task="tone", label="rude")[0]
        page.relabel(row, "kind", only_post=False)
    with reviewing(folder) as page:
        (again,) = page.history(post=row["post"]["post"])
        assert [entry["label"] for entry in again["entries"]] == ["kind", "rude"]
    shutil.rmtree(folder)
    export("decided.csv")
    run("train", "decided.csv", *QUICK, "-o", "model")
    assert memehub.load("model").meta.memes == 12


@given(st.text("'-=+@ a1\t", min_size=1).filter(lambda text: text == text.strip()))
def test_a_text_comes_back_from_a_csv_without_its_guard(text):
    write_files(".", {"1.png": copy(1)})
    write_table(Path("t.csv"), ["image", "text"], [["1.png", text]])
    assert open_inputs("t.csv", "classify", memehub.DataOptions())[0].memes[0].text == text


def test_training_on_the_store_keeps_its_rule_book(dataset):
    rules = '[tone]\nbenign = "kind"\nhostile = ["rude"]\n[tone.labels]\n'
    Path("rules.toml").write_text(rules + 'kind = "fine"\nrude = "an insult"\nspam = "an advert"')
    with reviewing(dataset, policy="rules.toml") as page:
        page.settled()
    run("train", STORE, *QUICK)
    (task,) = memehub.load("memehub-model").tasks
    assert (task.harmful, task.hostile) == (("rude", "spam"), ("rude",))
