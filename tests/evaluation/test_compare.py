import json
import shutil

import numpy as np
import pytest
from scipy import stats

import memehub
from helpers import QUICK, ROOT, labelled_folder, labelled_table, run

# The picture says nothing about the tone, so this expert can only learn it by heart.
BY_HEART = (*QUICK[:-1], "clip_tfidf.c_grid=10000", "--set", "clip_tfidf.features=image")
TONE = ("--tasks", "tone", "--benign", "kind")


@pytest.fixture(scope="module")
def models(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    run("train", dataset, *BY_HEART, *TONE, "--repeats", 2, "-o", folder / "a")
    run("train", dataset, *QUICK, *TONE, "--repeats", 3, "-o", folder / "b")
    return folder / "a", folder / "b"


def compared(first, second, *more):
    result = run("compare", *more, "--model", first, "--model", second, "--json")
    return json.loads(result.stdout)["tasks"]["tone"]


def test_with_no_data_set_it_uses_the_repeats_that_both_stored(models):
    tone = compared(*models)
    a, b = (memehub.load(x).scores.tasks["tone"].repeats["macro_f1"].values[:2] for x in models)
    figure = tone["figures"]["macro_f1"]
    assert (tone["memes"], tone["repeats"], tone["held_out"]) == (48, 2, True)
    assert figure["by_repeat"] == pytest.approx(np.subtract(b, a))
    assert (figure["first"], figure["second"]) == pytest.approx((np.mean(a), np.mean(b)))
    assert figure["interval"][0] > 0 and figure["p_value"] < 0.01


def test_memes_from_training_get_their_held_out_predictions(models, dataset):
    assert compared(*models, dataset) == compared(*models)
    part = compared(*models, labelled_folder("part", 20))
    assert part["held_out"] and part["memes"] == 20 and part["figures"]["accuracy"]["first"] < 0.8


def test_memes_that_neither_saw_come_first(models):
    tone = compared(*models, labelled_folder("test", 50, start=40))
    assert (tone["memes"], tone["in_training"], tone["held_out"]) == (42, 8, False)
    assert tone["repeats"] == 1 and tone["figures"]["accuracy"]["second"] == 1


def test_models_of_different_memes_need_a_data_set_and_are_never_flattered(models, dataset):
    run("train", labelled_folder("half", 24), *BY_HEART, *TONE, "-o", "c")
    said = run("compare", "--model", models[0], "--model", "c", code=2).stderr
    assert "A on 48 and B on 24, with 24 memes in common" in said
    tone = compared(models[0], "c", dataset)
    accuracy = tone["figures"]["accuracy"]
    assert tone["memes"] == 48
    assert accuracy["first"] == memehub.load(models[0]).scores.tasks["tone"].ensemble.accuracy
    assert accuracy["second"] < 0.75


def test_it_says_the_metric_and_leaves_out_labels_that_were_corrected(models):
    table = labelled_table()
    table[1][3] = "rude"
    run("train", labelled_folder("fixed", table=table), *QUICK, *TONE, "--metric=macro-f1")
    tone = compared(models[1], "memehub-model")
    assert (tone["memes"], tone["labelled_differently"]) == (47, 1)
    assert (tone["metric"], tone["unjudged"]) == (["accuracy", "macro-f1"], [0, 0])
    shown = run("compare", "--model", models[0], "--model", models[1], "--metric=weighted-f1")
    assert "--metric weighted-f1; 0 not judged" in shown.stdout and "weighted F1" in shown.stdout


def test_the_metric_changes_the_labels_as_it_does_in_training():
    table = labelled_table(90)
    for n, row in enumerate(table[1:]):
        row[3] = "rude" if n % 9 == 0 else "kind"
    folder, expected = labelled_folder("rare", 90, table=table), {}
    for metric in ("macro-f1", "accuracy"):
        run("train", folder, *QUICK, *TONE, "--metric", metric, "-o", metric)
        expected[metric] = memehub.load(metric).scores.tasks["tone"].ensemble.accuracy
    assert len(set(expected.values())) == 2
    for metric, accuracy in expected.items():
        found = compared("macro-f1", "accuracy", "--metric", metric)["figures"]["accuracy"]
        assert (found["first"], found["second"]) == pytest.approx((accuracy, accuracy))


def test_models_of_older_formats_are_compared_by_what_they_stored():
    folders = [shutil.copytree(ROOT / f"tests/fixtures/format{n}/model", f"{n}") for n in (1, 2)]
    result = memehub.compare(None, *folders, metric="macro-f1").tasks["tone"]
    stored = [memehub.load(x).scores.tasks["tone"].ensemble.accuracy for x in folders]
    accuracy = result.figures["accuracy"]
    assert result.memes == 16 and [accuracy.first, accuracy.second] == pytest.approx(stored)


class Told(memehub.Expert):
    """Says what one word of the text says."""

    name = "told"
    opt_in = True

    class Settings(memehub.Settings):
        word: int = 0

    def fit(self, memes, targets):
        pass

    def predict_proba(self, memes):
        rude = np.array([text.split()[self.settings.word] == "rude" for text in memes.texts()])
        return {"tone": 0.1 + 0.8 * np.transpose([~rude, rude])}


@pytest.mark.parametrize(("gained", "lost"), [(4, 0), (12, 9)])
def test_the_p_value_agrees_with_mcnemars_exact_test_however_often_it_is_repeated(
    install, gained, lost
):
    install(experts=[Told])
    header, *table = labelled_table(100)
    for n, row in enumerate(table):
        right, wrong = row[3], "kind" if row[3] == "rude" else "rude"
        first, second = wrong if n < gained else right, wrong if 0 <= n - gained < lost else right
        row[1] = f"{first} {second} {row[1]}"
    folder = labelled_folder("data", 100, table=[header, *table])
    for word in (0, 1):
        options = ["--experts", "told", "--set", f"told.word={word}", "--repeats", 3]
        run("train", folder, "--encoder", "toy", *TONE, *options, "-o", word)
    accuracy = compared(0, 1)["figures"]["accuracy"]
    assert accuracy["by_repeat"] == pytest.approx([(gained - lost) / 100] * 3)
    expected = stats.binomtest(lost, gained + lost).pvalue
    assert accuracy["p_value"] == pytest.approx(expected, rel=0.25)
