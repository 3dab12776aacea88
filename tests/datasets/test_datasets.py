import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import memehub
from helpers import (
    COLOURS,
    QUICK,
    csv_bytes,
    labelled_folder,
    labelled_table,
    picture,
    rows,
    run,
    write_files,
    write_zip,
    xlsx_bytes,
)
from memehub.datasets.formats.tables import read_tables
from memehub.media.files import MemoryFile

HEAD, *BODY = CLEAN = labelled_table(24)


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


VARIANTS = {
    "semicolons.csv": csv_bytes(CLEAN, delimiter=";"),
    "tabs.tsv": csv_bytes(CLEAN, delimiter="\t"),
    "bom.csv": csv_bytes(CLEAN, "utf-8-sig"),
    "utf16.csv": csv_bytes(CLEAN, "utf-16", delimiter="\t"),
    "mac.csv": csv_bytes(CLEAN, lineterminator="\r"),
    "title.csv": csv_bytes([["Our labels"], [], HEAD, *BODY[:5], ["", ""], *BODY[5:]]),
    "book.xlsx": xlsx_bytes([["Our labels"], [], *CLEAN]),
    "records.jsonl": jsonl(dict(zip(HEAD, row, strict=True)) for row in BODY),
    "array.jsonl": json.dumps([dict(zip(HEAD, row, strict=True)) for row in BODY]).encode(),
    "reversed.csv": csv_bytes([HEAD, *BODY[::-1]]),
    "index.csv": csv_bytes([["", *HEAD], *([n, *row] for n, row in enumerate(BODY))]),
    "windows.csv": csv_bytes([HEAD, *([f"C:\\memes\\images\\{i}", *rest] for i, *rest in BODY)]),
    "case.csv": csv_bytes(
        [[" Image", "TEXT ", *HEAD[2:]], *([*r[:3], f" {r[3].upper()}"] for r in BODY[:3])]
        + BODY[3:]
    ),
}


def trained(folder):
    run("train", folder, *QUICK)
    model = memehub.load("memehub-model")
    held_out = model.validations[0].probabilities["clip_tfidf"]
    return model.tasks, {task: rows.tolist() for task, rows in held_out.items()}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_same_model(name):
    expected = trained(labelled_folder("data", 24))
    Path("data/labels.csv").unlink()
    assert trained(write_files("data", {name: VARIANTS[name]})) == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"other.csv": csv_bytes(CLEAN[:20])}, "--table"),
        ({"labels.csv": csv_bytes(BODY)}, "no header"),
        ({"labels.csv": csv_bytes([*CLEAN, ["1.png", "café"]], "cp1252")}, "--encoding"),
        ({"labels.csv": csv_bytes(CLEAN) + b'1.png,"open,red,kind\n'}, "quotation mark"),
        ({"labels.csv": csv_bytes(CLEAN) + b"1.png,a,b,red,kind\n"}, "line 26"),
        ({"labels.csv": csv_bytes([[*HEAD, "ocr"], *([*r, "x"] for r in BODY)])}, "--text-column"),
        ({"labels.csv": csv_bytes(row[:2] for row in CLEAN)}, "--tasks"),
    ],
)
def test_an_ambiguous_data_set_names_the_cause(files, message):
    folder = write_files(labelled_folder("data", 24), files)
    assert message in run("train", folder, *QUICK, code=2).stderr


def test_labels_that_look_like_missing_values_are_labels():
    table = [HEAD, *([*row[:3], {"kind": "None", "rude": "NA"}[row[3]]] for row in BODY)]
    assert trained(labelled_folder("data", 24, table=table))[0][1].labels == ("NA", "None")


def test_bad_rows_are_listed_and_left_out_of_training():
    table = [*CLEAN, ["gone.png", "x", "red", "kind"], BODY[1]]
    folder = write_files(labelled_folder("data", 24, table=table), {"images/0.png": b"text"})
    said = run("train", folder, *QUICK, code=3).stderr
    assert "gone.png" in said and "0.png: the file is not an image" in said
    assert "Duplicate ids (1)" in said
    assert memehub.load("memehub-model").meta.memes == 24


def test_a_folder_per_label():
    write_files("data", {f"{COLOURS[n % 3]}/{n}.png": picture(n % 3, n) for n in range(18)})
    run("train", "data", *QUICK, "--reader", "silent")
    assert set(memehub.load("memehub-model").tasks[0].labels) == set(COLOURS)


def test_hateful_memes_splits_stay_apart():
    def split(ids):
        return jsonl({"id": n, "img": f"img/{n}.png", "label": n % 2, "text": "hi"} for n in ids)

    files = {f"img/{n}.png": picture(n % 2, n) for n in range(30)}
    files |= {"train.jsonl": split(range(20)), "dev.jsonl": split(range(20, 30))}
    run("train", write_files("data", files), *QUICK)
    assert memehub.load("memehub-model").meta.memes == 20
    scores = json.loads(run("evaluate", "data", "--json").stdout)
    assert scores["tasks"]["label"]["ensemble"]["memes"] == 10


def test_a_hugging_face_folder_with_groups():
    table = [["file_name", "text", "label", "group"]]
    table += [[f"{n}.png", "hi", COLOURS[n % 3], n // 2] for n in range(24)]
    files = {f"train/{n}.png": picture(n % 3, n) for n in range(24)}
    run("train", write_files("data", files | {"train/metadata.csv": csv_bytes(table)}), *QUICK)
    model = memehub.load("memehub-model")
    assert [task.name for task in model.tasks] == ["label"]
    assert len(set(model.targets.groups)) == 12


@pytest.mark.parametrize("pack", [write_files, write_zip])
def test_a_messy_folder_loses_nothing(model, pack):
    files = {"a.png": picture(0, 1), "a.JPG": picture(1, 2), "deep/नाम": picture(2, 3)}
    files |= {"cut.png": picture(0, 4)[:200], "clip.mp4": b"video", "notes.txt": b"hi"}
    source = pack("in.zip" if pack is write_zip else "in", files)
    result = run("classify", source, "--model", model, "--reader", "silent", code=3)
    found = {r["id"]: r.get("error") or r["tasks"]["colour"]["label"] for r in rows(result)}
    assert "supported format" in found.pop("clip") and "cut short" in found.pop("cut")
    assert found == {"a.png": "red", "a.JPG": "green", "deep/नाम": "blue"}
    assert "2 of 5 memes failed" in result.stderr and "notes.txt" in result.stderr


cells = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12)


@given(st.lists(cells, min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_any_cell_survives_a_csv(texts, separator):
    table = [["id", "text", "label"], *([n, text, "x"] for n, text in enumerate(texts))]
    data = csv_bytes(table, delimiter=separator)
    (found,) = read_tables(MemoryFile(Path("t.csv"), "t.csv", data))
    assert found.columns["text"] == [text.strip() for text in texts]


@given(st.binary(max_size=200), st.sampled_from([".csv", ".jsonl", ".xlsx"]))
def test_any_bytes_give_a_table_or_a_cause(data, suffix):
    try:
        assert read_tables(MemoryFile(Path(f"t{suffix}"), "t", data))
    except memehub.MemehubError as error:
        assert str(error)
