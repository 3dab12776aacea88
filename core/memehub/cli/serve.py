from __future__ import annotations

from typing import Any

import click

from memehub.cli import options as shared
from memehub.cli import terminal


@click.command("serve")
@shared.model
@shared.listening(8000)
@click.option(
    "--queue",
    type=click.IntRange(1),
    default=128,
    show_default=True,
    metavar="N",
    help="How many memes may wait.",
)
@shared.voting
@shared.reading
def command(host: str, port: int, token: str | None, queue: int, **options: Any) -> None:
    """Classify memes over HTTP."""
    from memehub.inference.classifier import Classifier
    from memehub.media.meme import Meme
    from memehub.progress import notice

    shared.need_web()
    from memehub.service import app as service
    from memehub.web import server

    with terminal.attached():
        listener, url = server.listen(host, port, token)
        tasks = shared.take_data(options).tasks
        model = shared.take_model(options, required=False)
        classifier = Classifier(model, tasks=tasks, cache=False, **options)
        # Loads the networks, so that a missing one fails now and not in a request.
        list(classifier.classify([Meme.grey()]))
        if not model.meta.memes:
            notice("No trained model, so results are a rough ranking and all need review.")
        if not any(task.benign for task in classifier.tasks):
            notice("No task has a benign label, so /v1/moderations flags every meme.")
        terminal.say(f"Serving on {url} (documentation at {url}docs)")
        server.run(service.create_app(classifier, token, queue), listener)
