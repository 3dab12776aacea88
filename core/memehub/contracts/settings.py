"""A component's settings, and which of them may leave the machine."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

import pydantic

T = TypeVar("T")

_LOCAL = "local setting"


def _absolute_if_folder(model: str) -> str:
    """So that a saved model works from any working folder."""
    folder = Path(model).expanduser()
    return str(folder.resolve()) if model and folder.is_dir() else model


_PRETRAINED = pydantic.AfterValidator(_absolute_if_folder)

# Belongs to this machine or run, as an address does. Never saved, loaded from a model, or logged.
Local = Annotated[T, _LOCAL]
Secret = Local[pydantic.SecretStr]
# A Hugging Face model's name, or a folder. A model records the revision or the absolute path.
Pretrained = Annotated[str, _PRETRAINED]


class Settings(pydantic.BaseModel):
    """A component's options. Users change them with `--set NAME.SETTING=VALUE`."""

    model_config = pydantic.ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        protected_namespaces=(),
        hide_input_in_errors=True,
    )

    def __repr_args__(self) -> Any:
        hidden = local_names(type(self))
        return [(name, value) for name, value in super().__repr_args__() if name not in hidden]

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _split_lists(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        """So that a list can be typed as a,b."""
        kind = get_origin(cls.model_fields[info.field_name or ""].annotation)
        if isinstance(value, str) and kind in (tuple, list):
            return [item.strip() for item in value.split(",") if item.strip()]
        return value


def local_names(settings: type[pydantic.BaseModel]) -> set[str]:
    return _marked(settings, _LOCAL) | _marked(settings, pydantic.SecretStr)


def pretrained_names(settings: type[pydantic.BaseModel]) -> set[str]:
    return _marked(settings, _PRETRAINED)


def _marked(settings: type[pydantic.BaseModel], mark: object) -> set[str]:
    """At any depth, as in `Local[str] | None` or a nested class."""

    def holds(kind: Any) -> bool:
        if isinstance(kind, type) and issubclass(kind, pydantic.BaseModel) and kind is not settings:
            return bool(_marked(kind, mark))
        return kind == mark or any(map(holds, get_args(kind)))

    fields = settings.model_fields.items()
    return {name for name, field in fields if any(map(holds, (field.annotation, *field.metadata)))}


def shareable(settings: pydantic.BaseModel) -> dict[str, Any]:
    """The settings that are not local, as JSON values."""
    return settings.model_dump(mode="json", exclude=local_names(type(settings)))
