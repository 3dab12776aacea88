"""The LT-EDI paper's main expert, and a plainer one that reads only words."""

import memehub
from memehub_clip_tfidf.expert import ClipTfidf
from memehub_clip_tfidf.keywords import Keywords


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    return [ClipTfidf, Keywords]
