"""What readers, encoders, experts, voters and rules have in common."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar

import pydantic

from memehub.contracts.settings import Settings, local_names, pretrained_names
from memehub.errors import UsageError, did_you_mean
from memehub.runtime.pretrained import Download


@dataclass(frozen=True)
class Unavailable:
    reason: str
    remedy: str


class Component:
    """Constructors only hold settings: heavy imports and weights wait until first use."""

    name: ClassVar[str]
    Settings: ClassVar[Any] = Settings
    settings: Any

    def __init__(self, **settings: Any) -> None:
        try:
            self.settings = self.Settings(**settings)
        except pydantic.ValidationError as error:
            raise UsageError(self._explain(error)) from None  # the cause could hold a secret

    @classmethod
    def unavailable(cls) -> Unavailable | None:
        """Why this cannot run here, if it cannot. Must be cheap."""
        return None

    def downloads(self) -> list[Download]:
        """The pretrained models that it needs: by default, those in its `Pretrained` settings."""
        names = sorted(pretrained_names(self.Settings))
        values = [getattr(self.settings, name) for name in names]
        return [Download(model) for model in values if model and isinstance(model, str)]

    def download(self) -> None:
        """Fetch whatever else first use would, for `memehub download`."""

    def check(self) -> None:
        """Called before work starts. Raise a `MemehubError` if this could not do its work."""

    @classmethod
    def _explain(cls, error: pydantic.ValidationError) -> str:
        first = error.errors()[0]
        setting = str(first["loc"][0]) if first["loc"] else "settings"
        if first["type"] != "extra_forbidden":
            hidden = setting in local_names(cls.Settings) or not first["loc"]
            value = "that" if hidden else repr(first["input"])
            return f"{cls.name}.{setting} cannot be {value}: {first['msg']}"
        known = list(cls.Settings.model_fields)
        return (
            f"{cls.name} has no setting '{setting}'.{did_you_mean(setting, known)}\n"
            f"Settings: {', '.join(known) or 'none'}"
        )


def needs_modules(*modules: str, remedy: str) -> Unavailable | None:
    """For `unavailable`: look for top-level modules without importing them."""
    missing = [module for module in modules if find_spec(module) is None]
    return Unavailable(f"needs {' and '.join(missing)}", remedy) if missing else None
