"""The tasks that a training learns: label columns, described by a policy and by --benign."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from memehub.contracts.task import Task
from memehub.datasets import names
from memehub.datasets.dataset import Dataset
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.benign import with_benign
from memehub.datasets.labelling.labels import Renaming
from memehub.datasets.labelling.policy import apply_policy, read_policy
from memehub.datasets.options import DataOptions
from memehub.errors import UsageError
from memehub.progress import notice


def tasks_to_learn(
    datasets: Sequence[Dataset],
    data: DataOptions,
    policy: str | None = None,
    benign: Sequence[str] = (),
    skipped: Sequence[str] = (),
) -> list[Task]:
    """`skipped` are columns that are learned only if --tasks names them."""
    rename, origin = Renaming(data.mapping), next((x for x in datasets if x.tasks), datasets[0])
    sections = read_policy(policy) if policy else origin.tasks
    tasks = labels.find_tasks(datasets, data.tasks, rename, sections)
    left_out = []
    if data.tasks:
        for header in dict.fromkeys(h for dataset in datasets for h in dataset.labels):
            if not labels.column_for(header, [task.name for task in tasks]):
                with suppress(UsageError):  # a column that the user left out need not be sound
                    left_out += labels.find_tasks(datasets, [header], rename, sections)
    else:
        left_out = [task for task in tasks if names.key(task.name) in map(names.key, skipped)]
        if 0 < len(left_out) < len(tasks):
            tasks = [task for task in tasks if task not in left_out]
            notice(f"The recipe leaves out {left_out[0].name}. To learn it, name it in --tasks.")
    return with_benign(apply_policy(tasks, sections, policy or origin.path, left_out), benign)
