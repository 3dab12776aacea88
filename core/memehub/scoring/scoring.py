"""From per-meme predictions to scores."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np

from memehub.contracts.probabilities import answered
from memehub.contracts.task import Task
from memehub.contracts.voter import Vote
from memehub.datasets.groups import groups_mentioned
from memehub.registry.options import ErrorLimits
from memehub.scoring import statistics
from memehub.scoring.predictions import Predictions, TaskPredictions
from memehub.scoring.scores import (
    Automation,
    Evaluation,
    LabelScores,
    OperatingPoint,
    Outcomes,
    Rate,
    Scores,
    Slice,
    Spread,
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


def limits_to_compare(tasks: Sequence[Task], in_use: ErrorLimits) -> list[ErrorLimits]:
    wanted = {in_use, *_COMPARED} if any(task.harmless for task in tasks) else {in_use}
    return sorted(wanted, key=lambda x: (x.max_missed, x.max_error, x.max_accused))


def evaluation(predictions: Predictions) -> Evaluation:
    labelled = [scored for scored in predictions.tasks if len(scored.rows)]
    counted = np.zeros(len(predictions.ids), dtype=bool)
    for scored in labelled:
        counted[predictions.headline(scored).rows] = True
    reviewed = predictions.outcomes[predictions.limits].reviewed
    harmful, harmless = predictions.harm_by_meme()
    return Evaluation(
        tasks={scored.task.name: _task_scores(predictions, scored) for scored in labelled},
        also_in_training=int(predictions.in_training.sum()),
        needs_review=_rate(reviewed[counted], predictions.groups[counted]),
        operating_points=[
            _outcomes(predictions, limits, harmful, harmless, outcomes.flagged())
            for limits, outcomes in predictions.outcomes.items()
            if len(harmful) or len(harmless)
        ],
    )


def score(task: Task, truth: np.ndarray, vote: Vote, groups: np.ndarray) -> Scores:
    from sklearn.metrics import average_precision_score

    probabilities, scores = vote.probabilities, _score_choices(task.labels, truth, vote.decided())
    sizes, claimed, held = statistics.calibration_bins(
        probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    ).T
    for index, label in enumerate(scores.labels.values()):
        label.auroc = statistics.auroc(truth == index, probabilities[:, index])
    areas = [label.auroc for label in scores.labels.values() if label.auroc is not None]
    scores.auroc = sum(areas) / len(areas) if areas else None
    harmful = task.mask(task.harmful)[truth]
    if harmful.any() and not harmful.all():
        scores.average_precision = float(average_precision_score(harmful, task.harm(probabilities)))
    scores.calibration_error = float(sizes @ abs(claimed - held) / len(truth))
    scores.intervals = statistics.score_intervals(truth, vote, groups)
    return scores


def score_labels(
    labels: Sequence[str], truth: np.ndarray, chosen: np.ndarray, groups: np.ndarray
) -> Scores:
    """Of labels that came with no probabilities."""
    scores = _score_choices(labels, truth, chosen)
    scores.intervals = statistics.score_intervals(truth, Vote(np.eye(len(labels))[chosen]), groups)
    scores.intervals.pop("auroc", None)
    return scores


def _score_choices(labels: Sequence[str], truth: np.ndarray, chosen: np.ndarray) -> Scores:
    from sklearn.metrics import precision_recall_fscore_support

    size = len(labels)
    matrix = np.bincount(truth * size + chosen, minlength=size**2).reshape(size, size)
    table = np.array(
        precision_recall_fscore_support(truth, chosen, labels=range(size), zero_division=0)
    )
    # As in scikit-learn, macro averages cover the labels that are true or chosen at least once.
    macro = table[:, np.union1d(truth, chosen)].mean(axis=1)
    return Scores(
        memes=len(truth),
        accuracy=matrix.trace() / len(truth),
        macro_precision=macro[0],
        macro_recall=macro[1],
        macro_f1=macro[2],
        weighted_f1=np.average(table[2], weights=table[3]),
        labels={
            label: LabelScores(precision=p, recall=r, f1=f1, support=int(support))
            for label, (p, r, f1, support) in zip(labels, table.T, strict=True)
        },
        confusion=matrix.tolist(),
    )


def spread(repeats: Sequence[tuple[np.ndarray, Vote]]) -> dict[str, Spread]:
    """From each repeat's true labels and vote."""
    figures = [statistics.figures(truth, vote) for truth, vote in repeats]
    columns = {name: [repeat[name] for repeat in figures] for name in statistics.FIGURES}
    return {
        name: Spread(mean=fmean(values), deviation=stdev(values), values=values)
        for name, values in columns.items()
        if np.isfinite(values).all()
    }


def _rate(happened: np.ndarray, groups: np.ndarray, varies: bool = True) -> Rate:
    """What is never done, or always, has no interval: more memes would not change it."""
    trials, interval = statistics.effective_trials(happened, groups), None
    if varies and statistics.effective_size(groups) >= statistics.LEAST_GROUPS:
        interval = statistics.wilson(happened.mean(), trials)
    return Rate(count=happened.sum(), of=len(happened), interval=interval, trials=trials)


def _task_scores(predictions: Predictions, whole: TaskPredictions) -> TaskScores:
    scored, task = predictions.headline(whole), whole.task
    ensemble = _ensemble_score(predictions, scored)
    overlapping = len(scored.rows) < len(whole.rows)
    experts, groups = {}, predictions.groups[scored.rows]
    for name, values in scored.experts.items():
        if (rows := answered(values)).any():
            experts[name] = score(task, scored.truth[rows], Vote(values[rows]), groups[rows])
    compared = predictions.outcomes if task.harmless else ()
    return TaskScores(
        ensemble=ensemble,
        experts=experts,
        weights=scored.weights,
        dropped=scored.dropped,
        automatic=_automation(predictions, scored),
        metric=scored.metric,
        unjudged=scored.not_judged.sum(),
        unjudged_labels={
            x: n for x, n in zip(task.labels, scored.unjudged.sum(0), strict=True) if n
        },
        unseen=ensemble if overlapping else None,
        all_memes=_ensemble_score(predictions, whole) if overlapping else None,
        asked=None if scored.asked is None else scored.asked.mean(),
        operating_points=[_operating_point(predictions, scored, limits) for limits in compared],
        false_alarms=_false_alarms(predictions, scored) if task.harmless else {},
        slices={name: _slices(predictions, scored, name) for name in predictions.slices},
    )


def _ensemble_score(predictions: Predictions, scored: TaskPredictions) -> Scores:
    return score(scored.task, scored.truth, scored.vote, predictions.groups[scored.rows])


def _slices(predictions: Predictions, scored: TaskPredictions, column: str) -> dict[str, Slice]:
    cells = predictions.slices[column]
    parts = {value: scored.where(np.array(cells) == value) for value in sorted(set(cells))}
    return {
        value: Slice(
            scores=_ensemble_score(predictions, part),
            automatic=_automation(predictions, part),
            unjudged=part.not_judged.sum(),
        )
        for value, part in parts.items()
        if len(part.rows)
    }


def _automation(predictions: Predictions, scored: TaskPredictions) -> Automation:
    limits, task = predictions.limits, scored.task
    automatic = ~predictions.outcomes[limits].needs_review[task][scored.rows]
    point = _operating_point(predictions, scored, limits)
    return Automation(
        max_error=limits.max_error,
        share=automatic.mean(),
        error=scored.wrong[automatic].mean() if automatic.any() else None,
        harm_missed=point.harmful_cleared.share,
        outcomes=point if task.harmless else None,
        why_not=point.why_not,
    )


def _operating_point(
    predictions: Predictions, scored: TaskPredictions, limits: ErrorLimits
) -> OperatingPoint:
    task, rows, outcomes = scored.task, scored.rows, predictions.outcomes[limits]
    harmful, harmless = rows[scored.harmful], rows[~scored.harmful]
    automatic = ~outcomes.needs_review[task][rows]
    wrong = outcomes.choices[task][rows] != scored.truth
    return OperatingPoint(
        **dict(_outcomes(predictions, limits, harmful, harmless, outcomes.flagged(task))),
        wrong=_rate(wrong[automatic], predictions.groups[rows[automatic]]),
        why_not=outcomes.why_not[task],
    )


def _outcomes(
    predictions: Predictions,
    limits: ErrorLimits,
    harmful: np.ndarray,
    harmless: np.ndarray,
    flagged: np.ndarray,
) -> Outcomes:
    """`harmful` and `harmless` are rows, and `flagged` is a mask over all the memes."""
    cleared, reviewed = predictions.outcomes[limits].cleared, predictions.outcomes[limits].reviewed
    scored, groups = np.r_[harmful, harmless], predictions.groups
    clears, flags, automates = (x[scored].any() for x in (cleared, flagged, ~reviewed))
    return Outcomes(
        limits=limits,
        harmful_cleared=_rate(cleared[harmful], groups[harmful], clears),
        harmful_flagged=_rate(flagged[harmful], groups[harmful], flags),
        harmful_reviewed=_rate(reviewed[harmful], groups[harmful], automates),
        harmless_cleared=_rate(cleared[harmless], groups[harmless], clears),
        harmless_flagged=_rate(flagged[harmless], groups[harmless], flags),
        harmless_reviewed=_rate(reviewed[harmless], groups[harmless], automates),
    )


def _false_alarms(predictions: Predictions, scored: TaskPredictions) -> dict[str, Rate]:
    """A trained model can learn a topic as harm."""
    places = defaultdict(list)
    for place in np.flatnonzero(~scored.harmful):
        for group in groups_mentioned(predictions.texts[scored.rows[place]]) or ["no group"]:
            places[group].append(place)
    alarm = scored.task.mask(scored.task.harmful)[scored.vote.decided()]
    groups = predictions.groups[scored.rows]
    return {group: _rate(alarm[rows], groups[rows]) for group, rows in sorted(places.items())}
