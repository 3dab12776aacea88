"""Experts that judge a meme by its likeness to labelled ones."""

import memehub
from memehub_precedents.kernel import ClipKernel
from memehub_precedents.neighbours import Precedents


@memehub.hookimpl
def memehub_experts() -> list[type[memehub.Expert]]:
    return [Precedents, ClipKernel]
