"""On simulated experts, since these promises need thousands of memes and many draws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import memehub
from helpers import (
    Rude,
    Uniform,
    as_plugin,
)
from memehub import toolkit
from memehub.decision.ensemble import Ensemble
from memehub.decision.voting import HeldOut
from memehub.registry import config
from memehub.registry.options import TRAINING, parse_options
from memehub.scoring import statistics

TASK = memehub.Task("task", ("fine", "bad"), benign="fine")
HOSTILITY = memehub.Task("task", ("fine", "bad"), benign="fine", hostile=("bad",))


@pytest.fixture(scope="module", autouse=True)
def _experts():
    classes = [type("Simulated", (Uniform,), {"name": f"e{n}"}) for n in range(3)]
    classes.append(type("Slow", (Uniform,), {"name": "slow", "costly": True}))
    memehub.register(plugin := as_plugin("simulated", experts=[*classes, Rude]))
    yield
    memehub.unregister(plugin)


def world(seed, size, rate=0.3, skills=(2.0, 1.2)):
    """Labels, and overconfident experts."""
    random = np.random.default_rng(seed)
    truth = (random.random(size) < rate).astype(int)
    signals = [skill * np.eye(2)[truth] + random.normal(size=(size, 2)) for skill in skills]
    return truth, {f"e{n}": memehub.softmax(3 * own) for n, own in enumerate(signals)}


def ensemble(truth, held_out, task=TASK, representative=None, **options):
    run = config.for_training(
        parse_options({"experts": [*held_out], "seed": 0, **options}, TRAINING)
    )
    validated = dict.fromkeys(held_out, np.ones(len(truth), dtype=bool))
    fair = np.ones(len(truth), dtype=bool) if representative is None else representative
    experts = {spec.name: spec.create("expert", [task]) for spec in run.experts}
    groups = np.arange(len(truth))
    judges = {name: expert for name, expert in experts.items() if expert.judges(task)}
    return Ensemble(HeldOut(task, held_out, validated, truth, groups, fair), run, experts, judges)


def decide(fitted, given):
    return fitted.decide(given, len(next(iter(given.values()))))


def automatic(fitted, unseen):
    outcome = decide(fitted, unseen)
    alone = np.array([not reasons for reasons in outcome.reasons]) & outcome.may_be_automatic
    return alone, outcome.vote.decided()


@pytest.mark.parametrize(("size", "worst"), [(50, 0.07), (2000, 0.02)])
def test_stacked_probabilities_are_calibrated(size, worst):
    truth, unseen = world(1, 5000)
    probabilities = decide(ensemble(*world(0, size)), unseen).vote.probabilities[:, 1]
    sizes, claimed, held = statistics.calibration_bins(probabilities, truth).T
    assert sizes @ abs(claimed - held) / len(truth) < worst


def test_a_rare_label_is_favoured_only_for_f1_and_only_in_decisions():
    truth, unseen = world(1, 20_000, 0.04, [1.0])
    plain, vote = (
        decide(ensemble(*world(0, 2000, 0.04, [1.0]), metric=metric), unseen).vote
        for metric in (None, "macro-f1")
    )
    likeliest = vote.probabilities.argmax(axis=1)
    assert (plain.decided() == likeliest).all() and (
        plain.probabilities == vote.probabilities
    ).all()
    assert toolkit.macro_f1(truth, vote.decided()) > toolkit.macro_f1(truth, likeliest) + 0.03
    assert vote.probabilities[:, 1].mean() == pytest.approx(0.04, abs=0.01)


@pytest.mark.parametrize(("skill", "dropped"), [(0, ("e2",)), (0.9, ())])
def test_the_worst_expert_stays_if_it_helps(skill, dropped):
    assert ensemble(*world(0, 1500, skills=(1.2, 1.2, skill))).dropped() == list(dropped)


@pytest.mark.parametrize("max_error", [0.05, 0.1, 0.2])
def test_automatic_decisions_keep_within_the_accepted_error(max_error):
    for seed in range(5):
        fitted = ensemble(*world(seed, 1500, skills=[1.6]), max_error=max_error)
        truth, unseen = world(seed + 100, 5000, skills=[1.6])
        alone, chosen = automatic(fitted, unseen)
        assert alone.mean() > 0.3 and (chosen != truth)[alone].mean() <= max_error


@pytest.mark.parametrize("rate", [0.03, 0.3])
def test_missed_harm_and_wrong_accusations_are_bounded_however_rare_harm_is(rate):
    missed, accused, cleared = [], [], []
    for seed in range(10):
        fitted = ensemble(*world(seed, 2500, rate, [1.2]))
        truth, unseen = world(seed + 100, 6000, 0.5, [1.2])
        alone, chosen = automatic(fitted, unseen)
        missed.append((alone & (chosen == 0))[truth == 1].mean())
        accused.append((alone & (chosen == 1))[truth == 0].mean())
        cleared.append((alone & (chosen == 0))[truth == 0].mean())
    assert sorted(missed)[-2] <= 0.1 and sorted(accused)[-2] <= 0.01 and np.mean(cleared) > 0.3


def test_with_too_little_harm_nothing_is_cleared_and_it_says_how_much_is_needed():
    truth, held_out = world(0, 600, 0.03, [4])
    fitted = ensemble(truth, held_out)
    alone, chosen = automatic(fitted, held_out)
    assert not (alone & (chosen == 0)).any()
    assert f"needs {29 - truth.sum()} more" in fitted.thresholds.why_not()[0]


def test_a_missed_target_is_reported_as_it_is():
    fitted = ensemble(*world(0, 600, skills=[1.6]), max_error=0.05)
    fitted._cross_validate = lambda outcome, kept: np.ones(600, dtype=bool)
    assert not fitted.decides_alone() and "were wrong, which is over" in fitted.why_not()[0]
    assert not fitted.held_out_automatic().any()


def test_thresholds_that_fail_cross_validation_give_way_to_tighter_ones():
    # In this draw, the loosest are wrong a little too often in cross-validation.
    truth, held_out = world(229, 800, skills=[1.0])
    fitted = ensemble(truth, held_out, max_missed=0.5, max_accused=0.3)
    wrong = fitted.held_out_outcome.vote.decided() != truth
    assert wrong[fitted.held_out_automatic()].mean() <= 0.1
    truth, unseen = world(0, 5000, skills=[1.0])
    alone, chosen = automatic(fitted, unseen)
    assert alone.mean() > 0.15 and (chosen != truth)[alone].mean() <= 0.1


def test_limits_are_fitted_on_representative_memes_alone():
    truth, held_out = world(0, 1500, skills=[3])
    fair = np.arange(1500) < 50
    fitted = ensemble(truth, held_out, representative=fair)
    assert not fitted.decides_alone() and ensemble(truth, held_out).decides_alone()
    assert f"needs {29 - truth[fair].sum()} more harmful memes from spot" in fitted.why_not()[0]
    assert fitted.weights() == ensemble(truth, held_out).weights()


@settings(max_examples=20)
@given(st.sampled_from([x.name for x in toolkit.providers("voter")]), st.integers(0, 10**6))
def test_where_an_expert_abstains_the_others_decide_as_they_would_alone(voter, seed):
    truth, held_out = world(seed, 80)
    _, unseen = world(seed + 1, 6)
    unseen["e0"][:2] = unseen["e1"][1:3] = np.nan
    outcome = decide(ensemble(truth, held_out, voter=voter), unseen)
    alone = ensemble(truth, {"e1": held_out["e1"]}, voter=voter).decide({"e1": unseen["e1"][:1]}, 1)
    assert np.allclose(outcome.vote.probabilities[0], alone.vote.probabilities[0])
    assert outcome.judged.tolist() == [True, False, True, True, True, True]
    assert outcome.vote.decided()[1] == 0


@pytest.mark.parametrize("size", [25, 50, 100])
def test_a_few_labels_do_not_spoil_the_untrained_ranking(size):
    def named(seed, size):
        truth, given = world(seed, size, 0.5, (0.9, 0, 0, 0))
        return truth, dict(zip(("rude", "e0", "e1", "e2"), given.values(), strict=True))

    truth, unseen = named(99, 3000)
    untrained = statistics.auroc(truth == 1, unseen["rude"][:, 1])
    votes = [decide(ensemble(*named(seed, size), HOSTILITY), unseen).vote for seed in range(10)]
    areas = [statistics.auroc(truth == 1, vote.probabilities[:, 1]) for vote in votes]
    assert np.mean(areas) > untrained - 0.01


def test_with_many_labels_a_better_expert_takes_over():
    truth, given = world(0, 1000, 0.5, (0.3, 2))
    fitted = ensemble(truth, {"rude": given["e0"], "e1": given["e1"]}, HOSTILITY)
    assert fitted.weights()["e1"] > 0.7


def test_a_useless_judge_loses_the_lead_with_few_labels():
    def named(seed, size):
        truth, given = world(seed, size, 0.4, (0, 0.35, 0.35))
        return truth, dict(zip(("rude", "e0", "e1"), given.values(), strict=True))

    truth, unseen = named(99, 3000)
    others = statistics.auroc(truth == 1, unseen["e0"][:, 1])
    votes = [decide(ensemble(*named(seed, 165), HOSTILITY), unseen).vote for seed in range(10)]
    areas = [statistics.auroc(truth == 1, vote.probabilities[:, 1]) for vote in votes]
    assert np.mean(areas) > others - 0.02


def test_the_cascade_keeps_the_promise_and_asks_only_about_doubted_memes():
    def named(seed, size):
        truth, given = world(seed, size, skills=(1.5, 2.5))
        return truth, {"e0": given["e0"], "slow": given["e1"]}

    fitted = ensemble(*named(0, 2000))
    truth, unseen = named(1, 5000)
    asked = fitted.needs_costly({"e0": unseen["e0"]}, len(truth))
    unseen["slow"][~asked] = np.nan
    alone, chosen = automatic(fitted, unseen)
    assert 0.1 < asked.mean() < 0.7 and alone.mean() > 1.1 - asked.mean()
    assert fitted.held_out_asked.mean() == pytest.approx(asked.mean(), abs=0.06)
    assert (alone & (chosen == 0))[truth == 1].mean() <= 0.1
    assert ensemble(*named(0, 300), cascade=False).needs_costly({"e0": unseen["e0"]}, 5000).all()


@pytest.mark.parametrize(("skills", "judged"), [((4, 2), False), ((0, 0), False), ((0, 2), True)])
def test_where_the_judge_of_hostility_abstains_others_count_if_they_find_what_it_misses(
    skills, judged
):
    truth, given = world(0, 40, 0.5, skills)
    fitted = ensemble(truth, {"rude": given["e0"], "e1": given["e1"]}, HOSTILITY)
    outcome = decide(fitted, {"rude": np.full((1, 2), np.nan), "e1": np.array([[0.01, 0.99]])})
    assert outcome.judged == [judged] and outcome.vote.decided() == [int(judged)]


def test_held_out_automation_stands_for_the_final_models():
    truth, held_out = world(3, 2000, 0.5, [2.5])
    rows = np.r_[np.flatnonzero(truth)[:31], np.flatnonzero(truth == 0)[:340]]
    fitted = ensemble(truth[rows], {"e0": held_out["e0"][rows]})
    assert fitted.decides_alone() and fitted.held_out_automatic().mean() > 0.3
