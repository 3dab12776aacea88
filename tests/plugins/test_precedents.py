import io

from PIL import Image

import memehub
from helpers import (
    picture,
)
from memehub import registry
from memehub.testing import make_memes

TASK = memehub.Task("task", ("fine", "bad"), benign="fine")


def test_a_template_with_another_caption_is_not_the_precedent():
    image, other = (Image.open(io.BytesIO(picture(0, seed))) for seed in (1, 2))
    expert = registry.find("expert", "precedents").cls([TASK])
    known = make_memes([image, other], ["have a lovely day", "go away you fool"])
    expert.fit(known, memehub.Targets({"task": [0, 1]}))
    asked = make_memes([image], ["go away you fool"])
    assert expert.precedents(asked)[0][0].labels == {"task": "bad"}
    assert expert.predict_proba(asked)["task"][0, 1] > 0.5
