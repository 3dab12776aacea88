"""The HASOC paper's network."""

import memehub
from memehub_dual_encoder.expert import DualEncoder


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    return [DualEncoder]
