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
from memehub.datasets import names
from memehub.datasets.labelling.benign import infer_benign
from memehub.errors import UnreadableError, UsageError, did_you_mean
from memehub.media.files import disk_file

DEFAULT_POLICY = "anti-lgbt"
_BUILT_IN = {
    file.name.removesuffix(".toml"): file
    for file in files("memehub.datasets.labelling").joinpath("policies").iterdir()
}
_SHAPE = '[TASK]\nbenign = "fine"\n[TASK.labels]\nfine = "a friendly meme"\nspam = "an advert"'

_Phrase = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]
_Phrases = Annotated[
    tuple[_Phrase, ...], pydantic.BeforeValidator(lambda x: [x] if isinstance(x, str) else x)
]


class _Section(pydantic.BaseModel, extra="forbid"):
    labels: dict[str, Annotated[_Phrases, pydantic.Field(min_length=1)]]
    benign: _Phrases = ()
    hostile: _Phrases = ()
    questions: _Phrases = pydantic.Field((), max_length=limits.POLICY_QUESTIONS)
    review_words: _Phrases = ()
    protects: dict[str, Annotated[_Phrases, pydantic.Field(min_length=1)]] = {}


def read_policy(policy: str | PathLike[str]) -> list[Task]:
    """`policy` is a file, or the name of a built-in policy."""
    path = Path(policy)
    if not path.is_file() and str(policy) not in _BUILT_IN:
        raise UsageError(
            f"no policy file or built-in policy named '{policy}'."
            f"{did_you_mean(str(policy), _BUILT_IN)}\nBuilt in: {', '.join(sorted(_BUILT_IN))}"
        )
    try:
        if path.is_file():
            return _parse(disk_file(path).read(limits.MIB))
        return _parse(_BUILT_IN[str(policy)].read_bytes())
    except (ValueError, UnreadableError) as error:
        raise UsageError(
            f"the policy {policy} cannot be used: {error}\nA policy looks like this:\n{_SHAPE}"
        ) from error


def apply_policy(
    tasks: Sequence[Task], policy: Sequence[Task], name: str, left_out: Sequence[Task]
) -> list[Task]:
    """Give a data set's tasks the policy's words, or else those of a built-in one that fits.

    `left_out` are the data set's other tasks, which the policy may describe too.
    """
    sections = policy or _built_in_sections()
    fitting = {task.name: _section_for(task, sections) for task in (*tasks, *left_out)}
    for section in policy:
        if section not in fitting.values() and not _is_named(section, left_out):
            raise UsageError(_misfit(name, section, tasks))
    return [
        _described(_with_all_labels(task, found) if policy else task, found)
        if (found := fitting[task.name])
        else task.with_harmless(infer_benign(task.name, task.labels))
        for task in tasks
    ]


def with_built_in_rules(task: Task) -> Task:
    """For a task stored before policies named their hostile labels and questions."""
    for section in _built_in_sections():
        if task.descriptions and _described(task, section).descriptions == task.descriptions:
            return _described(task, section)
    return task


def _built_in_sections() -> list[Task]:
    return [task for name in sorted(_BUILT_IN) for task in _parse(_BUILT_IN[name].read_bytes())]


def _is_named(section: Task, tasks: Sequence[Task]) -> bool:
    return any(names.key(task.name) == names.key(section.name) for task in tasks)


def _section_for(task: Task, sections: Sequence[Task]) -> Task | None:
    """One that describes all of its labels. A section of the same name comes first."""
    labels = set(map(names.key, task.labels))
    fitting = [section for section in sections if set(map(names.key, section.labels)) >= labels]
    named = [section for section in fitting if _is_named(section, [task])]
    # A yes or a 0 means one thing under `is_safe` and the opposite under `is_hateful`.
    if not named and not names.is_generic(task.name):
        fitting = [s for s in fitting if not any(map(_is_bare_answer, s.labels))]
    return next(iter(named or fitting), None)


def _is_bare_answer(label: str) -> bool:
    return label.isdecimal() or names.key(label) in ("yes", "no", "true", "false", "y", "n")


def _with_all_labels(task: Task, section: Task) -> Task:
    """A rule still counts when no meme in the data set breaks it."""
    present = set(map(names.key, task.labels))
    lacking = [label for label in section.labels if names.key(label) not in present]
    return replace(task, labels=(*task.labels, *lacking))


def _described(task: Task, section: Task) -> Task:
    spellings = {names.key(label): label for label in task.labels}

    def spelled(labels: Sequence[str]) -> list[str]:
        return [spellings[names.key(label)] for label in labels if names.key(label) in spellings]

    harmless = spelled(section.harmless)
    return replace(
        task.with_harmless(harmless if len(harmless) < len(spellings) else []),
        descriptions={
            spellings[names.key(label)]: sentences
            for label, sentences in section.descriptions.items()
            if names.key(label) in spellings
        },
        hostile=tuple(spelled(section.hostile)),
        questions=section.questions,
        review_words=section.review_words,
        protects={
            spellings[names.key(label)]: groups
            for label, groups in section.protects.items()
            if names.key(label) in spellings
        },
    )


def _misfit(policy: str, section: Task, tasks: Sequence[Task]) -> str:
    described = set(map(names.key, section.labels))
    nearest = max(
        tasks,
        key=lambda task: (
            _is_named(section, [task]),
            len(described & {*map(names.key, task.labels)}),
        ),
    )
    lacking = [label for label in nearest.labels if names.key(label) not in described]
    if lacking:
        remedy = (
            f"Make them agree: describe '{lacking[0]}' in the policy, or rename it with "
            f'--map "{lacking[0]}=LABEL".'
        )
    else:
        remedy = f"If it is meant for that task, call it [{nearest.name}]."
    return (
        f"the section [{section.name}] of the policy {policy} fits no task. It has the labels "
        f"{', '.join(section.labels)}; the data set's '{nearest.name}' has "
        f"{', '.join(nearest.labels)}.\n{remedy}"
    )


def _parse(data: bytes) -> list[Task]:
    sections = tomllib.loads(webencodings.decode(data, "utf-8", errors="strict")[0])
    if not sections:
        raise ValueError("it is empty")
    return [_task(name, section) for name, section in sections.items()]


def _task(name: str, raw: Any) -> Task:
    try:
        section = _Section.model_validate(raw)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join([name, *map(str, first["loc"][:2])])
        raise ValueError(f"{where}: {first['msg'].partition(' or instance')[0]}") from None
    spellings = {names.key(label): label for label in section.labels}
    if len(spellings) < len(section.labels):
        raise ValueError(f"two labels of '{name}' differ only in case or spacing")
    if len(spellings) > limits.TASK_LABELS:
        raise ValueError(f"'{name}' is over the limit of {limits.TASK_LABELS} labels")
    harmless, hostile = (
        tuple(dict.fromkeys(spellings.get(names.key(label), label) for label in labels))
        for labels in (section.benign, section.hostile)
    )
    harmless = harmless or tuple(infer_benign(name, list(section.labels)))
    if hostile and not harmless:
        raise ValueError(f"'{name}' has hostile labels, so it must also say which is benign")
    return Task(
        name,
        tuple(section.labels),
        section.labels,
        benign=harmless[0] if harmless else None,
        also_benign=harmless[1:],
        hostile=hostile,
        protects={spellings.get(names.key(x), x): groups for x, groups in section.protects.items()},
        questions=section.questions,
        review_words=section.review_words,
    )
