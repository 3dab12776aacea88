"""Which components are installed, who provides them, and what is wrong with the rest."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from memehub.contracts import hooks
from memehub.contracts.component import Component, Unavailable
from memehub.contracts.encoder import Encoder
from memehub.contracts.expert import Expert
from memehub.contracts.reader import Reader
from memehub.contracts.rule import Rule
from memehub.contracts.voter import Voter
from memehub.errors import MissingComponentError, describe, did_you_mean
from memehub.progress import notice
from memehub.runtime.install import EXTRAS, install_hint

KINDS: dict[str, type[Component]] = {
    "reader": Reader,
    "encoder": Encoder,
    "expert": Expert,
    "voter": Voter,
    "rule": Rule,
}
# Names become folder names and parts of options.
NAME = r"^[a-z][a-z0-9_-]{0,63}$"

_registered: list[object] = []


@dataclass(frozen=True)
class Provider:
    kind: str
    cls: Any
    package: str
    version: str

    @property
    def name(self) -> str:
        return self.cls.name

    def unavailable(self) -> Unavailable | None:
        rivals = [p.package for p in providers(self.kind) if p.name == self.name]
        if len(rivals) > 1:
            return Unavailable(
                f"is provided by both {' and '.join(rivals)}", "uninstall one of them"
            )
        try:
            return self.cls.unavailable()
        except Exception as error:
            return Unavailable(f"failed its own check ({describe(error)})", _repair(self.package))


@dataclass(frozen=True)
class Broken:
    package: str
    reason: str
    remedy: str


def register(plugin: object) -> None:
    """Add a module or object with hook implementations, without installing it."""
    _registered.append(plugin)
    _scan.cache_clear()


def unregister(plugin: object) -> None:
    _registered.remove(plugin)
    _scan.cache_clear()


def providers(kind: str) -> list[Provider]:
    return sorted((p for p in _scan()[0] if p.kind == kind), key=lambda p: (p.name, p.package))


def names(kind: str) -> list[str]:
    return sorted({provider.name for provider in providers(kind)})


def broken() -> list[Broken]:
    return _scan()[1]


def find(kind: str, name: str) -> Provider:
    """The one usable provider of a name, or an error with the remedy."""
    provider = next((p for p in providers(kind) if p.name == name), None)
    if provider is None:
        if name in EXTRAS and not any(name in names(other) for other in KINDS):
            problem = f"the {kind} '{name}' is not installed. Run: {install_hint(EXTRAS[name])}"
        else:
            problem = (
                f"no {kind} named '{name}'.{did_you_mean(name, names(kind))} "
                "Run `memehub plugins` to see what is installed."
            )
        raise MissingComponentError(f"{problem}\nInstalled: {', '.join(names(kind)) or 'none'}")
    if why := provider.unavailable():
        raise MissingComponentError(f"the {kind} '{name}' {why.reason}. To fix it: {why.remedy}")
    return provider


def create_reader(name: str, **settings: Any) -> Reader:
    """Another installed reader, for a reader that builds on it."""
    return find("reader", name).cls(**settings)


@cache
def _scan() -> tuple[list[Provider], list[Broken]]:
    sources: list[tuple[Any, str, str]] = [
        (point.load, point.dist.name, point.dist.version)
        for point in entry_points(group="memehub")
        if point.dist
    ]
    sources += [
        (lambda p=p: p, getattr(p, "__name__", type(p).__name__), "unpackaged") for p in _registered
    ]
    found: list[Provider] = []
    failures = []
    for load, package, version in sources:
        try:
            found += [Provider(kind, cls, package, version) for kind, cls in _classes(load())]
        except (Exception, SystemExit) as error:
            failures.append(Broken(package, describe(error), _repair(package)))
            notice(f"The plugin {package} is broken and was left out: {describe(error)}")
    return list(dict.fromkeys(found)), failures


def _classes(plugin: object) -> list[tuple[str, Any]]:
    # A manager for each plugin, so that one's exception cannot discard another's answer.
    manager = pluggy.PluginManager("memehub")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    manager.check_pending()
    offered = [
        (kind, cls)
        for kind in KINDS
        for classes in getattr(manager.hook, f"memehub_{kind}s")()
        for cls in classes
    ]
    if not offered:
        raise TypeError("it offers nothing. Does its hook have @memehub.hookimpl and a return?")
    for kind, cls in offered:
        if not (isinstance(cls, type) and issubclass(cls, KINDS[kind])):
            raise TypeError(f"{cls!r} is not a subclass of memehub.{KINDS[kind].__name__}")
        if inspect.isabstract(cls):
            lacking = ", ".join(sorted(cls.__abstractmethods__))  # type: ignore[attr-defined]
            raise TypeError(f"{cls.__name__} does not implement {lacking}")
        if issubclass(cls, Expert) and cls.needs_training and cls.fit is Expert.fit:
            raise TypeError(f"{cls.__name__} does not implement fit")
        if not re.fullmatch(NAME, getattr(cls, "name", "")):
            raise TypeError(f"{cls.__name__}.name must be lower-case letters, digits, _ or -")
    return offered


def _repair(package: str) -> str:
    return f"reinstall {package}, or run: pip uninstall {package}"
