"""Loading plugins and calling their hooks. `memehub --help` waits for this, so it stays light."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any, NamedTuple

import pluggy

from memehub.contracts import hooks
from memehub.errors import describe
from memehub.progress import notice

_registered: list[object] = []


class Offer(NamedTuple):
    """A class or a command, and the package that it came from."""

    item: Any
    package: str
    version: str


@dataclass(frozen=True)
class Broken:
    package: str
    reason: str

    @property
    def remedy(self) -> str:
        return repair_hint(self.package)


class Plugins:
    """Each has a manager of its own, so that one's exception cannot discard another's answer."""

    def __init__(self) -> None:
        self.broken: list[Broken] = []
        self._managers: list[tuple[pluggy.PluginManager, str, str]] = []
        for point in entry_points(group="memehub"):
            if point.dist:
                self._add(point.load, point.dist.name, point.dist.version)
        for plugin in _registered:
            name = getattr(plugin, "__name__", type(plugin).__name__)
            self._add(lambda plugin=plugin: plugin, name, "unpackaged")

    def offers(self, ask: Callable[[pluggy.HookRelay], list[Any]], what: str) -> list[Offer]:
        """What `ask` gets from each plugin's hooks. Where it raises, `what` is left out.

        The rest of that plugin stays, or its experts would work under some commands only.
        """
        found = []
        for manager, package, version in self._managers:
            try:
                found += [Offer(item, package, version) for item in ask(manager.hook)]
            except (Exception, SystemExit) as error:
                self._leave_out(package, error, f"its {what} were")
        return list(dict.fromkeys(found))

    def _add(self, load: Callable[..., object], package: str, version: str) -> None:
        manager = pluggy.PluginManager("memehub")
        manager.add_hookspecs(hooks)
        try:
            manager.register(plugin := load())
            manager.check_pending()
            if not manager.get_hookcallers(plugin):
                raise TypeError("it offers nothing. Does its hook have @memehub.hookimpl?")
        except (Exception, SystemExit) as error:
            self._leave_out(package, error, "was")
        else:
            self._managers.append((manager, package, version))

    def _leave_out(self, package: str, error: BaseException, subject: str) -> None:
        self.broken.append(Broken(package, describe(error)))
        notice(f"The plugin {package} is broken and {subject} left out: {describe(error)}")


@cache
def installed() -> Plugins:
    return Plugins()


def register(plugin: object) -> None:
    """Add a module or object with hook implementations, without installing it."""
    _registered.append(plugin)
    installed.cache_clear()


def unregister(plugin: object) -> None:
    _registered.remove(plugin)
    installed.cache_clear()


def returned(hook: pluggy.HookCaller) -> list[Any]:
    """The items that one plugin's hook returns, if it has that hook."""
    lists = hook()
    if hook.get_hookimpls() and not lists:
        raise TypeError(f"it offers nothing. Does {hook.name} have a return?")
    return [item for items in lists for item in items]


def repair_hint(package: str) -> str:
    return f"reinstall {package}, or run: pip uninstall {package}"
