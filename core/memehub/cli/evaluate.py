from __future__ import annotations

from typing import Any

import click

from memehub.cli import options as shared
from memehub.cli import terminal
from memehub.errors import FailedRowsError, count, examples


@click.command("evaluate")
@shared.datasets
@shared.model
@shared.as_json
@click.option("--report", type=shared.PATH, metavar="FILE.html", help="Write a page with plots.")
@shared.voting
@shared.reading
@shared.finding
def command(datasets: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Score a model, and each of its experts, on labelled memes."""
    from memehub import api
    from memehub.cli import scores
    from memehub.data.writers import json_line

    with terminal.attached() as stdout:
        data = shared.take_data(options)
        model = shared.take_model(options, required=True)
        result = api.evaluate(datasets, model, data=data, **options)
        if as_json:
            stdout.write(json_line(result.model_dump()))
        else:
            scores.show(terminal.console(stdout), result, "memes", detailed=True)
            stdout.write(f"Also in training: {count(result.also_in_training, 'meme')}\n")
        if result.failed:
            raise FailedRowsError(
                f"the scores leave out {count(len(result.failed), 'meme')} that could not be seen: "
                + examples(f"{failure.id} ({failure.error})" for failure in result.failed)
            )
