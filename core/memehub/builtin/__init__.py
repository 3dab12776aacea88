"""The components that come with core, registered like any plugin's."""

import memehub
from memehub.builtin.encoder import ClipEncoder
from memehub.builtin.review_words import ReviewWords
from memehub.builtin.stacked import Stacked
from memehub.builtin.voters import Average, Majority


@memehub.hookimpl
def memehub_encoders() -> list[type[memehub.Encoder]]:
    return [ClipEncoder]


@memehub.hookimpl
def memehub_voters() -> list[type[memehub.Voter]]:
    return [Stacked, Average, Majority]


@memehub.hookimpl
def memehub_rules() -> list[type[memehub.Rule]]:
    return [ReviewWords]
