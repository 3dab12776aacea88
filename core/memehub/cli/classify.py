from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from memehub.cli import options as shared
from memehub.cli import terminal


@click.command("classify")
@shared.inputs
@shared.model
@shared.output
@click.option(
    "--submission",
    type=shared.PATH,
    metavar="FILE",
    help="Write only ids and labels, as the data set spells them.",
)
@shared.voting
@shared.reading
@shared.finding
def command(
    inputs: tuple[Path, ...], output: Path | None, submission: Path | None, **options: Any
) -> None:
    """Label the memes in images, folders, ZIPs or tables.

    With no model, memes are only ranked, by a policy's words.
    """
    from memehub import api
    from memehub.cli import results
    from memehub.data import writers
    from memehub.ensemble.classifier import Classifier
    from memehub.ensemble.submission import Submission
    from memehub.progress import notice, tracked

    if output and submission and output.resolve() == submission.resolve():
        raise click.UsageError("Give -o and --submission different files.")
    with terminal.attached() as stdout:
        data = shared.take_data(options)
        datasets = api.open_inputs(inputs, "submit" if submission else "classify", data)
        for path in filter(None, (output, submission)):
            writers.check_output(path, results.input_files(datasets))
        model = shared.take_model(options, required=False)
        classifier = Classifier(model, tasks=data.tasks, **options)
        if not model.meta.memes:
            notice(
                "No trained model, so this is a rough ranking and every meme needs review. "
                "To train one: memehub train DATASET"
            )
        memes = api.memes_of(datasets)
        tally = results.Tally()
        rows = tally.watch(tracked(classifier.classify(memes), "Classifying", len(memes)))
        if submission:
            form = Submission(datasets, classifier, data.mapping)
            finished = list(rows)
            if output:
                results.deliver(finished, classifier.tasks, output, stdout)
            table = form.table(finished)
            # Scoring scripts trip over a byte-order mark, so it is there only when Excel needs it.
            mark = not all(cell.isascii() for row in (form.header, *table) for cell in row)
            writers.write_table(submission, form.header, table, mark=mark)
        else:
            results.deliver(rows, classifier.tasks, output, stdout)
        tally.finish("Classified", submission or output)
