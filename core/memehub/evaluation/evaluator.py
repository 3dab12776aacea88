"""A model's predictions on labelled memes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from memehub.contracts.decision import Decision, ReviewReason
from memehub.contracts.task import Task
from memehub.contracts.voter import Vote
from memehub.datasets.dataset import Dataset
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.renaming import Renaming
from memehub.errors import FailedRowsError
from memehub.inference.classifier import Classifier
from memehub.model.cascade import NOT_ASKED
from memehub.model.corpus import gather
from memehub.model.ensemble import TaskEnsemble
from memehub.model.validation import on_new_memes
from memehub.progress import notice, tracked
from memehub.scoring import scoring
from memehub.scoring.predictions import TaskPredictions
from memehub.scoring.scores import Evaluation

# Other limits could lift these reasons for review, but no others.
_FROM_THRESHOLDS = {
    ReviewReason.UNSURE,
    ReviewReason.EXPERTS_DISAGREE,
    ReviewReason.TOO_LITTLE_EVIDENCE,
}


class Evaluator:
    def __init__(
        self, classifier: Classifier, datasets: Sequence[Dataset], mapping: Mapping[str, str]
    ) -> None:
        model = classifier.model
        self.classifier = classifier
        self.datasets = labels.aligned(datasets, classifier.tasks)
        rename = Renaming(model.meta.mapping, mapping)
        self.corpus = corpus = gather(
            self.datasets, classifier.tasks, rename, classifier.features, model.signatures.embedded
        )
        items = corpus.items
        self._rows = list(tracked(classifier.classify(items), "Classifying", len(items)))
        if lost := next((row for row in self._rows if row.error), None):
            raise FailedRowsError(f"{lost.id} could no longer be read: {lost.error}")
        in_training = np.zeros(len(items), dtype=bool)
        if len(model.signatures):
            in_training[:] = [len(same) > 0 for same in corpus.signatures.matches(model.signatures)]
        tasks = filter(None, map(self._task_predictions, classifier.ensembles))
        self.predictions = corpus.predictions(
            np.arange(len(items)), list(tasks), in_training=in_training
        )

    def scores(self) -> Evaluation:
        result = scoring.evaluation(self.predictions)
        result.model = self.classifier.model_id
        result.failed, result.unlabelled = self.corpus.failed, self.corpus.unlabelled
        return result

    def _task_predictions(self, ensemble: TaskEnsemble) -> TaskPredictions | None:
        task = ensemble.task
        rows, truth = self.corpus.targets.labelled(task)
        if not len(rows):
            notice(f"No meme has a label for '{task.name}', so it has no score.")
            return None
        decisions = [self._rows[row].tasks[task.name] for row in rows]
        return on_new_memes(
            ensemble,
            rows,
            truth,
            self.corpus.targets.groups[rows],
            Vote(
                np.array([list(own.probabilities.values()) for own in decisions]),
                np.array([task.labels.index(own.label) for own in decisions]),
            ),
            {name: _answers(name, decisions, task) for name in self.classifier.experts},
            eligible=np.array([set(own.review_reasons) <= _FROM_THRESHOLDS for own in decisions]),
            asked=np.array([NOT_ASKED not in own.abstained.values() for own in decisions]),
        )


def _answers(expert: str, decisions: Sequence[Decision], task: Task) -> np.ndarray:
    none = dict.fromkeys(task.labels, np.nan)
    return np.array([list(own.experts.get(expert, none).values()) for own in decisions])
