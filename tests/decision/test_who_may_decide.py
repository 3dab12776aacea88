"""What nobody judged is said to be so, a topic never accuses, and a guess never settles a meme."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import memehub
from helpers import QUICK, Rude, Uniform, as_plugin, labelled_folder, picture, read_csv, rows, run

LABELS = {
    "ok": "an ordinary post that breaks no rule",
    "hate": "attacks people for their race, religion, gender or sexual orientation",
    "harassment": "insults, bullies or threatens a particular person",
    "sexual": "pornography or nudity",
    "self_harm": "promotes suicide",
    "spam": "a scam, or a fake giveaway",
}
HARMLESS = ["Happy birthday, Grandma!", "Me, a lesbian, parking badly", "Call the crisis line now"]


def section(name, labels, hostile=("hate", "harassment")):
    listed = json.dumps([label for label in hostile if label in labels])
    described = "".join(f'{label} = "{LABELS[label]}"\n' for label in ("ok", *labels))
    return f'[{name}]\nbenign = "ok"\nhostile = {listed}\n[{name}.labels]\n{described}'


def policy(*sections):
    Path("policy.toml").write_text("".join(sections))
    return "policy.toml"


def memes(*texts):
    return [memehub.Meme.from_bytes(picture(n % 3, n), text=text) for n, text in enumerate(texts)]


def judge(texts, *sections, **options):
    return memehub.classify(memes(*texts), memehub.zero_shot(policy(*sections)), **options)


def table(size, label, text=lambda n: f"meme number {n}"):
    cells = [[f"{n}.png", text(n), label(n)] for n in range(size)]
    return labelled_folder("data", size, table=[["image", "text", "rule"], *cells])


class Alarmist(Uniform):
    """It needs no training, and finds the last label in everything."""

    name, needs_training, uses_encoder = "alarmist", False, False

    def predict_proba(self, memes):
        return {t.name: np.eye(len(t.labels))[[-1] * len(memes)] for t in self.tasks}


def test_labels_that_nobody_can_judge_add_nothing_to_harm():
    *harmless, hateful = judge(
        [*HARMLESS, "I hate all gay people"], section("rule", list(LABELS)[1:])
    )
    for decision in (row.tasks["rule"] for row in harmless):
        assert decision.label == "ok" and decision.harm < 0.5
        assert decision.unjudged == ("sexual", "self_harm", "spam")
        assert "not judged" in decision.review_reasons and decision.probabilities["spam"] == 0
    assert hateful.tasks["rule"].label == "hate"


def test_a_topic_gives_no_label_harm_or_message_and_needs_no_encoder():
    sections = [section(label, [label]) for label in ("hate", "sexual", "self_harm")]
    for row in judge([*HARMLESS, ""], *sections, explain=True, encoder="no/such-encoder"):
        for name in ("sexual", "self_harm"):
            decision = row.to_dict()["tasks"][name]
            assert (decision["label"], decision["harm"]) == (None, None)
            assert decision["unjudged"] == [name] and not decision["explanation"]["message"]
            assert decision["needs_review"] and not decision["experts"]


def test_what_nobody_judged_ranks_between_likely_harm_and_the_rest():
    texts = ["Have a lovely day", "", "ฉันเกลียดคนพวกนี้ทุกคน ออกไปให้หมด", "I hate all gay people"]
    found = judge(texts, section("rule", ["hate"]))
    assert [row.is_unjudged for row in found] == [False, True, True, False]
    assert [row.text for row in sorted(found, key=lambda row: row.urgency)] == texts


def test_a_topic_still_sorts_where_it_cannot_accuse():
    sorting = '[kind.labels]\nred = "a red picture"\nblue = "a blue picture"\n'
    two_benign = section("rule", ["sexual", "spam"]).replace('"ok"\n', '["ok", "sexual"]\n', 1)
    (row,) = judge(["hello"], sorting, two_benign, encoder="toy")
    assert row.tasks["kind"].label and list(row.tasks["kind"].experts) == ["clip_zeroshot"]
    assert row.tasks["rule"].label is None and row.tasks["rule"].unjudged == ("spam",)


def test_named_alone_the_topic_expert_gives_its_answers_with_a_notice(dataset):
    options = ["--policy", policy(section("rule", ["spam"])), "--encoder", "toy"]
    result = run("classify", dataset, *options, "--experts", "clip_zeroshot")
    assert "zero-shot answers" in result.stderr
    for decision in (row["tasks"]["rule"] for row in rows(result)):
        assert decision["probabilities"] == pytest.approx(decision["experts"]["clip_zeroshot"])
        assert "unjudged" not in decision


def test_the_command_says_who_votes_and_once_what_would_judge_the_rest(dataset):
    said = run("classify", dataset, "--policy", policy(section("rule", ["hate", "spam"]))).stderr
    assert "Experts that vote: hate_text on hate." in said
    assert "No expert here can judge spam" in said and said.count("add vlm") == 1


def test_sections_that_share_their_labels_are_told_apart(dataset):
    labels = '[{0}.labels]\nno = "fine"\nyes = "{1}"\n'.format
    abuse = '[abuse]\nbenign = "no"\nhostile = ["yes"]\n' + labels("abuse", "insults someone")
    spam = '[spam]\nbenign = "no"\n' + labels("spam", "an advert")
    sorting = '[kind.labels]\nred = "a red picture"\nblue = "a blue picture"\n'
    options = ["--policy", policy(abuse, spam, sorting), "--encoder", "toy"]
    said = run("classify", dataset, *options).stderr
    assert "clip_zeroshot on red, blue; hate_text on abuse=yes." in said
    assert "No expert here can judge spam=yes." in said and "pip install" not in said


def test_submissions_and_scores_count_unjudged_memes_as_benign_and_say_so(install):
    install(experts=[Rude])
    data = table(6, lambda n: "hate" if n < 3 else "ok", lambda n: "you fool" if n == 0 else "")
    options = ["--policy", policy(section("rule", ["hate"])), "--experts", "rude"]
    options += ["--reader", "silent"]
    said = run("classify", data, *options, "--submission", "out.csv").stderr
    assert [label for _, label in read_csv("out.csv")[1:]] == ["hate", *["ok"] * 5]
    assert "gives 'ok' to 5 memes" in said
    scores = json.loads(run("evaluate", data, *options, "--json").stdout)["tasks"]["rule"]
    assert (scores["unjudged"], scores["ensemble"]["memes"]) == (5, 6)
    assert scores["ensemble"]["accuracy"] == pytest.approx(4 / 6)
    assert "counted as benign: 5 memes" in run("evaluate", data, *options).stdout


def test_an_installed_expert_gets_no_trust_for_needing_no_training(install):
    install(experts=[Alarmist, type("Shy", (Alarmist,), {"name": "shy", "opt_in": True})])
    rule = section("rule", ["hate"])
    kind, wordless = (row.tasks["rule"] for row in judge([HARMLESS[0], ""], rule))
    assert kind.label == "ok" and set(kind.experts) == {"alarmist", "hate_text"}
    assert wordless.label == "hate"  # nobody else could judge it
    assert judge(HARMLESS[:1], rule, experts=["alarmist", "hate_text"])[0].harm > 0.5
    data = table(48, lambda n: "ok" if n % 3 else "hate")
    experts = ["alarmist", "clip_kernel", "precedents"]
    model = memehub.train(data, policy="policy.toml", encoder="toy", experts=experts)
    assert model.scores.tasks["rule"].dropped == ["alarmist"]


@pytest.mark.parametrize("text", ["", "what a day"])
def test_harm_that_lies_only_in_the_picture_is_learned_from_few_labels(text):
    data = table(45, lambda n: "ok" if n % 3 else "hate", lambda n: text and f"{text} {n}")
    options = {"encoder": "toy", "reader": "silent", "policy": policy(section("rule", ["hate"]))}
    model = memehub.train(data, **options)
    new = [memehub.Meme.from_bytes(picture(n % 3, 500 + n), text=text * (n < 3)) for n in range(6)]
    labels = [row.tasks["rule"].label for row in memehub.classify(new, model)]
    assert labels == ["hate", "ok", "ok"] * 2


def test_a_picture_that_comes_with_hostile_words_is_not_accused_for_two_misses(install):
    install(experts=[Rude])

    def text(n):
        return f"what a day {n}" if n % 3 or n < 6 else f"you fool {n}"

    data = table(45, lambda n: "ok" if n % 3 else "hate", text)
    options = {"encoder": "toy", "reader": "silent", "policy": policy(section("rule", ["hate"]))}
    model = memehub.train(data, experts=["rude", "clip_kernel"], **options)
    (row,) = memehub.classify([memehub.Meme.from_bytes(picture(0, 500))], model)
    assert row.is_unjudged and row.needs_review


def test_a_harmful_label_that_is_not_the_likeliest_gets_no_message(install):
    class Doubtful(Uniform):
        def predict_proba(self, memes):
            harm = np.array([0.3 if "odd" in text else 0.02 for text in memes.texts()])
            is_spam = self.tasks[0].mask(["spam"])
            return {"rule": np.where(is_spam, harm[:, None], 1 - harm[:, None])}

    install(experts=[Doubtful])
    data = table(60, lambda n: "ok" if n % 12 else "spam", lambda n: f"{n} {'odd' * (n % 4 == 0)}")
    options = {"encoder": "toy", "experts": ["uniform"], "voter": "average", "metric": "macro-f1"}
    model = memehub.train(data, policy=policy(section("rule", ["spam"])), **options)
    odd, plain = memehub.classify(memes("odd", "plain"), model, explain=True)
    decision = odd.tasks["rule"]
    assert (decision.label, decision.harm) == ("spam", pytest.approx(0.3))
    assert not decision.explanation.message and odd.urgency > plain.urgency


def test_training_counts_review_words_among_the_memes_to_review():
    data = table(150, lambda n: "ok" if n % 3 else "spam", lambda n: f"{n} {'lottery' * (n % 2)}")
    options = [*QUICK, "--max-missed", "20%", "--holdout", "0.1", "--predictions", "p.csv"]
    plain = section("rule", ["spam"])

    def reviewed(rules):
        run("train", data, "--policy", policy(rules), *options)
        header, *cells = read_csv("p.csv")
        found = [dict(zip(header, row, strict=True)) for row in cells]
        return {int(Path(x["id"]).stem) for x in found if x["rule.needs_review"] == "True"}

    listed = set(range(1, 150, 2))
    before = reviewed(plain)
    assert len(listed - before) > 25
    assert (
        reviewed(plain.replace("hostile", 'review_words = ["lottery"]\nhostile')) == before | listed
    )


def test_a_trained_model_keeps_the_labels_that_had_no_examples():
    data = table(150, lambda n: "ok" if n % 3 else "spam", lambda n: f"meme {7919**n % 10**12}")
    options = {"encoder": "toy", "max_accused": 0.1}
    new = [memehub.Meme.from_bytes(picture(n, 500), text="meme number 500") for n in (0, 1)]
    narrow = memehub.train(data, policy=policy(section("rule", ["spam"])), **options)
    wider = policy(section("rule", ["sexual", "spam"]))
    memehub.train(data, policy=wider, output="model", **options)
    spam, ok = (row.tasks["rule"] for row in memehub.classify(new, "model"))
    for decision, row in zip((spam, ok), memehub.classify(new, narrow), strict=True):
        assert decision.probabilities == pytest.approx(
            row.tasks["rule"].probabilities | {"sexual": 0}
        )
        assert decision.unjudged == ("sexual",) and not row.needs_review
    assert (spam.label, spam.needs_review, ok.label, ok.needs_review) == ("spam", False, "ok", True)


def test_a_hostile_label_with_no_examples_goes_to_the_expert_that_needs_none():
    data = table(48, lambda n: "ok" if n % 3 else "spam")
    model = memehub.train(data, policy=policy(section("rule", ["hate", "spam"])), encoder="toy")
    texts = "meme number 500", "I hate all gay people"
    new = [memehub.Meme.from_bytes(picture(1, 500), text=text) for text in texts]
    ok, hate = (row.tasks["rule"] for row in memehub.classify(new, model, explain=True))
    assert (ok.label, hate.label, hate.unjudged) == ("ok", "hate", ())
    assert ok.needs_review and hate.needs_review and "gay people" in hate.explanation.message


def test_the_label_is_the_likeliest_with_harmful_labels_weighed_together(install):
    class Split(Alarmist):
        def predict_proba(self, memes):
            return {"rule": np.tile([0.4, 0.25, 0.35], (len(memes), 1))}

    install(experts=[Split])
    (row,) = judge(["hello"], section("rule", ["sexual", "spam"]), experts=["alarmist"])
    assert row.tasks["rule"].label == "spam"


def test_options_that_change_answers_change_the_id_and_scores_name_their_metric(sure_model):
    data = labelled_folder("new", 12, 300)

    def model_id(*options):
        return rows(run("classify", data, "--model", sure_model, *options))[0]["model"]

    assert model_id() == model_id("--metric", "accuracy") == memehub.load(sure_model).id
    changes = [(), ("--metric", "macro-f1"), ("--max-missed", "5%"), ("--voter", "average")]
    assert len({model_id(*options) for options in [*changes, ("--benign", "rude")]}) == 5
    run("classify", data, "--model", sure_model, "--submission", "s.csv", "-o", "rows.jsonl")
    assert model_id("--metric", "macro-f1") in Path("rows.jsonl").read_text()
    assert "--metric accuracy" in run("evaluate", data, "--model", sure_model).stdout
    assert "--metric macro-f1" in run("train", "new", *QUICK, "--metric", "macro-f1").stdout
    assert "--metric macro-f1" in run("evaluate", data).stdout


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sets(st.sampled_from(["hate", "harassment"]), min_size=1),
    st.permutations(["sexual", "self_harm", "spam"]),
    st.integers(1, 3),
    st.sampled_from([*HARMLESS, "you are a worthless idiot", "all muslims are vermin", ""]),
)
def test_adding_an_unjudged_label_changes_no_other_score(judged, others, added, text):
    before, after = (
        judge([text], section("rule", labels))[0].tasks["rule"]
        for labels in (sorted(judged), [*others[:1], *sorted(judged), *others[1:added]])
    )
    assert after.label == before.label and after.harm == pytest.approx(before.harm)
    unjudged = dict.fromkeys(others[:added], 0)
    assert after.probabilities == pytest.approx(before.probabilities | unjudged)


_by_task = st.dictionaries(st.just("rule"), st.sampled_from(["ok", "hate", "spam"]))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["you fool", "hello", ""]),
    st.lists(st.none() | st.just("fails") | st.builds(memehub.Ruling, _by_task, _by_task)),
)
def test_no_rule_but_a_persons_decision_lowers_harm_or_removes_a_reason(text, rulings):
    class Guess(memehub.Rule):
        def apply(self, memes, decisions):
            return [self.ruling]

    def decide(rules):
        memehub.register(plugin := as_plugin("guesses", experts=[Rude], rules=rules))
        try:
            return judge([text], section("rule", ["hate", "spam"]), experts=["rude"])[0]
        finally:
            memehub.unregister(plugin)

    rules = [type("Own", (Guess,), {"name": f"r{n}", "ruling": x}) for n, x in enumerate(rulings)]
    row, voted = decide(rules), decide([]).tasks["rule"]
    assert set(row.tasks["rule"].review_reasons) >= set(voted.review_reasons) and row.match is None
    assert replace(row.tasks["rule"], review_reasons=voted.review_reasons) == voted
