"""What readers, encoders, experts and voters have in common."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar, get_origin

import pydantic

from memehub.errors import UsageError, did_you_mean


class Settings(pydantic.BaseModel):
    """A component's options. Users change them with `--set NAME.SETTING=VALUE`."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, protected_namespaces=()
    )

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _split_lists(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        """So that a list can be typed as a,b."""
        kind = get_origin(cls.model_fields[info.field_name or ""].annotation)
        if isinstance(value, str) and kind in (tuple, list):
            return [item.strip() for item in value.split(",") if item.strip()]
        return value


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
            raise UsageError(self._explain(error)) from error

    @classmethod
    def unavailable(cls) -> Unavailable | None:
        """Why this cannot run here, if it cannot. Must be cheap."""
        return None

    def download(self) -> None:
        """Fetch whatever first use would, for `memehub download`."""

    @classmethod
    def _explain(cls, error: pydantic.ValidationError) -> str:
        first = error.errors()[0]
        setting = str(first["loc"][0]) if first["loc"] else "settings"
        if first["type"] != "extra_forbidden":
            return f"{cls.name}.{setting} cannot be {first['input']!r}: {first['msg']}"
        known = list(cls.Settings.model_fields)
        return (
            f"{cls.name} has no setting '{setting}'.{did_you_mean(setting, known)}\n"
            f"Settings: {', '.join(known) or 'none'}"
        )


def needs_modules(*modules: str, remedy: str) -> Unavailable | None:
    """For `unavailable`: look for top-level modules without importing them."""
    missing = [module for module in modules if find_spec(module) is None]
    return Unavailable(f"needs {' and '.join(missing)}", remedy) if missing else None


@contextmanager
def without_module(name: str) -> Iterator[None]:
    """Hide an optional module while a library is imported, such as one that would go online."""
    hidden = name not in sys.modules
    if hidden:
        sys.modules[name] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hidden:
            del sys.modules[name]


def fingerprint(*parts: object) -> str:
    """A short, stable digest of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]
