"""The LT-EDI paper's vision-language expert."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    from memehub_lora_qwen.expert import LoraQwen

    return [LoraQwen]
