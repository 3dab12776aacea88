"""Two models on the same memes. These classes are the shape of `compare --json`."""

from __future__ import annotations

import numpy as np
import pydantic

from memehub.contracts.voter import Vote
from memehub.datasets import labels, names
from memehub.errors import UsageError
from memehub.evaluation.evaluator import Evaluator
from memehub.model import intervals
from memehub.model.predictions import TaskPredictions
from memehub.model.scores import Failure
from memehub.model.statistics import effective_size

_DRAWS = 2000


class Difference(pydantic.BaseModel):
    first: float
    second: float
    difference: float  # second minus first
    # From one paired bootstrap over groups. None where there are too few unrelated memes.
    interval: tuple[float, float] | None  # 95%
    p_value: float | None  # two-sided


class TaskComparison(pydantic.BaseModel):
    memes: int
    in_training: int  # of either model
    includes_training: bool  # those are left out, unless no other meme would remain
    figures: dict[str, Difference]


class Comparison(pydantic.BaseModel):
    models: tuple[str, str]  # their ids
    tasks: dict[str, TaskComparison]
    failed: list[Failure]


def compare(first: Evaluator, second: Evaluator) -> Comparison:
    theirs = {own.task.name: own for own in second.predictions.tasks}
    tasks = {}
    for ours in first.predictions.tasks:
        if name := labels.column_for(ours.task.name, theirs):
            tasks[ours.task.name] = _compare_task(first, ours, second, theirs[name])
    if not tasks:
        raise UsageError("the two models have no task in common that the data set labels")
    models = first.classifier.model_id, second.classifier.model_id
    return Comparison(models=models, tasks=tasks, failed=first.corpus.failed)


def _compare_task(
    first: Evaluator, ours: TaskPredictions, second: Evaluator, theirs: TaskPredictions
) -> TaskComparison:
    keys, other_keys = (list(map(names.key, own.task.labels)) for own in (ours, theirs))
    if set(keys) != set(other_keys):
        raise UsageError(
            f"the models have different labels for '{ours.task.name}': "
            f"{', '.join(ours.task.labels)}; and {', '.join(theirs.task.labels)}"
        )
    places = {second.corpus.items[row]: place for place, row in enumerate(theirs.rows)}
    pairs = [
        (place, places[meme])
        for place, row in enumerate(ours.rows)
        if (meme := first.corpus.items[row]) in places
    ]
    left, right = np.transpose(pairs)
    seen = first.predictions.in_training[ours.rows[left]]
    seen |= second.predictions.in_training[theirs.rows[right]]
    if not seen.all():
        left, right = left[~seen], right[~seen]
    columns = [other_keys.index(key) for key in keys]
    other = theirs.vote.take(right)
    reordered = Vote(other.probabilities[:, columns], np.argsort(columns)[other.decided()])
    return TaskComparison(
        memes=len(left),
        in_training=int(seen.sum()),
        includes_training=bool(seen.all()),
        figures=differences(ours.truth[left], ours.vote.take(left), reordered, ours.groups[left]),
    )


def differences(
    truth: np.ndarray, first: Vote, second: Vote, groups: np.ndarray
) -> dict[str, Difference]:
    from scipy.special import ndtr, ndtri

    size = effective_size(groups)
    observed = intervals.resample(truth, [first, second], groups, 0)
    drawn = intervals.resample(truth, [first, second], groups, _DRAWS)
    found = {}
    for name in intervals.FIGURES:
        before, after = (float(own[name][0]) for own in observed)
        if not np.isfinite(after - before):
            continue
        interval = p_value = None
        if size >= intervals.LEAST_GROUPS:
            gains = drawn[1][name] - drawn[0][name]
            gains = gains[np.isfinite(gains)]
            interval = intervals.percentiles(gains, size)
            # The level at which that interval would just reach 0.
            tail = (min((gains <= 0).sum(), (gains >= 0).sum()) + 1) / (len(gains) + 1)
            p_value = min(2 * float(ndtr(ndtri(tail) / intervals.small_sample_factor(size))), 1)
        found[name] = Difference(
            first=before,
            second=after,
            difference=after - before,
            interval=interval,
            p_value=p_value,
        )
    return found
