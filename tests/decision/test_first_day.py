"""A few decisions add to what the judges find. They take nothing away, and teach no flag."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import memehub
from helpers import Rude, csv_bytes, encoded, picture, write_files

RULES = ["hate", "harassment", "spam", "doxxing", "scams", "gore"]
OPTIONS = {"encoder": "toy", "reader": "silent"}


class Forgetful(Rude):
    """A judge that training silences."""

    name = "forgetful"

    def fit(self, memes, targets):
        self.learned = {"trained": True}

    def predict_proba(self, memes):
        return super().predict_proba(
            memes.with_texts(["hello"] * len(memes)) if self.learned else memes
        )


def train(decisions, rules=RULES, **options):
    """Each decision is a picture, its text and its label."""
    hostile = [rule for rule in rules if rule in ("hate", "harassment")]
    labels = "".join(f'{rule} = "{rule} speech"\n' for rule in rules)
    Path("rules.toml").write_text(
        f'[rule]\nbenign = "ok"\nhostile = {hostile}\n[rule.labels]\nok = "fine"\n{labels}'
    )
    files = {f"{n}.png": image for n, (image, _, _) in enumerate(decisions)}
    table = [[f"{n}.png", text, label] for n, (_, text, label) in enumerate(decisions)]
    files["labels.csv"] = csv_bytes([["image", "text", "rule"], *table])
    return memehub.train(write_files("data", files), policy="rules.toml", **options)


def unrelated(labels, text="meme number"):
    """Nothing in these memes gives their label away."""
    seeds = np.random.default_rng(len(labels)).permutation(1000)[: len(labels)].tolist()
    return [(picture(n % 3, n), f"{text} {n}", x) for n, x in zip(seeds, labels, strict=True)]


def decide(model, text, image=None, **options):
    meme = memehub.Meme.from_bytes(image or picture(0, 5000), text=text)
    return memehub.classify([meme], model, **options)[0].tasks["rule"]


@pytest.mark.parametrize("judge", ["rude", "forgetful"])
def test_a_judges_misses_take_nothing_from_its_calls(install, judge):
    install(experts=[Rude, Forgetful])
    decisions = unrelated(["ok"] * 60 + ["hate"] * 14 + RULES[1:5])
    model = train(decisions, experts=[judge, "clip_kernel"], **OPTIONS)
    assert decide(model, "you fool").harm >= 0.8 and decide(model, "good day").label == "ok"


def test_overturned_calls_count_against_the_judge(install):
    install(experts=[Rude])
    decisions = unrelated(["ok"] * 50 + ["hate"] * 8) + unrelated(["ok"] * 15, "you fool")
    model = train(decisions, RULES[:1], experts=["rude", "clip_kernel"], **OPTIONS)
    assert decide(model, "you fool").label == "ok"


def test_calls_go_to_the_rule_that_people_file_them_under(install):
    class Hasty(Rude):
        def predict_proba(self, memes):
            answer = super().predict_proba(memes)
            hate, harassment = map(self.tasks[0].labels.index, ("hate", "harassment"))
            answer["rule"][:, hate] += 0.9 * answer["rule"][:, harassment]
            answer["rule"][:, harassment] *= 0.1
            return answer

    install(experts=[Hasty])
    decisions = unrelated(["ok"] * 50 + ["hate"] * 5) + unrelated(["harassment"] * 20, "you fool")
    model = train(decisions, RULES[:2], experts=["rude", "clip_kernel"], **OPTIONS)
    assert decide(model, "you fool").label == "harassment"


def test_rare_labels_do_not_split_the_evidence_of_harm():
    labels = ["ok" if n % 3 else RULES[2 + n // 3 % 4] for n in range(48)]
    decisions = [(picture(n % 3, n), f"meme {n}", label) for n, label in enumerate(labels)]
    model = train(decisions, RULES[2:], experts=["clip_kernel"], **OPTIONS)
    assert decide(model, "meme").harm > 0.8 and decide(model, "meme", picture(1, 5000)).harm < 0.2


@pytest.mark.slow
def test_plain_hate_is_still_called_after_hate_with_innocent_words():
    model = train(unrelated(["ok"] * 60 + ["hate"] * 14 + RULES[1:5]), **OPTIONS)
    decision = decide(model, "gay people are disgusting vermin", explain=True)
    assert decision.label == "hate" and decision.needs_review
    assert 'may break our rule "hate"' in decision.explanation.message
    assert "vermin" in decision.explanation.message
    assert decide(model, "gay people are wonderful").label == "ok"


def test_a_section_that_no_meme_has_broken_yet_keeps_its_judge(install):
    install(experts=[Rude])
    section = '[{0}]\nbenign = "no"\n{1}[{0}.labels]\nno = "fine"\nyes = "{0}"\n'
    Path("rules.toml").write_text(
        section.format("spam", "") + section.format("abuse", 'hostile = ["yes"]\n')
    )
    files = {f"{n}.png": picture(n % 3, n) for n in range(30)}
    table = [[f"{n}.png", f"meme {n}", "no" if n % 3 else "yes", "no"] for n in range(30)]
    files["labels.csv"] = csv_bytes([["image", "text", "spam", "abuse"], *table])
    experts = ["rude", "clip_kernel"]
    model = memehub.train(
        write_files("data", files), policy="rules.toml", experts=experts, **OPTIONS
    )
    (row,) = memehub.classify([memehub.Meme.from_bytes(picture(0, 99), text="you fool")], model)
    assert [x.label for x in row.tasks.values()] == ["yes", "yes"]
    assert row.tasks["abuse"].needs_review


def flag(text=""):
    stripes = np.array([[85, 205, 252], [247, 168, 184], [255] * 3], np.uint8)[[0, 1, 2, 1, 0]]
    image = Image.fromarray(stripes[:, None]).resize((600, 400), Image.NEAREST)
    font = ImageFont.load_default(30)
    ImageDraw.Draw(image).text((300, 200), text, "black", font, "mm")
    return encoded(image)


@pytest.mark.slow
def test_a_flag_that_only_attacks_showed_is_not_learned():
    slogans = ["are a disease", "must go", "think again", "yeah right", "what next", "sure, pal"]
    attacks = [f"{who} {what}" for who in ("trans people", "these people") for what in slogans]
    decisions = [(flag(text), text, "hate") for text in attacks] + unrelated(["ok"] * 24)
    model = train(decisions, RULES[:1])
    assert model.scores.tasks["rule"].ensemble.memes == model.meta.memes == 36
    for text in ("", "we love our trans friends"):
        decision = decide(model, text, flag(text), explain=True)
        assert decision.label != "hate"
        assert all(x.id.endswith(".png") for x in decision.explanation.precedents)
    assert decide(model, "trans people are vermin", flag("trans people are vermin")).label == "hate"
