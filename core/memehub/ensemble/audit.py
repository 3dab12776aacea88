"""What is wrong with a data set. These classes are the shape of `audit --json`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pydantic

from memehub.contracts.task import MISSING
from memehub.data.meme import Meme
from memehub.ensemble.corpus import Corpus, report_failures
from memehub.ensemble.likeness import Signatures
from memehub.ensemble.training import Training
from memehub.errors import MissingComponentError, UsageError
from memehub.progress import notice
from memehub.reports.metrics import Failure

_SUSPICIOUS = 0.85  # the held-out probability of a label other than the given one


class Suspect(pydantic.BaseModel):
    id: str
    text: str
    label: str
    suggested: str
    probability: float


class TaskAudit(pydantic.BaseModel):
    counts: dict[str, int]
    unlabelled: int
    conflicts: list[list[tuple[str, str]]]  # copies of one meme, each as its id and label
    likely_errors: list[Suspect] | None = None  # None if no model could be trained


class Leak(pydantic.BaseModel):
    id: str  # in the other data set
    same_as: list[str]


class Audit(pydantic.BaseModel):
    memes: int
    tasks: dict[str, TaskAudit]
    duplicates: list[list[str]]
    leakage: list[Leak] | None
    failed: list[Failure]


def audit(training: Training, against: Sequence[Meme] | None) -> Audit:
    corpus = training.corpus
    ids = corpus.memes.ids()
    by_copy = defaultdict(list)
    for row, copy in enumerate(corpus.copies):
        by_copy[copy].append(row)
    sets = sorted((rows for rows in by_copy.values() if len(rows) > 1), key=len, reverse=True)
    tasks = {}
    for task in training.tasks:
        y = corpus.targets[task.name]
        labelled = [[(ids[r], task.labels[y[r]]) for r in rows if y[r] != MISSING] for rows in sets]
        tasks[task.name] = TaskAudit(
            counts={label: int((y == index).sum()) for index, label in enumerate(task.labels)},
            unlabelled=int((y == MISSING).sum()),
            conflicts=[own for own in labelled if len({label for _, label in own}) > 1],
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
    try:
        _add_suspects(result, training, corpus)
    except (UsageError, MissingComponentError) as error:
        notice(f"Did not look for label errors: {error}")
    return result


def _add_leakage(result: Audit, training: Training, others: Sequence[Meme]) -> None:
    ours, features = training.corpus.signatures, training.features
    sights = features.look(others)
    result.failed += report_failures(others, sights)
    seen = [(m, s.reading.text) for m, s in zip(others, sights, strict=True) if not s.error]
    memes, ids = [meme for meme, _ in seen], training.corpus.memes.ids()
    result.leakage = []
    if seen:
        theirs = Signatures.of(memes, [text for _, text in seen], features, ours.embedded)
        for meme, rows in zip(memes, theirs.matches(ours), strict=True):
            if len(rows):
                result.leakage.append(Leak(id=meme.id, same_as=[ids[row] for row in rows[:20]]))


def _add_suspects(result: Audit, training: Training, corpus: Corpus) -> None:
    model = training.run(quick=True)
    ids, texts = corpus.memes.ids(), corpus.memes.texts()
    for task in model.tasks:
        panel = model.panel(task)
        chances = panel.held_out_vote.probabilities
        likeliest, belief = chances.argmax(axis=1), chances.max(axis=1)
        suspects = np.flatnonzero((likeliest != panel.truth) & (belief >= _SUSPICIOUS))
        result.tasks[task.name].likely_errors = [
            Suspect(
                id=ids[panel.rows[index]],
                text=texts[panel.rows[index]],
                label=task.labels[panel.truth[index]],
                suggested=task.labels[likeliest[index]],
                probability=round(float(belief[index]), 4),
            )
            for index in sorted(suspects, key=lambda index: -belief[index])
        ]
