"""The LT-EDI paper's main expert."""

import memehub
from memehub_clip_tfidf.expert import ClipTfidf


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    return [ClipTfidf]
