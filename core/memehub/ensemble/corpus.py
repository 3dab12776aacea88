"""Labelled memes, looked at and ready for training or scoring."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memehub.contracts.memes import Memes
from memehub.contracts.task import MISSING, Targets, Task
from memehub.data import names
from memehub.data.dataset import Dataset
from memehub.data.meme import Meme
from memehub.ensemble.folds import link
from memehub.ensemble.labels import Renaming, encode
from memehub.errors import UsageError, count, examples
from memehub.features import Features
from memehub.progress import notice
from memehub.reports.metrics import Failure


@dataclass(frozen=True)
class Corpus:
    items: list[Meme]
    memes: Memes
    targets: Targets
    failed: list[Failure]


def gather(
    datasets: Sequence[Dataset], tasks: Sequence[Task], rename: Renaming, features: Features
) -> Corpus:
    columns = encode(datasets, tasks, rename)
    memes = [meme for dataset in datasets for meme in dataset.memes]
    groups = [group for d in datasets for group in d.groups or [""] * len(d.memes)]
    labelled = np.any([y != MISSING for y in columns.values()], axis=0)
    if blank := [memes[row].id for row in np.flatnonzero(~labelled)]:
        notice(f"Left out {count(len(blank), 'meme')} with no label: {examples(blank)}")
    rows = np.flatnonzero(labelled).tolist()
    sights = dict(zip(rows, features.look([memes[row] for row in rows]), strict=True))
    failed = [
        Failure(id=memes[row].id, source=memes[row].source, error=sight.error)
        for row, sight in sights.items()
        if sight.error
    ]
    if failed:
        listed = "".join(f"\n  {failure.id}: {failure.error}" for failure in failed[:20])
        more = f"\n  and {len(failed) - 20:,} more" * (len(failed) > 20)
        notice(f"Left out {count(len(failed), 'meme')} that could not be seen:{listed}{more}")
    if unread := [sight.reading.unread for sight in sights.values() if sight.reading.unread]:
        notice(f"{count(len(unread), 'meme')} had text that could not be read: {unread[0]}")
    # By content, so that the order of rows and files cannot change the folds.
    rows = sorted(
        (row for row in rows if not sights[row].error),
        key=lambda row: (memes[row].digest(), sights[row].reading.text),
    )
    if not rows:
        raise UsageError("no labelled meme could be seen")
    keys = [
        [memes[row].digest(), *([("group", names.key(groups[row]))] if groups[row] else [])]
        for row in rows
    ]
    items = [memes[row] for row in rows]
    return Corpus(
        items,
        Memes(items, [sights[row].reading.text for row in rows], features),
        Targets({name: y[rows] for name, y in columns.items()}, link(keys)),
        failed,
    )
