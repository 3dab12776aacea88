"""A policy is a TOML file that says in words what each label means."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import pydantic
import webencodings

from memehub import limits
from memehub.contracts.task import Task
from memehub.data import names
from memehub.data.files import disk_file
from memehub.errors import UnreadableError, UsageError, did_you_mean

DEFAULT_POLICY = "anti-lgbt"
_BUILT_IN = {
    f.name.removesuffix(".toml"): f for f in files("memehub").joinpath("policies").iterdir()
}
_SHAPE = '[TASK]\nbenign = "fine"\n[TASK.labels]\nfine = "a friendly meme"\nspam = "an advert"'
_NEGATIONS = {"non", "not", "no"}
_HARMLESS = {"benign", "safe", "harmless", "ok", "okay", "fine", "normal", "clean", "allowed"}
_NAYS = {"0", "false", "no", "none"}

_Sentence = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]


class _Section(pydantic.BaseModel, extra="forbid"):
    labels: dict[str, _Sentence | Annotated[list[_Sentence], pydantic.Field(min_length=1)]]
    benign: str | None = None


def read_policy(policy: str | PathLike[str]) -> list[Task]:
    """`policy` is a file, or the name of a built-in policy."""
    path = Path(policy)
    if not path.is_file() and str(policy) not in _BUILT_IN:
        raise UsageError(
            f"no policy file or built-in policy named '{policy}'."
            f"{did_you_mean(str(policy), _BUILT_IN)}\nBuilt in: {', '.join(sorted(_BUILT_IN))}"
        )
    try:
        data = (
            disk_file(path).read(limits.MIB)
            if path.is_file()
            else _BUILT_IN[str(policy)].read_bytes()
        )
        sections = tomllib.loads(webencodings.decode(data, "utf-8", errors="strict")[0])
        if not sections:
            raise ValueError("it is empty")
        return [_task(name, section) for name, section in sections.items()]
    except (ValueError, UnreadableError) as error:
        raise UsageError(
            f"the policy {policy} cannot be used: {error}\nA policy looks like this:\n{_SHAPE}"
        ) from error


def described(tasks: Sequence[Task], policy: str | PathLike[str] | None) -> list[Task]:
    """Give a data set's tasks the policy's descriptions and benign labels."""
    rules = [rule for p in ([policy] if policy else sorted(_BUILT_IN)) for rule in read_policy(p)]
    result = []
    used = set()
    for task in tasks:
        own = {names.key(label): label for label in task.labels}
        fitting = [rule for rule in rules if set(map(names.key, rule.labels)) >= set(own)]
        fitting.sort(key=lambda rule: names.key(rule.name) != names.key(task.name))
        if not fitting:
            result.append(replace(task, benign=guess_benign(task.labels)))
            continue
        rule = fitting[0]
        used.add(rule.name)
        texts = {
            own[k]: t for label, t in rule.descriptions.items() if (k := names.key(label)) in own
        }
        result.append(
            replace(task, descriptions=texts, benign=own.get(names.key(rule.benign or "")))
        )
    if policy and not used:
        have = "; ".join(f"{task.name}: {', '.join(task.labels)}" for task in tasks)
        raise UsageError(
            f"the policy {policy} does not describe all labels of any task.\nLabels: {have}"
        )
    return result


def guess_benign(labels: Sequence[str]) -> str | None:
    """The one label that reads as "nothing wrong here", if there is exactly one."""
    keys = set(map(names.key, labels))
    found = [
        label
        for label in labels
        if names.key(label) in _HARMLESS | _NAYS
        or names.words(label)[0] in _NEGATIONS
        or any(names.key(label) == f"{no}{other}" for no in _NEGATIONS for other in keys)
    ]
    # Among 0, 1 and 2, nothing says that 0 is the harmless one.
    return found[0] if len(found) == 1 and (found != ["0"] or len(labels) == 2) else None


def _task(name: str, raw: Any) -> Task:
    try:
        section = _Section.model_validate(raw)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join([name, *map(str, first["loc"][:2])])
        raise ValueError(f"{where}: {first['msg'].partition(' or instance')[0]}") from None
    spelled = {names.key(label): label for label in section.labels}
    if len(spelled) < len(section.labels):
        raise ValueError(f"two labels of '{name}' differ only in case or spacing")
    if len(spelled) > limits.TASK_LABELS:
        raise ValueError(f"'{name}' is over the limit of {limits.TASK_LABELS} labels")
    texts = {k: (v,) if isinstance(v, str) else tuple(v) for k, v in section.labels.items()}
    benign = section.benign and spelled.get(names.key(section.benign), section.benign)
    return Task(name, tuple(texts), texts, benign or guess_benign(list(texts)))
