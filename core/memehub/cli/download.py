from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from memehub.cli import options as shared
from memehub.cli import terminal


@click.command("download")
@click.option("--model", type=shared.PATH, metavar="DIR", help="Fetch what this model needs.")
@click.option("--recipe", metavar="NAME", help="Fetch what this recipe needs.")
@shared.experts
@shared.encoder
@shared.reading
def command(model: Path | None, **options: Any) -> None:
    """Fetch every pretrained network that a set-up needs, so that it runs offline."""
    from memehub import api
    from memehub.model import folder

    chosen = model or options["recipe"] or options["experts"]
    if not chosen and folder.model_folder_exists(shared.DEFAULT_MODEL):
        model = shared.DEFAULT_MODEL
    with terminal.attached():
        ready = api.download(model, **options)
        terminal.say(f"Ready to run offline: {', '.join(ready)}.")
