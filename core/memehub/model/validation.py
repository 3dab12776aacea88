"""Training's own predictions: out of fold, and on the memes that were kept from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from memehub.contracts.expert import Expert, Fold
from memehub.contracts.voter import Vote
from memehub.model.cascade import ask_experts, was_asked
from memehub.model.corpus import Corpus
from memehub.model.ensemble import TaskEnsemble, take
from memehub.scoring.predictions import Predictions, TaskPredictions
from memehub.scoring.scoring import limits_to_compare


def out_of_fold(
    corpus: Corpus, rows: np.ndarray, folds: Sequence[Fold], ensembles: Sequence[TaskEnsemble]
) -> Predictions:
    """No meme is judged by an expert, a voter or a threshold that was fitted on it."""
    names = np.full(len(rows), "", dtype=object)
    for number, fold in enumerate(folds, 1):
        names[fold.held_out] = str(number)
    tasks = [
        TaskPredictions(
            task=own.task,
            rows=own.rows,
            truth=own.truth,
            groups=own.groups,
            vote=own.held_out_vote,
            experts=own.held_out,
            limits=own.limits,
            automatic={
                x: own.held_out_automatic(x) for x in limits_to_compare(own.task, own.limits)
            },
            why_not=own.thresholds.why_not(),
            weights=own.voter.weights,
            dropped=list(own.voter.dropped),
            asked=own.held_out_asked if own.cascades else None,
        )
        for own in ensembles
    ]
    return corpus.predictions(rows, tasks, names.tolist())


def on_holdout(
    corpus: Corpus,
    rows: np.ndarray,
    experts: Mapping[str, Expert],
    ensembles: Sequence[TaskEnsemble],
) -> Predictions:
    answers = ask_experts(corpus.memes[rows], experts, ensembles)
    targets, tasks = corpus.targets.take(rows), []
    for ensemble in ensembles:
        task = ensemble.task
        labelled, truth = targets.labelled(task)
        given = take({name: answer[task.name] for name, answer in answers.items()}, labelled)
        if len(labelled):
            outcome = ensemble.decide(given)
            asked = was_asked(answers, task)[labelled]
            groups = targets.groups[labelled]
            tasks.append(
                on_new_memes(
                    ensemble, labelled, truth, groups, outcome.vote, given, outcome.judged, asked
                )
            )
    return corpus.predictions(rows, tasks, ["holdout"] * len(rows))


def on_new_memes(
    ensemble: TaskEnsemble,
    rows: np.ndarray,
    truth: np.ndarray,
    groups: np.ndarray,
    vote: Vote,
    experts: dict[str, np.ndarray],
    eligible: np.ndarray,
    asked: np.ndarray,
) -> TaskPredictions:
    """`eligible` memes have no reason for review apart from their confidence."""
    return TaskPredictions(
        task=ensemble.task,
        rows=rows,
        truth=truth,
        groups=groups,
        vote=vote,
        experts=experts,
        limits=ensemble.limits,
        automatic={
            limits: eligible & ensemble.thresholds_for(limits).automatic(vote)
            for limits in limits_to_compare(ensemble.task, ensemble.limits)
        },
        why_not=ensemble.thresholds.why_not(),
        weights=ensemble.voter.weights,
        dropped=list(ensemble.voter.dropped),
        asked=asked if ensemble.cascades else None,
    )
