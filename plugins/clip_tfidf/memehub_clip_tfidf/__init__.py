"""The LT-EDI paper's main expert."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    from memehub_clip_tfidf.expert import ClipTfidf

    return [ClipTfidf]
