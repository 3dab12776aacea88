"""The HASOC paper's network."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    from memehub_dual_encoder.expert import DualEncoder

    return [DualEncoder]
