import json
import subprocess
import sys

import pytest

import memehub
from helpers import (
    QUICK,
    ROOT,
    TOY_EXPERTS,
    Uniform,
    labelled_folder,
    labelled_table,
    picture,
    rows,
    run,
    write_files,
)


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from memehub.cli import main\n"
        "for command in ([], *([name] for name in main.commands)):\n"
        "    main([*command, '--help'], standalone_mode=False)\n"
        "print([*sys.modules.keys() & {'numpy', 'torch', 'PIL', 'pydantic', 'sqlalchemy'}])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)
    assert printed.splitlines()[-1] == "[]"


def test_a_model_classifies_unseen_memes(model):
    table = labelled_table(12, start=100)
    found = rows(run("classify", labelled_folder("new", 12, 100), "--model", model))
    assert [[r["id"], r["text"], *(t["label"] for t in r["tasks"].values())] for r in found] == (
        table[1:]
    )
    decision = found[0]["tasks"]["tone"]
    assert sum(decision["probabilities"].values()) == pytest.approx(1)
    assert {"clip_tfidf", "clip_zeroshot"} <= set(decision["experts"])


def test_evaluate_scores_the_ensemble_and_each_expert(model):
    table = labelled_table(12, start=100)
    table[1][3] = "kind" if table[1][3] == "rude" else "rude"
    folder = labelled_folder("new", 12, 100, table)
    tone = json.loads(run("evaluate", folder, "--model", model, "--json").stdout)["tasks"]["tone"]
    assert tone["ensemble"]["accuracy"] == pytest.approx(11 / 12)
    assert sum(map(sum, tone["experts"]["clip_tfidf"]["confusion"])) == 12
    assert "0.917" in run("evaluate", folder, "--model", model).stdout


def test_the_api_gives_the_same_rows(dataset, model):
    trained = memehub.train(dataset, encoder="toy", experts=TOY_EXPERTS)
    trained.save("saved")
    expected = rows(run("classify", dataset, "--model", model))
    assert [row.to_dict() for row in memehub.classify(dataset, trained)] == expected
    assert [row.to_dict() for row in memehub.classify(dataset, memehub.load("saved"))] == expected
    assert memehub.evaluate(dataset, "saved").tasks["colour"].ensemble.accuracy == 1


def test_a_subset_of_experts_needs_no_training(dataset, model):
    found = rows(run("classify", dataset, "--model", model, "--experts", "clip_zeroshot"))
    assert list(found[0]["tasks"]["tone"]["experts"]) == ["clip_zeroshot"]


@pytest.mark.parametrize(
    ("name", "remedy"), [("clip_tfdif", "Did you mean 'clip_tfidf'"), ("uniform", "memehub train")]
)
def test_a_wrong_expert_names_the_fix(dataset, model, install, name, remedy):
    install(experts=[Uniform])
    assert remedy in run("classify", dataset, "--model", model, "--experts", name, code=4).stderr


def test_train_shows_weights_and_drops_the_worst(dataset, install):
    install(experts=[Uniform])
    options = ["--encoder", "toy", "--experts", "clip_tfidf,precedents,uniform"]
    options += ["--voter", "average", "--tasks", "colour"]
    assert "dropped" in run("train", dataset, *options).stdout
    assert memehub.load("memehub-model").scores.tasks["colour"].dropped == ["uniform"]
    run("train", dataset, *options, "--keep-worst", "--weights", "clip_tfidf=2")
    weights = memehub.load("memehub-model").scores.tasks["colour"].weights
    assert weights == {"clip_tfidf": 0.5, "precedents": 0.25, "uniform": 0.25}


def test_labels_may_be_missing_per_task():
    table = labelled_table()
    for row in table[1:13]:
        row[3] = ""
    run("train", labelled_folder("data", table=table), *QUICK)
    scores = memehub.load("memehub-model").scores.tasks
    assert (scores["colour"].ensemble.memes, scores["tone"].ensemble.memes) == (48, 36)


def test_the_sigjbs_recipe_can_be_overridden(dataset):
    options = ["--encoder", "toy", "--reader", "silent", "--experts", "clip_tfidf,clip_zeroshot"]
    run("train", dataset, "--recipe", "sigjbs", *options, "--set", "clip_tfidf.ngrams=1")
    trained = memehub.load("memehub-model")
    colour, settings = trained.scores.tasks["colour"], trained.meta.options.experts[0].settings
    assert colour.weights == {"clip_tfidf": 0.8, "clip_zeroshot": 0.2}
    assert colour.ensemble.memes in (9, 10)
    assert (settings["ngrams"], settings["max_features"]) == (1, 3000)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--set=clip_tfidf.ngram=1", "Did you mean 'ngrams'"),
        ("--set=cliptfidf.ngrams=1", "Did you mean 'clip_tfidf'"),
        ("--tasks=color", "Did you mean 'colour'"),
        ("--recipe=sigjb", "Did you mean 'sigjbs'"),
        ("--folds=1", "folds cannot be 1"),
    ],
)
def test_slips_are_usage_errors(dataset, option, message):
    assert message in run("train", dataset, "--encoder", "toy", option, code=2).stderr


@pytest.mark.slow
def test_with_no_model_hate_is_ranked_above_support_and_everything_needs_review():
    result = run("classify", ROOT / "examples/memes")
    decisions = {" ".join(row["text"].split()): row["tasks"]["label"] for row in rows(result)}
    ranked = sorted(decisions, key=lambda text: -decisions[text]["harm"])
    assert {text.split()[0]: decisions[text]["label"] for text in ranked[:2]} == {
        "GAY": "Homophobia",
        "TRANS": "Transphobia",
    }
    assert {decisions[text]["label"] for text in ranked[2:]} == {"Non_Anti_LGBT"}
    assert (
        all(own["needs_review"] for own in decisions.values()) and "memehub train" in result.stderr
    )


@pytest.mark.slow
def test_a_policy_in_words_steers_the_real_encoder():
    policy = '[hue.labels]\nred = "a red square"\nblue = ["a blue square"]'
    files = {"a.png": picture(0, 1), "b.png": picture(2, 2), "policy.toml": policy.encode("utf-16")}
    write_files(".", files)
    found = rows(run("classify", "a.png", "b.png", "--policy", "policy.toml", "--reader", "silent"))
    assert [row["tasks"]["hue"]["label"] for row in found] == ["red", "blue"]
