"""The hooks. A plugin names its module in the entry-point group `memehub`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    import click

    from memehub.contracts.encoder import Encoder
    from memehub.contracts.expert import Expert
    from memehub.contracts.reader import Reader
    from memehub.contracts.rule import Rule
    from memehub.contracts.source import Source
    from memehub.contracts.voter import Voter

hookspec = pluggy.HookspecMarker("memehub")
hookimpl = pluggy.HookimplMarker("memehub")


@hookspec
def memehub_readers() -> list[type[Reader]]:
    """Classes that read the text in a picture."""


@hookspec
def memehub_encoders() -> list[type[Encoder]]:
    """Classes that embed pictures and texts."""


@hookspec
def memehub_experts() -> list[type[Expert]]:
    """Classes that give each label a probability."""


@hookspec
def memehub_voters() -> list[type[Voter]]:
    """Classes that turn the experts' probabilities into decisions."""


@hookspec
def memehub_rules() -> list[type[Rule]]:
    """Classes that run after the vote, and may set a label or ask for review."""


@hookspec
def memehub_sources() -> list[type[Source]]:
    """Classes that recognise a path or an address, and give its posts."""


@hookspec
def memehub_commands() -> list[click.Command]:
    """Commands to add to `memehub`."""
