"""Recognise reposts of memes that people have decided, and read and write PDQ lists."""

from __future__ import annotations

import memehub
from memehub_known.export import write_pdq_list

__all__ = ["write_pdq_list"]


@memehub.hookimpl
def memehub_rules() -> list[type[memehub.Rule]]:
    from memehub_known.rule import Known

    return [Known]
