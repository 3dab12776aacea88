"""An expert that judges hostility in a meme's text."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    from memehub_hate_text.expert import HateText

    return [HateText]
