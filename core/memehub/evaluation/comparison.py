"""Two models on the same memes. These classes are the shape of `compare --json`."""

from __future__ import annotations

import numpy as np
import pydantic

from memehub.contracts.probabilities import macro_f1
from memehub.contracts.voter import Vote
from memehub.datasets import names
from memehub.datasets.labelling import labels
from memehub.errors import UsageError
from memehub.evaluation.evaluator import Evaluator
from memehub.scoring import intervals
from memehub.scoring.predictions import TaskPredictions
from memehub.scoring.scores import Failure
from memehub.scoring.statistics import auroc, effective_size

_DRAWS = 2000


class Difference(pydantic.BaseModel):
    first: float
    second: float
    difference: float  # second minus first
    # Both are None where there are too few unrelated memes.
    interval: tuple[float, float] | None  # 95%, by a paired bootstrap
    p_value: float | None  # two-sided, by a paired permutation test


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
    size = effective_size(groups)
    observed = intervals.resample(truth, [first, second], groups, 0)
    drawn = intervals.resample(truth, [first, second], groups, _DRAWS)
    p_values, found = _p_values(truth, first, second, groups), {}
    for name in intervals.FIGURES:
        before, after = (float(own[name][0]) for own in observed)
        if not np.isfinite(after - before):
            continue
        interval = p_value = None
        if size >= intervals.LEAST_GROUPS:
            gains = drawn[1][name] - drawn[0][name]
            interval, p_value = intervals.percentiles(gains, size), p_values[name]
        found[name] = Difference(
            first=before,
            second=after,
            difference=after - before,
            interval=interval,
            p_value=p_value,
        )
    return found


def _p_values(truth: np.ndarray, first: Vote, second: Vote, groups: np.ndarray) -> dict[str, float]:
    """How often swapping the models' answers, group by group, gives as large a difference."""
    from scipy.stats import rankdata

    group, random = np.unique(groups, return_inverse=True)[1], np.random.default_rng(0)
    chosen = np.stack([first.decided(), second.decided()])
    # As ranks, since two models' probabilities need not be on one scale.
    ranks = rankdata(np.stack([first.probabilities, second.probabilities]), axis=1)
    memes, present = np.arange(len(truth)), np.unique(truth)

    def figures(model: np.ndarray) -> np.ndarray:
        said, scores = chosen[model, memes], ranks[model, memes]
        areas = [auroc(truth == label, scores[:, label]) or 0 for label in present]
        return np.array([(said == truth).mean(), macro_f1(truth, said), np.mean(areas)])

    def gaps(swapped: np.ndarray) -> np.ndarray:
        return abs(figures(swapped) - figures(1 - swapped))

    observed = gaps(np.zeros(len(truth), dtype=int)) - 1e-12
    swaps = (random.integers(2, size=group.max() + 1)[group] for _ in range(_DRAWS))
    as_large = np.sum([gaps(own) >= observed for own in swaps], axis=0)
    return dict(zip(intervals.FIGURES, ((as_large + 1) / (_DRAWS + 1)).tolist(), strict=True))
