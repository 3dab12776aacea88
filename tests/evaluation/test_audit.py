import json

import pytest

from helpers import (
    labelled_folder,
    labelled_table,
    picture,
    run,
    shrunk,
    write_files,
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
