from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from memehub.cli import options as shared
from memehub.cli import terminal
from memehub.errors import FailedRowsError, count


@click.command("train")
@shared.datasets
@click.option(
    "-o",
    "--output",
    type=shared.PATH,
    default=shared.DEFAULT_MODEL,
    show_default=True,
    metavar="DIR",
    help="The model folder.",
)
@click.option("--recipe", metavar="NAME", help="Start from a paper's set-up: sigjbs or hasoc.")
@click.option("--policy", metavar="FILE", help="A policy that describes the labels.")
@click.option("--folds", type=int, metavar="N", help="Cross-validation folds. [default: 5]")
@click.option("--repeats", type=int, metavar="N", help="Validate N times, and give the spread.")
@click.option("--validation", type=float, metavar="0.2", help="Validate on one split instead.")
@click.option("--holdout", type=float, metavar="0.1", help="Keep this share for a final score.")
@click.option("--seed", type=int, metavar="N", help="[default: 42]")
@shared.scoring
@shared.voting
@shared.reading
@shared.finding
def command(datasets: tuple[str, ...], output: Path, **options: Any) -> None:
    """Train a model on labelled memes.

    A DATASET is a folder, a ZIP or a table. Several are trained on together.
    """
    from memehub import api
    from memehub.cli import scores
    from memehub.model import folder

    with terminal.attached() as stdout:
        data = shared.take_data(options)
        model = api.train(datasets, data=data, output=output, **options)
        screen = terminal.console(stdout)
        title = f"{{}} held out, {model.meta.validation}, {model.meta.options.voter.name} voter"
        scores.show(screen, model.scores, title, experts=True)
        if model.meta.holdout:
            scores.show(screen, model.meta.holdout, "{} kept from all training", experts=True)
        terminal.say(
            f"Trained model {model.id} on {count(model.meta.memes, 'meme')}. Saved to {output}."
        )
        if failed := model.scores.failed:
            raise FailedRowsError(
                f"the model was saved without {count(len(failed), 'meme')} that could not be seen. "
                f"{output / folder.META} lists them."
            )
