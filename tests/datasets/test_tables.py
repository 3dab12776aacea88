"""What a table's columns and cells mean, as `classify` shows it."""

import json
from decimal import Decimal
from pathlib import Path

import pandas
import pytest

import memehub
from helpers import (
    QUICK,
    csv_bytes,
    labelled_folder,
    labelled_table,
    picture,
    read_csv,
    rows,
    run,
    write_files,
    write_zip,
)

PICTURES = {f"files/{n}.png": picture(n % 3, n) for n in range(6)}


@pytest.fixture
def classify(model):
    def classify(table, *options, name="t.csv", code=0):
        write_files(
            "in", PICTURES | {name: table if isinstance(table, bytes) else csv_bytes(table)}
        )
        return run(
            "classify", f"in/{name}", "--model", model, "--reader", "silent", *options, code=code
        )

    return classify


POSTS = [
    ["image", "post_id", "url", "author"],
    ["0.png", "1234567890123456789", "https://example.org/1", "=ann"],
    ["1.png", "1234567890123456789", "", ""],
]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "tsv", "xlsx", "parquet"])
def test_a_posts_fields_reach_every_format(classify, suffix):
    assert "Duplicate" not in classify(POSTS, "-o", path := f"out.{suffix}").stderr
    read = {
        "jsonl": lambda: pandas.read_json(path, lines=True, dtype=False),
        "xlsx": lambda: pandas.read_excel(path, dtype=str, engine="calamine"),
        "parquet": lambda: pandas.read_parquet(path),
        "csv": lambda: pandas.read_csv(path, dtype=str),
        "tsv": lambda: pandas.read_csv(path, dtype=str, sep="\t"),
    }
    written = read[suffix]()[POSTS[0][1:]].fillna("").map(lambda cell: cell.lstrip("'"))
    assert written.values.tolist() == [row[1:] for row in POSTS[1:]]


def test_a_sample_submission_is_found_beside_the_working_folder(model, monkeypatch):
    write_files(".", PICTURES | {"sample_submission.csv": b"Id,Prediction\n0,kind\n"})
    monkeypatch.chdir("files")
    options = ["--model", model, "--reader", "silent", "--tasks", "tone"]
    run("classify", ".", *options, "--submission", "answers.csv")
    assert read_csv("answers.csv")[0] == ["Id", "Prediction"]


def test_parquet_as_a_database_writes_it(classify):
    table = pandas.DataFrame({"id": [Decimal("1.000")], "text": ["你好".encode()]})
    (row,) = rows(classify(table.to_parquet(), name="t.parquet"))
    assert (row["id"], row["text"]) == ("1", "你好")


def test_who_posted_and_where_is_no_label():
    about = ["AuthorID", "Author", "user_id", "channelid", "GuildName", "Sender", "Reactions"]
    head, *body = labelled_table(24)
    table = [head + about, *(row + [f"x{n % 2}"] * len(about) for n, row in enumerate(body))]
    run("train", labelled_folder("data", 24, table=table), *QUICK)
    assert [task.name for task in memehub.load("memehub-model").tasks] == ["colour", "tone"]


@pytest.mark.parametrize(
    ("header", "options", "lettering"),
    [
        ("said", ["--caption-column", "Said"], ""),
        ("text", ["--caption-column", "text"], ""),
        ("Content", [], ""),
        ("transcriptions", [], "lol"),
        ("Extracted Text", [], "lol"),
        ("ocr_transcript", [], "lol"),
    ],
)
def test_a_caption_is_added_and_text_replaces(classify, header, options, lettering):
    (row,) = rows(classify([["image", "author", header], ["0.png", "ann", "lol"]], *options))
    assert (row["text"], row.get("lettering", "lol")) == ("lol", lettering)


def test_captions_can_be_turned_off_and_unused_sentences_are_pointed_out(classify):
    table = [["image", "caption"], *([f"{n}.png", f"what a day {n} is"] for n in range(4))]
    assert rows(classify(table, "--caption-column", "none"))[0]["text"] == ""
    table[0][1] = "words"
    assert '--text-column "words"' in classify(table).stderr


@pytest.mark.parametrize(
    "cell",
    [
        "files/1.png,files/2.png",
        "1.png; 2.png;",
        "1.png | 2.png",
        "1.PNG 2.png",
        "files\\1.png\r\nfiles\\2.png",
        json.dumps(["files/1.png", "files/2.png"]),
        str(["1.png", "2.png"]),
        "1, 2",
    ],
)
def test_a_cell_that_lists_files_is_several_posts(classify, cell):
    table = [["Attachments", "author", "caption"], ["0.png", "ann", "a"], [cell, "bob", "b"]]
    found = [(Path(x["source"]).stem, x["author"], x["text"]) for x in rows(classify(table))]
    assert found == [("0", "ann", "a"), ("1", "bob", "b"), ("2", "bob", "b")]


def test_a_listed_file_that_is_missing_gets_a_row_and_an_odd_name_is_one_file(classify):
    write_files("in", {"1.png, 2.png": picture(0, 9), "a, b.png": picture(0, 8)})
    table = [["image"], ["gone.png,files/3.png"], ["1.png, 2.png"], ["a, b.png"]]
    sources = [Path(row["source"]).name for row in rows(classify(table, code=3))]
    assert sources == ["", "3.png", "1.png, 2.png", "a, b.png"]


TEXTS = ["soup", '"you are slow', "new bike", 'what a day"', "bus", "leave"]


def unquoted(separator):
    table = [["image", "text", "tone"], *([f"{n}.png", x, "kind"] for n, x in enumerate(TEXTS))]
    return "\n".join(map(separator.join, table)).encode()


def test_two_stray_quotation_marks_merge_no_rows(classify):
    assert [row["text"] for row in rows(classify(unquoted("\t"), name="t.tsv"))] == TEXTS
    assert "line 3 has a stray" in classify(unquoted(","), code=2).stderr


def test_lines_of_one_text_may_hold_commas_and_numbers(classify):
    text = "top 10,000\n2, things,"
    table = [["id", "text", "tone"], [0, "hi", "kind"], [1, text, "kind"], [2, "a,b\nc,d", "kind"]]
    assert [row["text"] for row in rows(classify(table))] == ["hi", text, "a,b\nc,d"]


@pytest.mark.parametrize("pack", [write_files, write_zip])
def test_a_nas_s_thumbnails_and_bins_are_no_memes(pack, model):
    names = ["@ann/a.png", "@eaDir/a.png/THUMB_M.jpg", ".@__thumb/s100a.png", "#recycle/b.png"]
    place = pack("in.zip" if pack is write_zip else "in", dict.fromkeys(names, picture(0, 0)))
    assert [row.id for row in memehub.classify(place, model, reader="silent")] == ["@ann/a"]


def test_doccanos_lists_of_labels_are_asked_about():
    labels = ["none", "insult", "insult#threat", "threat"]
    table = [["filename", "label"], *([f"{n}.png", labels[n % 4]] for n in range(24))]
    options = labelled_folder("data", 24, table=table), *QUICK, "--reader", "silent"
    assert "--multi-label" in run("train", *options, code=2).stderr
    run("train", *options, "--multi-label", "label")
    assert [task.name for task in memehub.load("memehub-model").tasks] == ["insult", "threat"]


@pytest.mark.parametrize("place", [["out/decided.csv"], ["out"]])
def test_an_exports_copies_are_found_beside_other_images(place, model):
    table = [["image"], ["memes/0.png"], ["decided-pictures/abc.png"]]
    write_files(".", {"memes/0.png": picture(0, 0), "out/decided.csv": csv_bytes(table)})
    write_files("out", {"decided-pictures/abc.png": picture(1, 1)})
    found = rows(
        run("classify", *place, "--images", "memes", "--model", model, "--reader", "silent")
    )
    assert [row["tasks"]["colour"]["label"] for row in found] == ["red", "green"]


@pytest.mark.parametrize(
    ("sample", "options", "expected"),
    [
        ("Id,Target\n1,red\n0,red", ["--tasks", "colour"], "Id,Target 1,green 0,red"),
        ("ImageID,COLOUR\n", [], "ImageID,COLOUR 0.png,red 1.png,green"),
        (
            "tone,name,colour\nkind,9.png,red",
            [],
            "tone,name,colour kind,0.png,red rude,1.png,green",
        ),
        (
            "id,p_red,p_green\n0,0.5,0.5",
            ["--tasks", "colour"],
            "image,colour 0.png,red 1.png,green",
        ),
    ],
)
@pytest.mark.parametrize("folder", ["in", "."])
def test_a_submission_follows_the_sample(model, sample, options, expected, folder):
    table = csv_bytes([["image", "text"], ["0.png", "have a lovely day"], ["1.png", "you fool"]])
    write_files("in", PICTURES | {"test.csv": table})
    write_files(folder, {"sample_submission.csv": sample.encode()})
    run("classify", "in", "--model", model, "--submission", "out.csv", *options)
    assert read_csv("out.csv") == [line.split(",") for line in expected.split()]
