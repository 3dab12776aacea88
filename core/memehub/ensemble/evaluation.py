"""Score a model on labelled memes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from memehub.contracts.memes import Memes
from memehub.contracts.task import Task
from memehub.contracts.voter import Vote
from memehub.data import names
from memehub.data.dataset import Dataset
from memehub.ensemble import labels
from memehub.ensemble.classifier import Classifier
from memehub.ensemble.corpus import Corpus, gather
from memehub.ensemble.explain import without_pictures
from memehub.ensemble.panel import Panel, take
from memehub.ensemble.rows import Decision
from memehub.errors import FailedRowsError, UsageError
from memehub.progress import inform, notice, tracked
from memehub.reports.metrics import Evaluation, score
from memehub.reports.page import Case, TaskDetails


class Trial:
    """A classifier's decisions on labelled memes."""

    def __init__(
        self, classifier: Classifier, datasets: Sequence[Dataset], mapping: Mapping[str, str]
    ) -> None:
        model = classifier.model
        datasets = [_aligned(dataset, classifier.tasks) for dataset in datasets]
        headers = [header for dataset in datasets for header in dataset.labels]
        if not any(labels.column_for(task.name, headers) for task in classifier.tasks):
            raise UsageError(
                f"the model's tasks ({', '.join(task.name for task in classifier.tasks)}) are not "
                f"among the data set's label columns ({', '.join(headers)})"
            )
        rename = labels.Renaming(model.meta.mapping, mapping)
        self._classifier = classifier
        self._corpus: Corpus = gather(
            datasets, classifier.tasks, rename, classifier.features, model.signatures.embedded
        )
        items = self._corpus.items
        self._rows = list(tracked(classifier.classify(items), "Classifying", len(items)))
        if lost := next((row for row in self._rows if row.error), None):
            raise FailedRowsError(f"{lost.id} could no longer be read: {lost.error}")
        self._familiar = np.zeros(len(items), dtype=bool)
        if len(model.signatures):
            self._familiar[:] = [
                len(m) > 0 for m in self._corpus.signatures.matches(model.signatures)
            ]

    def scores(self) -> Evaluation:
        result = Evaluation(
            tasks={}, failed=self._corpus.failed, also_in_training=int(self._familiar.sum())
        )
        for panel in self._classifier.panels:
            task = panel.task
            rows, truth = self._corpus.targets.labelled(task)
            if not len(rows):
                notice(f"No meme has a label for '{task.name}', so it has no score.")
                continue
            decisions, groups = self._decisions(task, rows), self._corpus.targets.groups[rows]
            vote = _vote(decisions, task)
            automatic = np.array([not decision.needs_review for decision in decisions])
            own = panel.scores(truth, _opinions(decisions), vote, automatic, groups)
            if (new := ~self._familiar[rows]).any() and not new.all():
                own.unseen = score(task, truth[new], vote.take(new), groups[new])
            result.tasks[task.name] = own
        return result

    def details(self) -> dict[str, TaskDetails]:
        """What the report shows beyond the scores."""
        classifier, corpus = self._classifier, self._corpus
        wordless = Memes(corpus.items, [""] * len(corpus.items), classifier.features)
        halves = {
            "picture alone": classifier.ask(wordless),
            "text alone": classifier.ask(without_pictures(classifier, corpus.memes.texts())),
        }
        return {panel.task.name: self._details(panel, halves) for panel in classifier.panels}

    def _details(self, panel: Panel, halves: Mapping[str, dict]) -> TaskDetails:
        task, corpus = panel.task, self._corpus
        rows, truth = corpus.targets.labelled(task)
        vote = _vote(self._decisions(task, rows), task)
        votes = {
            half: panel.vote(take({name: own[task.name] for name, own in answers.items()}, rows))
            for half, answers in halves.items()
        }
        groups, experts = corpus.targets.groups[rows], self._classifier.experts.values()
        return TaskDetails(
            task,
            truth,
            vote,
            {
                k: score(task, truth, v, groups)
                for k, v in (votes | {"both": vote}).items()
                if len(rows)
            },
            next(filter(None, (expert.telling_terms(task) for expert in experts)), {}),
            [Case(self._rows[row].id, self._rows[row].text, corpus.memes[[row]]) for row in rows],
        )

    def _decisions(self, task: Task, rows: np.ndarray) -> list[Decision]:
        return [self._rows[row].tasks[task.name] for row in rows]


def _aligned(dataset: Dataset, tasks: Sequence[Task]) -> Dataset:
    """With one task and one label column, there is no doubt which goes with which."""
    if len(tasks) == len(dataset.labels) == 1:
        ((header, cells),) = dataset.labels.items()
        name = tasks[0].name
        if not labels.column_for(name, [header]) and any(map(names.is_generic, (header, name))):
            inform(f"Taking the column '{header}' as the task '{name}'.")
            return replace(dataset, labels={name: cells})
    return dataset


def _opinions(decisions: Sequence[Decision]) -> dict[str, np.ndarray]:
    return {
        name: np.array([list(decision.experts[name].values()) for decision in decisions])
        for name in decisions[0].experts
    }


def _vote(decisions: Sequence[Decision], task: Task) -> Vote:
    chances = np.array([list(decision.probabilities.values()) for decision in decisions])
    return Vote(chances, np.array([task.labels.index(d.label) for d in decisions]))
