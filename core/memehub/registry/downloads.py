"""Before work starts: create a run's components, check them, and fetch what they lack."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from memehub.contracts.component import Component
from memehub.contracts.expert import Expert
from memehub.contracts.rule import Rule
from memehub.contracts.task import Task
from memehub.errors import MemehubError, MissingComponentError, component_errors
from memehub.progress import notice
from memehub.registry.options import ComponentSpec, Options
from memehub.runtime.pretrained import Download, describe_size


@dataclass
class Prepared:
    experts: dict[str, Expert] = field(default_factory=dict)
    rules: dict[str, Rule] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # of everything that was fetched for


def prepare(
    config: Options,
    tasks: Sequence[Task],
    *,
    reader: bool,
    encoder: bool,
    predownload_kinds: Collection[str] = (),
    check: bool = True,
    rule_tasks: Sequence[Task] = (),
) -> Prepared:
    """Raise one error that lists every problem, or else download what is missing.

    `reader` and `encoder` say whether those will be used. `predownload_kinds` are the kinds of
    component whose own `download` is called too, which may be slow.
    """
    preflight, prepared = _Preflight(predownload_kinds, check), Prepared()
    for kind, spec, used in (
        ("reader", config.reader, reader),
        ("encoder", config.encoder, encoder),
    ):
        if used or spec.name in config.requested:
            preflight.add(kind, spec, used=used)
    for spec in config.experts:
        if expert := preflight.add("expert", spec, tasks, config.seed):
            prepared.experts[spec.name] = expert
    for spec in config.rules:
        if rule := preflight.add("rule", spec, rule_tasks):
            prepared.rules[spec.name] = rule
    prepared.names = list(preflight.names)
    if tasks:
        preflight.add("voter", config.voter, tasks[0])
    if preflight.problems:
        way_out = []
        if 0 < len(prepared.experts) < len(config.experts):
            way_out = [f"Or go on with the other experts: --experts {','.join(prepared.experts)}"]
        raise preflight.error(way_out)
    preflight.fetch()
    return prepared


class _Preflight:
    def __init__(self, predownload_kinds: Collection[str], check: bool) -> None:
        self._predownload_kinds, self._check = predownload_kinds, check
        self.problems: list[MemehubError] = []
        self.names: list[str] = []
        self._sizes: dict[Download, int] = {}
        self._waiting: list[tuple[str, Component]] = []

    def add(self, kind: str, spec: ComponentSpec, *arguments: Any, used: bool = True) -> Any:
        """The component, or None if it has a problem."""
        before, component = len(self.problems), None
        with self._collecting(kind, spec.name):
            component = spec.create(kind, *arguments)
        if component and used:
            self.names.append(spec.name)
            self._examine(kind, component)
        return component if len(self.problems) == before else None

    def error(self, way_out: list[str]) -> MemehubError:
        lines = [str(problem) for problem in self.problems]
        if len(lines) > 1:
            lines = [f"{len(lines)} things are missing or wrong:"] + [
                "- " + line.replace("\n", "\n  ") for line in lines
            ]
        if self._sizes:
            lines.append(f"Also still to download: {self._listed()}.")
        kinds = {type(problem) for problem in self.problems}
        kind = kinds.pop() if len(kinds) == 1 else MissingComponentError
        return kind("\n".join(lines + way_out))

    def fetch(self) -> None:
        if self._sizes:
            notice(f"Downloading {self._listed()}. This happens once.")
        for download in self._sizes:
            download.fetch()
        for kind, component in self._waiting:
            with component_errors(kind, component.name):
                component.download()

    def _examine(self, kind: str, component: Component) -> None:
        downloads: list[Download] = []
        with self._collecting(kind, component.name):
            downloads = component.downloads()
            if self._check:
                component.check()
            if kind in self._predownload_kinds and downloads:
                self._waiting.append((kind, component))
            elif kind in self._predownload_kinds:
                component.download()  # now, so that errors show early
        for download in downloads:
            with self._collecting(kind, component.name):
                if download not in self._sizes and not download.find():
                    self._sizes[download] = download.ask_size()

    def _listed(self) -> str:
        return ", ".join(f"{d.name} ({describe_size(size)})" for d, size in self._sizes.items())

    @contextmanager
    def _collecting(self, kind: str, name: str) -> Iterator[None]:
        try:
            with component_errors(kind, name):
                yield
        except MemehubError as error:
            self.problems.append(error)
