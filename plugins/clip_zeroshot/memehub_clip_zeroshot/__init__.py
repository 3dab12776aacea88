"""An expert that needs no labelled memes."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    from memehub_clip_zeroshot.expert import ClipZeroshot

    return [ClipZeroshot]
