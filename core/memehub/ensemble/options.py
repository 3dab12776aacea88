"""The choices that shape a run, and the recipes that bundle them."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from os import PathLike
from typing import Annotated, Any, cast

import pydantic
from typing_extensions import TypedDict

from memehub.errors import UsageError, did_you_mean

Fraction = Annotated[float, pydantic.Field(gt=0, lt=1)]


@pydantic.with_config(extra="forbid")
class ReadOptions(TypedDict, total=False):
    reader: str
    languages: Sequence[str]
    settings: Mapping[str, Mapping[str, Any]]  # by component name


class UseOptions(ReadOptions, total=False):
    experts: Sequence[str]
    voter: str
    weights: Mapping[str, float]
    drop_worst: bool
    encoder: str
    max_error: Annotated[float, pydantic.Field(ge=0, lt=1)]  # accepted in automatic decisions


class TrainOptions(UseOptions, total=False):
    recipe: str
    policy: str | PathLike[str]
    folds: Annotated[int, pydantic.Field(ge=2, le=100)]
    validation: Fraction  # one split instead of folds
    holdout: Fraction  # kept from all training, and scored at the end
    seed: Annotated[int, pydantic.Field(ge=0, lt=2**32)]


def checked(options: Mapping[str, Any], kind: type) -> TrainOptions:
    """Validate options against one of the types above. None means "not given"."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return cast(TrainOptions, pydantic.TypeAdapter(kind).validate_python(given))
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise UsageError(
            f"{first['loc'][0]} cannot be {first['input']!r}: {first['msg']}"
        ) from None


def recipe(name: str) -> TrainOptions:
    known = {
        f.name.removesuffix(".toml"): f for f in files("memehub").joinpath("recipes").iterdir()
    }
    if name not in known:
        raise UsageError(
            f"no recipe named '{name}'.{did_you_mean(name, known)}\n"
            f"Recipes: {', '.join(sorted(known))}"
        )
    return checked(tomllib.loads(known[name].read_text(encoding="utf-8")), TrainOptions)


def override(base: TrainOptions, given: TrainOptions) -> TrainOptions:
    merged = base | given
    under, over = base.get("settings", {}), given.get("settings", {})
    merged["settings"] = {n: {**under.get(n, {}), **over.get(n, {})} for n in {*under, *over}}
    if "folds" in given and "validation" not in given:
        merged.pop("validation", None)
    return merged
