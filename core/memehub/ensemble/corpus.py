"""Labelled memes, looked at and ready for training or scoring."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from memehub.contracts.memes import Memes
from memehub.contracts.task import MISSING, Targets, Task
from memehub.data import names
from memehub.data.dataset import Dataset
from memehub.data.meme import Meme
from memehub.ensemble.folds import link
from memehub.ensemble.labels import Renaming, encode
from memehub.ensemble.likeness import Signatures
from memehub.errors import UsageError, count, examples
from memehub.features import Features, Sight
from memehub.progress import notice
from memehub.reports.metrics import Failure


@dataclass(frozen=True)
class Corpus:
    items: list[Meme]
    memes: Memes
    targets: Targets
    signatures: Signatures
    copies: np.ndarray  # duplicates and near-duplicates share a number
    failed: list[Failure]


def gather(
    datasets: Sequence[Dataset],
    tasks: Sequence[Task],
    rename: Renaming,
    features: Features,
    embed: bool,
) -> Corpus:
    columns = encode(datasets, tasks, rename)
    memes = [meme for dataset in datasets for meme in dataset.memes]
    groups = [group for d in datasets for group in d.groups or [""] * len(d.memes)]
    labelled = np.any([y != MISSING for y in columns.values()], axis=0)
    if blank := [memes[row].id for row in np.flatnonzero(~labelled)]:
        notice(f"Left out {count(len(blank), 'meme')} with no label: {examples(blank)}")
    rows = np.flatnonzero(labelled).tolist()
    sights = dict(zip(rows, features.look([memes[row] for row in rows]), strict=True))
    failed = report_failures([memes[row] for row in rows], list(sights.values()))
    if unread := [sight.reading.unread for sight in sights.values() if sight.reading.unread]:
        notice(f"{count(len(unread), 'meme')} had text that could not be read: {unread[0]}")
    # By content, so that the order of rows and files cannot change the folds.
    rows = sorted(
        (row for row in rows if not sights[row].error),
        key=lambda row: (memes[row].digest(), sights[row].reading.text),
    )
    if not rows:
        raise UsageError("no labelled meme could be seen")
    items, texts = [memes[row] for row in rows], [sights[row].reading.text for row in rows]
    signatures = Signatures.of(items, texts, features, embed)
    copies = link([i, *same.tolist()] for i, same in enumerate(signatures.matches(signatures)))
    truth = {name: y[rows] for name, y in columns.items()}
    swollen = _swollen(copies, truth.values())
    if swollen.any():
        notice(
            f"{count(int(swollen.sum()), 'meme')} are near-duplicates of so few that a label could "
            "not be validated. They count as different memes, which may flatter scores."
        )
    related = link(
        [
            meme.digest().encode() if parted else copy,
            *([names.key(groups[row])] if groups[row] else []),
        ]
        for row, meme, copy, parted in zip(rows, items, copies, swollen, strict=True)
    )
    targets = Targets(truth, related)
    return Corpus(items, Memes(items, texts, features), targets, signatures, copies, failed)


def _swollen(copies: np.ndarray, truths: Iterable[np.ndarray]) -> np.ndarray:
    """Memes whose near-duplicates are a large part of the data, and over a third of a label."""
    sizes = np.bincount(copies)
    large = np.flatnonzero((sizes > 3) & (sizes > len(copies) / 12))
    shares = [
        np.bincount(copies[y == label], minlength=len(sizes))[large] / (y == label).sum()
        for y in truths
        for label in np.unique(y[y != MISSING])
    ]
    return np.isin(copies, large[np.max(shares, axis=0) > 1 / 3])


def report_failures(memes: Sequence[Meme], sights: Sequence[Sight]) -> list[Failure]:
    failed = [
        Failure(id=meme.id, source=meme.source, error=sight.error)
        for meme, sight in zip(memes, sights, strict=True)
        if sight.error
    ]
    if failed:
        listed = "".join(f"\n  {failure.id}: {failure.error}" for failure in failed[:20])
        more = f"\n  and {len(failed) - 20:,} more" * (len(failed) > 20)
        notice(f"Left out {count(len(failed), 'meme')} that could not be seen:{listed}{more}")
    return failed
