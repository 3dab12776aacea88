"""Turn options, and what a model remembers, into a reader, an encoder and voters."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pydantic

from memehub import registry
from memehub.contracts.encoder import Encoder
from memehub.contracts.reader import Reader
from memehub.data.cache import Cache
from memehub.ensemble.options import ReadOptions, UseOptions
from memehub.errors import MissingComponentError, ModelError, UsageError, did_you_mean
from memehub.features import Features
from memehub.progress import notice

DEFAULT_READER = "rapidocr"
DEFAULT_ENCODER = "clip"
DEFAULT_VOTER = "stacked"


class Choice(pydantic.BaseModel):
    """A component as meta.json records it. It has a fingerprint only if training used it."""

    name: str = pydantic.Field(pattern=registry.NAME)
    settings: dict[str, Any] = {}
    fingerprint: str | None = None
    package: str | None = None
    version: str | None = None

    def create(self, kind: str, *arguments: Any) -> Any:
        return registry.find(kind, self.name).cls(*arguments, **self.settings)


def choose_reader(options: ReadOptions, before: Choice | None = None) -> Choice:
    choice = _choose(options.get("reader"), DEFAULT_READER, options, before)
    if languages := options.get("languages"):
        choice.settings["languages"] = list(languages)
    return choice


def choose_encoder(options: UseOptions, before: Choice | None = None) -> Choice:
    name = options.get("encoder")
    if name is None or name in registry.names("encoder"):
        choice = _choose(name, DEFAULT_ENCODER, options, before)
    else:
        choice = _choose(DEFAULT_ENCODER, DEFAULT_ENCODER, options, before)
        choice.settings["model"] = name
    choice.settings = anchored(choice.settings)
    return choice


def choose_voter(options: UseOptions, before: Choice | None = None) -> Choice:
    choice = _choose(options.get("voter"), DEFAULT_VOTER, options, before)
    for shared in ("weights", "drop_worst"):
        if shared in options:
            choice.settings[shared] = options.get(shared)
        elif before and shared in before.settings:
            choice.settings.setdefault(shared, before.settings[shared])
    return choice


def anchored(settings: dict[str, Any]) -> dict[str, Any]:
    """With the folders of pretrained models made absolute, so a model works from anywhere."""
    return {
        name: str(Path(value).expanduser().resolve())
        if name.endswith("model") and value and isinstance(value, str) and Path(value).is_dir()
        else value
        for name, value in settings.items()
    }


def check_names(options: UseOptions, experts: Collection[str], others: Collection[Choice]) -> None:
    """An option that reaches no component is a slip, so it must not pass in silence."""
    in_use = [*experts, *(choice.name for choice in others)]
    for option, known in (("settings", in_use), ("weights", experts)):
        for name in options.get(option) or ():  # type: ignore[attr-defined]
            if name not in known:
                raise UsageError(
                    f"--{'set' if option == 'settings' else option} names '{name}', which is not "
                    f"in this run.{did_you_mean(name, known)}\nIn this run: {', '.join(known)}"
                )


def open_features(
    reader: Choice, encoder: Choice, options: UseOptions, cache: Cache | None = None
) -> Features:
    """What the user asked for is checked now; a default is needed only if it gets used."""

    def make_reader() -> Reader:
        try:
            made = reader.create("reader")
        except MissingComponentError as error:
            raise MissingComponentError(f"{error}\nOr choose another with --reader.") from error
        if reader.fingerprint not in (None, made.fingerprint()):
            notice("Text is read differently than in training, so decisions may differ a little.")
        return made

    def make_encoder() -> Encoder:
        made = encoder.create("encoder")
        if encoder.fingerprint not in (None, made.fingerprint()):
            raise ModelError(
                f"the encoder {encoder.settings.get('model', encoder.name)} differs from the one "
                "this model was trained with, so its answers would be wrong. "
                "Give the original with --encoder, or train again."
            )
        return made

    asked = options.get("settings", {})
    if options.get("reader") or options.get("languages") or reader.name in asked:
        reader.create("reader")
    if options.get("encoder") or encoder.name in asked:
        encoder.create("encoder")
    return Features(make_reader, make_encoder, cache)


def _choose(name: str | None, default: str, options: ReadOptions, before: Choice | None) -> Choice:
    name = name or (before.name if before else default)
    kept = before.settings if before and before.name == name else {}
    # Not validated, so that the registry can answer an odd name with the choices.
    return Choice.model_construct(
        name=name,
        settings={**kept, **options.get("settings", {}).get(name, {})},
        fingerprint=before.fingerprint if before else None,
    )
