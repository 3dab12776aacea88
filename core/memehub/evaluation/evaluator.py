"""A model set up on labelled memes, for `evaluate`, `compare` and `simulate`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from memehub.contracts.task import MISSING, Task
from memehub.datasets import names
from memehub.datasets.dataset import Dataset, memes_of
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.benign import infer_benign
from memehub.datasets.labelling.labels import Renaming
from memehub.datasets.options import DataOptions
from memehub.datasets.tasks import tasks_to_learn
from memehub.errors import FailedRowsError, UnreadableError, UsageError
from memehub.inference.classifier import Classifier
from memehub.model.corpus import Corpus, gather
from memehub.model.model import Model
from memehub.model.predictions import classified
from memehub.progress import inform, notice, recording
from memehub.registry.options import SCORING, Options, as_flags, parse_options
from memehub.scoring import scoring
from memehub.scoring.folds import link
from memehub.scoring.predictions import Predictions
from memehub.scoring.scores import Evaluation


class CommandLine(NamedTuple):
    """The options of a run, written out so that `classify` can be given the same ones."""

    options: list[str]  # all but the error limits
    withheld: list[str]  # the names of settings that may hold an address or a key
    finding: list[str]  # those about the labelled memes, which other memes do not need


def command_line(given: Options, data: DataOptions, policy: str | None) -> CommandLine:
    flags, withheld = given.as_flags()
    shared = {name: getattr(data, name) for name in ("tasks", "text_column", "caption_column")}
    finding = {name: getattr(data, name) for name in ("table", "split", "group_column")}
    finding |= {"split": data.splits(), "multi_label": data.multi_label, "mapping": data.mapping}
    return CommandLine(as_flags({"policy": policy, **shared}) + flags, withheld, as_flags(finding))


class Evaluator:
    def __init__(
        self,
        model: Model,
        datasets: Sequence[Dataset],
        data: DataOptions,
        options: dict[str, Any],
        rules: bool = True,
    ) -> None:
        given, asked = parse_options(options, SCORING), model
        if model.policy and not data.tasks:
            with suppress(UsageError):  # a lone column such as `label` takes the section's name
                datasets = labels.aligned(datasets, model.tasks)
        model, data = match_policy(model, datasets, data, given.benign)
        reads = any(meme.text is None for meme in memes_of(datasets))
        self.classifier = Classifier(model, tasks=data.tasks, rules=rules, reads=reads, **options)
        self.datasets = labels.aligned(datasets, self.classifier.tasks)
        self._rename = Renaming(model.meta.mapping, data.mapping)
        # `classify` knows a policy's sections by their own names, and not by the columns'.
        described = data if model is asked else replace(data, tasks=())
        self.chosen = command_line(given, described, model.policy)
        # For a report. Only those about the memes, since a component's may hold an address.
        self.warnings: list[str] = []

    @cached_property
    def corpus(self) -> Corpus:
        tasks, features = self.classifier.tasks, self.classifier.features
        embed = self.classifier.model.signatures.embedded
        with recording(self.warnings):
            corpus = gather(self.datasets, tasks, self._rename, features, embed)
            for task in tasks:
                if (corpus.targets[task.name] == MISSING).all():
                    notice(f"No meme has a label for '{task.name}', so it has no score.")
        return corpus

    @cached_property
    def training_rows(self) -> np.ndarray:
        """For each meme, the training meme that is most nearly the same, or MISSING."""
        ours, theirs = self.corpus.signatures, self.classifier.model.signatures
        rows = np.full(len(ours), MISSING)
        for row, same in enumerate(ours.matches(theirs) if len(theirs) else ()):
            if len(same):
                other_file = theirs.digests[same] != ours.digests[row]
                other_text = (theirs.sketches[same] != ours.sketches[row]).sum(axis=1)
                rows[row] = same[np.lexsort((other_text, other_file))[0]]
        return rows

    @property
    def in_training(self) -> np.ndarray:
        return self.training_rows != MISSING

    def related(self) -> np.ndarray:
        """Group numbers, by the data set's groups and by those that training knew."""
        trained = self.classifier.model.targets.groups
        return link(
            [("here", group)] if row == MISSING else [("here", group), ("trained", trained[row])]
            for group, row in zip(self.corpus.targets.groups, self.training_rows, strict=True)
        )

    @cached_property
    def predictions(self) -> Predictions:
        classifier, rows = self.classifier, np.arange(len(self.corpus.items))
        try:
            predictions = classified(
                self.corpus,
                rows,
                classifier.model,
                classifier.decider,
                classifier.config.limits,
                classifier.rules,
                classifier.features,
            )
        except UnreadableError as error:
            raise FailedRowsError(f"a meme could no longer be read: {error}") from error
        return replace(predictions, in_training=self.in_training)

    def scores(self) -> Evaluation:
        result = scoring.evaluation(self.predictions)
        result.model = self.classifier.model_id
        result.failed, result.unlabelled = self.corpus.failed, self.corpus.unlabelled
        return result


def match_policy(
    model: Model, datasets: Sequence[Dataset], data: DataOptions, benign: Sequence[str]
) -> tuple[Model, DataOptions]:
    """A policy's sections go with label columns by name, or else by their labels."""
    if not model.policy:
        return model, data
    if not data.mapping:
        with suppress(UsageError):  # such as for a column with one label, which implies nothing
            data = replace(data, mapping=_implied_mapping(datasets, data, model.tasks))
    headers = data.tasks or [header for dataset in datasets for header in dataset.labels]
    if any(labels.column_for(section.name, headers) for section in model.tasks):
        return model, data
    tasks = tasks_to_learn(datasets, data, model.policy, benign)
    renamed = Model.untrained([task for task in tasks if task.descriptions or data.tasks])
    return replace(renamed, policy=model.policy), data


def _implied_mapping(
    datasets: Sequence[Dataset], data: DataOptions, policy: list[Task]
) -> dict[str, str]:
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
