"""All that is known of what older versions stored."""

from collections.abc import Sequence
from typing import Any

import memehub
from memehub_hate_text import weights

# Raise it with any change that moves the scores, since a model's limits were fitted on those.
VERSION = 4


def upgrade(learned: dict[str, Any], tasks: Sequence[memehub.Task]) -> tuple[dict[str, Any], bool]:
    """What it learned, in today's form, and whether its answers have changed since."""
    if learned.get("version") == VERSION:
        return learned, False
    # Format 2 had an earlier network. Format 3 scored hostility otherwise, and the rest as today.
    identity = weights.shipped().identity
    outdated = learned.get("weights") != identity or any(task.hostile for task in tasks)
    return {"tasks": {}, "scopes": {}, **learned, "weights": identity}, outdated
