from __future__ import annotations

import signal
from typing import Any

import click

from memehub.toolkit import options as shared
from memehub.toolkit import terminal, warn_about
from memehub_moderation.commands import listening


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
@listening.options(8000)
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
def command(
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
    listening.need_web()
    from memehub_moderation.service import app
    from memehub_moderation.service.deployment import Deployment
    from memehub_moderation.store import address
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
        warn_about(deployment.classifier)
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
