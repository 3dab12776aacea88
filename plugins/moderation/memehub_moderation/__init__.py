"""The store of decisions, the review page and the HTTP service."""

from __future__ import annotations

import click

import memehub


@memehub.hookimpl
def memehub_commands() -> list[click.Command]:
    from memehub_moderation.commands import copy_decisions, review, serve

    return [review, serve, copy_decisions]


@memehub.hookimpl
def memehub_sources() -> list[type[memehub.Source]]:
    from memehub_moderation.store.source import Decisions

    return [Decisions]
