"""Write docs/commands.md from the commands' own help: python docs/make_commands.py"""

from pathlib import Path

import click

from memehub.cli import main

PAGE = Path(__file__).with_name("commands.md")
HEAD = "# Commands\n\nEach command's `--help`. `python docs/make_commands.py` writes this page.\n"


def page() -> str:
    top = click.Context(main, info_name="memehub", terminal_width=100, **main.context_settings)
    parts = [HEAD]
    for name in main.list_commands(top):
        command = main.get_command(top, name)
        assert command
        shown = command.get_help(click.Context(command, top, name))
        parts.append(f"## {name}\n\n```text\n{shown}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
