import json

import numpy as np
import pytest
from sklearn import metrics

import memehub
from helpers import (
    COLOURS,
    QUICK,
    csv_bytes,
    labelled_folder,
    labelled_table,
    picture,
    read_csv,
    run,
    shrunk,
    write_files,
)


def evaluated(*arguments):
    return json.loads(run("evaluate", *arguments, "--json").stdout)


def test_scores_lead_with_the_memes_that_training_never_saw(sure_model):
    table = labelled_table(12, start=146)
    table[-1][3] = "kind" if table[-1][3] == "rude" else "rude"
    folder = labelled_folder("test", 12, 146, table)
    write_files(folder, {"images/146.png": shrunk(picture(146 % 3, 146))})
    result = evaluated(folder, "--model", sure_model)
    tone = result["tasks"]["tone"]
    assert result["also_in_training"] == 4 and tone["all_memes"]["memes"] == 12
    assert (tone["ensemble"]["memes"], tone["ensemble"]["accuracy"]) == (8, 7 / 8)
    outcomes = tone["automatic"]["outcomes"]
    assert outcomes["harmful_cleared"]["of"] + outcomes["harmless_cleared"]["of"] == 8
    shown = run("evaluate", folder, "--model", sure_model).stdout
    assert shown.startswith("Left out of the scores: 4 memes") and "clip_tfidf" not in shown
    assert "clip_tfidf" in run("evaluate", folder, "--model", sure_model, "--detail").stdout


def test_predictions_slices_and_review_for_any_task():
    table = [[*row, "hi" if n % 2 else "EN"] for n, row in enumerate(labelled_table(150))]
    table[0][-1] = "region"
    folder = labelled_folder("data", 150, table=table)
    said = run(
        "train", folder, *QUICK, "--by", "region", "--predictions", "p.csv", "--holdout", "0.2"
    )
    model = memehub.load("memehub-model")
    assert set(model.scores.tasks) == {"colour", "tone"} and "by region" in said.stdout
    slices = model.scores.tasks["tone"].slices["region"]
    assert sum(x.scores.memes for x in slices.values()) == model.meta.memes
    header, *cells = read_csv("p.csv")
    found = [dict(zip(header, row, strict=True)) for row in cells]
    assert {row["id"]: row["tone.truth"] for row in found} == {row[0]: row[3] for row in table[1:]}
    assert {row["fold"] for row in found} == {*"12345", "holdout"}
    assert all(0 <= float(row["tone.clip_tfidf.p(rude)"]) <= 1 for row in found)
    folded = [row for row in found if row["fold"] != "holdout"]
    either = sum("True" in (x["tone.needs_review"], x["colour.needs_review"]) for x in folded)
    assert model.scores.needs_review.count == either


def test_several_data_sets_are_also_scored_one_by_one(model):
    folders = labelled_folder("a", 6, start=100), labelled_folder("b", 9, start=200)
    slices = evaluated(*folders, "--model", model)["tasks"]["tone"]["slices"]["data set"]
    assert [x["scores"]["memes"] for x in slices.values()] == [6, 9]


def test_false_alarms_are_given_by_the_group_mentioned(sure_model):
    table = labelled_table(12, start=200)
    for row in table[1:3]:
        row[1], row[3] = f"go away you fool, said nobody to gay people {row[0]}", "kind"
    result = evaluated(labelled_folder("test", 12, 200, table), "--model", sure_model)
    alarms = result["tasks"]["tone"]["false_alarms"]
    assert (alarms["gay"]["count"], alarms["gay"]["of"], alarms["no group"]["count"]) == (2, 2, 0)


def test_pandas_tables_go_in_and_come_out(dataset):
    import pandas

    table = pandas.read_csv(dataset / "labels.csv")
    options = {"encoder": "toy", "experts": ["clip_tfidf"], "benign": "kind"}
    model = memehub.train(table, data=memehub.DataOptions(images=dataset / "images"), **options)
    table["image"] = [dataset / "images" / name for name in table["image"]]
    found = memehub.to_pandas(memehub.classify(table[::-1], model))
    assert found["tone"].tolist() == table["tone"][::-1].tolist()
    assert (found["harm"] > 0.5).tolist() == (found["tone"] == "rude").tolist()
    assert len(memehub.to_pandas(model)) == 48
    assert memehub.to_pandas(memehub.evaluate(table, model))["accuracy"].min() == 1


@pytest.mark.parametrize("groups", [5, 20, 100])
def test_intervals_cover_the_truth_or_are_withheld(groups):
    """Groups differ in how often they are right. The true accuracy is 0.75."""
    random, found = np.random.default_rng(groups), []
    for _ in range(40):
        group = np.repeat(np.arange(groups), random.integers(2, 12, groups))
        truth = random.integers(2, size=len(group))
        right = random.random(len(group)) < random.beta(3, 1, groups)[group]
        gold = [["id", "label", "group"], *zip(range(len(group)), truth, group, strict=True)]
        said = [["id", "label"], *enumerate(np.where(right, truth, 1 - truth))]
        write_files(".", {"gold.csv": csv_bytes(gold), "said.csv": csv_bytes(said)})
        scores = memehub.evaluate("gold.csv", submission="said.csv").tasks["label"].ensemble
        found += scores.intervals.values()
    assert len(found) == (0 if groups == 5 else 3 * 40)
    assert sum(low <= 0.75 <= high for low, high in found) >= 0.9 * len(found)


def test_related_memes_widen_the_interval_of_a_rate(sure_model):
    header, *table = labelled_table(120, start=204)
    for row in table[:36]:
        row[3] = "kind" if row[3] == "rude" else "rude"
    table = [[*header, "group"], *([*row, n // 6] for n, row in enumerate(table))]
    folder, widths = labelled_folder("test", 120, 204, table), []
    for column in ("none", "group"):
        result = evaluated(folder, "--model", sure_model, "--group-column", column)
        low, high = result["tasks"]["tone"]["automatic"]["outcomes"]["wrong"]["interval"]
        widths.append(high - low)
    assert widths[1] > 2 * widths[0]


def test_scores_match_scikit_learn_on_the_table_of_predictions(model):
    import pandas

    header, *table = labelled_table(60, start=200)
    for row in table[::4]:
        row[2:] = "blue", "rude"
    folder = labelled_folder("test", 60, 200, [header, *table])
    result = memehub.evaluate(folder, model, benign="red", predictions="p.csv")
    scores, found = result.tasks["colour"].ensemble, pandas.read_csv("p.csv")
    truth, said = found["colour.truth"], found["colour.predicted"]
    probabilities = found[[f"colour.p({label})" for label in sorted(COLOURS)]]
    expected = {
        "accuracy": metrics.accuracy_score(truth, said),
        "macro_f1": metrics.f1_score(truth, said, average="macro"),
        "weighted_f1": metrics.f1_score(truth, said, average="weighted"),
        "auroc": metrics.roc_auc_score(truth, probabilities, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(truth != "red", found["colour.harm"]),
    }
    assert scores.model_dump(include=set(expected)) == pytest.approx(expected, abs=1e-3)
    # These come from the bootstrap's own arithmetic.
    compared = memehub.compare(folder, model, model, benign="red")
    for name, figure in compared.tasks["colour"].figures.items():
        low, high = scores.intervals[name]
        assert figure.first == pytest.approx(expected[name], abs=1e-3) and low < figure.first < high
