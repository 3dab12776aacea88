"""`simulate`: replay a review, with a data set's labels as the moderator's answers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from memehub.contracts.task import MISSING
from memehub.datasets.formats import writers
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.benign import describe_benign
from memehub.datasets.labelling.policy import read_policy
from memehub.datasets.options import DataOptions
from memehub.datasets.tasks import tasks_to_learn
from memehub.errors import FailedRowsError, UsageError, count
from memehub.evaluation.evaluator import Evaluator, match_policy
from memehub.evaluation.page import Plot, Series, template, write_page
from memehub.inference.caveats import introduction
from memehub.inference.classifier import Classifier, require_benign
from memehub.inference.destination import Destination
from memehub.learning.learner import Entry, Learner, Queue
from memehub.learning.remaining import Labels, Remaining, is_harmful
from memehub.model.corpus import Corpus
from memehub.model.model import Model
from memehub.progress import inform, notice, recording, tracked
from memehub.registry.options import SCORING, parse_options
from memehub.registry.sources import Inputs, open_inputs
from memehub.scoring.scores import Failure

Source = str | PathLike[str]

_AS_FOUND = DataOptions()
RECALLS = (0.5, 0.8, 0.95)
# The page skips a refit when decisions come faster than it learns. Here that is by count.
_REFIT_SHARE = 0.01


@dataclass(frozen=True)
class Step:
    """One meme, as it was offered and decided."""

    id: str
    source: str
    labels: Mapping[str, str]
    harmful: bool
    spot_check: bool
    chance: float | None  # of being drawn, for a spot check
    remaining: Remaining  # the harmful memes still undecided after this one

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"labels": dict(self.labels), "remaining": self.remaining._asdict()}


@dataclass(frozen=True)
class Simulation:
    steps: list[Step]
    failed: Sequence[Failure] = ()

    @property
    def found(self) -> np.ndarray:
        """The harmful memes found after each step."""
        return np.cumsum([step.harmful for step in self.steps])

    @property
    def harmful(self) -> int:
        return sum(step.harmful for step in self.steps)

    def reviewed(self, recall: float) -> float:
        """The share of the memes that it took to find this share of the harm."""
        return float(np.searchsorted(self.found, self._needed(recall)) + 1) / len(self.steps)

    def reviewed_at_random(self, recall: float) -> float:
        """What random order takes on average."""
        memes = len(self.steps)
        return self._needed(recall) * (memes + 1) / (self.harmful + 1) / memes

    @property
    def covered(self) -> np.ndarray:
        """After each step, whether the interval held the true number of harmful memes left."""
        low, _, high = np.transpose([step.remaining for step in self.steps])
        left = self.harmful - self.found
        return (low <= left) & (left <= high)

    @property
    def widths(self) -> np.ndarray:
        return np.array([step.remaining.high - step.remaining.low for step in self.steps])

    def _needed(self, recall: float) -> int:
        return ceil(round(recall * self.harmful, 6))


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
    data = replace(data, tasks=data.tasks or labelled)
    evaluator = Evaluator(model, found, data, options, rules=False)
    evaluator.warnings += warnings
    classifier = evaluator.classifier
    require_benign(classifier.tasks, "simulate")
    for line in (*describe_benign(classifier.tasks), *introduction(classifier)):
        inform(line)
    learner = Learner(classifier)
    inform(f"Experts that learn: {', '.join(x.name for x in learner.experts) or 'none'}.")
    corpus = evaluator.corpus
    if known := int(evaluator.in_training.sum()):
        with recording(evaluator.warnings):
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
        plots = [_found_plot(simulation.found / simulation.harmful), _remaining_plot(simulation)]
        shown = {"simulation": simulation, "recalls": RECALLS, "plots": plots, "seed": seed}
        write_page(page.path, "simulation.html", evaluator, **shown)
        page.publish()
    return simulation


def backlog(classifier: Classifier, corpus: Corpus) -> tuple[dict[str, Entry], Labels]:
    """The memes and their labels, under keys that do not depend on names or order."""
    rows = tracked(classifier.classify(corpus.items), "Classifying", len(corpus.items))
    embeddings = corpus.memes.image_embeddings()
    entries, answers, copies = {}, {}, Counter[str]()
    for place, (meme, row) in enumerate(zip(corpus.items, rows, strict=True)):
        if row.error:
            raise FailedRowsError(f"{row.id} could no longer be read: {row.error}")
        copies[meme.digest()] += 1
        key = f"{meme.digest()}/{copies[meme.digest()]}"
        entries[key] = Entry(meme, row, embeddings[place])
        answers[key] = {
            task.name: task.labels[index]
            for task in classifier.tasks
            if (index := corpus.targets[task.name][place]) != MISSING
        }
    return entries, answers


def replay(
    learner: Learner, queue: Queue, entries: Mapping[str, Entry], answers: Labels
) -> Iterator[Step]:
    """The learner hears of a label only after the queue has offered its meme."""
    undecided = list(entries)
    labels: dict[str, Mapping[str, str]] = {}
    ranking = learner.learn(entries, labels)
    while undecided:
        offer = queue.next(ranking, undecided, len(labels))
        undecided.remove(offer.key)
        labels[offer.key] = given = answers[offer.key]
        if len(labels) - ranking.decisions >= _REFIT_SHARE * len(labels):
            ranking = learner.learn(entries, labels)
        remaining = ranking.remaining(undecided)
        assert remaining is not None
        row, harmful = entries[offer.key].row, is_harmful(learner.tasks, given)
        yield Step(row.id, row.source, given, harmful, offer.spot_check, offer.chance, remaining)


def curve_svg(recall: np.ndarray) -> str:
    """`recall` is the share of the harm found after each meme."""
    return str(template("plot.html").module.svg(_found_plot(recall), alone=True)) + "\n"


def _found_plot(recall: np.ndarray) -> Plot:
    series = [
        Series("memehub", "curve", np.linspace(0, 1, len(recall) + 1), np.r_[0, recall]),
        Series("random order", "reference", [0, 1], [0, 1]),
    ]
    return Plot("Harm found", "memes reviewed", "harm found", series, "")


def _remaining_plot(simulation: Simulation) -> Plot:
    reviewed = np.arange(1, len(simulation.steps) + 1) / len(simulation.steps)
    low, estimate, high = np.transpose([step.remaining for step in simulation.steps])
    most = 5 * ceil(2 * simulation.harmful / 5)  # the first intervals would dwarf the rest
    series = [
        Series("95% interval", "band", np.r_[reviewed, reviewed[::-1]], np.r_[low, high[::-1]]),
        Series("estimate", "curve", reviewed, estimate),
        Series("true number", "reference", reviewed, simulation.harmful - simulation.found),
    ]
    caption = (
        f"The interval held the true number after {simulation.covered.mean():.0%} of the "
        f"decisions. The plot is cut off at {most:,} memes."
    )
    return Plot("Harm remaining", "memes reviewed", "harmful memes left", series, caption, most)
