from __future__ import annotations

import threading
import webbrowser
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click

from memehub.cli import options as shared
from memehub.cli import terminal
from memehub.errors import count


@click.command("review")
@shared.inputs
@click.option("--policy", metavar="FILE", help="The tasks and labels: a file, anti-lgbt or hate.")
@click.option("--model", type=shared.PATH, metavar="DIR", help="Start from this model's labels.")
@click.option(
    "--decisions",
    type=shared.PATH,
    default="memehub-review.sqlite",
    show_default=True,
    metavar="FILE",
    help="Where decisions are kept.",
)
@click.option("-o", "--output", type=shared.PATH, metavar="DIR", help="Where retraining saves.")
@click.option("--export", metavar="FILE", help="Write the decisions as a table, and stop.")
@click.option("--open/--no-open", "browse", default=True, help="Whether to open a browser.")
@shared.listening(8001)
@shared.encoder
@shared.reading
@shared.finding
def command(
    inputs: tuple[str, ...],
    decisions: Path,
    export: str | None,
    browse: bool,
    host: str,
    port: int,
    token: str | None,
    **options: Any,
) -> None:
    """Label memes on a local page, and train a model on your decisions."""
    from memehub.datasets import writers
    from memehub.datasets.dataset import memes_of
    from memehub.datasets.inputs import open_inputs
    from memehub.inference.destination import Destination
    from memehub.review import export as exporting
    from memehub.review.session import ReviewSession
    from memehub.review.store import Store

    with terminal.attached():
        datasets = open_inputs(inputs, "classify", shared.take_data(options))
        memes = memes_of(datasets)
        if export:
            destination = Destination(export, datasets)
            if not decisions.exists():
                raise click.UsageError(f"There are no decisions at {decisions}.")
            header, *rows = exporting.table(Store(decisions), memes, destination.path.parent)
            writers.write_table(destination.path, header, rows)
            destination.publish()
            terminal.say(f"Wrote {count(len(rows), 'meme')} to {export}.")
            return
        shared.need_web()
        from memehub.review import app as page
        from memehub.web import server

        listener, url = server.listen(host, port, token)
        session = ReviewSession(memes, Store(decisions), **options)
        threading.Thread(target=session.look_at_all, daemon=True).start()
        terminal.say(f"Decisions are kept in {decisions}. Retraining saves to {session.output}.")
        terminal.say(f"Review at {url}{'?token=YOUR_TOKEN' * bool(token)} (Ctrl-C stops)")
        if browse:
            address = url + f"?{urlencode({'token': token})}" * bool(token)
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        try:
            server.run(page.create_app(session, token), listener)
        finally:
            session.stop()
