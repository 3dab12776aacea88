from __future__ import annotations

import json
from typing import Any

import click

from memehub.cli import options as shared
from memehub.cli import terminal


@click.command("plugins")
@shared.as_json
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the readers, encoders, experts, voters, rules and sources, and what each lacks."""
    from rich import box
    from rich.table import Table

    with terminal.attached() as stdout:
        if isinstance(group := context.find_root().command, click.Group):
            group.list_commands(context)  # so that plugins with broken commands are listed too
        listed = _components()
        if as_json:
            stdout.write(json.dumps(listed, indent=2) + "\n")
            return
        table = Table("kind", "name", "package", "state", box=box.SIMPLE_HEAD)
        remedies: dict[str, list[str]] = {}
        for item in listed:
            package = f"{item['package']} {item['version'] or ''}"
            state = terminal.plain(
                item["reason"] or "ready", "yellow" if item["reason"] else "green"
            )
            table.add_row(item["kind"], item["name"], terminal.plain(package), state)
            if item["remedy"]:
                remedies.setdefault(item["remedy"], []).append(item["name"] or item["package"])
        screen = terminal.console(stdout)
        screen.print(table)
        # Below the table, so that a command is not broken across lines.
        for remedy, names in remedies.items():
            screen.print(terminal.plain(f"For {', '.join(names)}: {remedy}"), soft_wrap=True)


def _defaults(settings: Any) -> dict[str, Any]:
    """A local setting's default may come from the environment, so it is not shown."""
    from memehub.contracts.settings import local_names, shareable

    return shareable(settings.model_construct()) | dict.fromkeys(sorted(local_names(settings)))


def _components() -> list[dict[str, Any]]:
    from memehub.registry import components

    found = []
    for kind in components.KINDS:
        for provider in components.providers(kind):
            why = provider.unavailable()
            found.append(
                {
                    "kind": kind,
                    "name": provider.name,
                    "package": provider.package,
                    "version": provider.version,
                    "available": why is None,
                    "reason": why and why.reason,
                    "remedy": why and why.remedy,
                    "settings": _defaults(provider.cls.Settings),
                }
            )
    for broken in components.broken():
        found.append(
            {
                "kind": "broken",
                "name": None,
                "package": broken.package,
                "version": None,
                "available": False,
                "reason": broken.reason,
                "remedy": broken.remedy,
                "settings": {},
            }
        )
    return found
