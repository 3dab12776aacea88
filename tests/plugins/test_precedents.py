import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import memehub
import memehub_precedents
from helpers import (
    picture,
)
from memehub.testing import make_memes

TASK = memehub.Task("task", ("fine", "bad"), benign="fine")


def create(name, task=TASK):
    return {cls.name: cls for cls in memehub_precedents.memehub_experts()}[name]([task])


def test_a_template_with_another_caption_is_not_the_precedent():
    image, other = (Image.open(io.BytesIO(picture(0, seed))) for seed in (1, 2))
    expert = create("precedents")
    known = make_memes([image, other], ["have a lovely day", "go away you fool"])
    expert.fit(known, memehub.Targets({"task": [0, 1]}))
    asked = make_memes([image], ["go away you fool"])
    assert expert.precedents(asked)[0][0].labels == {"task": "bad"}
    assert expert.predict_proba(asked)["task"][0, 1] > 0.5


def test_spellings_are_plain_tf_idf_over_runs_of_letters():
    from sklearn.feature_extraction.text import TfidfVectorizer

    known = [f"the cat {n * 7919} sat {n % 5}{n % 5}_ the" for n in range(100, 160)] + [""]
    asked = ["THE 791900 cat", "", "nothing alike", known[3]]
    plain = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True).fit(known)
    closest = np.sort((plain.transform(asked) @ plain.transform(known).T).toarray())[:, :-4:-1]
    image, expert = Image.new("RGB", (8, 8)), create("precedents")
    expert.fit(make_memes([image] * 61, known), memehub.Targets({"task": np.arange(61) % 2}))
    found = expert.precedents(make_memes([image] * 4, asked))
    # With one picture for all, only the text's share of the similarity is left.
    assert np.allclose([[x.similarity for x in row] for row in found], 0.55 * closest, atol=1e-3)


@pytest.mark.parametrize("benign", ["fine", None])
def test_a_review_that_follows_each_change_scores_as_one_that_starts_afresh(benign):
    random, task = np.random.default_rng(0), replace(TASK, benign=benign)
    images = [Image.open(io.BytesIO(picture(n % 3, n % 150))) for n in range(200)]
    memes = make_memes(images, [f"meme {n % 150} of kind {n % 3}" for n in range(200)])
    start, y = {"task": random.dirichlet([1, 1], 200)}, np.full(200, memehub.MISSING)
    following = create("clip_kernel", task)
    for step in range(300):
        y[random.integers(200)] = random.choice([0, 1, memehub.MISSING], p=[0.5, 0.3, 0.2])
        targets = memehub.Targets({"task": y})
        followed = following.rescore(memes, targets, start)["task"]
        if step % 37 == 0:
            afresh = create("clip_kernel", task).rescore(memes, targets, start)["task"]
            assert np.allclose(followed, afresh, atol=1e-3)


def test_more_memes_than_are_compared_at_once():
    colours = np.arange(1200) % 2
    images = [Image.open(io.BytesIO(picture(colour, n))) for n, colour in enumerate(colours)]
    memes = make_memes(images, [""] * 1200)
    for expert in map(create, ("clip_kernel", "precedents")):
        expert.fit(memes[:1100], memehub.Targets({"task": colours[:1100]}))
        assert (expert.predict_proba(memes)["task"].argmax(axis=1) == colours).all()
