"""From the organisers' ZIP to a submission file."""

import json
import zipfile
from importlib.metadata import entry_points
from pathlib import Path

import pytest

import memehub
from helpers import QUICK, csv_bytes, picture, read_csv, run, write_zip, xlsx_bytes

FORMATS = {"jpg": "JPEG", "jpeg": "JPEG", "png": "PNG", "webp": "WEBP", "gif": "GIF", "JPG": "PNG"}
ENGLISH = ("Homophobia", "Transphobia", "Non_Anti_LGBT")
OTHERS = ("Homophobic", "Transphobic", "Non_Anti_LGBT")
TEST_IDS = [7, 2, 11, 1, 3, 12]
BLIND = (*QUICK, "--reader", "silent")


def ltedi(language, labels, header=("id", "label"), train="Train/Train_images", without=None):
    """Test ids collide with training ids, and have other labels."""

    def sheet(table):
        return xlsx_bytes([*table, *[[None, ""]] * (1000 - len(table))])

    files = {"__MACOSX/._x.jpg": b"junk", f"{language}/.DS_Store": b"junk"}
    for folder, ids, shift in ((train, range(1, 31), 0), ("Test/Test_images", TEST_IDS, 1)):
        for n in ids:
            suffix = list(FORMATS)[n % 6]
            seed = [n, shift, len(language)]
            data = picture((n + shift) % 3, seed, FORMATS[suffix])
            files[f"{language}/{folder}/{n}.{suffix}"] = b"" if (n, shift) == without else data
    files[f"{language}/{Path(train).with_name('Train_labels.xlsx')}"] = sheet(
        [header, *([float(n), labels[n % 3]] for n in range(1, 31))]
    )
    files[f"{language}/Test/Test_without_labels.xlsx"] = sheet(
        [header, *([n, None] for n in TEST_IDS)]
    )
    files[f"{language}/Test_labels.xlsx"] = sheet(
        [header, *([n, labels[(n + 1) % 3]] for n in sorted(TEST_IDS))]
    )
    return write_zip(f"{language}.zip", files)


def answers(header, labels):
    return [list(header), *([str(n), labels[(n + 1) % 3]] for n in TEST_IDS)]


@pytest.mark.parametrize(
    "layout",
    [
        ("English", ENGLISH),
        ("Hindi", OTHERS, ("id", "label"), "Train_Images"),
        ("Chinese", OTHERS, ("image_id", "class")),
    ],
    ids=lambda layout: layout[0],
)
def test_ltedi(layout):
    archive = ltedi(*layout)
    assert "30 rows of the train split" in run("train", archive, *BLIND).stderr
    (task,) = json.loads(run("evaluate", archive, "--json").stdout)["tasks"].values()
    assert (task["ensemble"]["memes"], task["ensemble"]["accuracy"]) == (6, 1)
    run("classify", archive, "--submission", "out.csv")
    assert read_csv("out.csv") == answers(layout[2] if layout[2:] else ("id", "label"), layout[1])


def test_joint_training_asks_about_near_labels_and_submits_each_spelling():
    archives = ltedi("English", ENGLISH), ltedi("Chinese", OTHERS, ("image_id", "class"))
    assert "--map" in run("train", *archives, *BLIND, code=2).stderr
    run("train", *archives, *BLIND, "--map", "Homophobic=Homophobia,Transphobic=Transphobia")
    assert set(memehub.load("memehub-model").tasks[0].labels) == set(ENGLISH)
    run("classify", archives[1], "--submission", "out.csv")
    assert read_csv("out.csv") == answers(("image_id", "class"), OTHERS)


@pytest.mark.parametrize(
    ("name", "inside"), [("a.tsv", None), ("a.zip", "a.csv"), ("a.tsv.zip", "a.tsv")]
)
def test_a_submission_may_be_tsv_or_zipped_and_is_scored(name, inside):
    archive = ltedi("English", ENGLISH)
    run("train", archive, *BLIND)
    run("classify", archive, "--submission", name)
    written = zipfile.Path(name, inside) if inside else Path(name)
    separator = "\t" if "tsv" in name else ","
    assert written.read_bytes() == csv_bytes(answers(("id", "label"), ENGLISH), delimiter=separator)
    assert memehub.evaluate(archive, submission=name).score == 1


def test_no_submission_is_written_with_a_row_missing():
    archive = ltedi("English", ENGLISH, without=(11, 1))
    run("train", archive, *BLIND)
    result = run("classify", archive, "--submission", "out.csv", code=3)
    assert "11 (the file is empty)" in result.stderr and not Path("out.csv").exists()


def test_hasoc():
    header = ["Ids", "Sentiment", "Sarcasm", "Vulgar", "Abuse"]

    def labels(n):
        return [
            ("Positive", "Neutral", "Negative")[n % 3],
            ("Sarcastic", "Non-Sarcastic")[n % 2],
            ("Vulgar", "Non Vulgar")[n % 2],
            ("Abusive", "Non-abusive")[n % 2],
        ]

    def text(n):
        return ('तुम मूर्ख हो,\n"जाओ"', "बहुत\r\nअच्छे")[n % 2]

    name = "Hindi_image_{}.jpg".format
    train, test = range(36), [45, 41, 40, 44, 43, 42]
    files = {
        "Hindi_train_2025/Hindi_train_data.csv": csv_bytes(
            [
                [*header, "Target", "OCR"],
                *([name(n), *labels(n), ("", "Gender", "None")[n % 3], text(n)] for n in train),
            ]
        ),
        "Hindi_test_2025/Hindi_test_data_wo_label.csv": csv_bytes(
            [["Ids", "OCR"], *([name(n), text(n)] for n in test)]
        ),
    }
    for split, ids in (("train", train), ("test", test)):
        folder = f"Hindi_{split}_2025/Hindi_{split}_images"
        files |= {f"{folder}/{name(n)}": picture(n % 3, n, "JPEG") for n in ids}
    archive = write_zip("hasoc.zip", files)
    run("train", archive, *QUICK)
    run("classify", archive, "--submission", "out.csv", "--tasks", ",".join(header[1:]))
    assert read_csv("out.csv") == [header, *([name(n), *labels(n)] for n in test)]


@pytest.mark.parametrize(
    ("recipe", "expert", "extra"),
    [("hasoc", "dual_encoder", "[dual-encoder]"), ("sigjbs", "clip_tfidf", "[cpu]")],
)
def test_a_recipe_stops_without_its_main_expert(
    recipe, expert, extra, dataset, monkeypatch, install
):
    others = [x for x in entry_points(group="memehub") if x.module != f"memehub_{expert}"]
    monkeypatch.setattr("memehub.registry.plugins.entry_points", lambda group: others)
    install(experts=[])  # so that plugins are loaded afresh, now and after the test
    said = run("train", dataset, "--recipe", recipe, code=4).stderr
    assert f"the recipe {recipe} needs {expert}" in said and extra in said
    assert "Going on" not in said
