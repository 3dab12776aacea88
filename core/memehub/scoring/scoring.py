"""From per-meme predictions to scores."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from memehub.contracts import probabilities as metrics
from memehub.contracts.task import Task
from memehub.contracts.voter import Vote
from memehub.datasets.groups import groups_mentioned
from memehub.registry.specs import ErrorLimits
from memehub.scoring import intervals, statistics
from memehub.scoring.predictions import Predictions, TaskPredictions
from memehub.scoring.scores import (
    Automation,
    Evaluation,
    LabelScores,
    OperatingPoint,
    Rate,
    Scores,
    Slice,
    TaskScores,
)

# From cautious to bold, for the table of operating points.
_COMPARED = [
    ErrorLimits(max_error=error, max_missed=missed, max_accused=accused)
    for error, missed, accused in (
        (0.05, 0.02, 0.005),
        (0.1, 0.05, 0.01),
        (0.1, 0.1, 0.01),
        (0.2, 0.1, 0.02),
        (0.2, 0.2, 0.05),
        (0.3, 0.3, 0.1),
    )
]


def limits_to_compare(task: Task, own: ErrorLimits) -> list[ErrorLimits]:
    wanted = {own, *_COMPARED} if task.harmless else {own}
    return sorted(wanted, key=lambda x: (x.max_missed, x.max_error, x.max_accused))


def evaluation(predictions: Predictions) -> Evaluation:
    scored = [own for own in predictions.tasks if len(own.rows)]
    counted, reviewed = np.zeros((2, len(predictions.ids)), dtype=bool)
    for own in map(predictions.headline, scored):
        counted[own.rows] = True
        reviewed[own.rows[~own.automatic[own.limits]]] = True
    return Evaluation(
        tasks={own.task.name: _task_scores(predictions, own) for own in scored},
        also_in_training=int(predictions.in_training.sum()),
        needs_review=rate(reviewed[counted], predictions.groups[counted]),
    )


def score(task: Task, truth: np.ndarray, vote: Vote, groups: np.ndarray) -> Scores:
    probabilities = vote.probabilities
    sizes, claimed, held = statistics.calibration_bins(
        probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    ).T
    matrix = metrics.confusion(truth, vote.decided(), len(task.labels))
    table = metrics.precision_recall_f1(matrix)
    macro = table[:, metrics.occurring(matrix)].mean(axis=1)
    areas = [statistics.auroc(truth == i, column) for i, column in enumerate(probabilities.T)]
    defined = [area for area in areas if area is not None]
    harmful = ~task.mask(task.harmless)[truth]
    return Scores(
        memes=len(truth),
        accuracy=matrix.trace() / len(truth),
        macro_precision=macro[0],
        macro_recall=macro[1],
        macro_f1=macro[2],
        auroc=sum(defined) / len(defined) if defined else None,
        average_precision=statistics.average_precision(harmful, task.harm(probabilities)),
        calibration_error=sizes @ abs(claimed - held) / len(truth),
        intervals=intervals.score_intervals(truth, vote, groups),
        labels={
            label: LabelScores(precision=p, recall=r, f1=f1, support=int(support), auroc=area)
            for label, (p, r, f1), support, area in zip(
                task.labels, table.T, matrix.sum(axis=1), areas, strict=True
            )
        },
        confusion=matrix.tolist(),
    )


def rate(happened: np.ndarray, groups: np.ndarray) -> Rate:
    interval = intervals.rate_interval(happened, groups)
    return Rate(count=int(happened.sum()), of=len(happened), interval=interval)


def _task_scores(predictions: Predictions, whole: TaskPredictions) -> TaskScores:
    own, task = predictions.headline(whole), whole.task
    ensemble = _ensemble_score(own)
    overlapping = len(own.rows) < len(whole.rows)
    experts = {}
    for name, values in own.experts.items():
        if (rows := metrics.answered(values)).any():
            experts[name] = score(task, own.truth[rows], Vote(values[rows]), own.groups[rows])
    return TaskScores(
        ensemble=ensemble,
        experts=experts,
        weights=own.weights,
        dropped=own.dropped,
        automatic=_automation(own),
        unseen=ensemble if overlapping else None,
        all_memes=_ensemble_score(whole) if overlapping else None,
        asked=None if own.asked is None else own.asked.mean(),
        operating_points=[_operating_point(own, x) for x in own.automatic if task.harmless],
        false_alarms=_false_alarms(own, predictions.texts) if task.harmless else {},
        slices={name: _slices(own, cells) for name, cells in predictions.slices.items()},
    )


def _ensemble_score(own: TaskPredictions) -> Scores:
    return score(own.task, own.truth, own.vote, own.groups)


def _slices(own: TaskPredictions, cells: list[str]) -> dict[str, Slice]:
    parts = {value: own.where(np.array(cells) == value) for value in sorted(set(cells))}
    return {
        value: Slice(scores=_ensemble_score(part), automatic=_automation(part))
        for value, part in parts.items()
        if len(part.rows)
    }


def _automation(own: TaskPredictions) -> Automation:
    automatic = own.automatic[own.limits]
    outcomes = _operating_point(own, own.limits) if own.task.harmless else None
    return Automation(
        max_error=own.limits.max_error,
        share=automatic.mean(),
        error=(own.vote.decided() != own.truth)[automatic].mean() if automatic.any() else None,
        harm_missed=outcomes.harmful_cleared.share if outcomes else None,
        outcomes=outcomes,
        why_not=own.why_not,
    )


def _operating_point(own: TaskPredictions, limits: ErrorLimits) -> OperatingPoint:
    benign, automatic = own.task.mask(own.task.harmless), own.automatic[limits]
    harmless, called_harmless = benign[own.truth], benign[own.vote.decided()]
    cleared, flagged = automatic & called_harmless, automatic & ~called_harmless
    return OperatingPoint(
        limits=limits,
        harmful_cleared=rate(cleared[~harmless], own.groups[~harmless]),
        harmful_flagged=rate(flagged[~harmless], own.groups[~harmless]),
        harmful_reviewed=rate(~automatic[~harmless], own.groups[~harmless]),
        harmless_reviewed=rate(~automatic[harmless], own.groups[harmless]),
        harmless_cleared=rate(cleared[harmless], own.groups[harmless]),
        harmless_flagged=rate(flagged[harmless], own.groups[harmless]),
    )


def _false_alarms(own: TaskPredictions, texts: list[str]) -> dict[str, Rate]:
    """A trained model can learn a topic as harm."""
    benign = own.task.mask(own.task.harmless)
    places = defaultdict(list)
    for place in np.flatnonzero(benign[own.truth]):
        for group in groups_mentioned(texts[own.rows[place]]) or ["no group"]:
            places[group].append(place)
    alarm = ~benign[own.vote.decided()]
    return {group: rate(alarm[rows], own.groups[rows]) for group, rows in sorted(places.items())}
