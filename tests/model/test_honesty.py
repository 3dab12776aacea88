import io
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import memehub
from helpers import encoded, labelled_folder, labelled_table, picture, rows, run, write_files
from memehub.model import statistics
from memehub import registry
from memehub.registry.config import ComponentSpec
from memehub.model.ensemble import TaskEnsemble
from memehub.testing import make_memes

TASK = memehub.Task("task", ("fine", "bad"), benign="fine")


def world(seed, size, rate=0.3, skills=(2.0, 1.2)):
    """Labels, and overconfident experts."""
    random = np.random.default_rng(seed)
    truth = (random.random(size) < rate).astype(int)
    signals = [skill * np.eye(2)[truth] + random.normal(size=(size, 2)) for skill in skills]
    return truth, {f"e{n}": memehub.softmax(3 * own) for n, own in enumerate(signals)}


def ensemble(truth, held_out, max_error=0.1):
    targets = memehub.Targets({"task": truth})
    return TaskEnsemble(TASK, ComponentSpec(name="stacked"), held_out, targets, 0, max_error)


def shrunk(data):
    return encoded(Image.open(io.BytesIO(data)).resize((50, 50)), "JPEG")


@pytest.mark.parametrize(("size", "worst"), [(50, 0.07), (2000, 0.02)])
def test_stacked_probabilities_are_calibrated(size, worst):
    truth, unseen = world(1, 5000)
    probabilities = ensemble(*world(0, size)).vote(unseen).probabilities[:, 1]
    sizes, claimed, held = statistics.calibration_bins(probabilities, truth).T
    assert sizes @ abs(claimed - held) / len(truth) < worst


def test_a_rare_label_is_favoured_in_decisions_only():
    truth, unseen = world(1, 20_000, 0.04, [1.0])
    vote = ensemble(*world(0, 2000, 0.04, [1.0])).vote(unseen)
    likeliest = vote.probabilities.argmax(axis=1)
    assert memehub.macro_f1(truth, vote.decided()) > memehub.macro_f1(truth, likeliest) + 0.03
    assert vote.probabilities[:, 1].mean() == pytest.approx(0.04, abs=0.01)


@pytest.mark.parametrize(("skill", "dropped"), [(0, ("e2",)), (0.9, ())])
def test_the_worst_expert_stays_if_it_helps(skill, dropped):
    assert ensemble(*world(0, 1500, skills=(1.2, 1.2, skill))).voter.dropped == dropped


@given(st.integers(0, 10**6), st.sampled_from([0.05, 0.1, 0.2]))
def test_automatic_decisions_keep_close_to_the_accepted_error(seed, max_error):
    fitted = ensemble(*world(seed, 600, skills=[1.0]), max_error)
    truth, unseen = world(seed + 1, 5000, skills=[1.0])
    vote = fitted.vote(unseen)
    automatic = np.array([not reasons for reasons in fitted.doubts(unseen, vote)])
    assert (vote.decided() != truth)[automatic].sum() <= (max_error + 0.04) * automatic.sum() + 2


def test_with_few_memes_everything_goes_to_review():
    run("train", labelled_folder("few", 18), "--encoder", "toy")
    reasons = [row["tasks"]["tone"]["review_reasons"] for row in rows(run("classify", "few"))]
    assert all("too little evidence to decide alone" in own for own in reasons)


def test_the_accepted_error_decides_what_is_automatic(dataset, model):
    def reviewed(*options):
        found = rows(run("classify", dataset, "--model", model, *options))
        return sum(row["tasks"]["tone"]["needs_review"] for row in found)

    assert reviewed() < 10 and reviewed("--max-error", "1%") == 48


def test_a_strange_picture_or_script_is_flagged(model):
    stripes = np.indices((64, 64))[0] // 16 % 2 * 255
    memes = [
        memehub.Meme.from_bytes(encoded(Image.fromarray(stripes.astype(np.uint8))), text="hi"),
        memehub.Meme.from_bytes(picture(0, 0), text="तुम बहुत अच्छे हो"),
    ]
    for row in memehub.classify(memes, model):
        assert "unlike anything in training" in row.tasks["tone"].review_reasons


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


def test_evaluate_scores_apart_the_memes_seen_in_training(model):
    folder = labelled_folder("test", 12, start=44)
    write_files(folder, {"images/44.png": shrunk(picture(44 % 3, 44))})
    result = json.loads(run("evaluate", folder, "--model", model, "--json").stdout)
    assert (result["also_in_training"], result["tasks"]["tone"]["unseen"]["memes"]) == (4, 8)


def test_a_template_with_another_caption_is_not_the_precedent():
    image, other = (Image.open(io.BytesIO(picture(0, seed))) for seed in (1, 2))
    expert = registry.find("expert", "precedents").cls([TASK])
    known = make_memes([image, other], ["have a lovely day", "go away you fool"])
    expert.fit(known, memehub.Targets({"task": [0, 1]}))
    asked = make_memes([image], ["go away you fool"])
    assert expert.precedents(asked)[0][0].labels == {"task": "bad"}
    assert expert.predict_proba(asked)["task"][0, 1] > 0.5


def test_explanations_name_what_decided(model):
    folder = labelled_folder("new", 1, start=105)
    (row,) = rows(run("classify", folder, "--model", model, "--explain"))
    tone, colour = (row["tasks"][task]["explanation"] for task in ("tone", "colour"))
    assert tone["text_share"] > 0.7 and colour["image_share"] > 0.7
    assert max(tone["words"], key=tone["words"].get) in ("go", "away", "you", "fool")
    assert tone["precedents"][0]["labels"]["tone"] == "rude"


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


def test_the_report_stands_alone_and_keeps_text_as_text(model):
    table = labelled_table(12, start=100)
    table[1][1:] = ["go away you fool <script>alert(1)</script>", table[1][2], "kind"]
    run("evaluate", labelled_folder("test", 12, 100, table), "--model", model, "--report", "r.html")
    page = Path("r.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "http:" not in page
    assert all(part in page for part in ("Confusion", "text alone", "fool", "data:image/jpeg"))
