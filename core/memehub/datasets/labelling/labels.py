"""From the label columns of several data sets to tasks and targets, by way of --map."""

from __future__ import annotations

import json
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache
from itertools import combinations
from os.path import commonprefix

import numpy as np

from memehub import limits
from memehub.contracts.task import MISSING, Task
from memehub.datasets import names
from memehub.datasets.dataset import Dataset
from memehub.errors import UsageError, count, did_you_mean, examples
from memehub.progress import inform, notice

_STRAY = ".,;:'\""
_PLACEHOLDER = re.compile(
    r"[-?.？_\u2010-\u2015\s]+|#(N/A|NULL!|VALUE!|REF!|NAME\?|NUM!|DIV/0!)", re.I
)
_SEPARATORS = re.compile(r"[;|,；，、]|(?<=\S)#(?=\S)")  # doccano joins labels with #
_NO_LABEL = {"none", "neither"}


class Renaming:
    """--map, applied whatever the case or spacing of a label."""

    def __init__(self, *mappings: Mapping[str, str]) -> None:
        self._new = {names.key(old): new for m in mappings for old, new in m.items()}

    def __call__(self, label: str) -> str:
        return names.whole_number(names.tidy(self._new.get(names.key(label), label)))

    def mentions(self, label: str) -> bool:
        return names.key(label) in self._new


def column_for(task: str, headers: Iterable[str]) -> str | None:
    """One organiser's `label` is another's `class`."""
    headers = list(headers)
    same = [header for header in headers if names.key(header) == names.key(task)]
    generic = [header for header in headers if names.is_generic(header) and names.is_generic(task)]
    return same[0] if same else generic[0] if len(generic) == 1 else None


def find_tasks(
    datasets: Sequence[Dataset],
    wanted: Sequence[str],
    rename: Renaming,
    sections: Sequence[Task] = (),
) -> list[Task]:
    """A column with one label is a task only if one of a policy's `sections` gives it others."""
    found: list[str] = []
    for dataset in datasets:
        claimed = {column_for(name, dataset.labels) for name in found}
        found += [header for header in dataset.labels if header not in claimed]
    tasks = []
    for name in select(found, wanted):
        columns = [d.labels[h] for d in datasets if (h := column_for(name, d.labels))]
        labels = _labels(name, columns, rename)
        for section in (x for x in sections if column_for(x.name, [name])):
            if len(labels) == 1 and len(found) > 1:
                labels += tuple(x for x in section.labels if names.key(x) != names.key(labels[0]))
        if len(labels) > 1:
            tasks.append(Task(name, labels))
        elif wanted or len(found) == 1:
            raise UsageError(
                f"'{name}' needs two labels or more, but has: {examples(labels) or 'none'}"
            )
        else:
            notice(f"'{name}' is not a task, because its only label is {examples(labels)}.")
    if not tasks:
        raise UsageError("no column holds two labels or more. Name the label column with --tasks.")
    return tasks


def select(known: Sequence[str], wanted: Sequence[str]) -> list[str]:
    chosen = []
    for name in wanted:
        if not (found := column_for(name, known)):
            raise UsageError(
                f"no task named '{name}'.{did_you_mean(name, known)}\nTasks: {', '.join(known)}"
            )
        chosen.append(found)
    return list(dict.fromkeys(chosen or known))


def encode(
    datasets: Sequence[Dataset], tasks: Sequence[Task], rename: Renaming
) -> dict[str, np.ndarray]:
    columns: dict[str, list[int]] = {task.name: [] for task in tasks}
    for dataset in datasets:
        for task in tasks:
            header = column_for(task.name, dataset.labels)
            cells = dataset.labels[header] if header else [""] * len(dataset.memes)
            index = {"": MISSING} | {names.key(label): i for i, label in enumerate(task.labels)}
            codes = {cell: index.get(names.key(rename(cell))) for cell in set(cells)}
            if unknown := sorted(cell for cell, code in codes.items() if code is None):
                check_unambiguous(task.name, Counter(x for x in cells if x in unknown), rename)
                raise UsageError(
                    f"{dataset.path} has labels that the model's task '{task.name}' lacks: "
                    f"{examples(unknown)}. The model has: {examples(task.labels, 20)}.\n"
                    f'Say what each means, as in --map "{unknown[0]}=LABEL".'
                )
            columns[task.name] += [codes[cell] or 0 for cell in cells]
    return {name: np.array(codes, dtype=np.int64) for name, codes in columns.items()}


def find_label(tasks: Sequence[Task], item: str, option: str) -> tuple[Task, str]:
    """`item` is LABEL or TASK=LABEL."""
    name, _, rest = item.partition("=")
    named = [task for task in tasks if rest and names.key(task.name) == names.key(name)]
    wanted, among = (rest, named) if named else (item, tasks)
    found = [
        (t, label) for t in among for label in t.labels if names.key(label) == names.key(wanted)
    ]
    if len(found) > 1:
        raise UsageError(
            f"several tasks have the label '{wanted}'. Say which, as in "
            f'{option} "{found[0][0].name}={found[0][1]}".'
        )
    if not found:
        close = did_you_mean(wanted, [label for task in among for label in task.labels])
        have = "; ".join(f"{task.name}: {', '.join(task.labels)}" for task in among)
        raise UsageError(f"{option} names '{item}', which is not a label.{close}\nLabels: {have}")
    return found[0]


def aligned(datasets: Sequence[Dataset], tasks: Sequence[Task]) -> list[Dataset]:
    """For a model's tasks, of which the data sets must label at least one."""
    found = [_aligned(dataset, tasks) for dataset in datasets]
    headers = [header for dataset in found for header in dataset.labels]
    if not any(column_for(task.name, headers) for task in tasks):
        raise UsageError(
            f"the model's tasks ({', '.join(task.name for task in tasks)}) are not "
            f"among the data set's label columns ({', '.join(headers)}). "
            "If one of those lists several labels in a cell, give --multi-label HEADER."
        )
    return found


def _aligned(dataset: Dataset, tasks: Sequence[Task]) -> Dataset:
    """With one task and one label column, there is no doubt which goes with which."""
    if len(tasks) == len(dataset.labels) == 1:
        ((header, cells),) = dataset.labels.items()
        name = tasks[0].name
        if not column_for(name, [header]) and any(map(names.is_generic, (header, name))):
            inform(f"Taking the column '{header}' as the task '{name}'.")
            return replace(dataset, labels={name: cells})
    return dataset


def _labels(task: str, columns: Sequence[list[str]], rename: Renaming) -> tuple[str, ...]:
    uses: Counter[str] = Counter()
    sets = []
    for cells in columns:
        own = [(rename(cell), times) for cell, times in Counter(cells).items() if rename(cell)]
        for label, times in own:
            uses[label] += times
        sets.append({names.key(label) for label, _ in own})
    spelled: dict[str, str] = {}
    for label in sorted(uses, key=lambda label: (-uses[label], label)):
        spelled.setdefault(names.key(label), label)
    if len(spelled) > limits.TASK_LABELS:
        raise UsageError(
            f"'{task}' has {len(spelled):,} different values, and a task may have "
            f"{limits.TASK_LABELS}. It looks like free text or ids, not labels."
        )
    check_unambiguous(task, uses, rename)
    labels = tuple(spelled[key] for key in sorted(spelled, key=lambda k: (names.natural(k), k)))
    for first, second in combinations(labels, 2) if len(labels) > 2 else ():
        if _alike(first, second) and not (rename.mentions(first) or rename.mentions(second)):
            rare, common = sorted((first, second), key=lambda label: uses[label])
            raise UsageError(
                f"in '{task}', '{rare}' ({uses[rare]:,} memes) and '{common}' ({uses[common]:,}) "
                f'may be one label. To merge them: --map "{rare}={common}". '
                f'To keep both: --map "{rare}={rare}".'
            )
    for one, other in combinations([own for own in sets if len(own) > 1], 2):
        if not one & other and not any(map(rename.mentions, one | other)):
            ours, theirs = ([spelled[key] for key in sorted(own)] for own in (one, other))
            raise UsageError(
                f"the data sets share no label for '{task}': one has {examples(ours)}, another "
                f"{examples(theirs)}. Say which are the same with --map OLD=NEW."
            )
    return labels


def _alike(first: str, second: str) -> bool:
    """One word differs, by its ending or a slip. A prefix, as in unsafe, changes the meaning."""
    if names.key(first.strip(_STRAY)) == names.key(second.strip(_STRAY)):
        return True
    words = names.words(first), names.words(second)
    if len(words[0]) != len(words[1]):
        return False
    differing = [(a, b) for a, b in zip(*words, strict=True) if a != b]
    if len(differing) != 1:
        return False
    a, b = differing[0]
    if min(len(a), len(b)) < 5 or any(c.isdigit() for c in a + b) or a.endswith(b) or b.endswith(a):
        return False
    stem = len(commonprefix([a, b]))
    ending = stem >= max(5, len(a) - 3, len(b) - 3) and "less" not in (a[-4:], b[-4:])
    return ending or (stem > 0 and SequenceMatcher(None, a, b).ratio() >= 0.85)


def check_unambiguous(task: str, uses: Mapping[str, int], rename: Renaming) -> None:
    """`uses` counts each label's memes. What --map names is taken as meant."""
    open_ = [label for label in uses if not rename.mentions(label)]
    # Beside "+", a "-" is a sign.
    if marks := [x for x in open_ if _PLACEHOLDER.fullmatch(x) and not (x == "-" and "+" in uses)]:
        found = " and ".join(f"'{x}' ({count(uses[x], 'meme')})" for x in marks)
        raise UsageError(
            f"in '{task}', {found} may be a label, or may mean \"not labelled\". "
            f"If it means not labelled: {' '.join(_map(x, '') for x in marks)}. "
            f"To keep it as a label: {' '.join(_map(x, x) for x in marks)}."
        )
    parts = {label: frozenset(map(names.key, _listed(label, uses))) for label in uses}
    pieces = Counter(piece for own in parts.values() for piece in own)
    for label in open_:
        if label == "[]" or (len(parts[label]) > 1 and any(pieces[x] > 1 for x in parts[label])):
            raise UsageError(
                f"in '{task}', '{label}' ({count(uses[label], 'meme')}) looks like several labels "
                f'in one cell. For one yes/no task per label: --multi-label "{task}". '
                f"To keep it as one label: {_map(label, label)}."
            )


def _map(old: str, new: str) -> str:
    pair = f"{old}={new}"
    return f"--map {shlex.quote(pair)}" if re.search(r'["$`!]', pair) else f'--map "{pair}"'


def _listed(cell: str, column: Collection[str]) -> list[str]:
    """The labels in "a;b", in ["a", "b"], or in Label Studio's {"choices": ["a", "b"]}."""
    with suppress(ValueError, RecursionError, KeyError):
        if cell.startswith(("[", "{")):
            value = json.loads(cell)
            return [str(own) for own in (value["choices"] if isinstance(value, dict) else value)]
    # A slash may be part of a label, as in "race/caste;gender".
    by_slash = "/" in cell and not any(map(_SEPARATORS.search, column))
    pieces = (
        cell.split("/")
        if by_slash and not _PLACEHOLDER.fullmatch(cell)
        else _SEPARATORS.split(cell)
    )
    return [part for piece in pieces if (part := piece.strip(" []'\""))]


def one_task_per_label(
    header: str, cells: Sequence[str], every_cell: Sequence[str], rename: Renaming
) -> dict[str, list[str]]:
    """Yes/no columns for `cells`. `every_cell` also holds those of the table's other splits."""

    spellings = set(every_cell)

    @cache
    def labels(cell: str) -> list[str]:
        return [new for label in _listed(rename(cell), spellings) if (new := rename(label))]

    spelled = {names.key(x): x for cell in sorted(spellings) for x in labels(cell)}
    if len(spelled) > limits.TASK_LABELS:
        raise UsageError(
            f"'{header}' lists {len(spelled):,} labels; the limit is {limits.TASK_LABELS}"
        )
    check_unambiguous(header, Counter(x for cell in cells for x in labels(cell)), rename)
    keys = [set(map(names.key, labels(cell))) if rename(cell) else None for cell in cells]
    return {
        spelled[key]: ["" if own is None else "yes" if key in own else "no" for own in keys]
        for key in sorted(spelled.keys() - _NO_LABEL)
    }
