"""The LT-EDI paper's vision-language expert."""

import memehub
from memehub_lora_qwen.expert import LoraQwen


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    return [LoraQwen]
