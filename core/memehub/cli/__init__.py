"""The command line. Commands import the rest of memehub only when they run."""

from __future__ import annotations

import errno
import os
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import click

from memehub.cli import (
    audit,
    classify,
    compare,
    download,
    evaluate,
    ocr,
    plugins,
    simulate,
    terminal,
    train,
)
from memehub.errors import MemehubError, MissingComponentError
from memehub.runtime.install import COMMAND_EXTRAS, install_hint

if TYPE_CHECKING:
    from pluggy import HookRelay

    from memehub.registry.plugins import Offer, Plugins

_INTERRUPTED = 130


class _Commands(click.Group):
    """Core's own commands, and then the plugins'."""

    def list_commands(self, context: click.Context) -> list[str]:
        return sorted({*self.commands, *(offer.item.name for offer in _offered())})

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name in self.commands:
            return self.commands[name]
        offers = [offer for offer in _offered() if offer.item.name == name]
        if len(offers) > 1:
            packages = " and ".join(offer.package for offer in offers)
            return _refusing(name, f"is provided by both {packages}. Uninstall one of them.")
        if offers:
            return offers[0].item
        if name in COMMAND_EXTRAS:
            return _refusing(name, f"is not installed. Run: {install_hint(COMMAND_EXTRAS[name])}")
        return None

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except MemehubError as error:
            if os.environ.get("MEMEHUB_DEBUG"):
                raise
            terminal.say(f"Error: {error}", "red")
            context.exit(error.exit_code)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            terminal.say(f"Error: cannot write the results: {error.strerror}", "red")
            terminal.discard_output()
            context.exit(1)
        except KeyboardInterrupt:
            terminal.say("Interrupted. Run the same command again to go on from here.")
            context.exit(_INTERRUPTED)


def _offered() -> list[Offer]:
    from memehub.registry.plugins import installed

    return _commands_of(installed())


@lru_cache(maxsize=1)
def _commands_of(found: Plugins) -> list[Offer]:
    from memehub.registry.plugins import returned

    def checked(hooks: HookRelay) -> list[click.Command]:
        commands = returned(hooks.memehub_commands)
        for command in commands:
            if not isinstance(command, click.Command):
                raise TypeError(f"{command!r} is not a click command")
            if command.name in main.commands:
                raise TypeError(f"memehub has its own command '{command.name}'")
        return commands

    return found.offers(checked, "commands")


def _refusing(name: str, problem: str) -> click.Command:
    """Stands in for a command that cannot run, whatever options it is given."""

    def refuse() -> None:
        raise MissingComponentError(f"the command '{name}' {problem}")

    anything = {"ignore_unknown_options": True, "allow_extra_args": True}
    return click.Command(name, anything, refuse, help=f"It {problem}", add_help_option=False)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="memehub")
def main() -> None:
    """Find harmful memes, and see which to look at first."""


for module in (audit, classify, compare, download, evaluate, ocr, plugins, simulate, train):
    main.add_command(module.command)
