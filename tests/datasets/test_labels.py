import json
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

import memehub
from helpers import (
    QUICK,
    Silent,
    csv_bytes,
    labelled_folder,
    labelled_table,
    picture,
    rows,
    run,
    write_files,
)
from memehub.datasets.labelling.benign import infer_benign
from memehub.registry.sources import open_inputs


def labelled(labels, header="label", size=24):
    table = [
        ["image", "text", header],
        *([f"{n}.png", f"meme {n}", labels[n % len(labels)]] for n in range(size)),
    ]
    return labelled_folder("data", size, table=table)


def found(path, **options):
    (dataset,) = open_inputs(path, "train", memehub.DataOptions(**options))
    assert all(meme.file for meme in dataset.memes)
    return dataset


@pytest.mark.parametrize(
    ("column", "labels", "benign"),
    [
        ("label", "acceptable,not acceptable", "acceptable"),
        ("label", "harmful,not harmful", "not harmful"),
        ("label", "Homophobic,Transphobic,Non_Anti_LGBT", "Non_Anti_LGBT"),
        ("Abuse", "Abusive,Non-abusive", "Non-abusive"),
        ("label", "hate,offensive,neither", "neither"),
        ("label", "safe,not safe", "safe"),
        ("is_safe", "0,1", "1"),
        ("isHateful", "0,1", "0"),
        ("approved", "FALSE,TRUE", "TRUE"),
        ("not_offensive", "no,yes", "yes"),
        ("Sarcasm", "Sarcastic,Non-Sarcastic", ""),
        ("Sentiment", "Positive,Neutral,Negative", ""),
        ("label", "not harmful,somewhat harmful,very harmful", "not harmful"),
        ("label", "hate,neutral,support", ""),
        ("label", "0,1", ""),
        ("keep", "yes,no", ""),
        ("label", "funny,not funny", ""),
        ("target", "gender,none", ""),
    ],
)
def test_the_benign_label_is_taken_only_from_wording_that_leaves_no_doubt(column, labels, benign):
    assert ",".join(infer_benign(column, labels.split(","))) == benign


def test_with_no_benign_label_there_is_no_harm_until_it_is_given():
    folder = labelled(["1", "0", "0"])
    assert "--benign" in run("train", folder, *QUICK).stderr
    assert rows(run("classify", folder))[0]["tasks"]["label"]["harm"] is None
    assert "--benign" in run("classify", folder, "--max-missed", "5%", code=2).stderr
    decision = rows(run("classify", folder, "--benign", "label=0"))[0]["tasks"]["label"]
    assert decision["harm"] == pytest.approx(decision["probabilities"]["1"], abs=1e-5)
    assert "benign is 1" in run("train", folder, *QUICK, "--benign", "1").stderr


def test_a_policy_section_that_fits_no_task_is_an_error(dataset):
    colour = '[colour.labels]\nred = "r"\ngreen = "g"\nblue = "b"\n'
    Path("p.toml").write_text(colour + '[tone.labels]\nkind = "k"\nimpolite = "i"')
    said = run("train", dataset, *QUICK, "--policy", "p.toml", code=2).stderr
    assert "[tone]" in said and "impolite" in said and "'rude'" in said
    run("train", dataset, *QUICK, "--policy", "p.toml", "--tasks", "colour")


def test_a_caption_is_added_to_the_lettering_and_text_replaces_it(install):
    read = type(
        "Read", (Silent,), {"name": "read", "read": lambda _, x: [memehub.Reading("seen")] * len(x)}
    )
    install(readers=[read])
    table = [
        ["image", "text", "caption"],
        ["0.png", "", "posted"],
        ["1.png", "typed", "posted"],
        ["2.png", "[no text]", ""],
    ]
    result = run(
        "classify", labelled_folder("in", 3, table=table), "--reader", "read", "--encoder", "toy"
    )
    assert [row["text"] for row in rows(result)] == ["seen\nposted", "typed\nposted", ""]


@pytest.mark.parametrize("mark", ["-", "?", "#N/A"])
def test_a_placeholder_is_a_question(mark):
    folder = labelled(["safe", "unsafe", mark])
    assert f'--map "{mark}="' in run("train", folder, *QUICK, code=2).stderr
    run("train", folder, *QUICK, "--map", f"{mark}=")
    assert memehub.load("memehub-model").meta.memes == 16
    run("train", folder, *QUICK, "--map", f"{mark}={mark}")
    assert mark in memehub.load("memehub-model").tasks[0].labels


@pytest.mark.parametrize(
    "both", ["racist;sexist", "sexist, racist", '["racist", "sexist"]', "racist/sexist"]
)
def test_lists_of_labels_are_a_question(both):
    folder = labelled(["none", "racist", both, ""])
    assert "--multi-label" in run("train", folder, *QUICK, code=2).stderr
    columns = found(folder, multi_label=["label"]).labels
    assert {name: cells[:4] for name, cells in columns.items()} == {
        "racist": ["no", "yes", "yes", ""],
        "sexist": ["no", "no", "yes", ""],
    }


def test_a_comma_may_be_part_of_a_label():
    run("train", labelled(["rude, mildly", "race/caste", "fine"]), *QUICK)
    assert len(memehub.load("memehub-model").tasks[0].labels) == 3


def windows_zip(unicode_field):
    """zipfile cannot write GBK names, so they replace ASCII names of the same length."""
    real = {"AAAA": "无害", "BBBB": "有害"}
    with zipfile.ZipFile("data.zip", "w") as archive:
        for n, stand_in in enumerate([*real] * 3):
            info, name = zipfile.ZipInfo(f"{stand_in}/{n}.png"), f"{real[stand_in]}/{n}.png"
            if unicode_field:
                field = struct.pack("<BL", 1, zlib.crc32(name.encode("gbk"))) + name.encode()
                info.extra = struct.pack("<HH", 0x7075, len(field)) + field
            archive.writestr(info, picture(n % 3, n))
    data = Path("data.zip").read_bytes()
    for stand_in, name in real.items():
        data = data.replace(f"{stand_in}/".encode(), f"{name}/".encode("gbk"))
    Path("data.zip").write_bytes(data)
    return "data.zip"


def test_names_from_chinese_windows():
    assert set(found(windows_zip(True)).labels["label"]) == {"无害", "有害"}
    assert set(found(windows_zip(False), encoding="cp936").labels["label"]) == {"无害", "有害"}
    with pytest.raises(memehub.UsageError, match="--encoding"):
        found("data.zip")


@pytest.mark.parametrize("encoding", ["latin-1", "cp936", "utf-8-sig", "cp850", "UTF_16"])
def test_encodings_may_have_pythons_names(encoding):
    folder = labelled_folder("data", 2)
    write_files(
        folder,
        {"labels.csv": csv_bytes([["image", "label"], ["0.png", "é"], ["1.png", "b"]], encoding)},
    )
    assert found(folder, encoding=encoding).labels == {"label": ["é", "b"]}


@pytest.mark.parametrize(
    "kind",
    [
        "records.json",
        "columns.json",
        "split.json",
        "index.json",
        "table.parquet",
        "table.ods",
        "table.xls",
    ],
)
def test_other_formats_of_table(kind):
    import pandas
    import xlwt

    folder = labelled_folder("data", 12)
    expected, table = found(folder).labels, pandas.read_csv(folder / "labels.csv")
    write_files(folder, {"dataset_info.json": b'{"version": 1}'})
    if kind.endswith("json"):
        table.to_json(folder / kind, orient=Path(kind).stem)
    elif kind.endswith("xls"):
        sheet = (book := xlwt.Workbook()).add_sheet("memes")
        for (row, column), cell in np.ndenumerate(labelled_table(12)):
            sheet.write(row, column, str(cell))
        book.save(str(folder / kind))
    else:
        (table.to_parquet if kind.endswith("parquet") else table.to_excel)(folder / kind)
    assert found(folder).table == "labels.csv"
    (folder / "labels.csv").unlink()
    assert found(folder).labels == found(folder / kind).labels == expected


def test_label_studio_exports_beside_the_original_files():
    names = {
        "my meme (1).png": "/data/upload/3/0a1b2c3d-my_meme_1.png",
        "b.png": "/data/local-files/?d=x/b.png",
    }
    cells = list(zip(names.values(), ["safe", "unsafe"], strict=True))
    tasks = [
        {
            "id": n,
            "data": {"image": cell},
            "annotations": [
                {
                    "result": [
                        {"type": "choices", "from_name": "choice", "value": {"choices": [label]}}
                    ]
                }
            ],
        }
        for n, (cell, label) in enumerate(cells)
    ]
    exports = {
        "a.json": json.dumps(tasks).encode(),
        "a.csv": csv_bytes([["image", "choice"], *cells]),
    }
    folder = write_files("data", {name: picture(0, 1) for name in names} | exports)
    for export in exports:
        dataset = found(folder / export)
        assert [str(meme.file.name) for meme in dataset.memes] == list(names)
        assert dataset.labels == {"choice": ["safe", "unsafe"]}
