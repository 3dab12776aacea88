from __future__ import annotations

import click

from memehub.toolkit import count, terminal
from memehub_moderation.store import address


@click.command("copy-decisions")
@click.argument("source", type=address.parse)
@click.argument("destination", type=address.parse)
def command(source: str, destination: str) -> None:
    """Copy a store's whole history into an empty one.

    Each is a file or postgresql://USER@HOST/DATABASE. Stop what writes to SOURCE first: it is
    left as it is, and what it gains later is not copied.
    """
    from memehub_moderation.store.transfer import copy_store

    with terminal.attached():
        events = copy_store(source, destination)
    terminal.say(
        f"Copied {count(events, 'event')}, and the memes kept with them, to {destination}."
    )
