"""Label cells that may not be one label: lists of labels, and marks for "not labelled"."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from memehub import limits
from memehub.datasets import names
from memehub.datasets.renaming import Renaming
from memehub.errors import UsageError, count

_PLACEHOLDER = re.compile(
    r"[-?.？_\u2010-\u2015\s]+|#(N/A|NULL!|VALUE!|REF!|NAME\?|NUM!|DIV/0!)", re.I
)
_SEPARATORS = re.compile(r"[;|,；，、]")
_NO_LABEL = {"none", "neither"}


def check_unambiguous(task: str, uses: Mapping[str, int], rename: Renaming) -> None:
    """`uses` counts each label's memes. What --map names is taken as meant."""
    for label, memes in uses.items():
        is_sign = label == "-" and "+" in uses
        if _PLACEHOLDER.fullmatch(label) and not is_sign and not rename.mentions(label):
            raise UsageError(
                f"in '{task}', '{label}' ({count(memes, 'meme')}) may be a label, or may mean "
                f'"not labelled". If it means not labelled: --map "{label}=". '
                f'To keep it as a label: --map "{label}={label}".'
            )
    parts = {label: frozenset(map(names.key, listed(label))) for label in uses}
    lists, singles = Counter(parts.values()), {own for own in parts.values() if len(own) == 1}
    pieces = Counter(piece for own in parts.values() for piece in own)
    for label, own in parts.items():
        # A comma may be part of one label, as in "offensive, mild", so it takes more to suspect.
        shared = any(pieces[x] > 1 if "," not in label else {x} in singles for x in own)
        if len(own) > 1 and (shared or lists[own] > 1) and not rename.mentions(label):
            raise UsageError(
                f"in '{task}', '{label}' ({count(uses[label], 'meme')}) looks like several labels "
                f'in one cell. For one yes/no task per label: --multi-label "{task}". '
                f'To keep it as one label: --map "{label}={label}".'
            )


def listed(cell: str) -> list[str]:
    """The labels in "a;b", in ["a", "b"], or in Label Studio's {"choices": ["a", "b"]}."""
    with suppress(ValueError, RecursionError, KeyError):
        if cell.startswith(("[", "{")):
            value = json.loads(cell)
            return [str(own) for own in (value["choices"] if isinstance(value, dict) else value)]
    return [part for piece in _SEPARATORS.split(cell) if (part := piece.strip(" []'\""))]


def one_task_per_label(
    header: str, cells: Sequence[str], every_cell: Sequence[str], rename: Renaming
) -> dict[str, list[str]]:
    """Yes/no columns for `cells`. `every_cell` also holds those of the table's other splits."""

    def labels(cell: str) -> list[str]:
        return [new for label in listed(rename(cell)) if (new := rename(label))]

    spelled = {names.key(x): x for cell in sorted(set(every_cell)) for x in labels(cell)}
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
