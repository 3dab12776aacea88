"""Label cells that may not be one label: lists of labels, and marks for "not labelled"."""

from __future__ import annotations

import json
import re
import shlex
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache

from memehub import limits
from memehub.datasets import names
from memehub.datasets.labelling.renaming import Renaming
from memehub.errors import UsageError, count

_PLACEHOLDER = re.compile(
    r"[-?.？_\u2010-\u2015\s]+|#(N/A|NULL!|VALUE!|REF!|NAME\?|NUM!|DIV/0!)", re.I
)
_SEPARATORS = re.compile(r"[;|,；，、]|(?<=\S)#(?=\S)")  # doccano joins labels with #
_NO_LABEL = {"none", "neither"}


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
    parts = {label: frozenset(map(names.key, listed(label, uses))) for label in uses}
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


def listed(cell: str, column: Collection[str]) -> list[str]:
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
        return [new for label in listed(rename(cell), spellings) if (new := rename(label))]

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
