"""The components that come with core, registered like any plugin's."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_voters() -> list[type[memehub.Voter]]:
    from memehub.builtin.voters import Average, Majority, Stacked

    return [Stacked, Average, Majority]


@memehub.hookimpl
def memehub_rules() -> list[type[memehub.Rule]]:
    from memehub.builtin.review_words import ReviewWords

    return [ReviewWords]
