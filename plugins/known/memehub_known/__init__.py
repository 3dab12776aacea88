"""Recognise reposts of memes that people have decided, and read and write PDQ lists."""

import memehub
from memehub_known.rule import Known


@memehub.hookimpl
def memehub_rules() -> list[type[memehub.Rule]]:
    return [Known]
