from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from memehub.cli import options as shared
from memehub.cli import terminal

if TYPE_CHECKING:
    from memehub.data.meme import Meme
    from memehub.ensemble.rows import Row


@click.command("classify")
@shared.inputs
@shared.model
@shared.output
@click.option(
    "--submission", metavar="FILE", help="Write only ids and labels, as the data set spells them."
)
@click.option("--explain", is_flag=True, help="Say what led to each decision. This is slower.")
@click.option("--engine", type=click.Choice(["local", "ray"]), default="local", show_default=True)
@click.option("--address", metavar="HOST:PORT", help="The Ray cluster to join.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="How many Ray workers.")
@shared.voting
@shared.reading
@shared.finding
def command(
    inputs: tuple[str, ...],
    output: str | None,
    submission: str | None,
    engine: str,
    address: str | None,
    workers: int | None,
    **options: Any,
) -> None:
    """Label the memes in images, folders, ZIPs or tables.

    With no model, memes are only ranked, by a policy's words.
    """
    from memehub import api, cluster
    from memehub.cli import results
    from memehub.cli.destination import Destination
    from memehub.data import writers
    from memehub.ensemble.classifier import Classifier
    from memehub.ensemble.submission import Submission
    from memehub.progress import notice, tracked

    if engine == "ray":
        cluster.check_installed()
    elif address or workers:
        raise click.UsageError("--address and --workers go with --engine ray.")
    with terminal.attached() as stdout:
        data = shared.take_data(options)
        datasets = api.open_inputs(inputs, "submit" if submission else "classify", data)
        full, entry = (Destination(x, datasets) if x else None for x in (output, submission))
        if full and entry and full.path.resolve() == entry.path.resolve():
            raise click.UsageError("Give -o and --submission different files.")
        model = shared.take_model(options, required=False)
        options["tasks"] = data.tasks
        classifier = Classifier(model, **options)
        form = Submission(datasets, classifier, data.mapping) if entry else None
        if not model.meta.memes:
            notice(
                "No trained model, so this is a rough ranking and every meme needs review. "
                "To train one: memehub train DATASET"
            )

        def work(memes: Sequence[Meme]) -> Iterable[Row]:
            if engine == "ray":
                rows = cluster.classify(memes, model, options, address, workers)
            else:
                rows = classifier.classify(memes)
            return tracked(rows, "Classifying", len(memes))

        tally = results.Tally()
        run = model.meta.model_dump_json(), options
        with results.produced(full or entry, api.memes_of(datasets), work, run) as made:
            rows = list(tally.watch(made)) if entry else tally.watch(made)
            if full or not entry:
                results.deliver(rows, classifier.tasks, full, stdout, options["explain"])
        if form and entry:
            table = form.table(list(rows))
            # Scoring scripts trip over a byte-order mark, so it is there only when Excel needs it.
            mark = not all(cell.isascii() for row in (form.header, *table) for cell in row)
            writers.write_table(entry.path, form.header, table, mark=mark)
            entry.publish()
        tally.finish("Classified", submission or output)
