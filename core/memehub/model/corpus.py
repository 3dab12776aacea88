"""Labelled memes, inspected and ready for training or scoring, and what they can teach."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from memehub.contracts.memes import Memes
from memehub.contracts.task import MISSING, Targets, Task
from memehub.datasets import names
from memehub.datasets.dataset import Dataset
from memehub.datasets.labelling.labels import Renaming, encode
from memehub.errors import UsageError, count, examples
from memehub.features.duplicates import Signatures, once_each
from memehub.features.extractor import Features, Inspection
from memehub.media.meme import Meme
from memehub.progress import notice
from memehub.scoring.folds import link
from memehub.scoring.scores import Failure

_LEAST_PER_LABEL = 5


@dataclass(frozen=True)
class Corpus:
    items: list[Meme]
    memes: Memes
    targets: Targets
    signatures: Signatures
    copies: np.ndarray  # duplicates and near-duplicates share a number
    failed: list[Failure]
    unlabelled: int
    slices: dict[str, list[str]]  # by column
    representative: np.ndarray  # fair draws from the traffic, of which no two are copies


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
    labelled = np.any([y != MISSING for y in columns.values()] or [[True] * len(memes)], axis=0)
    if blank := [memes[row].id for row in np.flatnonzero(~labelled)]:
        notice(f"Left out {count(len(blank), 'meme')} with no label: {examples(blank)}")
    rows = np.flatnonzero(labelled).tolist()
    inspections = dict(zip(rows, features.inspect([memes[row] for row in rows]), strict=True))
    failed = report_failures([memes[row] for row in rows], list(inspections.values()))
    if unread := [
        inspection.reading.unread
        for inspection in inspections.values()
        if inspection.reading.unread
    ]:
        notice(f"{count(len(unread), 'meme')} had text that could not be read: {unread[0]}")
    # By content, so that the order of rows and files cannot change the folds.
    rows = sorted(
        (row for row in rows if not inspections[row].error),
        key=lambda row: (
            memes[row].digest(),
            memes[row].with_caption(inspections[row].reading.text),
        ),
    )
    if not rows:
        raise UsageError("no labelled meme could be seen")
    items, texts = [memes[row] for row in rows], [inspections[row].reading.text for row in rows]
    signatures = Signatures.of(items, texts, features, embed)
    alike, copies = signatures.copies()
    truth = {name: y[rows] for name, y in columns.items()}
    related = link(
        [own, *([names.key(groups[row])] if groups[row] else [])]
        for row, own in zip(rows, _kept_together(alike, copies, signatures, truth), strict=True)
    )
    targets = Targets(truth, related)
    slices = {name: [cells[row] for row in rows] for name, cells in _slices(datasets).items()}
    batch = Memes(items, texts, features)
    fair = np.array([x for d in datasets for x in d.representative or [True] * len(d.memes)])
    counted = once_each(fair[rows], alike, truth.values())
    return Corpus(items, batch, targets, signatures, copies, failed, len(blank), slices, counted)


def _slices(datasets: Sequence[Dataset]) -> dict[str, list[str]]:
    """The columns of --by, in which spellings that differ by case are one value."""
    slices = {}
    for name in dict.fromkeys(name for dataset in datasets for name in dataset.slices):
        cells = [cell for d in datasets for cell in d.slices.get(name, [""] * len(d.memes))]
        spelled: dict[str, str] = {}
        slices[name] = [spelled.setdefault(names.key(x), names.tidy(x)) or "(empty)" for x in cells]
    if len(datasets) > 1:
        slices["data set"] = [dataset.name for dataset in datasets for _ in dataset.memes]
    return slices


def _kept_together(
    alike: np.ndarray, copies: np.ndarray, signatures: Signatures, truth: dict[str, np.ndarray]
) -> list[int]:
    """Which memes must share a fold. A set that would leave too little to learn from is parted."""
    parted = _oversized_groups(alike, truth.values())
    if parted.any():
        notice(
            f"{count(int(parted.sum()), 'meme')} are near-duplicates of so few that a label could "
            "not be validated. They are spread over the folds, which may flatter scores. Each set "
            "counts as one meme towards deciding with no review."
        )
    files = np.unique(signatures.digests, return_inverse=True)[1]
    finer = np.where(_oversized_groups(copies, truth.values()), len(files) + files, copies)
    return np.where(parted, len(files) + finer, alike).tolist()


def _oversized_groups(copies: np.ndarray, truths: Iterable[np.ndarray]) -> np.ndarray:
    """Memes whose near-duplicates are a large part of the data, and over a third of a label."""
    sizes = np.bincount(copies)
    large = np.flatnonzero((sizes > 3) & (sizes > len(copies) / 12))
    shares = [
        np.bincount(copies[y == label], minlength=len(sizes))[large] / (y == label).sum()
        for y in truths
        for label in np.unique(y[y != MISSING])
    ]
    return np.isin(copies, large[np.max(shares, axis=0) > 1 / 3] if shares else [])


def report_failures(memes: Sequence[Meme], inspections: Sequence[Inspection]) -> list[Failure]:
    failed = [
        Failure(id=meme.id, source=meme.source, error=inspection.error)
        for meme, inspection in zip(memes, inspections, strict=True)
        if inspection.error
    ]
    if failed:
        listed = "".join(f"\n  {failure.id}: {failure.error}" for failure in failed[:20])
        more = f"\n  and {len(failed) - 20:,} more" if len(failed) > 20 else ""
        notice(f"Left out {count(len(failed), 'meme')} that could not be seen:{listed}{more}")
    return failed


def learnable(tasks: Sequence[Task], targets: Targets) -> tuple[list[Task], Targets]:
    """The tasks as experts learn them, without the labels that have no example.

    A task is left out unless it has examples of two labels: a benign one and a harmful one,
    where any is benign.
    """
    learned, columns = [], {}
    for task in tasks:
        truth = targets[task.name]
        present = np.isin(np.arange(len(task.labels)), truth)
        if not present.all():
            lacking = examples(x for x, here in zip(task.labels, present, strict=True) if not here)
            notice(f"In '{task.name}', no meme is labelled {lacking}, so that cannot be learned.")
        if present.sum() < 2 or (task.harmless and not task.only(present).harmless):
            continue
        learned.append(task.only(present))
        columns[task.name] = np.where(truth == MISSING, MISSING, (np.cumsum(present) - 1)[truth])
    if not learned:
        raise UsageError(
            f"the memes that could be seen have fewer than two labels for '{tasks[0].name}', or "
            "none that is benign beside one that is harmful. Add memes."
        )
    return learned, Targets(columns, targets.groups)


def report_small_labels(tasks: Sequence[Task], targets: Targets, folds: int) -> None:
    least = max(folds, _LEAST_PER_LABEL)
    for task in tasks:
        sizes = np.bincount(targets.labelled(task)[1])
        if small := [f"{x} ({n})" for x, n in zip(task.labels, sizes, strict=True) if n < least]:
            notice(
                f"In '{task.name}', these labels have too few memes to validate, so their scores "
                f"mean little: {', '.join(small)}"
            )
