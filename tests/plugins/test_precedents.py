import io

import numpy as np
from PIL import Image

import memehub
from helpers import (
    picture,
)
from memehub.registry import components
from memehub.testing import make_memes

TASK = memehub.Task("task", ("fine", "bad"), benign="fine")


def test_a_template_with_another_caption_is_not_the_precedent():
    image, other = (Image.open(io.BytesIO(picture(0, seed))) for seed in (1, 2))
    expert = components.find("expert", "precedents").cls([TASK])
    known = make_memes([image, other], ["have a lovely day", "go away you fool"])
    expert.fit(known, memehub.Targets({"task": [0, 1]}))
    asked = make_memes([image], ["go away you fool"])
    assert expert.precedents(asked)[0][0].labels == {"task": "bad"}
    assert expert.predict_proba(asked)["task"][0, 1] > 0.5


def test_spellings_are_plain_tf_idf_over_runs_of_letters():
    from sklearn.feature_extraction.text import TfidfVectorizer

    from memehub_precedents.spelling import Spellings, fit_spellings

    known = [f"the cat {n * 7919} sat {n % 5}{n % 5} the" for n in range(100, 160)] + [""]
    asked = ["THE 791900 cat", "", "nothing alike", known[3]]
    known, asked = (
        [" ".join(word.ljust(3, "_") for word in text.split()) for text in texts]
        for texts in (known, asked)
    )
    plain = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    plain.fit([*known, ""])
    expected = (plain.transform(asked) @ plain.transform(known).T).toarray()
    spellings, chosen = Spellings(fit_spellings(known), len(known)), np.array([5, 3, 60])
    vectors = spellings.vectors(asked)
    assert np.allclose(spellings.among(None).closeness(vectors), expected, atol=1e-5)
    assert np.allclose(spellings.among(chosen).closeness(vectors), expected[:, chosen], atol=1e-5)
