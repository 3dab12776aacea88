import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import memehub
from memehub import toolkit
from memehub.scoring.scoring import score
from memehub_clip_tfidf.expert import ClipTfidf

TASK = memehub.Task("task", ("a", "b", "c"))
VOTERS = {provider.name: provider.cls for provider in toolkit.providers("voter")}
seeds = st.integers(0, 10**6)


def voter(name, held_out, truth, **settings):
    made = VOTERS[name](TASK, **settings)
    made.fit(held_out, truth)
    return made


def simulated(seed, size, skills):
    random = np.random.default_rng(seed)
    truth = random.integers(3, size=size)
    return truth, {
        f"e{n}": memehub.softmax(skill * np.eye(3)[truth] + random.normal(size=(size, 3)))
        for n, skill in enumerate(skills)
    }


@given(st.sampled_from(sorted(VOTERS)), seeds, st.integers(1, 80), st.integers(1, 4))
def test_votes_are_probabilities_whatever_the_order_of_experts(name, seed, size, experts):
    truth, held_out = simulated(seed, size, range(experts))
    backwards = dict(reversed(held_out.items()))
    vote = voter(name, held_out, truth).combine(held_out)
    assert np.allclose(vote.probabilities.sum(axis=1), 1) and vote.probabilities.min() >= 0
    again = voter(name, backwards, truth).combine(backwards)
    assert np.allclose(vote.probabilities, again.probabilities, atol=1e-3)


@given(seeds, st.sampled_from([("a",), ("a", "b")]))
def test_stacked_harm_does_not_depend_on_how_the_labels_split_it(seed, benign):
    truth, held_out = simulated(seed, 60, (1.5, 0.5))
    split = TASK.with_harmless(benign)
    harmful = split.mask(split.harmful)
    joined = {
        name: np.column_stack([1 - split.harm(rows), split.harm(rows)])
        for name, rows in held_out.items()
    }
    by_three = VOTERS["stacked"](split)
    by_two = VOTERS["stacked"](memehub.Task("task", ("a", "b"), benign="a"))
    by_three.fit(held_out, truth)
    by_two.fit(joined, harmful[truth].astype(int))
    harm = split.harm(by_three.combine(held_out).probabilities)
    assert harm == pytest.approx(by_two.combine(joined).probabilities[:, 1], abs=1e-3)


def test_two_weaker_experts_overturn_the_first_unless_weights_are_the_papers():
    truth, held_out = simulated(0, 500, (2, 1.7, 1.5))
    ballots = dict(zip(held_out, np.eye(3)[[0, 1, 1], None], strict=True))
    learned = voter("majority", held_out, truth, drop_worst=False)
    assert learned.combine(ballots).decided() == [1]
    paper = voter("majority", held_out, truth, drop_worst=False, weights={"e0": 4, "e1": 2})
    assert paper.combine(ballots).decided() == [0]
    assert paper.shares(ballots).max() == pytest.approx(4 / 7)


@given(seeds, st.integers(10, 200), st.integers(2, 6))
def test_folds_hold_each_meme_out_once_and_keep_groups_whole(seed, size, count):
    random = np.random.default_rng(seed)
    targets = memehub.Targets({"t": random.integers(-1, 3, size)}, random.integers(size, size=size))
    folds = toolkit.make_folds(targets, count, seed)
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(size))
    assert not any(set(targets.groups[f.train]) & set(targets.groups[f.held_out]) for f in folds)


@given(seeds)
def test_folds_share_out_a_rare_label(seed):
    y = np.random.default_rng(seed).permutation([0] * 95 + [1] * 5)
    folds = toolkit.make_folds(memehub.Targets({"t": y}), 5, seed)
    assert [y[fold.held_out].sum() for fold in folds] == [1] * 5


@given(seeds)
def test_scores_match_scikit_learn(seed):
    truth, held_out = simulated(seed, 60, [1])
    probabilities = held_out["e0"]
    ours = score(TASK, truth, memehub.Vote(probabilities), np.arange(60))
    theirs = metrics.precision_recall_fscore_support(
        truth, probabilities.argmax(1), average="macro"
    )
    assert (ours.macro_precision, ours.macro_recall, ours.macro_f1) == pytest.approx(theirs[:3])
    assert ours.auroc == pytest.approx(
        metrics.roc_auc_score(truth, probabilities, multi_class="ovr")
    )


@pytest.mark.parametrize(
    "texts",
    [("किला", "काला"), ("কাল", "কুল"), ("કાલ", "કુલ"), ("你真好啊", "你真笨啊")],
    ids=["devanagari", "bengali", "gujarati", "chinese"],
)
def test_tfidf_tells_apart_words_that_differ_by_one_sign(texts):
    from memehub.testing import draw_meme, make_memes

    task = memehub.Task("t", ("x", "y"))
    expert = ClipTfidf([task], features="text")
    train = make_memes([draw_meme("")] * 10, list(texts) * 5)
    expert.fit(train, memehub.Targets({"t": np.arange(10) % 2}))
    unseen = make_memes([draw_meme("")] * 2, [f"{text}吧" for text in texts])
    assert expert.predict_proba(unseen)["t"].argmax(axis=1).tolist() == [0, 1]
