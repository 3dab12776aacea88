import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import memehub
from helpers import (
    QUICK,
    Rude,
    Uniform,
    encoded,
    labelled_folder,
    labelled_table,
    picture,
    rows,
    run,
)

POLICY = """[post]
benign = ["friendly", "news"]
hostile = ["abuse", "threat"]
review_words = ["free crypto", "滚", "दूर"]
[post.labels]
friendly = "a kind meme"
news = "a headline"
spam = "an advert"
abuse = "a meme that insults someone"
threat = "a threat"
"""


def untrained(*texts, policy=POLICY, **options):
    Path("policy.toml").write_text(policy, "utf-8")
    memes = [memehub.Meme.from_bytes(picture(n % 3, n), text=text) for n, text in enumerate(texts)]
    found = memehub.classify(memes, memehub.zero_shot("policy.toml"), encoder="toy", **options)
    return [row.tasks["post"] for row in found]


def tones(*arguments, **options):
    return [row["tasks"]["tone"] for row in rows(run("classify", *arguments, **options))]


def test_the_message_gives_the_rule_and_the_words(install):
    install(experts=[Rude])
    rude, kind = untrained("oh you fool", "hello", experts=["rude"], explain=True)
    assert rude.explanation.message == (
        'This meme may break our rule "abuse" (a meme that insults someone), '
        'because it says "you fool".'
    )
    assert kind.explanation.message == ""


@pytest.mark.parametrize(
    ("text", "listed"),
    [("get FREE\nCRYPTO!", True), ("FREECRYPTO", True), ("快滚吧", True), ("दूर रहो", True)]
    + [("free cryptography", False), ("मज़दूर", False), ("दूरी", False)],
)
def test_listed_words_send_a_meme_to_review(text, listed):
    assert any("policy lists" in x for x in untrained(text)[0].review_reasons) == listed


def test_an_expert_that_fails_on_one_meme_abstains_there(install):
    class Brittle(Uniform):
        def predict_proba(self, memes):
            if "500.png" in memes.ids():
                raise KeyError("odd")
            return super().predict_proba(memes)

    install(experts=[Brittle])
    options = ["--encoder", "toy", "--experts", "clip_tfidf,uniform", "--benign", "kind"]
    options += ["--max-accused", "10%"]
    run("train", labelled_folder("data", 150), *options, "--tasks", "tone")
    found = tones(labelled_folder("new", 6, start=498), "--weights", "uniform=0")
    assert [own["label"] for own in found] == [row[3] for row in labelled_table(6, 498)[1:]]
    assert found[2]["abstained"] == {"uniform": "KeyError: 'odd'"}
    assert ["an expert failed" in own["review_reasons"] for own in found] == [0, 0, 1, 0, 0, 0]


def test_a_costly_expert_is_asked_only_about_doubted_memes(install):
    asked = []

    class Slow(Uniform):
        costly = True

        def predict_proba(self, memes):
            asked.extend(memes.ids())
            return super().predict_proba(memes)

    install(experts=[Slow])
    options = ["--encoder", "toy", "--experts", "clip_tfidf,uniform", "--benign", "kind"]
    options += ["--max-accused", "10%"]
    run("train", labelled_folder("data", 150), *options, "--tasks", "tone")
    table = labelled_table(12, start=200)
    table[1][1] = "words that say nothing"
    new = labelled_folder("new", 12, 200, table)
    asked.clear()
    said = run("classify", new).stderr
    assert "200.png" in asked and len(asked) < 6 and f"uniform was asked about {len(asked)}" in said
    assert "asked about 12" in run("classify", new, "--no-cascade").stderr


def test_rules_pass_on_decisions_or_ask_for_review_but_never_touch_scores(install, dataset, model):
    class Overrule(memehub.Rule):
        name = "overrule"

        def apply(self, memes, decisions):
            if "2.png" in memes.ids():
                raise KeyError
            rulings = {
                "0.png": memehub.Ruling({"tone": "rude"}, match=memehub.Match("old", {})),
                "1.png": memehub.Ruling(review={"tone": "look"}),
                "3.png": memehub.Ruling({"tone": "kind"}),
            }
            return [rulings.get(id_) for id_ in memes.ids()]

    install(rules=[Overrule])
    found = rows(run("classify", dataset, "--model", model))
    first, second, third, fourth = (row["tasks"]["tone"] for row in found[:4])
    assert (first["label"], first["harm"], first["needs_review"]) == ("rude", None, False)
    assert found[0]["match"]["id"] == "old" and "match" not in found[1]
    assert "look" in second["review_reasons"] and "a rule failed" in third["review_reasons"]
    assert fourth["label"] == "rude"
    assert 'the rule overrule suggests "kind"' in fourth["review_reasons"]
    assert memehub.evaluate(dataset, model).tasks["tone"].ensemble.accuracy == 1


def test_an_animation_is_as_harmful_as_its_worst_frame():
    table = [["image", "text", "label"]]
    table += [[f"{n}.png", f"meme {n}", "safe" if n % 3 else "unsafe"] for n in range(150)]
    options = {"encoder": "toy", "experts": ["clip_tfidf"], "max_accused": 0.1}
    model = memehub.train(labelled_folder("data", 150, table=table), **options)
    first, *rest = (
        Image.open(io.BytesIO(picture(c, 900 + n))) for n, c in enumerate([1, 1, 0, 1, 1])
    )
    files = (
        encoded(first, "GIF", save_all=True, append_images=rest),
        picture(1, 900),
        picture(0, 902),
    )
    memes = [memehub.Meme.from_bytes(data, text="meme") for data in files]
    mixed, green, red = (row.tasks["label"] for row in memehub.classify(memes, model))
    assert green.harm < 0.2 and mixed.harm == pytest.approx(red.harm, abs=0.03)
    assert mixed.label == "unsafe" and mixed.needs_review
    assert red.harm == pytest.approx(red.probabilities["unsafe"])


def test_the_limits_decide_what_is_automatic(sure_model):
    new = labelled_folder("new", 24, start=200)

    def alone(*options):
        found = tones(new, "--model", sure_model, *options)
        return {own["label"] for own in found if not own["needs_review"]}

    assert alone() == {"kind", "rude"}
    assert alone("--max-error", "1%") == set()
    assert alone("--max-missed", "1%") == {"rude"}
    assert alone("--max-accused", "1%") == {"kind"}


def test_with_few_memes_everything_goes_to_review():
    run("train", labelled_folder("few", 18), *QUICK)
    reasons = [row["tasks"]["tone"]["review_reasons"] for row in rows(run("classify", "few"))]
    assert all("too little evidence to decide alone" in own for own in reasons)


def test_a_strange_picture_or_script_is_flagged(model):
    stripes = np.indices((64, 64))[0] // 16 % 2 * 255
    memes = [
        memehub.Meme.from_bytes(encoded(Image.fromarray(stripes.astype(np.uint8))), text="hi"),
        memehub.Meme.from_bytes(picture(0, 0), text="तुम बहुत अच्छे हो"),
    ]
    for row in memehub.classify(memes, model):
        assert "unlike anything in training" in row.tasks["tone"].review_reasons


def test_explanations_name_what_decided(model):
    folder = labelled_folder("new", 1, start=105)
    (row,) = rows(run("classify", folder, "--model", model, "--explain"))
    tone, colour = (row["tasks"][task]["explanation"] for task in ("tone", "colour"))
    assert tone["text_share"] > 0.7 and colour["image_share"] > 0.7
    assert max(tone["words"], key=tone["words"].get) in ("go", "away", "you", "fool")
    assert tone["precedents"][0]["labels"]["tone"] == "rude"
