from dataclasses import replace

import numpy as np
import pytest

import memehub
import memehub_clip_zeroshot
from helpers import Rude, Uniform, picture, write_files
from memehub.toolkit import Entry, Learner, Queue

SPAM = memehub.Task("spam", ("fine", "advert", "scam"), benign="fine")
HATE = memehub.Task("hate", ("kind", "hateful"), benign="kind", hostile=("hateful",))
TEXTS = ("buy cheap watches", "send me your password", "what a lovely morning")


class Judge(Rude):
    def judges(self, task):
        return task.hostile


@pytest.fixture
def classifier_for(install):
    install(experts=[Judge])

    def make(*tasks):
        return memehub.Classifier(memehub.Model.untrained(tasks), encoder="toy", experts=["rude"])

    return make


def entries_of(classifier, texts, first=0):
    memes = [
        memehub.Meme.from_bytes(picture(0, n), str(n), text) for n, text in enumerate(texts, first)
    ]
    rows, embeddings = classifier.classify(memes), classifier.features.image_embeddings(memes)
    return {x.id: Entry(x, *rest) for x, *rest in zip(memes, rows, embeddings, strict=True)}


def backlog(classifier, size=30, first=0):
    """Meme n has the text n % 3."""
    return entries_of(classifier, [f"{TEXTS[n % 3]} {n}" for n in range(size)], first)


def order(ranking, keys):
    return sorted(keys, key=lambda key: -ranking.harm(key))


def kinds(keys):
    return {int(key) % 3 for key in keys}


def test_before_any_decision_unjudged_memes_come_between_likely_harm_and_the_rest(classifier_for):
    classifier = classifier_for(HATE)
    entries = entries_of(classifier, ["hello", "", "you fool"] * 5)
    assert entries["1"].row.harm is None
    ranked = order(Learner(classifier).learn(entries, {}), entries)
    assert [int(key) % 3 for key in ranked] == [2] * 5 + [1] * 5 + [0] * 5


def test_a_faint_untrained_suspicion_comes_before_topic_and_unjudged_memes(install):
    class Faint(Rude):
        name = "faint"

        def predict_proba(self, memes):
            answer = super().predict_proba(memes)
            answer["hate"][:, 1] /= 3
            answer["hate"][:, 0] = 1 - answer["hate"][:, 1]
            return answer

    install("faint", experts=[Faint])
    model = memehub.Model.untrained([HATE])
    classifier = memehub.Classifier(model, encoder="toy", experts=["faint"])
    entries = entries_of(classifier, ["hello", "", "you fool"] * 5)
    assert entries["2"].row.harm < 0.3
    assert kinds(order(Learner(classifier).learn(entries, {}), entries)[:5]) == {2}


def test_the_first_decision_counts_and_so_do_its_correction_and_its_undoing(classifier_for):
    classifier = classifier_for(SPAM)
    learner, entries = Learner(classifier), backlog(classifier)
    others = [key for key in entries if key != "0"]
    before = order(learner.learn(entries, {}), others)
    assert kinds(order(learner.learn(entries, {"0": {"spam": "advert"}}), others)[:5]) == {0}
    assert 0 not in kinds(order(learner.learn(entries, {"0": {"spam": "fine"}}), others)[:5])
    assert order(learner.learn(entries, {}), others) == before


def test_harm_under_any_task_comes_forward_even_from_half_done_memes(classifier_for):
    classifier = classifier_for(SPAM, HATE)
    entries = backlog(classifier)
    labels = {
        "0": {"spam": "advert"},
        "1": {"hate": "hateful"},
        "2": {"spam": "fine", "hate": "kind"},
        "gone": {"spam": "scam"},
    }
    ranking = Learner(classifier).learn(entries, labels)
    assert ranking.decisions == 3
    assert kinds(order(ranking, entries.keys() - labels.keys())[-7:]) == {2}


def test_memes_may_arrive_leave_and_have_their_text_corrected(classifier_for, caplog):
    classifier = classifier_for(SPAM)
    learner, entries = Learner(classifier), backlog(classifier, 60)
    labels = {"0": {"spam": "advert"}, "1": {"spam": "fine"}, "2": {"spam": "fine"}}
    learner.learn(entries, labels)
    del entries["1"], entries["7"]
    learner.learn(entries, labels)
    entries |= backlog(classifier, 3, first=90) | entries_of(classifier, [TEXTS[0]], first=5)
    entries = dict(reversed(entries.items()))
    followed, afresh = learner.learn(entries, labels), Learner(classifier).learn(entries, labels)
    assert followed.harm("7") is None and "fails" not in caplog.text
    assert {"90", "5"} <= set(order(followed, entries.keys() - {"0"})[:21])
    scores = [[ranking.harm(key) for key in entries] for ranking in (followed, afresh)]
    assert np.allclose(*scores, atol=0.02)


def test_a_decided_meme_is_scored_without_its_own_label(classifier_for):
    classifier = classifier_for(HATE)
    learner, entries = Learner(classifier), backlog(classifier)
    labels = {str(n): {"hate": "kind" if n % 3 else "hateful"} for n in range(9)}
    without = learner.learn(entries, labels).harm("9")
    for label in HATE.labels:
        ranking = learner.learn(entries, labels | {"9": {"hate": label}})
        assert ranking.harm("9") == pytest.approx(without, abs=1e-4)


def test_a_model_gets_no_credit_for_labels_that_it_was_trained_on():
    memes = {f"{'bad' if n % 2 else 'fine'}/{n}.png": picture(0, n) for n in range(60)}
    options = {"encoder": "toy", "reader": "silent", "experts": ["precedents"], "voter": "average"}
    policy = '[rule]\nbenign = "fine"\nlabels = {fine = "fine", unseen = "rare", bad = "bad"}'
    write_files(".", {"policy.toml": policy.encode()})
    model = memehub.train(write_files("data", memes), policy="policy.toml", **options)
    assert "unseen" in model.tasks[0].labels
    classifier = memehub.Classifier(model)
    entries = entries_of(classifier, [""] * 60)
    ranking = Learner(classifier).learn(entries, {})

    def lead(harm):
        scores = np.array([harm(key) for key in entries])
        return scores[1::2].mean() - scores[::2].mean()

    assert lead(ranking.harm) < lead(lambda key: entries[key].row.harm) / 2


def test_topic_brings_candidates_forward_only_until_the_label_has_an_example(
    classifier_for, install, monkeypatch
):
    class Topic(Uniform):
        name, needs_training, topic_only = "topic", False, True

        def predict_proba(self, memes):
            near = np.array([0.9 if name == "29" else 0.1 for name in memes.ids()])
            return {"hate": np.c_[1 - near, near]}

    install("topic", experts=[Topic])
    monkeypatch.setattr(memehub_clip_zeroshot.memehub_experts()[0], "opt_in", True)
    classifier = classifier_for(HATE)
    learner, entries = Learner(classifier), backlog(classifier)
    assert order(learner.learn(entries, {}), entries)[0] == "29"
    assert "29" not in order(learner.learn(entries, {"0": {"hate": "hateful"}}), entries)[:9]


def test_a_plugin_takes_part_with_fit_and_predict_alone(classifier_for, install):
    class Digits(memehub.Expert):
        name, continuous = "digits", True

        def fit(self, memes, targets):
            rows, y = targets.labelled(HATE)
            self.learned = {"bad": [name[-1] for name in memes[rows[y == 1]].ids()]}

        def predict_proba(self, memes):
            bad = np.array([name[-1] in self.learned["bad"] for name in memes.ids()], dtype=float)
            return {"hate": np.c_[1 - bad, bad]}

    install("digits", experts=[Digits])
    classifier = classifier_for(HATE)
    learner, entries = Learner(classifier), backlog(classifier)
    ranking = learner.learn(entries, {"4": {"hate": "hateful"}})
    assert set(order(ranking, entries)[:2]) == {"14", "24"}
    # Once decided it keeps that score, which is what the estimate compares the others with.
    later = learner.learn(entries, {"4": {"hate": "hateful"}, "14": {"hate": "kind"}})
    assert later.harm("14") == pytest.approx(ranking.harm("14"), abs=1e-4)


def test_a_failing_plugin_is_named_once_and_the_order_goes_on(classifier_for, install, caplog):
    class Broken(Uniform):
        name, continuous = "broken", True

        def fit(self, memes, targets):
            raise RuntimeError("out of cheese")

    install("broken", experts=[Broken])
    classifier = classifier_for(SPAM)
    learner, entries = Learner(classifier), backlog(classifier)
    for _ in range(2):
        ranking = learner.learn(entries, {"0": {"spam": "scam"}})
    assert kinds(order(ranking, entries)[:5]) == {0}
    assert caplog.text.count("out of cheese") == 1


def test_with_no_benign_label_the_most_doubtful_meme_is_next(classifier_for):
    classifier = classifier_for(replace(SPAM, benign=None))
    entries = backlog(classifier)
    labels = {str(n): {"spam": SPAM.labels[n % 3 or n // 3 % 3]} for n in range(18)}
    ranking = Learner(classifier).learn(entries, labels)
    undecided = [key for key in entries if key not in labels]
    offers = [Queue(1).next(ranking, undecided, turn) for turn in range(10)]
    assert kinds(offer.key for offer in offers if not offer.spot_check) == {0}
    assert ranking.remaining(undecided) is None


def test_past_its_limit_the_kernel_keeps_rare_labels_and_the_newest(classifier_for, monkeypatch):
    monkeypatch.setattr("memehub_precedents.review._MOST_EXAMPLES", 4)
    classifier = classifier_for(HATE)
    learner, entries = Learner(classifier), backlog(classifier, 60)
    labels = {"0": {"hate": "hateful"}} | {str(n): {"hate": "kind"} for n in range(2, 40, 3)}
    before = learner.learn(entries, labels)
    assert kinds(order(before, entries.keys() - labels.keys())[:10]) == {0}
    after = learner.learn(entries, labels | {"3": {"hate": "kind"}})
    assert after.harm("6") < before.harm("6") - 1e-3
