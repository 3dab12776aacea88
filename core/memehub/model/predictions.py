"""A model's predictions for labelled memes: out of fold, or by the steps that classify them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from memehub.contracts.answer import AbstentionKind
from memehub.contracts.decision import Decision
from memehub.contracts.expert import Fold
from memehub.contracts.rule import Rule
from memehub.contracts.task import Task
from memehub.contracts.voter import Vote
from memehub.decision.decider import Decider
from memehub.decision.ensemble import Ensemble
from memehub.decision.outcome import fallback
from memehub.decision.rules import apply_rules
from memehub.features.extractor import BATCH, Features
from memehub.model.corpus import Corpus
from memehub.model.model import Model
from memehub.progress import progress_bar
from memehub.registry.options import ErrorLimits
from memehub.scoring.predictions import Predictions, ReviewOutcomes, TaskPredictions
from memehub.scoring.scoring import limits_to_compare


def held_out(ensemble: Ensemble) -> TaskPredictions:
    """No meme is judged by an expert or a voter that was fitted on it."""
    return TaskPredictions(
        task=ensemble.task,
        rows=ensemble.votes.rows,
        truth=ensemble.votes.truth,
        vote=ensemble.held_out_outcome.vote,
        unjudged=ensemble.held_out_outcome.unjudged,
        experts=ensemble.votes.held_out,
        asked=ensemble.held_out_asked if ensemble.cascades else None,
        metric=ensemble.metric,
        weights=ensemble.weights(),
        dropped=ensemble.dropped(),
    )


def cross_validated(
    corpus: Corpus,
    rows: np.ndarray,
    folds: Sequence[Fold],
    ensembles: Sequence[Ensemble],
    review_words: Rule,
) -> Predictions:
    """For the memes of training. Thresholds too were fitted without each."""
    in_use = ensembles[0].limits
    rulings = review_words.apply(corpus.memes[rows], [{}] * len(rows))
    outcomes = {}
    for limits in limits_to_compare([ensemble.task for ensemble in ensembles], in_use):
        found = outcomes[limits] = ReviewOutcomes()
        for task in review_words.tasks:
            found.choices[task] = np.full(len(rows), task.labels.index(task.default_label))
            found.needs_review[task] = np.array(
                [bool(x and task.name in x.review) for x in rulings]
            )
        for ensemble in (x.with_limits(limits) for x in ensembles):
            task, labelled = ensemble.task, ensemble.votes.rows
            found.choices[task][labelled] = ensemble.held_out_outcome.vote.decided()
            found.needs_review[task][labelled] |= ~ensemble.held_out_automatic()
            found.why_not[task] = ensemble.why_not()
    names = np.full(len(rows), "", dtype=object)
    for number, fold in enumerate(folds, 1):
        names[fold.held_out] = str(number)
    predictions = _build(corpus, rows, list(map(held_out, ensembles)), in_use, outcomes)
    return replace(predictions, folds=names.tolist())


def classified(
    corpus: Corpus,
    rows: np.ndarray,
    model: Model,
    decider: Decider,
    in_use: ErrorLimits,
    rules: Mapping[str, Rule],
    features: Features,
) -> Predictions:
    """As `classify` would decide them. Rules count towards review, and never touch a score."""
    tasks = [ensemble.task for ensemble in decider.ensembles]
    deciders = {limits: decider.with_limits(limits) for limits in limits_to_compare(tasks, in_use)}
    voted: list[dict[str, Decision]] = []
    ruled = defaultdict(list)  # by limits and task: each meme's label, and whether it needs review
    with progress_bar("Classifying", len(rows)) as advance:
        for start in range(0, len(rows), BATCH):
            memes = [corpus.items[row] for row in rows[start : start + BATCH]]
            with features.cache.batch():
                batch = model.batch(memes, features.inspect(memes), features)
                consultation = decider.consult(batch.views)
                for limits, variant in deciders.items():
                    decided = [x.decisions for x in variant.decide(batch, consultation)]
                    if limits == in_use:
                        voted += decided
                    for final, _ in apply_rules(rules, tasks, batch.memes, decided):
                        for task in tasks:
                            own = final[task.name]
                            ruled[limits, task].append((_choice(task, own), own.needs_review))
            advance(len(memes))
    outcomes = {}
    for limits, variant in deciders.items():
        found = outcomes[limits] = ReviewOutcomes()
        for task, ensemble in zip(tasks, variant.ensembles, strict=True):
            choices, needs_review = np.transpose(ruled[limits, task])
            found.choices[task], found.needs_review[task] = choices, needs_review.astype(bool)
            found.why_not[task] = ensemble.why_not()
    targets, scored = corpus.targets.take(rows), []
    for ensemble in decider.ensembles:
        labelled, truth = targets.labelled(ensemble.task)
        if decisions := [voted[row][ensemble.task.name] for row in labelled]:
            scored.append(_from_decisions(ensemble, decisions, labelled, truth))
    return _build(corpus, rows, scored, in_use, outcomes)


def _build(
    corpus: Corpus,
    rows: np.ndarray,
    tasks: list[TaskPredictions],
    limits: ErrorLimits,
    outcomes: dict[ErrorLimits, ReviewOutcomes],
) -> Predictions:
    memes = corpus.memes[rows]
    return Predictions(
        ids=memes.ids(),
        texts=memes.texts(),
        groups=corpus.targets.groups[rows],
        folds=[""] * len(rows),
        in_training=np.zeros(len(rows), dtype=bool),
        slices={name: [cells[row] for row in rows] for name, cells in corpus.slices.items()},
        tasks=tasks,
        limits=limits,
        outcomes=outcomes,
    )


def _choice(task: Task, decision: Decision) -> int:
    return task.labels.index(decision.label or task.default_label)


def _from_decisions(
    ensemble: Ensemble, decisions: Sequence[Decision], rows: np.ndarray, truth: np.ndarray
) -> TaskPredictions:
    task = ensemble.task
    probabilities = np.array([list(decision.probabilities.values()) for decision in decisions])
    probabilities[[decision.label is None for decision in decisions]] = fallback(task, 1)
    no_answer = dict.fromkeys(task.labels, np.nan)
    asked = [AbstentionKind.NOT_ASKED not in x.abstained.values() for x in decisions]
    return TaskPredictions(
        task=task,
        rows=rows,
        truth=truth,
        vote=Vote(probabilities, np.array([_choice(task, decision) for decision in decisions])),
        unjudged=np.array([task.mask(decision.unjudged) for decision in decisions]),
        experts={
            name: np.array([list(x.experts.get(name, no_answer).values()) for x in decisions])
            for name in ensemble.experts
        },
        asked=np.array(asked) if ensemble.cascades else None,
        metric=ensemble.metric,
        weights=ensemble.weights(),
        dropped=ensemble.dropped(),
    )
