"""A run's options: as a user gives them, as a recipe bundles them, and as a model stores them."""

from __future__ import annotations

import json
import shlex
import tomllib
from collections.abc import Collection, Mapping, Sequence, Sized
from importlib.resources import files
from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self

import pydantic

from memehub.contracts.component import Component
from memehub.contracts.settings import local_names, pretrained_names, shareable
from memehub.errors import UsageError, component_errors, did_you_mean
from memehub.registry import components
from memehub.runtime.files import fingerprint


class ComponentSpec(pydantic.BaseModel, frozen=True):
    """It has a fingerprint only if training used the component."""

    name: str = pydantic.Field(pattern=components.NAME)
    settings: dict[str, Any] = pydantic.Field(default={}, repr=False)
    fingerprint: str | None = None
    package: str | None = None
    version: str | None = None

    @classmethod
    def of(cls, kind: str, component: Component, fingerprint: str | None = None) -> ComponentSpec:
        """With every shareable setting, so that later defaults cannot change a saved model."""
        settings = shareable(component.settings)
        pinned = {download.model: download.pinned() for download in component.downloads()}
        for name in pretrained_names(component.Settings) & settings.keys():
            settings[name] = pinned.get(str(settings[name]), settings[name])
        provider = components.find(kind, component.name)
        return cls(
            name=component.name,
            settings=settings,
            fingerprint=fingerprint,
            package=provider.package,
            version=provider.version,
        )

    def create(self, kind: str, *arguments: Any) -> Any:
        provider = components.find(kind, self.name)
        with component_errors(kind, self.name):
            return provider.cls(*arguments, **self.settings)

    def without_local(self, kind: str) -> ComponentSpec:
        """What a model may hold. Of a component that is not installed, nothing is known to be."""
        classes = [p.cls for p in components.providers(kind) if p.name == self.name]
        local = local_names(classes[0].Settings) if classes else set(self.settings)
        kept = {name: value for name, value in self.settings.items() if name not in local}
        return self.model_copy(update={"settings": kept})


def _listed(value: Any) -> Any:
    """One item may stand for a list of one."""
    return [value] if isinstance(value, str | PathLike) else value


def _as_text(value: Any) -> Any:
    return fspath(value) if isinstance(value, PathLike) else value


def _as_spec(value: Any) -> Any:
    # Not validated, so that the registry can answer an odd name with the choices.
    named = isinstance(value, str | PathLike)
    return ComponentSpec.model_construct(name=fspath(value)) if named else value


Metric = Literal["accuracy", "macro-f1", "weighted-f1"]  # what labels are chosen for
Fraction = Annotated[float, pydantic.Field(gt=0, lt=1)]
Share = Annotated[float, pydantic.Field(ge=0, lt=1)]
Place = Annotated[str, pydantic.BeforeValidator(_as_text)]
Names = Annotated[tuple[Place, ...], pydantic.BeforeValidator(_listed)]
Named = Annotated[ComponentSpec, pydantic.BeforeValidator(_as_spec)]


class ErrorLimits(pydantic.BaseModel, frozen=True):
    """What is accepted of the decisions that get no review."""

    max_error: Share = 0.1  # the share of them that is wrong
    max_missed: Share = 0.1  # the share of harmful memes that is cleared
    max_accused: Share = 0.01  # the share of harmless memes that is called harmful

    def as_options(self) -> str:
        shares = {name: getattr(self, name) for name in ErrorLimits.model_fields}
        return " ".join(f"{_flag(name)} {100 * x:g}%" for name, x in shares.items())


class Options(ErrorLimits, frozen=True, extra="forbid"):
    """What was not given has its default, and gives way to a recipe's or a model's choice."""

    benign: Names = ()  # each is LABEL or TASK=LABEL
    experts: Annotated[tuple[Named, ...], pydantic.BeforeValidator(_listed)] = ()
    voter: Named = ComponentSpec(name="stacked")
    encoder: Named = ComponentSpec(name="clip")
    reader: Named = ComponentSpec(name="rapidocr")
    metric: Metric = "accuracy"
    cascade: bool = True
    seed: int = pydantic.Field(default=42, ge=0, lt=2**32)

    # Short for components' settings. `config` moves them there.
    weights: dict[str, float] = {}
    drop_worst: bool | None = None
    languages: Names = ()
    settings: dict[str, dict[str, Any]] = pydantic.Field(default={}, repr=False)  # by component
    known: Names = pydantic.Field(default=(), repr=False)  # an address may hold a password

    # For training.
    recipe: str | None = None
    policy: Place | None = None
    skip_tasks: Names = ()  # for recipes: label columns that the paper does not train on
    folds: int = pydantic.Field(default=5, ge=2, le=100)
    repeats: int = pydantic.Field(default=1, ge=1, le=100)  # of the validation
    validation: Fraction | None = None  # one split instead of folds
    holdout: Fraction | None = None  # kept from all training, and scored at the end

    # Worked out by `config`.
    rules: tuple[ComponentSpec, ...] = ()
    requested: frozenset[str] = frozenset()  # the components that were named or given a setting
    experts_named: bool = False
    by_topic_alone: bool = False  # with no model, only experts that go by topic were named

    @property
    def expert_names(self) -> list[str]:
        return [spec.name for spec in self.experts]

    @property
    def limits(self) -> ErrorLimits:
        return ErrorLimits(**{name: getattr(self, name) for name in ErrorLimits.model_fields})

    def has_say(self, expert: str) -> bool:
        """False if --weights gives it 0."""
        return float(self.voter.settings.get("weights", {}).get(expert, 1)) > 0

    def given(self) -> dict[str, Any]:
        """The options that were set, as keywords."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def changed(self, **options: Any) -> Self:
        return self.model_copy(update=options)

    def over(self, base: Options) -> Options:
        """These options, with `base` for whatever they leave open."""
        merged = base.given() | self.given()
        merged["settings"] = {
            name: base.settings.get(name, {}) | self.settings.get(name, {})
            for name in base.settings | self.settings
        }
        if "folds" in self.model_fields_set and not self.validation:
            merged.pop("validation", None)
        return Options(**merged)

    def stored(self) -> Options:
        """What a model remembers. It may come from a stranger, so it chooses nothing else."""
        return Options(**{name: x for name, x in self.given().items() if name in _STORED})

    def vote_fingerprint(self) -> str:
        """Changes with any option that changes the experts' decisions."""
        specs = [self.reader.without_local("reader"), self.voter.without_local("voter")]
        specs += [spec.without_local("expert") for spec in self.experts]
        return fingerprint(repr(self.limits), self.cascade, self.metric, _described(specs))

    def fingerprint(self) -> str:
        """Changes with whatever could change a row."""
        specs = (self.reader, self.encoder, self.voter, *self.experts, *self.rules)
        plugins = [(p.name, p.version) for k in components.KINDS for p in components.providers(k)]
        return fingerprint(self.vote_fingerprint(), self.benign, plugins, _described(specs))

    def as_flags(self) -> tuple[list[str], list[str]]:
        """Those given but the limits, for a shell; and the names of settings that may be secret."""
        given = self.given().items()
        flags = as_flags(
            {n: x for n, x in given if n not in ("settings", *ErrorLimits.model_fields)}
        )
        withheld = []
        for component, settings in self.settings.items():
            local = components.local_settings(component)
            withheld += [f"{component}.{name}" for name in settings if name in local]
            shown = {f"{component}.{name}": x for name, x in settings.items() if name not in local}
            flags += as_flags({"settings": shown})
        return flags, withheld


_STORED = {"experts", "voter", "encoder", "reader", "metric", "cascade", "seed"}
_STORED |= set(ErrorLimits.model_fields)

# Which options each kind of run takes.
READING = frozenset({"reader", "languages", "settings"})
SCORING = READING | {"experts", "encoder", "voter", "weights", "drop_worst", "cascade", "benign"}
SCORING |= {"metric", "max_error", "max_missed", "max_accused"}
CLASSIFYING = SCORING | {"known"}
TRAINING = SCORING | {"recipe", "policy", "folds", "repeats", "validation", "holdout", "seed"}


def parse_options(keywords: Mapping[str, Any], allowed: Collection[str]) -> Options:
    given = {name: value for name, value in keywords.items() if value is not None}
    empty = {name for name, value in given.items() if isinstance(value, Sized) and not len(value)}
    for name in given:
        if name not in allowed:
            raise UsageError(f"there is no option '{name}' here.{did_you_mean(name, allowed)}")
    try:
        return Options(**{name: x for name, x in given.items() if name not in empty})
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        value = "that" if name == "settings" else repr(first["input"])  # it could hold a secret
        raise UsageError(f"{name} cannot be {value}: {first['msg']}") from None


def read_recipe(name: str) -> Options:
    folder = files("memehub.registry").joinpath("recipes")
    known = {file.name.removesuffix(".toml"): file for file in folder.iterdir()}
    if name not in known:
        raise UsageError(
            f"no recipe named '{name}'.{did_you_mean(name, known)}\n"
            f"Recipes: {', '.join(sorted(known))}"
        )
    return Options(**tomllib.loads(known[name].read_text(encoding="utf-8")))


def as_flags(keywords: Mapping[str, Any]) -> list[str]:
    """Options of the Python API as the command line takes them, each quoted for a shell."""
    flags = []
    for name, value in keywords.items():
        if isinstance(value, bool):
            off = "--keep-worst" if name == "drop_worst" else f"--no-{name}"
            flags.append(_flag(name) if value else off)
            continue
        if isinstance(value, Mapping):
            items = [f"{key}={_as_typed(x)}" for key, x in value.items()]
        elif isinstance(value, list | tuple):
            items = [_as_typed(x) for x in value]
        else:
            items = [_as_typed(value)] if value else []
        if items and name not in ("benign", "settings", "mapping"):  # theirs may hold a comma
            items = [",".join(items)]
        flags += [f"{_flag(name)} {shlex.quote(item)}" for item in items]
    return flags


def _flag(name: str) -> str:
    shorter = {"languages": "lang", "settings": "set", "mapping": "map"}
    return f"--{shorter.get(name, name).replace('_', '-')}"


def _as_typed(value: Any) -> str:
    if isinstance(value, ComponentSpec):
        return value.name
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, str | PathLike):
        return str(value)
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)


def _described(specs: Sequence[ComponentSpec]) -> list[tuple[str, str]]:
    return sorted((spec.name, repr(sorted(spec.settings.items()))) for spec in specs)
