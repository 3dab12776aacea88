"""Two models on the same memes, and whether their difference could be luck: `compare`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pydantic

from memehub.contracts.task import MISSING, Task
from memehub.contracts.voter import Vote
from memehub.datasets import names
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.benign import with_benign
from memehub.errors import UsageError, count
from memehub.evaluation.evaluator import Evaluator
from memehub.inference.classifier import Classifier
from memehub.model.assembly import assemble
from memehub.model.model import Model
from memehub.model.predictions import held_out
from memehub.progress import progress_bar, tracked
from memehub.registry import config
from memehub.registry.options import Metric, Options
from memehub.scoring import statistics
from memehub.scoring.folds import link
from memehub.scoring.predictions import TaskPredictions
from memehub.scoring.scores import Failure

_Repeats = list[TaskPredictions]  # one for each repeat of a cross-validation
_DRAWS = 2000
_ROUNDING = 1e-6  # of float32, in which the draws are scored


class Pair(NamedTuple):
    """Two models' answers in one test, or in one repeat of a cross-validation."""

    rows: np.ndarray  # places among all the memes
    truth: np.ndarray
    first: Vote
    second: Vote


class Difference(pydantic.BaseModel):
    """Means over the repeats."""

    first: float
    second: float
    difference: float  # second minus first
    # Both are None where there are too few unrelated memes.
    interval: tuple[float, float] | None  # 95%, by a paired bootstrap
    p_value: float | None  # two-sided, by a paired permutation test
    by_repeat: list[float]  # the difference in each


class TaskComparison(pydantic.BaseModel):
    memes: int
    metric: tuple[Metric, Metric]  # what each model's labels were chosen for
    unjudged: tuple[int, int]  # memes that each gave no label, which the scores count as benign
    repeats: int
    labelled_differently: int  # for the two models; these are left out
    figures: dict[str, Difference]
    in_training: int = 0  # of either model; left out, unless no other meme would remain
    held_out: bool = False  # those are in, by the predictions that cross-validation stored


class Comparison(pydantic.BaseModel):
    models: tuple[str, str]  # their ids
    tasks: dict[str, TaskComparison]
    failed: list[Failure] = []


def compare_held_out(
    first: Model, second: Model, given: Options, wanted: Sequence[str]
) -> Comparison:
    """Two models that were trained on the same memes, by what they stored."""
    _require_same_memes(first, second)
    repeats = min(len(first.validations), len(second.validations))

    def answers(model: Model) -> dict[str, _Repeats]:
        chosen = labels.select([task.name for task in model.tasks], wanted)
        tasks = [task for task in with_benign(model.tasks, given.benign) if task.name in chosen]
        run = config.for_inference(given, model.meta.options, tasks, rules=False)
        return _stored(model, tasks, run, repeats)

    ours, theirs = answers(first), answers(second)
    # Both are in the order of their files' digests, and then of their texts.
    groups = _related(first.targets.groups, second.targets.groups)
    tasks = {}
    for name, other in _shared(ours, theirs):
        compared = tasks[name] = _compare(ours[name], theirs[other], groups)
        compared.in_training, compared.held_out = compared.memes, True
    return Comparison(models=(first.id, second.id), tasks=tasks)


def compare(first: Evaluator, second: Evaluator) -> Comparison:
    """On the memes that neither was trained on. If there is none, each as if it were new."""
    places = {meme: row for row, meme in enumerate(second.corpus.items)}
    order = np.array([places.get(meme, MISSING) for meme in first.corpus.items])
    seen = first.in_training | (second.in_training[order] & (order != MISSING))
    models = [evaluator.classifier.model for evaluator in (first, second)]
    repeats = min(len(model.validations) for model in models)

    @cache
    def stored(classifier: Classifier) -> dict[str, _Repeats]:
        return _stored(classifier.model, classifier.tasks, classifier.config, repeats)

    def answers(evaluator: Evaluator, name: str, all_seen: bool) -> _Repeats:
        if all_seen and evaluator.in_training.any():
            return _as_if_new(evaluator, name, stored(evaluator.classifier))
        return [_fresh(evaluator, name)] * (repeats if all_seen else 1)

    groups = _related(first.related(), second.related()[order])
    tasks = {}
    for name, other in _shared(_labelled_tasks(first), _labelled_tasks(second)):
        labelled = first.corpus.targets[name] != MISSING
        all_seen = bool(seen[labelled].all())
        kept = order if all_seen else np.where(seen, MISSING, order)
        theirs = [_renumbered(repeat, kept) for repeat in answers(second, other, all_seen)]
        compared = tasks[name] = _compare(answers(first, name, all_seen), theirs, groups)
        compared.in_training, compared.held_out = int(seen[labelled].sum()), all_seen
    ids = first.classifier.model_id, second.classifier.model_id
    return Comparison(models=ids, tasks=tasks, failed=first.corpus.failed)


def _require_same_memes(first: Model, second: Model) -> None:
    if first.is_trained and np.array_equal(first.signatures.digests, second.signatures.digests):
        return
    ours, theirs = (Counter(model.signatures.digests.tolist()) for model in (first, second))
    raise UsageError(
        f"the models were not trained on the same memes: A on {ours.total():,} and B on "
        f"{theirs.total():,}, with {count((ours & theirs).total(), 'meme')} in common. "
        "Give a labelled DATASET to compare them on."
    )


def _labelled_tasks(evaluator: Evaluator) -> list[str]:
    return [name for name, truth in evaluator.corpus.targets.items() if (truth != MISSING).any()]


def _shared(ours: Iterable[str], theirs: Iterable[str]) -> Iterator[tuple[str, str]]:
    found = [(name, other) for name in ours if (other := labels.column_for(name, theirs))]
    if not found:
        raise UsageError(
            "the two models have no labelled task in common: "
            f"A has {', '.join(ours) or 'none'}, and B has {', '.join(theirs) or 'none'}"
        )
    return iter(found)


def _related(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return link([("A", a), ("B", b)] for a, b in zip(ours.tolist(), theirs.tolist(), strict=True))


def _stored(model: Model, tasks: Sequence[Task], run: Options, repeats: int) -> dict[str, _Repeats]:
    """By task, about the training memes. No expert is loaded or asked."""
    experts = {x.name: x.create("expert", model.meta.learned, run.seed) for x in run.experts}
    found: dict[str, _Repeats] = {}
    for repeat in tracked(range(repeats), "Voting", repeats):
        for scored in map(held_out, assemble(model, tasks, run, experts, repeat).trained()):
            if len(scored.rows):
                found.setdefault(scored.task.name, []).append(scored)
    return found


def _fresh(evaluator: Evaluator, name: str) -> TaskPredictions:
    return next(scored for scored in evaluator.predictions.tasks if scored.task.name == name)


def _renumbered(scored: TaskPredictions, old_rows: np.ndarray) -> TaskPredictions:
    """For another list of memes. `old_rows` has the row of each in this one, or MISSING."""
    rows = np.flatnonzero(np.isin(old_rows, scored.rows))
    return replace(scored.take(np.searchsorted(scored.rows, old_rows[rows])), rows=rows)


def _as_if_new(evaluator: Evaluator, name: str, stored: dict[str, _Repeats]) -> _Repeats:
    """Stored answers for the memes that the model was trained on, and fresh ones for the rest."""
    if name not in stored:  # it learned nothing about this task
        return [_fresh(evaluator, name)] * len(evaluator.classifier.model.validations)
    truth, found = evaluator.corpus.targets[name], []
    for repeat in stored[name]:
        scored = _renumbered(repeat, evaluator.training_rows).where(truth != MISSING)
        # The data set's labels may have been corrected since.
        scored = replace(scored, truth=truth[scored.rows])
        if not evaluator.in_training[truth != MISSING].all():
            scored = _joined(scored, _fresh(evaluator, name).where(~evaluator.in_training))
        found.append(scored)
    return found


def _joined(first: TaskPredictions, second: TaskPredictions) -> TaskPredictions:
    """Without the single experts' answers, which are not compared."""
    probabilities = np.r_[first.vote.probabilities, second.vote.probabilities]
    both = replace(
        first,
        rows=np.r_[first.rows, second.rows],
        truth=np.r_[first.truth, second.truth],
        vote=Vote(probabilities, np.r_[first.vote.decided(), second.vote.decided()]),
        unjudged=np.r_[first.unjudged, second.unjudged],
        experts={},
        asked=None,
    )
    return both.take(np.argsort(both.rows))


def _compare(first: _Repeats, second: _Repeats, groups: np.ndarray) -> TaskComparison:
    task, pairs = first[0].task, []
    columns = _label_order(task, second[0].task)
    as_ours = np.argsort(columns)
    used, differing, our_gaps, their_gaps = np.zeros((4, len(groups)), dtype=bool)
    for ours, theirs in zip(first, second, strict=False):
        both, here, there = np.intersect1d(ours.rows, theirs.rows, return_indices=True)
        same = ours.truth[here] == as_ours[theirs.truth[there]]
        differing[both[~same]] = True
        if same.any():
            ours, theirs = ours.take(here[same]), theirs.take(there[same])
            vote = Vote(theirs.vote.probabilities[:, columns], as_ours[theirs.vote.decided()])
            pairs.append(Pair(ours.rows, ours.truth, ours.vote, vote))
            used[ours.rows] = True
            our_gaps[ours.rows] |= ours.not_judged
            their_gaps[ours.rows] |= theirs.not_judged
    if not pairs:
        raise UsageError(
            f"no meme with the same label for '{task.name}' was held out by both models. Train "
            "them with the same --seed, or give a labelled DATASET that neither was trained on."
        )
    return TaskComparison(
        memes=used.sum(),
        metric=(first[0].metric, second[0].metric),
        unjudged=(our_gaps.sum(), their_gaps.sum()),
        repeats=len(pairs),
        labelled_differently=differing.sum(),
        figures=_differences(pairs, groups),
    )


def _label_order(task: Task, other: Task) -> list[int]:
    """Where each of the task's labels is among the other's."""
    keys, other_keys = (list(map(names.key, x.labels)) for x in (task, other))
    if set(keys) != set(other_keys):
        raise UsageError(
            f"the models have different labels for '{task.name}': "
            f"{', '.join(task.labels)}; and {', '.join(other.labels)}"
        )
    return [other_keys.index(key) for key in keys]


def _differences(pairs: Sequence[Pair], groups: np.ndarray) -> dict[str, Difference]:
    """A group is drawn or swapped in all repeats at once, so repeats never count as more memes."""
    used = np.unique(np.concatenate([pair.rows for pair in pairs]))
    group = np.zeros(len(groups), dtype=np.int64)
    group[used] = np.unique(groups[used], return_inverse=True)[1]
    size = statistics.effective_size(group[used])
    gains, p_values = _tests(pairs, group) if size >= statistics.LEAST_GROUPS else ({}, {})
    firsts = [statistics.figures(pair.truth, pair.first) for pair in pairs]
    seconds = [statistics.figures(pair.truth, pair.second) for pair in pairs]
    found = {}
    for name in statistics.FIGURES:
        before, after = (np.array([x[name] for x in repeats]) for repeats in (firsts, seconds))
        if np.isfinite(after - before).all():
            found[name] = Difference(
                first=before.mean(),
                second=after.mean(),
                difference=(after - before).mean(),
                interval=statistics.percentiles(gains[name], size) if gains else None,
                p_value=p_values.get(name),
                by_repeat=(after - before).tolist(),
            )
    return found


def _tests(
    pairs: Sequence[Pair], group: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """For each figure, the gain in each bootstrap draw, and the p-value."""
    size, random = group.max() + 1, np.random.default_rng(1)
    pooled = list(map(_pooled, pairs))

    def gaps(swapped: np.ndarray) -> np.ndarray:
        by_repeat = [_gap(swapped[:, group[rows]], truth, vote) for rows, truth, vote in pooled]
        return abs(np.mean(by_repeat, axis=0))

    observed = gaps(np.zeros((1, size), dtype=np.float32)) - _ROUNDING
    gains, as_large = [], np.zeros(len(statistics.FIGURES))
    with progress_bar("Comparing", _DRAWS) as advance:
        for times in statistics.bootstrap(size, _DRAWS):
            gains.append(np.mean([_gain(times[:, group[x.rows]], x) for x in pairs], axis=0))
            swapped = random.integers(2, size=times.shape).astype(np.float32)
            as_large += (gaps(swapped) >= observed).sum(axis=1)
            advance(len(times))
    return (
        dict(zip(statistics.FIGURES, np.concatenate(gains, axis=1), strict=True)),
        dict(zip(statistics.FIGURES, ((as_large + 1) / (_DRAWS + 1)).tolist(), strict=True)),
    )


def _gain(times: np.ndarray, pair: Pair) -> np.ndarray:
    before, after = (statistics.weighted(times, pair.truth, x) for x in (pair.first, pair.second))
    return after - before


def _pooled(pair: Pair) -> tuple[np.ndarray, np.ndarray, Vote]:
    """The first model's answers, then the second's. A swap is then only a choice of weights."""
    from scipy.stats import rankdata

    votes = pair.first, pair.second
    # As ranks, since two models' probabilities need not be on one scale.
    ranks = np.concatenate([rankdata(vote.probabilities, axis=0) for vote in votes])
    choices = np.concatenate([vote.decided() for vote in votes])
    return pair.rows, np.tile(pair.truth, 2), Vote(ranks, choices)


def _gap(swapped: np.ndarray, truth: np.ndarray, pooled: Vote) -> np.ndarray:
    second = np.hstack([swapped, 1 - swapped])
    return statistics.weighted(second, truth, pooled) - statistics.weighted(
        1 - second, truth, pooled
    )
