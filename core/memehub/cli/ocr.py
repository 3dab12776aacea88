from __future__ import annotations

from typing import Any

import click

from memehub.cli import options as shared
from memehub.cli import terminal


@click.command("ocr")
@shared.inputs
@shared.output
@shared.reading
@shared.finding
def command(inputs: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Read the text in memes."""
    from memehub import api
    from memehub.cli import results
    from memehub.cli.destination import Destination
    from memehub.progress import tracked

    def work(memes: Any) -> Any:
        return tracked(api.read_texts(memes, options), "Reading", len(memes))

    with terminal.attached() as stdout:
        datasets = api.open_inputs(inputs, "classify", shared.take_data(options))
        destination = Destination(output, datasets) if output else None
        tally = results.Tally()
        with results.produced(destination, api.memes_of(datasets), work, options) as rows:
            results.deliver(tally.watch(rows), [], destination, stdout)
        tally.finish("Read", output)
