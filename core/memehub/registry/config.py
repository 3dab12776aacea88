"""Resolve a run's options: those given, over a recipe's or a model's, over the defaults."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from memehub.contracts.settings import local_names
from memehub.contracts.task import Task
from memehub.errors import MissingComponentError, UsageError, did_you_mean
from memehub.progress import notice
from memehub.registry import components
from memehub.registry.options import ComponentSpec, Options, read_recipe
from memehub.runtime.install import install_hint

_DEFAULTS = Options()


def for_training(
    given: Options, saved: Options = _DEFAULTS, *, experts_needed: bool = True
) -> Options:
    """`saved` are those of a model whose reader and encoder are to be kept."""
    options = given.over(read_recipe(given.recipe)) if given.recipe else given
    if options.experts and not given.experts:
        _require_main_expert(str(given.recipe), options.experts[0].name)
    names = given.expert_names or _usable(options.expert_names or _enrolled())
    if experts_needed and not names:
        raise MissingComponentError(f"no usable expert is installed. Run: {install_hint('cpu')}")
    experts = [_spec("expert", name, options) for name in dict.fromkeys(names)]
    options = options.changed(voter=options.voter)  # even the default outranks the saved one
    return _resolve(given, options, saved, experts)


def for_inference(
    given: Options,
    saved: Options,
    tasks: Sequence[Task],
    *,
    rules: bool = True,
    mapping: Mapping[str, str] | None = None,
) -> Options:
    """`saved` are the model's, and `mapping` is the --map that it was trained with."""
    experts = _trained(given, saved) if saved.experts else _untrained(given, tasks)
    run = _resolve(given, given, saved, experts, _rules(given, mapping or {}) if rules else [])
    if given.experts and not saved.experts:
        return run.changed(by_topic_alone=all(map(_goes_by_topic, given.expert_names)))
    return run


def for_reading(given: Options) -> Options:
    return _resolve(given, given, _DEFAULTS, [])


def needs_encoder(config: Options) -> bool:
    providers = components.providers("expert")
    return any(p.cls.uses_encoder for p in providers if p.name in config.expert_names)


def rules_for_known() -> list[str]:
    return [p.name for p in components.providers("rule") if p.cls.takes_known]


def _resolve(
    given: Options,
    options: Options,
    saved: Options,
    experts: Sequence[ComponentSpec],
    rules: Sequence[ComponentSpec] = (),
) -> Options:
    """`options` are those `given`, with a recipe's."""
    run = options.over(saved.stored())
    languages = {"languages": list(run.languages)} if run.languages else {}
    reader = _spec("reader", run.reader.name, run, saved.reader, **languages)
    encoder, voter = _encoder(run, saved.encoder), _voter(run, saved.voter)
    names = [spec.name for spec in experts]
    others = [spec.name for spec in (reader, encoder, voter, *rules)]
    _check_names("--set", given.settings, names + others)
    _check_names("--weights", given.weights, names)
    requested = {*options.settings, *options.expert_names}
    if options.model_fields_set & {"reader", "languages"}:
        requested.add(reader.name)
    if "encoder" in options.model_fields_set:
        requested.add(encoder.name)
    return run.changed(
        reader=reader,
        encoder=encoder,
        experts=tuple(experts),
        voter=voter,
        rules=tuple(rules),
        requested=frozenset(requested),
        experts_named=bool(given.experts),
    )


def _spec(
    kind: str, name: str, options: Options, saved: ComponentSpec | None = None, **extra: Any
) -> ComponentSpec:
    # A model may come from a stranger, so it cannot choose an address or a key.
    kept = saved.without_local(kind).settings if saved and saved.name == name else {}
    # Not validated, so that the registry can answer an odd name with the choices.
    return ComponentSpec.model_construct(
        name=name,
        settings=kept | options.settings.get(name, {}) | extra,
        fingerprint=saved.fingerprint if saved else None,
    )


def _encoder(options: Options, saved: ComponentSpec) -> ComponentSpec:
    """--encoder names an encoder, or else a model for the default one."""
    name = options.encoder.name
    if name in (saved.name, _DEFAULTS.encoder.name, *components.names("encoder")):
        return _spec("encoder", name, options, saved)
    return _spec("encoder", _DEFAULTS.encoder.name, options, saved, model=name)


def _voter(options: Options, saved: ComponentSpec) -> ComponentSpec:
    common = {"weights", "drop_worst"}  # every voter has these, so they outlast a change of voter
    kept = {name: x for name, x in saved.settings.items() if name in common}
    given = {name: x for name, x in options.given().items() if name in common}
    spec = _spec("voter", options.voter.name, options, saved, **given)
    return spec.model_copy(update={"settings": kept | spec.settings})


def _rules(options: Options, mapping: Mapping[str, str]) -> list[ComponentSpec]:
    if options.known and not rules_for_known():
        raise MissingComponentError(f"--known needs a rule for reposts. Run: {install_hint('cpu')}")
    specs = {}
    for provider in components.providers("rule"):
        name = provider.name
        if provider.cls.takes_known and options.known:
            specs[name] = _spec("rule", name, options, sources=[*options.known], mapping=mapping)
        elif not provider.cls.opt_in or name in options.settings:
            specs[name] = _spec("rule", name, options)
    return list(specs.values())


def _trained(options: Options, saved: Options) -> list[ComponentSpec]:
    trained = {spec.name: spec for spec in saved.experts}
    names = list(dict.fromkeys(options.expert_names or trained))
    for name in names:
        if name not in trained:
            cls = components.find("expert", name).cls
            other_way = "" if cls.needs_training else "\nOr use it untrained, with --policy."
            raise MissingComponentError(
                f"the expert '{name}' is not trained. Run: memehub train DATASET --experts "
                f"{','.join(dict.fromkeys([*trained, *names]))}\n"
                f"Ready: {', '.join(trained)}{other_way}"
            )
        if changed := set(options.settings.get(name, {})):
            cls = components.find("expert", name).cls
            if fixed := sorted(changed - cls.adjustable - local_names(cls.Settings)):
                raise UsageError(
                    f"{name}.{fixed[0]} is fixed by training. Give it to `memehub train`."
                )
    return [_spec("expert", name, options, trained[name]) for name in names]


def _untrained(options: Options, tasks: Sequence[Task]) -> list[ComponentSpec]:
    ready = [p.name for p in components.providers("expert") if not p.cls.needs_training]
    for name in options.expert_names:
        if name in components.names("expert") and name not in ready:
            raise MissingComponentError(
                f"the expert '{name}' is not trained. Run: memehub train DATASET --experts "
                f"{','.join(options.expert_names)}\n"
                f"Ready with no training: {', '.join(ready) or 'none'}"
            )
    names = options.expert_names or _usable([n for n in _enrolled() if n in ready])
    if not names:
        raise MissingComponentError(
            f"no expert that works with no training is installed. Run: {install_hint('cpu')}"
        )
    # A topic can choose between benign labels, or where none is benign. It never gives harm.
    if not options.experts and all(len(task.harmless) == 1 for task in tasks):
        mentioned = {*options.settings, *options.weights}
        names = [name for name in names if name in mentioned or not _goes_by_topic(name)]
    return [_spec("expert", name, options) for name in dict.fromkeys(names)]


def _goes_by_topic(expert: str) -> bool:
    return any(p.cls.topic_only for p in components.providers("expert") if p.name == expert)


def _enrolled() -> list[str]:
    """The experts that are used when none is named. Hardware has no say in it."""
    classes = [provider.cls for provider in components.providers("expert")]
    return list(dict.fromkeys(cls.name for cls in classes if not (cls.opt_in or cls.costly)))


def _require_main_expert(recipe: str, name: str) -> None:
    """A recipe lists it first. Without it, the scores would be those of another method."""
    try:
        components.find("expert", name)
    except MissingComponentError as error:
        raise MissingComponentError(f"the recipe {recipe} needs {name}, and {error}") from error


def _usable(names: Sequence[str]) -> list[str]:
    usable = []
    for name in names:
        try:
            usable.append(components.find("expert", name).name)
        except MissingComponentError as error:
            if sum(provider.name == name for provider in components.providers("expert")) > 1:
                raise  # picking either would be a guess
            notice(f"Going on without {name}: {str(error).splitlines()[0]}")
    return usable


def _check_names(option: str, names: Collection[str], in_use: Sequence[str]) -> None:
    """An option that reaches no component is a slip, so it must not pass in silence."""
    for name in names:
        if name not in in_use:
            raise UsageError(
                f"{option} names '{name}', which is not in this run.{did_you_mean(name, in_use)}\n"
                f"In this run: {', '.join(in_use)}"
            )
