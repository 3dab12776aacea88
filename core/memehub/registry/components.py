"""Which components are installed, who provides them, and what is wrong with the rest."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pluggy

from memehub.contracts.component import Component, Unavailable
from memehub.contracts.encoder import Encoder
from memehub.contracts.expert import Expert
from memehub.contracts.reader import Reader
from memehub.contracts.rule import Rule
from memehub.contracts.settings import local_names
from memehub.contracts.source import Source
from memehub.contracts.voter import Voter
from memehub.errors import MissingComponentError, describe, did_you_mean
from memehub.registry.plugins import Broken, Plugins, installed, repair_hint, returned
from memehub.runtime.install import EXTRAS, install_hint

KINDS: dict[str, type[Component]] = {
    "reader": Reader,
    "encoder": Encoder,
    "expert": Expert,
    "voter": Voter,
    "rule": Rule,
    "source": Source,
}
# Names become folder names and parts of options.
NAME = r"^[a-z][a-z0-9_-]{0,63}$"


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
            return Unavailable(
                f"failed its own check ({describe(error)})", repair_hint(self.package)
            )


def providers(kind: str) -> list[Provider]:
    found = _providers(installed())
    return sorted((p for p in found if p.kind == kind), key=lambda p: (p.name, p.package))


def names(kind: str) -> list[str]:
    return sorted({provider.name for provider in providers(kind)})


def local_settings(name: str) -> set[str]:
    """Those of the components with this name that may hold an address or a key."""
    classes = [p.cls for p in _providers(installed()) if p.name == name]
    return {setting for cls in classes for setting in local_names(cls.Settings)}


def broken() -> list[Broken]:
    _providers(installed())
    return installed().broken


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


@lru_cache(maxsize=1)
def _providers(plugins: Plugins) -> list[Provider]:
    offers = plugins.offers(_checked_classes, "components")
    return [Provider(kind, cls, package, version) for (kind, cls), package, version in offers]


def _checked_classes(hooks: pluggy.HookRelay) -> list[tuple[str, Any]]:
    offered = [
        (kind, cls) for kind in KINDS for cls in returned(getattr(hooks, f"memehub_{kind}s"))
    ]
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
