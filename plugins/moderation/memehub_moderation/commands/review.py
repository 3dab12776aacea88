from __future__ import annotations

import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memehub.toolkit import count, terminal
from memehub.toolkit import options as shared
from memehub_moderation.commands import listening
from memehub_moderation.store import address

if TYPE_CHECKING:
    from socket import socket

    from memehub import DataOptions
    from memehub_moderation.store.store import Store

_DECISIONS = "memehub-review.sqlite"
_SECONDS_BETWEEN_LOOKS = 0.5


@click.command("review")
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("--policy", metavar="FILE", help="The tasks and labels: a file, anti-lgbt or hate.")
@click.option("--model", type=shared.PATH, metavar="DIR", help="Start from this model's labels.")
@click.option(
    "--decisions",
    type=address.parse,
    default=_DECISIONS,
    show_default=True,
    metavar="PLACE",
    help="Where decisions are kept: a file, or postgresql://USER@HOST/DATABASE.",
)
@click.option("-o", "--output", type=shared.PATH, metavar="DIR", help="Where training saves.")
@click.option(
    "--export", metavar="FILE", help="Write the decisions as a table or a .zip, and stop."
)
@click.option(
    "--harmful", is_flag=True, help="With --export, only the posts to take down, by author."
)
@shared.mapping
@click.option("--open/--no-open", "browse", default=True, help="Whether to open a browser.")
@listening.options(8001)
@shared.experts
@shared.benign
@shared.encoder
@shared.reading
@shared.finding
def command(
    inputs: tuple[str, ...],
    decisions: str,
    export: str | None,
    harmful: bool,
    browse: bool,
    host: str,
    port: int,
    token: str | None,
    **options: Any,
) -> None:
    """Label memes on a local page, and train a model on your decisions.

    With no INPUT, it shows what the store of decisions holds, such as memes that `serve` kept.
    """
    from memehub.toolkit import introduction
    from memehub_moderation.review.inbox import Inbox
    from memehub_moderation.review.notices import Notices
    from memehub_moderation.review.session import ReviewSession
    from memehub_moderation.store.store import Store

    absent = not address.is_server(decisions) and not Path(decisions).exists()
    if absent and (export or (not inputs and decisions == _DECISIONS)):
        raise click.UsageError(f"There are no decisions at {decisions}. Give a folder to review.")
    if harmful and not export:
        raise click.UsageError("--harmful needs --export FILE. On the page, it is “Take down”.")
    notices, data = Notices(), shared.take_data(options)
    with terminal.attached(), notices.listening():
        if export:
            return _export(inputs, data, decisions, export, harmful, options)
        listening.need_web()
        from memehub_moderation.review import app
        from memehub_moderation.web import server

        def announce() -> None:
            terminal.say(f"Review at {url} (Ctrl-C stops)")
            if browse:
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

        listener, url = server.listen(host, port, token)
        inbox, store = Inbox(inputs, data), Store(decisions)
        terminal.say(f"Decisions and copies of decided memes are kept in {store.name}.")
        early = not (inputs or options["policy"] or options["model"] or store.tasks())
        if early:
            announce()
            _wait_for_tasks(store, listener, token)
        with ReviewSession(inbox, store, **options) as session:
            for line in introduction(session.retrainer.classifier):
                terminal.say(line)
            terminal.say(f"Training saves to {session.retrainer.output}.")
            if not early:
                announce()
            return server.run(server.create(app.create_app(session, token, notices)), listener)


def _wait_for_tasks(store: Store, listener: socket, token: str | None) -> None:
    """Until a service has started, nobody knows which labels the page should offer."""
    from memehub.toolkit import StoreUnavailableError
    from memehub_moderation.review import app
    from memehub_moderation.web import server

    message = f"Waiting for memehub serve to start with --decisions {store.name}."
    terminal.say(message)
    waiting = server.create(app.create_waiting_app(message, token))
    thread = threading.Thread(target=waiting.run, args=[[listener.dup()]], daemon=True)
    thread.start()
    try:
        while True:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            with suppress(StoreUnavailableError):
                if store.tasks():
                    return
    finally:
        waiting.should_exit = True
        thread.join()


def _export(
    inputs: tuple[str, ...],
    data: DataOptions,
    decisions: str,
    place: str,
    harmful: bool,
    options: dict[str, Any],
) -> None:
    from memehub import Classifier, Model
    from memehub.toolkit import FORMATS, Destination, memes_of, open_inputs
    from memehub_moderation.review.inbox import place_of
    from memehub_moderation.store import export
    from memehub_moderation.store.store import Store

    if data.mapping:
        raise click.UsageError(
            "--export changes nothing. To rename a rule, give --map to a review."
        )
    datasets = open_inputs(inputs, "review", data)
    destination = Destination(place, datasets, (*FORMATS, ".zip"))
    store = Store(decisions, read_only=True)

    def classifier() -> Classifier:
        model = Model.load(options["model"]) if options["model"] else Model.untrained(store.tasks())
        given = {x: value for x, value in options.items() if x not in ("model", "policy", "output")}
        return Classifier(model, known=[store.name], **given)

    take_down = list(map(place_of, inputs)) if harmful else None
    decided = export.decided_posts(store, memes_of(datasets), classifier, take_down)
    rows = export.write_export(store, decided, destination.path, harmful)
    destination.publish()
    terminal.say(f"Wrote {count(rows, 'row')} to {place}.")
