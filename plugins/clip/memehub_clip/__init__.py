"""The picture and text encoder."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_encoders() -> list[type[memehub.Encoder]]:
    from memehub_clip.encoder import ClipEncoder

    return [ClipEncoder]
