"""An expert that asks a vision-language model on an OpenAI-compatible server."""

import memehub
from memehub_vlm.expert import Vlm


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    return [Vlm]
