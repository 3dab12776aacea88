from __future__ import annotations

from typing import Any

import click

from memehub.cli import options as shared
from memehub.cli import terminal
from memehub.errors import count


@click.command("simulate")
@shared.datasets
@click.option("--policy", metavar="FILE", help="The tasks and labels: a file, anti-lgbt or hate.")
@click.option("--model", type=shared.PATH, metavar="DIR", help="Start from this model's scores.")
@click.option("-o", "--output", metavar="FILE.jsonl", help="Write every meme, as it was offered.")
@click.option("--report", metavar="FILE.html", help="Write a page with the curve.")
@click.option("--seed", default=42, show_default=True, help="Draws the spot checks.")
@shared.experts
@shared.encoder
@shared.labelling
@shared.reading
@shared.finding
def command(datasets: tuple[str, ...], **options: Any) -> None:
    """Replay a review of labelled memes, to see how much work the queue saves."""
    from statistics import median_low

    from memehub.cli import scores
    from memehub.learning.simulation import RECALLS, simulate

    with terminal.attached() as stdout:
        data = shared.take_data(options)
        result = simulate(datasets, data=data, **options)
        checks = count(sum(step.spot_check for step in result.steps), "spot check")
        lines = [
            f"{count(len(result.steps), 'meme')}, {result.harmful:,} harmful, {checks}",
            "",
            "harm found  memes reviewed  in random order",
            *(
                f"{x:10.0%}  {result.reviewed(x):14.0%}  {result.reviewed_at_random(x):15.0%}"
                for x in RECALLS
            ),
            "",
            f"The 95% interval of harm remaining held the truth {result.covered.mean():.0%} of "
            f"the time. Its median width was {count(int(median_low(result.widths)), 'meme')}.",
        ]
        stdout.write("\n".join(lines) + "\n")
        scores.raise_for(result.failed)
