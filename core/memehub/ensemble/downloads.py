"""Fetch now what a set-up would otherwise fetch on first use."""

from __future__ import annotations

from memehub.contracts.task import Task
from memehub.ensemble import choices, options, training
from memehub.ensemble.choices import Choice
from memehub.ensemble.model import Meta
from memehub.ensemble.options import TrainOptions
from memehub.errors import blaming

_ANY_TASK = Task("task", ("a", "b"))


def download(meta: Meta | None, given: TrainOptions) -> list[str]:
    recipe = options.recipe(given["recipe"]) if "recipe" in given else TrainOptions()
    plan = options.override(recipe, given)
    reader = choices.choose_reader(plan, meta.reader if meta else None)
    encoder = choices.choose_encoder(plan, meta.encoder if meta else None)
    trained = {choice.name: choice.settings for choice in meta.experts} if meta else {}
    names = given.get("experts") or list(trained) or training.usable_experts(recipe.get("experts"))
    choices.check_names(given, names, [reader, encoder])
    parts = [("reader", reader.create("reader")), ("encoder", encoder.create("encoder"))]
    for name in names:
        settings = {**trained.get(name, {}), **plan["settings"].get(name, {})}
        expert = Choice.model_construct(name=name, settings=settings)
        parts.append(("expert", expert.create("expert", [_ANY_TASK])))
    for kind, part in parts:
        with blaming(kind, part.name):
            part.download()
    return [part.name for _, part in parts]
