"""Experts that judge a meme by its likeness to labelled ones."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    from memehub_precedents.kernel import ClipKernel
    from memehub_precedents.neighbours import Precedents

    return [Precedents, ClipKernel]
