"""What is wrong with a data set, and the table to correct it in. `Audit` is `audit --json`."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic

from memehub.contracts.task import MISSING, Task
from memehub.datasets import names
from memehub.datasets.columns import DIGEST, DOUBT, IMAGES_IN, SUGGESTED
from memehub.datasets.dataset import Dataset
from memehub.datasets.formats import writers
from memehub.datasets.labelling.labels import Renaming, column_for
from memehub.datasets.listing import NO_TEXT
from memehub.datasets.options import DataOptions
from memehub.datasets.tasks import tasks_to_learn
from memehub.errors import MissingComponentError, UsageError
from memehub.features.duplicates import Signatures
from memehub.media.files import DiskFile, File, ZipMember
from memehub.media.meme import Meme
from memehub.model.corpus import report_failures
from memehub.model.training import Training
from memehub.progress import notice
from memehub.registry import config
from memehub.registry.options import Options
from memehub.runtime.install import install_hint
from memehub.scoring.scores import Failure


class Suspect(pydantic.BaseModel):
    id: str
    text: str
    label: str
    suggested: str
    probability: float  # of the suggested label, from a model that never saw this meme


class TaskAudit(pydantic.BaseModel):
    counts: dict[str, int]
    unlabelled: int
    conflicts: list[list[tuple[str, str]]]  # copies of one meme, each as its id and label
    # Wherever another label is likelier, the likeliest first. None if no model could be trained.
    likely_errors: list[Suspect] | None = None


class Leak(pydantic.BaseModel):
    id: str  # in the other data set
    same_as: list[str]


class Audit(pydantic.BaseModel):
    memes: int
    tasks: dict[str, TaskAudit]
    duplicates: list[list[str]]
    leakage: list[Leak] | None
    failed: list[Failure]


class Doubt(NamedTuple):
    """The likeliest label other than the given one, by held-out predictions."""

    suggested: str
    probability: float


Doubts = Mapping[str, Mapping[Meme, Doubt]]  # by task
_Row = dict[str, Any]


def audit(
    datasets: Sequence[Dataset],
    against: Sequence[Meme] | None,
    data: DataOptions,
    given: Options,
    output: Path | None = None,
) -> Audit:
    """Memes with no labels are checked only for duplicates and leakage."""
    labelled = any(dataset.labels for dataset in datasets)
    learned = tasks_to_learn(datasets, data, benign=given.benign) if labelled else []
    run = config.for_training(given, experts_needed=False)
    training = Training(datasets, learned, run, data.mapping)
    corpus = training.corpus
    ids = corpus.memes.ids()
    by_copy = defaultdict(list)
    for row, copy in enumerate(corpus.copies):
        by_copy[copy].append(row)
    sets = sorted((rows for rows in by_copy.values() if len(rows) > 1), key=len, reverse=True)
    tasks = {}
    for task in training.tasks:
        y = corpus.targets[task.name]
        copies = [[(ids[r], task.labels[y[r]]) for r in rows if y[r] != MISSING] for rows in sets]
        tasks[task.name] = TaskAudit(
            counts={label: int((y == index).sum()) for index, label in enumerate(task.labels)},
            unlabelled=int((y == MISSING).sum()),
            conflicts=[same for same in copies if len({label for _, label in same}) > 1],
        )
    result = Audit(
        memes=len(ids),
        tasks=tasks,
        duplicates=[sorted(ids[row] for row in rows) for rows in sets],
        leakage=None,
        failed=list(corpus.failed),
    )
    if against is not None:
        _add_leakage(result, training, against)
    doubts: Doubts = {}
    try:
        if labelled and not run.experts:
            raise MissingComponentError(f"no expert is installed. Run: {install_hint('cpu')}")
        if labelled:
            doubts = _add_suspects(result, training)
    except (UsageError, MissingComponentError) as error:
        notice(f"Did not look for label errors: {error}")
    if output:
        _write_corrections(output, datasets, training.tasks, Renaming(data.mapping), doubts)
    return result


def _add_leakage(result: Audit, training: Training, others: Sequence[Meme]) -> None:
    ours, features = training.corpus.signatures, training.features
    inspections = features.inspect(others)
    result.failed += report_failures(others, inspections)
    seen = [(m, s.reading.text) for m, s in zip(others, inspections, strict=True) if not s.error]
    memes, ids = [meme for meme, _ in seen], training.corpus.memes.ids()
    result.leakage = []
    if seen:
        theirs = Signatures.of(memes, [text for _, text in seen], features, ours.embedded)
        for meme, rows in zip(memes, theirs.matches(ours), strict=True):
            if len(rows):
                result.leakage.append(Leak(id=meme.id, same_as=[ids[row] for row in rows[:20]]))


def _add_suspects(result: Audit, training: Training) -> Doubts:
    """Gives the doubt about every label that was judged, and not only about the suspects'."""
    predictions, memes = training.run().predictions[0], training.corpus.items
    doubts: dict[str, dict[Meme, Doubt]] = {}
    for scored in predictions.tasks:
        task, probabilities = scored.task, scored.vote.probabilities
        given = np.eye(len(task.labels), dtype=bool)[scored.truth]
        others = np.where(given, -1, probabilities)
        suggested, chance = others.argmax(axis=1), others.max(axis=1)
        # A label that nobody judged has no probability, which is no evidence against it.
        judged = np.flatnonzero(~scored.not_judged & ~scored.unjudged[given])
        suspects, doubts[task.name] = [], {}
        for place in judged[np.argsort(-chance[judged], kind="stable")]:
            row, truth = scored.rows[place], scored.truth[place]
            doubt = Doubt(task.labels[suggested[place]], round(float(chance[place]), 4))
            doubts[task.name][memes[row]] = doubt
            if chance[place] > probabilities[place, truth]:
                id_, text, label = predictions.ids[row], predictions.texts[row], task.labels[truth]
                suspects.append(Suspect(id=id_, text=text, label=label, **doubt._asdict()))
        result.tasks[task.name].likely_errors = suspects
    return doubts


def _write_corrections(
    path: Path, datasets: Sequence[Dataset], tasks: Sequence[Task], rename: Renaming, doubts: Doubts
) -> None:
    """Every row, likeliest label errors first, with the labels as --map leaves them."""
    rows = [row for dataset in datasets for row in _rows(dataset, tasks, rename, doubts)]
    if any(dataset.representative for dataset in datasets):
        rows = [row | {"representative": row.get("representative", "yes")} for row in rows]
    rows.sort(key=lambda row: -max((row.get(name + DOUBT, 0) for name in doubts), default=0))
    first = ["id", *(task.name + part for task in tasks for part in ("", SUGGESTED, DOUBT))]
    filled = {name for row in rows for name, cell in row.items() if cell not in ("", None)}
    header = [x for x in dict.fromkeys([*first, *(x for row in rows for x in row)]) if x in filled]
    kinds = [float if name.endswith(DOUBT) else str for name in header]
    writers.write_table(path, header, ([row.get(x) for x in header] for row in rows), kinds=kinds)


def _rows(dataset: Dataset, tasks: Sequence[Task], rename: Renaming, doubts: Doubts) -> list[_Row]:
    rows: list[_Row] = [{} for _ in dataset.memes]
    task_names = {column_for(task.name, dataset.labels): task.name for task in tasks}
    for header, cells in dataset.labels.items():
        for row, cell in zip(rows, cells, strict=True):
            row[task_names.get(header, header)] = rename(cell)
    places = _places(dataset)
    described: dict[str, Sequence[str | None]] = {
        "id": [meme.id for meme in dataset.memes],
        "text": [NO_TEXT if meme.text == "" else meme.text for meme in dataset.memes],
        "caption": [meme.context for meme in dataset.memes],
        "post_id": [meme.post_id for meme in dataset.memes],
        "url": [meme.url for meme in dataset.memes],
        "author": [meme.author for meme in dataset.memes],
        "group": dataset.groups,
        "split": dataset.splits,
        "representative": ["yes" if fair else "no" for fair in dataset.representative or ()],
        "image": [name for name, _ in places],
        IMAGES_IN: [root for _, root in places],
        DIGEST: [meme.digest_if_readable() for meme in dataset.memes],
    }
    for header, values in described.items():
        if names.key(header) not in map(names.key, dataset.labels):
            for row, value in zip(rows, values, strict=False):
                row[header] = value
    for name, by_meme in doubts.items():
        for row, meme in zip(rows, dataset.memes, strict=True):
            if doubt := by_meme.get(meme):
                row[name + SUGGESTED], row[name + DOUBT] = doubt
    return rows


def _places(dataset: Dataset) -> list[tuple[str, str]]:
    """Each image's name, and the folder or ZIP on this machine that it is below."""
    files, root = [meme.file for meme in dataset.memes], Path(os.path.abspath(dataset.path))
    folders = {os.path.abspath(file.path.parent) for file in files if isinstance(file, DiskFile)}
    if not all(Path(folder).is_relative_to(root) for folder in folders):
        root = Path(os.path.commonpath(folders))

    def place(file: File | None) -> tuple[str, str]:
        if isinstance(file, DiskFile):
            return Path(os.path.abspath(file.path)).relative_to(root).as_posix(), str(root)
        if isinstance(file, ZipMember):
            source = Path(file.source)
            if archive := next(filter(os.path.isfile, source.parents), None):
                return source.relative_to(archive).as_posix(), os.path.abspath(archive)
        return str(file.name) if file else "", ""

    return list(map(place, files))
