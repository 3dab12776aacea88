"""Two models on the same memes. These classes are the shape of `compare --json`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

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
from memehub.model.assembly import trained_ensembles
from memehub.model.model import Model
from memehub.model.predictions import held_out
from memehub.progress import tracked
from memehub.registry import config
from memehub.registry.options import Options
from memehub.registry.specs import Metric
from memehub.scoring.folds import link
from memehub.scoring.paired import Difference, Pair, differences
from memehub.scoring.predictions import TaskPredictions
from memehub.scoring.scores import Failure

_Repeats = list[TaskPredictions]  # one for each repeat of a cross-validation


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
        run = config.for_inference(given, model.meta, tasks, rules=False)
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


def _stored(
    model: Model, tasks: Sequence[Task], run: config.RunConfig, repeats: int
) -> dict[str, _Repeats]:
    """By task, about the training memes. No expert is loaded or asked."""
    experts = {x.name: x.create("expert", model.meta.learned, run.seed) for x in run.experts}
    found: dict[str, _Repeats] = {}
    for repeat in tracked(range(repeats), "Voting", repeats):
        for scored in map(held_out, trained_ensembles(model, tasks, run, experts, repeat)):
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
        figures=differences(pairs, groups),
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
