import json
import shutil
from pathlib import Path

import pytest

import memehub
from helpers import (
    QUICK,
    ROOT,
    read_csv,
    rows,
    run,
)

FORMAT_1 = ROOT / "tests/fixtures/format1"
FORMAT_2 = ROOT / "tests/fixtures/format2"
FORMAT_3 = ROOT / "tests/fixtures/format3"


@pytest.mark.slow
@pytest.mark.parametrize("fixtures", [FORMAT_1, FORMAT_2, FORMAT_3], ids=lambda path: path.name)
def test_an_older_model_gives_the_same_decisions_before_and_after_saving(fixtures):
    stored = [json.loads(line) for line in (fixtures / "rows.jsonl").read_text().splitlines()]
    model = memehub.load(fixtures / "model")
    model.save("again")
    found = memehub.classify(ROOT / "examples/memes", model)
    assert found == memehub.classify(ROOT / "examples/memes", "again")
    for row, before in zip(found, stored, strict=True):
        now, then = row.tasks["tone"], before["tasks"]["tone"]
        assert (now.label, now.needs_review, row.model) == (
            then["label"],
            then["needs_review"],
            model.id,
        )
        # hate_text is fitted again, which moves the scores of the models that hold it.
        moved = 0.3 if "hate_text" in then["experts"] else 0.05
        assert now.probabilities == pytest.approx(then["probabilities"], abs=moved)
        assert now.experts.keys() == then["experts"].keys()


@pytest.mark.slow
def test_a_format_3_model_still_clears_and_accuses_alone():
    found = memehub.classify(ROOT / "examples/memes", FORMAT_3 / "model")
    truth = [label for _, label in read_csv(ROOT / "examples/labels.csv")[1:]]
    assert [row.tasks["tone"].label for row in found] == truth
    assert not any(row.needs_review for row in found)


@pytest.mark.slow
def test_a_model_that_was_fitted_again_can_be_saved_as_it_now_is():
    classifier = memehub.Classifier(memehub.load(FORMAT_3 / "model"))
    classifier.model.save("again")
    result = run("classify", ROOT / "examples/memes", "--model", "again")
    assert "fitted again" not in result.stderr
    before = memehub.classify(ROOT / "examples/memes", FORMAT_3 / "model")
    assert [row["tasks"]["tone"]["harm"] for row in rows(result)] == pytest.approx(
        [row.harm for row in before], abs=1e-3
    )
    assert not any(row["tasks"]["tone"]["needs_review"] for row in rows(result))


@pytest.mark.slow
def test_an_older_model_accuses_no_captioned_meme_alone_and_says_why():
    Path("posts").mkdir()
    for name in ("01.png", "02.png"):
        shutil.copy(ROOT / "examples/memes" / name, "posts")
    Path("posts/posts.csv").write_text("image,caption\n01.png,have a look\n02.png,have a look\n")
    result = run("classify", "posts/posts.csv", "--model", FORMAT_3 / "model")
    found = [row["tasks"]["tone"] for row in rows(result)]
    assert [(x["label"], x["needs_review"]) for x in found] == [
        ("friendly", False),
        ("hostile", True),
    ]
    assert "fitted again on the model's 72 texts" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("fixtures", [FORMAT_2, FORMAT_3], ids=lambda path: path.name)
def test_an_older_model_that_holds_no_texts_stops_deciding_alone_and_says_why(fixtures):
    shutil.copytree(fixtures / "model", "old")
    meta = json.loads(Path("old/meta.json").read_text())
    meta["experts"] = [x for x in meta["experts"] if x["name"] in ("clip_tfidf", "hate_text")]
    Path("old/meta.json").write_text(json.dumps(meta))
    memehub.load("old").save("again")
    result = run("classify", ROOT / "examples/memes/02.png", "--model", "again")
    ((decision,),) = (row["tasks"].values() for row in rows(result))
    assert (decision["label"], decision["needs_review"]) == ("hostile", True)
    assert "holds too little to fit it again" in result.stderr


def test_a_format_1_model_opens_whole_and_has_a_lasting_id():
    shutil.copytree(FORMAT_1 / "model", "moved")
    model = memehub.load("moved")
    assert model.id == memehub.load(FORMAT_1 / "model").id and len(model.id) == 12
    assert model.meta.memes == 16 and model.tasks[0].benign == "friendly"
    assert model.scores.tasks["tone"].ensemble.accuracy == 15 / 16


def test_a_format_1_guess_at_the_benign_label_is_corrected():
    shutil.copytree(FORMAT_1 / "model", "old")
    meta = json.loads(Path("old/meta.json").read_text())
    labels = ["acceptable", "not acceptable"]
    meta["tasks"][0] |= {"labels": labels, "descriptions": {}, "benign": "not acceptable"}
    Path("old/meta.json").write_text(json.dumps(meta))
    memehub.load("old").save("new")
    assert (
        memehub.load("old").tasks[0].benign == memehub.load("new").tasks[0].benign == "acceptable"
    )


def test_a_model_that_an_older_review_page_saved_has_no_evidence_to_decide_alone():
    limits = {"max_missed": 0.9, "max_accused": 0.9, "max_error": 0.9}
    assert memehub.Classifier(memehub.load(FORMAT_2 / "model"), **limits).decides_alone
    memehub.load(FORMAT_2 / "page-model").save("again")
    for folder in (FORMAT_2 / "page-model", "again"):
        assert not memehub.Classifier(memehub.load(folder), **limits).decides_alone
    assert (
        "from spot checks"
        in run("classify", ROOT / "examples/memes/01.png", "--model", "again").stderr
    )


def test_identical_trainings_give_identical_folders_and_others_another_id(dataset):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run("train", dataset, *QUICK, "-o", name, "--seed", seed)
    a, b = ({p.relative_to(x): p.read_bytes() for p in Path(x).rglob("*.*")} for x in "ab")
    assert a == b and memehub.load("a").id != memehub.load("c").id
    assert {row["model"] for row in rows(run("classify", dataset, "--model", "a"))} == {
        memehub.load("a").id
    }


def test_two_models_are_never_mixed(dataset):
    run("train", dataset, *QUICK)
    first = memehub.load("memehub-model")
    run("train", dataset, *QUICK, "--seed", "7")
    with pytest.raises(memehub.ModelError, match="replaced"):
        memehub.classify(dataset, first)
