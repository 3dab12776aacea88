import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest

import memehub
from helpers import (
    QUICK,
    Rude,
    csv_bytes,
    labelled_folder,
    labelled_table,
    picture,
    read_csv,
    run,
    shrunk,
    write_files,
    write_zip,
    xlsx_bytes,
)


@pytest.mark.slow
def test_audit():
    table = labelled_table(150)
    table[5][3] = "kind"
    table.append(["copy.jpg", table[1][1], "red", "rude"])
    folder = labelled_folder("data", 150, table=table)
    write_files(folder, {"images/copy.jpg": shrunk(picture(0, 0))})
    options = ["--against", labelled_folder("other", 4, start=148), "--encoder", "toy"]
    result = json.loads(run("audit", folder, *options, "--json").stdout)
    tone = result["tasks"]["tone"]
    assert result["duplicates"] == [["0.png", "copy.jpg"]]
    assert tone["counts"] == {"kind": 76, "rude": 75} and len(tone["conflicts"]) == 1
    assert {suspect["id"] for suspect in tone["likely_errors"]} == {"4.png", "copy.jpg"}
    assert {leak["id"] for leak in result["leakage"]} == {"148.png", "149.png"}
    assert "2 likely label errors" in run("audit", folder, *options).stdout


def test_folders_with_no_labels_can_be_compared():
    ours = labelled_folder("a", 6, table=[row[:2] for row in labelled_table(6)])
    theirs = labelled_folder("b", 4, 4, [row[:2] for row in labelled_table(4, 4)])
    options = ["--against", theirs, "--encoder", "toy", "--json"]
    result = json.loads(run("audit", ours, *options).stdout)
    assert {leak["id"] for leak in result["leakage"]} == {"4.png", "5.png"} and result[
        "tasks"
    ] == {}


def shared_task(start=0):
    """Ids collide between the splits. The fifth training label is wrong."""
    files = {}
    for split, first, size in (("train", start, 36), ("dev", start + 40, 12), ("test", 90, 6)):
        header, *table = labelled_table(size, first)
        for n, row in enumerate(table):
            files[f"{split}/{n}.png"], row[0] = picture((first + n) % 3, first + n), n
        if (split, start) == ("train", 0):
            table[4][3], table[5][2], table[6][1] = "kind", "", "=1+1 have a lovely day"
        files[f"{split}.csv"] = csv_bytes([header, *table])
    return files


@pytest.mark.parametrize(("write", "name"), [(write_zip, "task.zip"), (write_files, "task")])
def test_the_table_is_ranked_and_trains_wherever_it_is_saved(write, name, monkeypatch):
    datasets = write(name, shared_task()), write(f"other-{name}", shared_task(100))
    both = memehub.DataOptions(split="train,validation")
    quick = {"encoder": "toy", "experts": ["clip_tfidf"]}
    suspects = memehub.audit(datasets, data=both, output="a.csv", **quick).tasks["tone"]
    header, *cells = read_csv("a.csv")
    table = [dict(zip(header, row, strict=True)) for row in cells]
    doubts = [max(float(row[f"{x}.doubt"] or 0) for x in ("tone", "colour")) for row in table]
    assert len(table) == 96 and doubts == sorted(doubts, reverse=True)
    assert (table[0]["image"], table[0]["tone.suggested"]) == ("train/4.png", "rude")
    assert suspects.likely_errors[0].probability == doubts[0]

    table[0]["tone"] = "rude"
    fixed = xlsx_bytes([header, *(row.values() for row in table)])
    before = memehub.train(datasets, data=both, **quick)
    Path("a.csv").rename(write_files("far/away", {"test_fixed.xlsx": fixed}) / "a.csv")
    monkeypatch.chdir("far")
    assert memehub.train("away/a.csv", **quick).id == before.id
    after = memehub.train("away/test_fixed.xlsx", **quick)
    assert (after.meta.memes, after.tasks) == (96, before.tasks)
    assert (after.targets["tone"] != before.targets["tone"]).sum() == 1


def test_the_table_keeps_each_posts_fields():
    header, *table = labelled_table(12)
    posts = {x[0]: (f"p{n}", f"https://example.org/{n}", "ann") for n, x in enumerate(table)}
    table = [[*header, "post_id", "url", "author"], *([*x, *posts[x[0]]] for x in table)]
    options = {"encoder": "toy", "experts": ["precedents"]}
    memehub.audit(labelled_folder("data", 12, table=table), output="a.csv", **options)
    found = memehub.ocr("a.csv", reader="silent")
    assert {Path(x.source).name: (x.post_id, x.url, x.author) for x in found} == posts


def pointing_at(images, digest):
    header, *rows = labelled_table()
    table = [[*row, str(images), digest(images / row[0])] for row in rows]
    table = [[*header, "images_in", "image_sha256"], *table]
    return write_files("download", {"labels.csv": csv_bytes(table)})


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_only_a_table_that_the_user_names_may_point_outside_its_folder(dataset):
    folder = pointing_at(dataset / "images", sha256)
    assert "give --images" in run("train", folder, *QUICK, code=2).stderr
    assert str(dataset) in run("train", folder / "labels.csv", *QUICK).stderr


@pytest.mark.parametrize("guess", ["", "0" * 64])
def test_a_strangers_table_reaches_only_pictures_that_its_author_has(dataset, guess):
    folder = pointing_at(dataset / "images", lambda x: sha256(x) if x.name == "0.png" else guess)
    job = memehub.classification(folder / "labels.csv", encoder="toy")
    assert [row.id for row in job.rows() if not row.error] == ["0.png"]


def test_the_table_never_replaces_the_data_sets_own(dataset):
    said = run("audit", dataset, "--encoder", "toy", "-o", dataset / "labels.csv", code=2).stderr
    assert "one of the inputs" in said


def test_a_meme_that_nobody_judged_is_no_suspect(install):
    class Wordy(Rude):
        name = "wordy"

        def __init__(self, tasks, *arguments):
            super().__init__([replace(task, hostile=("rude",)) for task in tasks], *arguments)

    install(experts=[Wordy])
    table = labelled_table()
    table[4][1] = "[no text]"  # a rude one, which the scores count as kind
    folder = labelled_folder("data", table=table)
    options = {"encoder": "toy", "experts": ["wordy"], "benign": "kind"}
    tone = memehub.audit(folder, data=memehub.DataOptions(tasks=["tone"]), **options).tasks["tone"]
    assert tone.likely_errors == []
