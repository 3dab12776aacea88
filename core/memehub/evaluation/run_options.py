"""The options of a run, written out so that `classify` can be given the same ones."""

from __future__ import annotations

import json
import os
import shlex
from typing import Any, NamedTuple

from memehub.contracts.settings import local_names
from memehub.datasets.options import DataOptions
from memehub.registry import components
from memehub.registry.options import Options


class CommandLine(NamedTuple):
    options: list[str]  # each with its value, quoted for a shell; all but the error limits
    withheld: list[str]  # the names of settings that may hold an address or a key
    finding: list[str]  # those about the labelled memes, which other memes do not need


def command_line(given: Options, data: DataOptions, policy: str | None) -> CommandLine:
    weights = (f"{name}={weight:.15g}" for name, weight in (given.weights or {}).items())
    pairs = [
        ("--policy", policy),
        ("--tasks", ",".join(data.tasks)),
        ("--text-column", data.text_column),
        ("--caption-column", data.caption_column),
        *(("--benign", label) for label in given.benign),
        ("--experts", ",".join(given.experts)),
        ("--voter", given.voter),
        ("--weights", ",".join(weights)),
        ("--metric", given.metric),
        ("--encoder", given.encoder),
        ("--reader", given.reader),
        ("--lang", ",".join(given.languages)),
    ]
    withheld = []
    for component, settings in given.settings.items():
        local = _local_settings(component)
        for name, value in settings.items():
            if name in local:
                withheld.append(f"{component}.{name}")
            else:
                pairs.append(("--set", f"{component}.{name}={_as_typed(value)}"))
    options = _quoted(pairs)
    if given.drop_worst is not None:
        options.append("--drop-worst" if given.drop_worst else "--keep-worst")
    if given.cascade is not None:
        options.append("--cascade" if given.cascade else "--no-cascade")
    finding = [
        ("--table", data.table),
        ("--split", ",".join(data.splits())),
        ("--group-column", data.group_column),
        ("--multi-label", ",".join(data.multi_label)),
        *(("--map", f"{old}={new}") for old, new in data.mapping.items()),
    ]
    return CommandLine(options, withheld, _quoted(finding))


def _quoted(pairs: list[tuple[str, str | None]]) -> list[str]:
    return [f"{option} {shlex.quote(value)}" for option, value in pairs if value]


def _local_settings(component: str) -> set[str]:
    providers = (provider for kind in components.KINDS for provider in components.providers(kind))
    return {name for x in providers if x.name == component for name in local_names(x.cls.Settings)}


def _as_typed(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return str(value)
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)
