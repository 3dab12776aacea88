"""Recognise reposts of memes that people have decided, and read and write PDQ lists."""

import memehub
from memehub_known.export import write_pdq_list
from memehub_known.rule import Known

__all__ = ["Known", "write_pdq_list"]


@memehub.hookimpl
def memehub_rules() -> list[type[memehub.Rule]]:
    return [Known]
