"""Options that several commands share."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from memehub.datasets.options import DataOptions
    from memehub.model.model import Model

DEFAULT_MODEL = Path("memehub-model")
PATH = click.Path(path_type=Path)

Decorator = Callable[[Any], Any]


def _names(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> Any:
    found = [name.strip() for value in values for name in value.split(",") if name.strip()]
    if values and not found:
        raise click.BadParameter("give at least one name")
    return found or None


def _languages(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    return _names(context, option, tuple(value.replace("+", ",") for value in values))


def _pairs(option: click.Parameter, items: list[str] | tuple[str, ...]) -> dict[str, str]:
    pairs = [item.partition("=") for item in items]
    if not all(name.strip() and equals for name, equals, _ in pairs):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _mapping(_context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    # A label may hold a comma, so commas separate pairs only where every piece is a pair.
    items = [
        item
        for value in values
        for item in (value.split(",") if value.count("=") > value.count(",") else [value])
    ]
    return _pairs(option, items) or None


def _weights(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    pairs = _pairs(option, _names(context, option, values) or ())
    return {name: click.FLOAT(value, option, context) for name, value in pairs.items()} or None


def _share(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    if value is None:
        return None
    number = click.FLOAT(value.removesuffix("%"), option, context) / (100 if "%" in value else 1)
    if not 0 <= number < 1:
        raise click.BadParameter("write it as 5% or 0.05")
    return number


def _settings(_context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    settings: dict[str, dict[str, Any]] = {}
    for target, text in _pairs(option, values).items():
        component, _, setting = target.partition(".")
        if not setting:
            raise click.BadParameter(f"write it as {option.metavar}")
        # Plain values stay text: each setting's own type then says how to read them.
        try:
            value = json.loads(text) if text[:1] in ("[", "{") or text == "null" else text
        except ValueError as error:
            raise click.BadParameter(f"the value of {target} is not JSON: {error}") from error
        settings.setdefault(component, {})[setting] = value
    return settings or None


def _without_secrets(
    _context: click.Context, _option: click.Parameter, places: tuple[str, ...]
) -> tuple[str, ...]:
    """So that a password goes no further."""
    from memehub.media.remote import hide_password

    return tuple(map(hide_password, places))


def _all(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _many(*names: str, callback: Callable[..., Any], metavar: str, help: str) -> Decorator:
    return click.option(*names, multiple=True, callback=callback, metavar=metavar, help=help)


reading = _all(
    click.option("--reader", metavar="NAME", help="The OCR reader."),
    _many(
        "--lang", "languages", callback=_languages, metavar="hi,en", help="The memes' languages."
    ),
    _many(
        "--set",
        "settings",
        callback=_settings,
        metavar="NAME.SETTING=VALUE",
        help="Change a component's setting.",
    ),
)
experts = _many("--experts", callback=_names, metavar="A,B", help="Use only these experts.")
encoder = click.option(
    "--encoder",
    metavar="MODEL",
    help="base, large (four times as slow), any CLIP or SigLIP model, or an encoder's name.",
)
benign = click.option(
    "--benign",
    multiple=True,
    metavar="[TASK=]LABEL",
    help="A harmless label. It may be repeated.",
)
mapping = _many(
    "--map",
    "mapping",
    callback=_mapping,
    metavar="OLD=NEW",
    help="Rename a label. With no NEW, it means not labelled.",
)
labelling = _all(
    _many("--tasks", callback=_names, metavar="A,B", help="Use only these tasks (label columns)."),
    mapping,
    benign,
)
metric = click.option(
    "--metric",
    type=click.Choice(["accuracy", "macro-f1", "weighted-f1"], case_sensitive=False),
    help="What labels are chosen for. [default: accuracy, which is the likeliest label]",
)
voting = _all(
    experts,
    click.option("--voter", metavar="NAME", help="How the experts' answers are combined."),
    _many("--weights", callback=_weights, metavar="A=4,B=2", help="Fixed weights for experts."),
    click.option(
        "--drop-worst/--keep-worst",
        default=None,
        help="Whether the worst of three or more experts is dropped.",
    ),
    metric,
    click.option(
        "--max-error",
        callback=_share,
        metavar="10%",
        help="The error rate accepted in decisions that get no review.",
    ),
    click.option(
        "--max-missed",
        callback=_share,
        metavar="10%",
        help="The share of harmful memes that may be cleared with no review.",
    ),
    click.option(
        "--max-accused",
        callback=_share,
        metavar="1%",
        help="The share of harmless memes that may be called harmful with no review.",
    ),
    click.option(
        "--cascade/--no-cascade",
        default=None,
        help="Whether costly experts are asked only about the memes that the others doubt.",
    ),
    encoder,
    labelling,
)
scoring = _all(
    click.option(
        "--predictions", metavar="FILE", help="Write each meme's truth and probabilities."
    ),
    _many("--by", callback=_names, metavar="COLUMN", help="Also score each value of this column."),
)
known = click.option(
    "--known",
    callback=_without_secrets,
    multiple=True,
    metavar="SOURCE",
    help="Decided memes to recognise again: a data set, a review database or a PDQ list.",
)
finding = _all(
    click.option("--table", metavar="NAME", help="The table to use: a name, a pattern, or none."),
    click.option("--images", metavar="FOLDER", help="Where the table's images are."),
    _many(
        "--split",
        callback=_names,
        metavar="A,B",
        help="train, validation or test, several of those, or all.",
    ),
    click.option("--id-column", metavar="HEADER", help="The column of ids."),
    click.option("--image-column", metavar="HEADER", help="The column that names the images."),
    click.option("--text-column", metavar="HEADER", help="The column of meme text, or none."),
    click.option(
        "--caption-column",
        metavar="HEADER",
        help="The column of what was posted beside the picture, or none.",
    ),
    click.option("--group-column", metavar="HEADER", help="The column of groups, or none."),
    _many(
        "--multi-label",
        callback=_names,
        metavar="HEADER",
        help="A column that lists labels: each becomes a yes/no task.",
    ),
    click.option("--encoding", metavar="NAME", help="Of a table, or of a ZIP's file names."),
)
model = _all(
    click.option(
        "--model", type=PATH, metavar="DIR", help=f"The model. [default: ./{DEFAULT_MODEL}]"
    ),
    click.option(
        "--policy", metavar="FILE", help="Use no model, but a policy: a file, anti-lgbt or hate."
    ),
)
inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
datasets = click.argument("datasets", metavar="DATASET...", nargs=-1, required=True)
output = click.option(
    "-o", "--output", metavar="FILE", help="Write .jsonl, .csv, .tsv, .xlsx or .parquet."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")


def take_data(options: dict[str, Any]) -> DataOptions:
    """Remove the options that are about finding data, and return them."""
    from memehub.datasets.options import DataOptions

    taken = {field.name: options.pop(field.name, None) for field in fields(DataOptions)}
    return DataOptions(**{name: value for name, value in taken.items() if value is not None})


def take_model(options: dict[str, Any], *, required: bool) -> Model:
    from memehub import api
    from memehub.model import folder

    path, policy = options.pop("model"), options.pop("policy")
    if path and policy:
        raise click.UsageError("Give --model or --policy, not both.")
    if policy:
        return api.zero_shot(policy)
    if path or required or folder.model_folder_exists(DEFAULT_MODEL):
        return api.load(path or DEFAULT_MODEL)
    return api.zero_shot()
