import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import memehub
from helpers import (
    CAPTIONS,
    QUICK,
    ROOT,
    encoded,
    labelled_folder,
    labelled_table,
    picture,
    run,
    shrunk,
    write_files,
)


def test_copies_cannot_inflate_a_score():
    random = np.random.default_rng(0)
    table, files = [["image", "text", "label"]], {}
    for n in range(60):
        text, label = random.bytes(12).hex(), random.choice(["a", "b"])
        files |= {f"{n}.png": picture(n % 3, n), f"{n}-small.jpg": shrunk(picture(n % 3, n))}
        table += [[f"{n}.png", text, label], [f"{n}-small.jpg", f"{text}!", label]]
    model = memehub.train(
        write_files(labelled_folder("data", 0, table=table), files), encoder="toy"
    )
    scores = model.scores.tasks["label"].ensemble
    assert len(set(model.targets.groups)) == 60
    assert scores.intervals["auroc"][0] < scores.auroc < min(scores.intervals["auroc"][1], 0.75)


def test_a_label_that_is_all_one_meme_is_still_learned(caplog):
    table, files = [["image", "text", "label"]], {}
    for n in range(24):
        image = Image.open(io.BytesIO(picture(n % 2, n % 2))).resize((64 + n, 64 + n))
        files[f"{n}.png"] = encoded(image)
        table.append([f"{n}.png", ("have a lovely day", "go away")[n % 2], "ab"[n % 2]])
    folder = write_files(labelled_folder("data", 0, table=table), files)
    scores = memehub.evaluate(folder, memehub.train(folder, encoder="toy"))
    assert scores.tasks["label"].ensemble.accuracy == 1 and "flatter" in caplog.text


@pytest.mark.parametrize("copies", ["none", "resized", "redrawn"])
def test_a_large_set_of_copies_counts_as_one_meme_behind_the_limits(copies):
    table, files = labelled_table(150), {}
    for n, row in enumerate(table[1:] if copies != "none" else ()):
        if row[3] == "kind" and n > 20:
            # The toy encoder sees little but colour, so "redrawn" are alike to it alone.
            image = Image.open(io.BytesIO(picture(0, 0 if copies == "resized" else n)))
            files[f"images/{n}.png"] = encoded(image.resize((64 + n, 64 + n)))
            row[1] = CAPTIONS["kind"]
    folder = write_files(labelled_folder("data", 150, table=table), files)
    run("train", folder, *QUICK, "--tasks", "tone", "--benign", "kind", "--max-accused", "10%")
    new = memehub.Meme.from_bytes(picture(0, 999), "new", "go away you fool 0123456789ab")
    [row] = memehub.classify([new], "memehub-model")
    assert (row.tasks["tone"].label, row.needs_review) == ("rude", copies != "none")


def test_a_stored_model_that_was_trained_on_copies_stops_deciding_alone():
    folder = Path(shutil.copytree(ROOT / "tests/fixtures/format3/model", "old"))
    signatures = dict(json.loads((folder / "held_out.json").read_text())["pairs"])["signatures"]
    assert memehub.Classifier(memehub.load(folder)).decides_alone
    stored = dict(np.load(folder / "held_out.npz"))
    for name, place in signatures["pairs"]:
        if name in ("sketches", "embeddings"):
            stored[place["array"]][:] = stored[place["array"]][0]
    np.savez(folder / "held_out.npz", **stored)
    assert not memehub.Classifier(memehub.load(folder)).decides_alone


def test_copies_are_found_among_more_memes_than_are_compared_at_once():
    random = np.random.default_rng(0)
    texts = [random.bytes(12).hex() for _ in range(2000)]
    table, files = [["image", "text", "label"]], {}
    for n, original in enumerate([*range(2000), *random.integers(2000, size=100), *[7] * 50]):
        files[f"{n}.png"] = picture(0, original) + bytes(n)
        table.append([f"{n}.png", texts[original], "ab"[original % 2]])
    folder = write_files(labelled_folder("data", 0, table=table), files)
    run("train", folder, *QUICK)
    assert len(set(memehub.load("memehub-model").targets.groups)) == 2000
