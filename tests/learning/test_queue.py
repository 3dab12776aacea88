import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import memehub
from memehub.learning.learner import Queue, Ranking

TASK = memehub.Task("task", ("fine", "bad"), benign="fine")


def ranked(scores, harmful=None):
    keys, scores = list(map(str, range(len(scores)))), np.array(scores, dtype=float)
    return Ranking([TASK], keys, {"task": np.c_[1 - scores, scores]}, harmful or {})


def review(queue, scores, turns):
    ranking, undecided, offers = ranked(scores), list(map(str, range(len(scores)))), []
    for turn in range(turns):
        offers.append(queue.next(ranking, undecided, turn))
        undecided.remove(offers[-1].key)
    return offers, undecided


def test_one_turn_in_ten_is_a_spot_check_and_the_rest_go_by_harm():
    scores = np.linspace(0, 1, 300)
    offers, _ = review(Queue("a"), scores, 200)
    checks = {turn: offer.chance for turn, offer in enumerate(offers) if offer.spot_check}
    assert checks == {turn: 1 / (300 - turn) for turn in checks}
    assert [turn // 10 for turn in checks] == list(range(20))
    assert len({turn % 10 for turn in checks}) > 4
    others = [int(offer.key) for offer in offers if not offer.spot_check]
    assert others == sorted(others, reverse=True)
    assert review(Queue("a"), scores, 200)[0] == offers != review(Queue("b"), scores, 200)[0]


@pytest.mark.parametrize("scores", [np.linspace(0, 1, 100), np.zeros(100)])
def test_the_fair_sample_holds_what_the_queue_took_first_in_its_true_share(scores):
    sample = []
    for seed in range(150):
        offers, undecided = review(queue := Queue(seed), scores, 50)
        fair = queue.fair_sample([offer.key for offer in offers], undecided)
        assert {offer.key for offer in offers if offer.spot_check} <= fair
        assert len(fair) < 35
        sample += map(int, fair)
    assert np.mean(np.array(sample) >= 70) == pytest.approx(0.3, abs=0.06)
    assert queue.fair_sample(["1", "2"], []) == {"1", "2"}


def test_memes_that_the_learner_has_not_seen_yet_are_offered_too():
    assert Queue(0).next(Ranking.empty([TASK]), ["new"], 0).key == "new"


@given(
    st.lists(st.tuples(st.floats(0, 1), st.none() | st.booleans()), max_size=60),
    st.integers(0, 50),
)
def test_the_interval_is_ordered_and_possible(memes, unread):
    harmful = {str(n): label for n, (_, label) in enumerate(memes) if label is not None}
    undecided = [str(n) for n, (_, label) in enumerate(memes) if label is None]
    remaining = ranked([score for score, _ in memes], harmful).remaining(undecided, unread)
    assert 0 <= remaining.low <= remaining.estimate <= remaining.high <= len(undecided) + unread


@pytest.mark.parametrize("hidden", [0, 0.03, 0.2])
def test_the_interval_allows_for_harm_that_the_scores_cannot_see(hidden):
    held, widths = [], []
    for seed in range(30):
        random = np.random.default_rng(seed)
        scores = random.random(1000)
        truth = (scores > 0.93) | (random.random(1000) < hidden)
        decided = (scores > 0.7) | (random.random(1000) < 0.04)
        ranking = ranked(scores, {str(n): truth[n] for n in np.flatnonzero(decided)})
        low, _, high = ranking.remaining(list(map(str, np.flatnonzero(~decided))))
        held.append(low <= truth[~decided].sum() <= high)
        widths.append(high - low)
    assert np.mean(held) >= 0.9
    assert np.median(widths) < 40 + 2000 * hidden


def test_a_run_of_harmless_memes_does_not_rule_out_that_harm_is_common():
    """The top is mostly harmful, the next few are not, and the rest is all but unseen."""
    scores = np.linspace(1, 0, 150)
    decided = {n: n < 36 and n % 4 > 0 for n in [*range(46), 100, 140]}
    ranking = ranked(scores, {str(n): harmful for n, harmful in decided.items()})
    undecided = [str(n) for n in range(150) if n not in decided]
    assert ranking.remaining(undecided).high > len(undecided) / 2
