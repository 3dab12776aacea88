"""What the commands that start a server share."""

from __future__ import annotations

from typing import Any

import click


def options(port: int) -> Any:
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


def need_web() -> None:
    from memehub import MissingComponentError, install_hint, needs_modules

    modules = "fastapi", "uvicorn", "python_multipart", "prometheus_client"
    if why := needs_modules(*modules, remedy=install_hint("web")):
        raise MissingComponentError(f"this command {why.reason}. Run: {why.remedy}")
