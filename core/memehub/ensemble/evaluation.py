"""Score a classifier's own rows against known labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from memehub.contracts.task import MISSING, Task
from memehub.contracts.voter import Vote
from memehub.data import names
from memehub.data.dataset import Dataset
from memehub.ensemble import labels
from memehub.ensemble.classifier import Classifier
from memehub.ensemble.rows import Decision
from memehub.errors import UsageError, count, examples
from memehub.progress import inform, notice, tracked
from memehub.reports.metrics import Evaluation, Failure


def evaluate(
    classifier: Classifier, datasets: Sequence[Dataset], mapping: Mapping[str, str]
) -> Evaluation:
    datasets = [_aligned(dataset, classifier.model.tasks) for dataset in datasets]
    rename = labels.Renaming(classifier.model.meta.mapping, mapping)
    truths = labels.encode(datasets, classifier.tasks, rename)
    memes = [meme for dataset in datasets for meme in dataset.memes]
    labelled = np.any([truth != MISSING for truth in truths.values()], axis=0)
    if not labelled.any():
        raise UsageError(
            f"no label column is named after a task. The model's tasks: {', '.join(truths)}. "
            f"Label columns: {examples(h for dataset in datasets for h in dataset.labels)}."
        )
    if blank := [memes[row].id for row in np.flatnonzero(~labelled)]:
        notice(f"Left out {count(len(blank), 'meme')} with no label: {examples(blank)}")
    memes = [memes[row] for row in np.flatnonzero(labelled)]
    rows = list(tracked(classifier.classify(memes), "Classifying", len(memes)))
    failed = [Failure(id=row.id, source=row.source, error=row.error) for row in rows if row.error]
    seen = np.array([not row.error for row in rows])
    result = Evaluation(tasks={}, failed=failed)
    for panel in classifier.panels:
        truth = truths[panel.task.name][labelled]
        scored = np.flatnonzero(seen & (truth != MISSING))
        if not len(scored):
            notice(f"No meme has a label for '{panel.task.name}', so it has no score.")
            continue
        decisions = [rows[row].tasks[panel.task.name] for row in scored]
        result.tasks[panel.task.name] = panel.scores(truth[scored], *_arrays(decisions, panel.task))
    return result


def _aligned(dataset: Dataset, tasks: Sequence[Task]) -> Dataset:
    """With one task and one label column, there is no doubt which goes with which."""
    if len(tasks) == len(dataset.labels) == 1 and not labels.column_for(
        tasks[0].name, dataset.labels
    ):
        ((header, cells),) = dataset.labels.items()
        if names.is_generic(header) or names.is_generic(tasks[0].name):
            inform(f"Taking the column '{header}' as the task '{tasks[0].name}'.")
            return replace(dataset, labels={tasks[0].name: cells})
    return dataset


def _arrays(decisions: Sequence[Decision], task: Task) -> tuple[dict[str, np.ndarray], Vote]:
    opinions = {
        name: np.array([list(decision.experts[name].values()) for decision in decisions])
        for name in decisions[0].experts
    }
    chances = np.array([list(decision.probabilities.values()) for decision in decisions])
    return opinions, Vote(chances, np.array([task.labels.index(d.label) for d in decisions]))
