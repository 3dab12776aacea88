"""`memehub simulate`, as a function."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from memehub.datasets.dataset import memes_of
from memehub.datasets.formats import writers
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.benign import describe_benign
from memehub.datasets.labelling.policy import read_policy
from memehub.datasets.labelling.renaming import Renaming
from memehub.datasets.options import DataOptions
from memehub.datasets.tasks import tasks_to_learn
from memehub.errors import UsageError, count
from memehub.evaluation.evaluator import match_policy
from memehub.evaluation.page import Run
from memehub.evaluation.run_options import command_line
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
from memehub.progress import inform, notice, recording, tracked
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
    warnings: list[str] = []
    with recording(warnings):
        found = open_inputs(datasets, "train", data)
    table = Destination(output, found, (".jsonl",)) if output else None
    page = Destination(report, found, (".html", ".htm")) if report else None
    if policy is not None:
        model = replace(Model.untrained(read_policy(policy)), policy=str(policy))
    elif model is None:
        model = Model.untrained(tasks_to_learn(found, data, None, given.benign))
    elif not isinstance(model, Model):
        model = Model.load(Path(model))
    model, data = match_policy(model, found, data, given.benign)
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
    with recording(warnings):
        corpus = gather(found, classifier.tasks, rename, classifier.features, embed=True)
        matches = corpus.signatures.matches(model.signatures) if len(model.signatures) else ()
        if known := sum(len(same) > 0 for same in matches):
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
        run = Run(classifier, found, command_line(given, data, model.policy), warnings)
        write_report(page.path, simulation, run, seed)
        page.publish()
    return simulation
