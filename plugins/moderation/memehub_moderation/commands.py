"""The commands. Each imports the rest of the plugin only when it runs."""

from __future__ import annotations

import signal
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import memehub
from memehub import toolkit
from memehub.toolkit import count, terminal
from memehub.toolkit import options as shared
from memehub_moderation.store import address

if TYPE_CHECKING:
    from socket import socket

    from memehub import DataOptions
    from memehub_moderation.store.store import Store

_DECISIONS = "memehub-review.sqlite"
_SECONDS_BETWEEN_LOOKS = 0.5


def _listening(port: int) -> Any:
    def add(command: Any) -> Any:
        command = click.option(
            "--token",
            envvar="MEMEHUB_TOKEN",
            metavar="SECRET",
            help="Required off loopback. MEMEHUB_TOKEN keeps it out of the process list.",
        )(command)
        command = click.option(
            "--port", type=click.IntRange(0, 65535), default=port, show_default=True
        )(command)
        host = click.option("--host", default="127.0.0.1", show_default=True, metavar="ADDRESS")
        return host(command)

    return add


def _need_web() -> None:
    modules = "fastapi", "uvicorn", "python_multipart", "prometheus_client"
    if why := memehub.needs_modules(*modules, remedy=memehub.install_hint("web")):
        raise memehub.MissingComponentError(f"this command {why.reason}. Run: {why.remedy}")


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
@_listening(8001)
@shared.experts
@shared.benign
@shared.encoder
@shared.reading
@shared.finding
def review(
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
        _need_web()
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
            classifier = session.retrainer.classifier
            # With a benign label, the page says in plain words why the model does not decide alone.
            lacks_benign = not any(task.harmless for task in session.tasks)
            caveats = toolkit.caveats(classifier, moderating=lacks_benign)
            for line in toolkit.introduction(classifier) + caveats:
                terminal.say(line)
            terminal.say(f"Training saves to {session.retrainer.output}.")
            if not early:
                announce()
            return server.run(server.create(app.create_app(session, token, notices)), listener)


def _wait_for_tasks(store: Store, listener: socket, token: str | None) -> None:
    """Until a service has started, nobody knows which labels the page should offer."""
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
            with suppress(toolkit.StoreUnavailableError):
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
    from memehub_moderation.review.inbox import place_of
    from memehub_moderation.store import export
    from memehub_moderation.store.store import Store

    if data.mapping:
        raise click.UsageError(
            "--export changes nothing. To rename a rule, give --map to a review."
        )
    datasets = toolkit.open_inputs(inputs, "review", data)
    destination = toolkit.Destination(place, datasets, (*toolkit.FORMATS, ".zip"))
    store = Store(decisions, read_only=True)

    def classifier() -> Classifier:
        model = Model.load(options["model"]) if options["model"] else Model.untrained(store.tasks())
        given = {x: value for x, value in options.items() if x not in ("model", "policy", "output")}
        return Classifier(model, known=[store.name], **given)

    take_down = list(map(place_of, inputs)) if harmful else None
    decided = export.decided_posts(store, toolkit.memes_of(datasets), classifier, take_down)
    rows = export.write_export(store, decided, destination.path, harmful)
    destination.publish()
    terminal.say(f"Wrote {count(rows, 'row')} to {place}.")


def _size(_context: click.Context, _option: click.Parameter, value: str) -> int:
    import pydantic

    try:
        return pydantic.TypeAdapter(pydantic.ByteSize).validate_python(value)
    except pydantic.ValidationError:
        raise click.BadParameter("write it as 500MB or 2GB") from None


def _share(context: click.Context, option: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    number = click.FLOAT(value.removesuffix("%"), option, context) / (100 if "%" in value else 1)
    if not 0 <= number <= 1:
        raise click.BadParameter("write it as 2% or 0.02")
    return number


@click.command("serve")
@shared.model
@_listening(8000)
@click.option(
    "--queue",
    type=click.IntRange(1),
    default=128,
    show_default=True,
    metavar="N",
    help="How many memes may wait.",
)
@shared.known
@click.option(
    "--decisions",
    metavar="FILE|URL",
    help="A file or postgresql://…: memes wait there for review, and reposts get its decisions.",
)
@click.option(
    "--keep",
    callback=_size,
    default="1GB",
    show_default=True,
    metavar="SIZE",
    help="How much undecided memes may take there. The least harmful make room.",
)
@click.option(
    "--spot-check",
    callback=_share,
    metavar="2%",
    help="With --decisions, the share of automatic decisions that a person checks too.",
)
@shared.voting
@shared.reading
def serve(
    host: str,
    port: int,
    token: str | None,
    queue: int,
    decisions: str | None,
    keep: int,
    spot_check: float | None,
    **options: Any,
) -> None:
    """Classify memes over HTTP. A changed model is taken up with no downtime."""
    if spot_check and not decisions:
        raise click.UsageError(
            "--spot-check needs --decisions, where the checks wait for a person."
        )
    _need_web()
    from memehub_moderation.service import app
    from memehub_moderation.service.deployment import Deployment
    from memehub_moderation.store.store import Store
    from memehub_moderation.web import server

    with terminal.attached():
        listener, url = server.listen(host, port, token)
        tasks = shared.take_data(options).tasks
        source = {name: options.pop(name) for name in ("model", "policy")}
        deployment = Deployment(
            lambda: shared.take_model(dict(source), required=False),
            [source["policy"] or source["model"] or shared.DEFAULT_MODEL],
            Store(address.parse(decisions)) if decisions else None,
            tasks=tasks,
            **options,
        )
        toolkit.warn_about(deployment.classifier)
        if hasattr(signal, "SIGHUP"):
            signal.signal(signal.SIGHUP, lambda *_: deployment.ask_for_update())
        share = app.SPOT_CHECK if spot_check is None else spot_check
        running = server.create(app.create_app(deployment, token, queue, keep, share))
        deployment.on_failure = lambda: setattr(running, "should_exit", True)
        model = deployment.classifier.model_id
        terminal.say(f"Serving on {url} (model {model}; documentation at {url}docs)")
        server.run(running, listener)
        if deployment.failure:
            raise deployment.failure


@click.command("copy-decisions")
@click.argument("source", type=address.parse)
@click.argument("destination", type=address.parse)
def copy_decisions(source: str, destination: str) -> None:
    """Copy a store's whole history into an empty one.

    Each is a file or postgresql://USER@HOST/DATABASE. Stop what writes to SOURCE first: it is
    left as it is, and what it gains later is not copied.
    """
    from memehub_moderation.store.transfer import copy_store

    with terminal.attached():
        events = copy_store(source, destination)
    terminal.say(
        f"Copied {count(events, 'event')}, and the memes kept with them, to {destination}."
    )
