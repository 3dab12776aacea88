"""`evaluate --report`: the limits compared, the plots, and every mistake."""

from __future__ import annotations

import base64
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memehub.contracts.memes import Memes
from memehub.decision.decider import Consultation
from memehub.evaluation.evaluator import Evaluator
from memehub.evaluation.page import Plot, Series, write_page
from memehub.inference.classifier import Classifier
from memehub.registry.options import ErrorLimits
from memehub.scoring import statistics
from memehub.scoring.predictions import Predictions, ReviewOutcomes, TaskPredictions
from memehub.scoring.scores import Evaluation, Scores, TaskScores
from memehub.scoring.scoring import score

_PICTURE_PIXELS = 500_000
_ALL_PIXELS = 200_000_000  # about 20 MB, shared out where there are very many mistakes
_ALL_UNSURE = "Nothing is automatic here: each meme was unsure, or had another reason for review."


class Mistake(NamedTuple):
    task: str
    label: str
    chosen: str | None  # None if it was not judged
    confidence: float
    reviewed: bool  # for any task, unless this one has already flagged the meme


def write_report(path: Path, evaluation: Evaluation, evaluator: Evaluator) -> None:
    corpus, classifier, predictions = evaluator.corpus, evaluator.classifier, evaluator.predictions
    bare = [replace(meme, context="") for meme in corpus.items]
    wordless = Memes(bare, [""] * len(bare), classifier.features)
    pictureless = classifier.explainer.without_pictures(corpus.memes.texts())
    halves = {
        "picture alone": classifier.decider.consult(wordless),
        "text alone": classifier.decider.consult(pictureless),
    }
    tasks = {x.task.name: predictions.headline(x) for x in predictions.tasks}
    with classifier.features.cache.batch():
        ablation = {name: _ablation(evaluator, scored, halves) for name, scored in tasks.items()}
    mistakes = _mistakes(predictions)
    kinds = _by_kind(predictions, mistakes)
    pixels = min(_PICTURE_PIXELS, _ALL_PIXELS // max(len(mistakes), 1))
    write_page(
        path,
        "report.html",
        evaluator,
        evaluation=evaluation,
        predictions=predictions,
        counted=np.concatenate(predictions.harm_by_meme()),
        broken_limits={x: _broken_limits(evaluation, x) for x in predictions.outcomes},
        why_not={limits: _why_not(outcomes) for limits, outcomes in predictions.outcomes.items()},
        ablation=ablation,
        terms={name: _telling_terms(classifier, name) for name in tasks},
        plots={name: _plots(scored, evaluation.tasks[name]) for name, scored in tasks.items()},
        mistakes=mistakes,
        kinds=kinds,
        picture=lambda row: _data_url(corpus.memes[[row]], pixels),
    )


def _broken_limits(evaluation: Evaluation, limits: ErrorLimits) -> list[str]:
    by_task = {}
    for name, task in evaluation.tasks.items():
        points = [point for point in task.operating_points if point.limits == limits]
        by_task[name] = [sentence for point in points for sentence in point.broken.values()]
    return _said_once(by_task)


def _why_not(outcomes: ReviewOutcomes) -> list[str]:
    by_task = {}
    for task, reasons in outcomes.why_not.items():
        unexplained = not reasons and outcomes.needs_review[task].all()
        by_task[task.name] = [_ALL_UNSURE] if unexplained else reasons
    return _said_once(by_task)


def _said_once(by_task: Mapping[str, Iterable[str]]) -> list[str]:
    """Each sentence, after the tasks that it is about if there are several."""
    tasks = defaultdict(list)
    for name, sentences in by_task.items():
        for sentence in sentences:
            tasks[sentence].append(name)
    if len(by_task) == 1:
        return list(tasks)
    return [f"{', '.join(names)}: {sentence}" for sentence, names in tasks.items()]


def _ablation(
    evaluator: Evaluator, scored: TaskPredictions, halves: dict[str, Consultation]
) -> dict[str, Scores]:
    task, groups = scored.task, evaluator.predictions.groups[scored.rows]
    ensemble = next(x for x in evaluator.classifier.decider.ensembles if x.task == task)
    found = {}
    for half, consultation in halves.items():
        given = consultation.opinions(ensemble, costly=False).probabilities
        outcome = ensemble.decide(given, len(consultation.memes))
        if outcome.judged[scored.rows].any():
            found[half] = score(task, scored.truth, outcome.vote.take(scored.rows), groups)
    return found


def _telling_terms(classifier: Classifier, task: str) -> dict[str, list[str]]:
    return {
        f"{label} ({name})": words
        for name, expert in classifier.experts.items()
        for known in expert.tasks
        if known.name == task
        for label, words in expert.telling_terms(known).items()
        if words
    }


def _mistakes(predictions: Predictions) -> dict[int, list[Mistake]]:
    """By the meme's row."""
    found, outcomes = defaultdict(list), predictions.outcomes[predictions.limits]
    for scored in map(predictions.headline, predictions.tasks):
        task, not_judged = scored.task, scored.not_judged
        chosen, confidence = scored.vote.decided(), scored.vote.confidence()
        reviewed = outcomes.reviewed & ~outcomes.flagged(task)
        for at in np.flatnonzero(scored.wrong):
            row, label = int(scored.rows[at]), task.labels[scored.truth[at]]
            said = None if not_judged[at] else task.labels[chosen[at]]
            found[row].append(Mistake(task.name, label, said, confidence[at], reviewed[row]))
    return found


def _by_kind(predictions: Predictions, mistakes: dict[int, list[Mistake]]) -> dict[str, list[int]]:
    """Each meme once, the surest first. The first two kinds are those of the table of limits."""
    outcomes = predictions.outcomes[predictions.limits]
    harmful, harmless = predictions.harm_by_meme()
    alarms = np.zeros(len(predictions.ids), dtype=bool)
    for scored in predictions.tasks:
        alarms[scored.rows] |= scored.task.mask(scored.task.harmful)[scored.vote.decided()]
    kinds = {
        "Missed harm": harmful[outcomes.cleared[harmful]],
        "Wrong accusations": harmless[outcomes.flagged()[harmless]],
        "Harm that only review would catch": harmful[~alarms[harmful]],
        "False alarms, sent to review": harmless[alarms[harmless]],
        "Wrong label": list(mistakes),
    }
    found, shown = {}, set[int]()
    for kind, rows in kinds.items():
        if new := set(map(int, rows)) - shown:
            sureness = {x: max((y.confidence for y in mistakes[x]), default=0) for x in sorted(new)}
            found[kind] = sorted(sureness, key=lambda row: -sureness[row])
            shown |= new
    return found


def _data_url(meme: Memes, pixels: int) -> str:
    image = meme.images()[0]
    if (scale := (pixels / image.width / image.height) ** 0.5) < 1:
        image.thumbnail((max(image.width * scale, 1), max(image.height * scale, 1)))
    image.save(stream := io.BytesIO(), "JPEG", quality=65)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"


def _plots(scored: TaskPredictions, scores: TaskScores) -> list[Plot]:
    plots = [_coverage(scored, scores), _calibration(scored, scores)]
    if scores.ensemble.average_precision is not None:
        plots.insert(0, _precision_recall(scored, scores.ensemble.average_precision))
    return plots


def _precision_recall(scored: TaskPredictions, average: float) -> Plot:
    harm, share = scored.task.harm(scored.vote.probabilities), scored.harmful.mean()
    _, sizes, precision = statistics.error_curve(harm, scored.harmful)
    recall = sizes * precision / scored.harmful.sum()
    series = [
        Series("memes taken by falling harm", "curve", recall, precision),
        Series("random order", "reference", [0, 1], [share, share]),
    ]
    caption = (
        f"Average precision is {average:.3f}, where {share:.1%} of the memes are harmful. "
        "With rarer harm, precision is lower."
    )
    up = "share that is harmful (precision)"
    return Plot("Precision and recall", "harm found (recall)", up, series, caption)


def _coverage(scored: TaskPredictions, scores: TaskScores) -> Plot:
    automatic = scores.automatic
    _, sizes, rates = statistics.error_curve(scored.vote.confidence(), scored.wrong)
    series = [
        Series("memes taken by falling confidence", "curve", sizes / len(scored.rows), rates),
        Series("accepted error", "reference", [0, 1], [automatic.max_error] * 2),
    ]
    caption = "No decision is automatic."
    if automatic.error is not None:
        series.append(Series("automatic decisions", "mark", [automatic.share], [automatic.error]))
        caption = (
            f"{automatic.describe()[0]} The mark can lie off the curve, since more than "
            "confidence decides what is automatic."
        )
    return Plot("Coverage and error", "memes decided", "share wrong", series, caption)


def _calibration(scored: TaskPredictions, scores: TaskScores) -> Plot:
    probabilities = scored.vote.probabilities
    right = probabilities.argmax(axis=1) == scored.truth
    _, claimed, held = statistics.calibration_bins(probabilities.max(axis=1), right).T
    series = [
        Series("each tenth of probability", "dots", claimed, held),
        Series("perfect", "reference", [0, 1], [0, 1]),
    ]
    gap = scores.ensemble.calibration_error
    caption = f"The gap from the dashed line, averaged over memes, is {gap:.3f}."
    return Plot("Calibration", "probability of the likeliest label", "share right", series, caption)
