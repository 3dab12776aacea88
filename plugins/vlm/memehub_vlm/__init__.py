"""An expert that asks a vision-language model on an OpenAI-compatible server."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    from memehub_vlm.expert import Vlm

    return [Vlm]
