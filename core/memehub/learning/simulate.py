"""`memehub simulate`, as a function."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from memehub.contracts.task import Task
from memehub.datasets import names
from memehub.datasets.dataset import Dataset, memes_of
from memehub.datasets.formats import writers
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.benign import describe_benign, infer_benign
from memehub.datasets.labelling.policy import read_policy
from memehub.datasets.labelling.renaming import Renaming
from memehub.datasets.options import DataOptions
from memehub.datasets.tasks import tasks_to_learn
from memehub.errors import UsageError, count
from memehub.inference.caveats import introduction
from memehub.inference.classifier import Classifier, require_benign
from memehub.inference.destination import Destination
from memehub.learning.learner import Learner
from memehub.learning.queue import Queue
from memehub.learning.remaining import is_harmful
from memehub.learning.report import write_report
from memehub.learning.simulation import Simulation, backlog, replay
from memehub.model.corpus import gather
from memehub.model.model import Model
from memehub.progress import inform, notice, tracked
from memehub.registry.options import SCORING, parse_options
from memehub.registry.sources import Inputs, open_inputs

Source = str | PathLike[str]

_AS_FOUND = DataOptions()


def simulate(
    datasets: Inputs,
    model: Model | Source | None = None,
    *,
    policy: Source | None = None,
    data: DataOptions = _AS_FOUND,
    output: Source | None = None,
    report: Source | None = None,
    seed: int = 42,
    **options: Any,
) -> Simulation:
    """Replay a review of labelled memes. `output` is a .jsonl file, and `report` an HTML one."""
    if model is not None and policy is not None:
        raise UsageError("give --model or --policy, not both")
    given = parse_options(options, SCORING)
    found = open_inputs(datasets, "train", data)
    table = Destination(output, found, (".jsonl",)) if output else None
    page = Destination(report, found, (".html", ".htm")) if report else None
    if model is None:
        if policy is not None and not data.mapping:
            data = replace(data, mapping=_sides(found, data, read_policy(policy)))
        model = _untrained(found, data, policy, given.benign)
    elif not isinstance(model, Model):
        model = Model.load(Path(model))
    found = labels.aligned(found, model.tasks)
    headers = [header for dataset in found for header in dataset.labels]
    labelled = [task.name for task in model.tasks if labels.column_for(task.name, headers)]
    reads = any(meme.text is None for meme in memes_of(found))
    classifier = Classifier(
        model, tasks=data.tasks or labelled, rules=False, reads=reads, **options
    )
    require_benign(classifier.tasks, "simulate")
    for line in (*describe_benign(classifier.tasks), *introduction(classifier)):
        inform(line)
    learner = Learner(classifier)
    inform(f"Experts that learn: {', '.join(x.name for x in learner.experts) or 'none'}.")
    rename = Renaming(model.meta.mapping, data.mapping)
    corpus = gather(found, classifier.tasks, rename, classifier.features, embed=True)
    if len(model.signatures):
        if known := sum(len(same) > 0 for same in corpus.signatures.matches(model.signatures)):
            notice(f"The model was trained on {count(known, 'meme')} of these, which flatters it.")
    entries, answers = backlog(classifier, corpus)
    if not any(is_harmful(classifier.tasks, answer) for answer in answers.values()):
        raise UsageError("no meme has a harmful label, so there is nothing to find")
    steps = tracked(replay(learner, Queue(seed), entries, answers), "Reviewing", len(entries))
    simulation = Simulation(list(steps), corpus.failed)
    if table:
        writers.write_records(table.path, (step.to_dict() for step in simulation.steps))
        table.publish()
    if page:
        write_report(page.path, simulation, ", ".join(dataset.name for dataset in found))
        page.publish()
    return simulation


def _sides(datasets: Sequence[Dataset], data: DataOptions, policy: list[Task]) -> dict[str, str]:
    """The --map that a policy of two labels implies, where the data's benign label is plain."""
    section = policy[0]
    if len(policy) > 1 or len(section.labels) > 2 or not section.harmless:
        return {}
    headers = [header for dataset in datasets for header in dataset.labels]
    named = [section.name] if labels.column_for(section.name, headers) else []
    task, *others = labels.find_tasks(datasets, data.tasks or named, Renaming())
    harmless = infer_benign(task.name, task.labels)
    agree = {*map(names.key, task.labels)} == {*map(names.key, section.labels)}
    if others or agree or not harmless:
        return {}
    mapping = {x: (section.harmless if x in harmless else section.harmful)[0] for x in task.labels}
    pairs = ", ".join(f"'{old}' as '{new}'" for old, new in mapping.items())
    inform(f"In '{task.name}', taking {pairs}. --map says otherwise.")
    return mapping


def _untrained(
    datasets: Sequence[Dataset], data: DataOptions, policy: Source | None, benign: Sequence[str]
) -> Model:
    """A policy's sections go with label columns by name, or else by their labels."""
    if policy is None:
        return Model.untrained(tasks_to_learn(datasets, data, None, benign))
    sections = read_policy(policy)
    headers = data.tasks or [header for dataset in datasets for header in dataset.labels]
    if any(labels.column_for(section.name, headers) for section in sections):
        return Model.untrained(sections)
    tasks = tasks_to_learn(datasets, data, str(policy), benign)
    return Model.untrained([task for task in tasks if task.descriptions or data.tasks])
