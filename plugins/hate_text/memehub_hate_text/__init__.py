"""An expert that judges hostility in a meme's text."""

import memehub
from memehub_hate_text.expert import HateText


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    return [HateText]
