from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from memehub.cli import options as shared
from memehub.cli import terminal


@click.command("ocr")
@shared.inputs
@shared.output
@shared.reading
@shared.finding
def command(inputs: tuple[Path, ...], output: Path | None, **options: Any) -> None:
    """Read the text in memes."""
    from memehub import api
    from memehub.cli import results
    from memehub.data import writers
    from memehub.progress import tracked

    with terminal.attached() as stdout:
        datasets = api.open_inputs(inputs, "classify", shared.take_data(options))
        if output:
            writers.check_output(output, results.input_files(datasets))
        memes = api.memes_of(datasets)
        tally = results.Tally()
        rows = tally.watch(tracked(api.read_texts(memes, options), "Reading", len(memes)))
        results.deliver(rows, [], output, stdout)
        tally.finish("Read", output)
