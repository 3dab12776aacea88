"""The cycle of a review: from the decisions so far to a ranking, and to the meme offered next."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from math import inf
from typing import NamedTuple

import numpy as np

from memehub.contracts.answer import Answer
from memehub.contracts.decision import Decision
from memehub.contracts.expert import Expert
from memehub.contracts.memes import Memes
from memehub.contracts.task import MISSING, Targets, Task
from memehub.errors import describe
from memehub.inference.classifier import Classifier
from memehub.inference.rows import Row
from memehub.learning.remaining import HarmCurve, Labels, Remaining
from memehub.media.meme import Meme
from memehub.progress import notice
from memehub.registry import components
from memehub.registry.downloads import prepare
from memehub.registry.options import ComponentSpec
from memehub.runtime.install import install_hint

ByTask = dict[str, np.ndarray]  # a row per meme and a column per label

SPOT_CHECK_EVERY = 10
_LIKELY = 0.5
_UNJUDGED = 0.35  # after likely harm, and before nearly all of the rest
# Untrained scores are made slow to accuse, for 10% harm. An order does better by the odds of 30%.
_BOLDER = (0.3 / 0.7) / (0.1 / 0.9)
_UNTRAINED_WEIGHT = 0.2  # with no training, a score overstates how well it knows memes


class Entry(NamedTuple):
    meme: Meme  # with any correction of its text
    row: Row  # from the classifier, before the rules
    embedding: np.ndarray  # of its picture


class Learner:
    """It asks every `continuous` expert, and takes the mean of their answers.

    It is given the whole state each time, so an undo, a correction or an erasure is nothing
    special. One thread at a time may use it.
    """

    def __init__(self, classifier: Classifier) -> None:
        self._classifier, self.tasks = classifier, classifier.tasks
        config = classifier.config
        specs = {spec.name: spec for spec in config.experts}
        for provider in components.providers("expert"):
            cls = provider.cls
            if not (cls.opt_in or cls.costly) and _takes_part(cls) and not cls.unavailable():
                specs.setdefault(cls.name, ComponentSpec(name=cls.name))
        chosen = [x for x in specs.values() if _takes_part(components.find("expert", x.name).cls)]
        run = config.changed(experts=tuple(chosen), rules=())
        experts = prepare(run, self.tasks, reader=False, encoder=True).experts.values()
        self.experts = [expert for expert in experts if expert.continuous]
        self._topic_experts = [expert for expert in experts if not expert.continuous]
        if not self.experts:
            notice(f"Decisions will not change the order. For that, run: {install_hint('cpu')}")
        self._failed: set[str] = set()
        self._answers: dict[str, tuple[list[str], ByTask]] = {}  # each expert's last, with its keys
        self._held_out: dict[str, dict[str, np.ndarray]] | None = None
        self._keys: list[str] = []
        self._rows: list[Row] = []

    def learn(self, entries: Mapping[str, Entry], labels: Labels) -> Ranking:
        """`entries` has every meme, decided or not. Labels of other memes are ignored."""
        if not entries:
            return Ranking.empty(self.tasks)
        rows = [entry.row for entry in entries.values()]
        if list(entries) != self._keys or any(map(_differ, rows, self._rows)):
            self._read(entries)
        labels = {key: given for key, given in labels.items() if key in entries and given}
        targets = Targets({task.name: self._column(task, labels) for task in self.tasks})
        start = {task.name: self._start(task, targets) for task in self.tasks}
        probabilities = self._rescore(targets, start) if labels else start
        found = [np.isin(targets[x.name], np.flatnonzero(x.mask(x.harmful))) for x in self.tasks]
        is_harmful = np.any(found, axis=0).tolist()
        harmful = {key: is_harmful[self._places[key]] for key in labels}
        return Ranking(self.tasks, self._keys, probabilities, harmful)

    def _read(self, entries: Mapping[str, Entry]) -> None:
        self._keys = list(entries)
        self._places = {key: place for place, key in enumerate(self._keys)}
        self._rows = [entry.row for entry in entries.values()]
        memes, features = [entry.meme for entry in entries.values()], self._classifier.features
        pictures = np.array([entry.embedding for entry in entries.values()], dtype=np.float32)
        self._memes = Memes(memes, [row.lettering for row in self._rows], features, pictures)
        # Topic goes by the picture, since embedding every text would cost more than it adds.
        self._wordless = Memes(memes, [""] * len(memes), features, pictures)
        self._topics: ByTask | None = None
        trained = self._classifier.model.is_trained
        self._held_out = self._held_out or _held_out_votes(self._classifier)
        digests = self._memes.digests()
        self._starts = {}
        for task in self.tasks:
            votes = self._held_out[task.name]
            held_out = {row: votes[digest] for row, digest in enumerate(digests) if digest in votes}
            decisions = [row.tasks[task.name] for row in self._rows]
            self._starts[task.name] = _Start(task, decisions, trained, held_out)

    def _column(self, task: Task, labels: Labels) -> np.ndarray:
        column = np.full(len(self._keys), MISSING)
        for key, given in labels.items():
            if given.get(task.name) in task.labels:
                column[self._places[key]] = task.labels.index(given[task.name])
        return column

    def _start(self, task: Task, targets: Targets) -> np.ndarray:
        start = self._starts[task.name]
        given = {task.labels[index] for index in np.unique(targets.labelled(task)[1])}
        without_examples = start.without_examples - given
        if without_examples and self._topics is None:
            asked = [
                self._ask(expert, partial(expert.predict_proba, self._wordless))
                for expert in self._topic_experts
            ]
            self._topics = next(filter(None, asked), {})
        return start.probabilities((self._topics or {}).get(task.name), without_examples)

    def _rescore(self, targets: Targets, start: ByTask) -> ByTask:
        answers = []
        for expert in self.experts:
            if answer := self._ask(expert, partial(expert.rescore, self._memes, targets, start)):
                answers.append(self._with_last_answers(expert.name, answer))
        combined = {}
        for name, before in start.items():
            stacked = np.reshape([answer[name] for answer in answers], (-1, *before.shape))
            voters = np.isfinite(stacked).sum(axis=0)
            mean = np.nansum(stacked, axis=0) / voters.clip(min=1)
            combined[name] = np.where(voters > 0, mean, before)
        return combined

    def _with_last_answers(self, expert: str, answer: ByTask) -> ByTask:
        """Fill the gaps for decided memes with what the expert said before they were decided.

        The estimate of harm remaining has to compare like scores on both sides.
        """
        keys, last = self._answers.get(expert, ([], {}))
        if any(np.isnan(values).any() for values in answer.values()):
            old = np.flatnonzero([key in self._places for key in keys])
            new = np.array([self._places[keys[place]] for place in old], dtype=int)
            for name, values in last.items():
                gaps = np.isnan(answer[name][new, 0])
                answer[name][new[gaps]] = values[old[gaps]]
        self._answers[expert] = self._keys, answer
        return answer

    def _ask(self, expert: Expert, ask: Callable[[], Mapping[str, np.ndarray]]) -> ByTask | None:
        try:
            return Answer.checked(ask(), self.tasks, len(self._keys))
        except Exception as error:
            if expert.name not in self._failed:
                self._failed.add(expert.name)
                notice(f"The order goes without {expert.name} while it fails: {describe(error)}")
            return None


def _takes_part(cls: type[Expert]) -> bool:
    return cls.continuous or (cls.topic_only and not cls.needs_training)


def _differ(row: Row, other: Row) -> bool:
    return row is not other and row != other


class Ranking:
    """It never changes, so any thread may read it."""

    def __init__(
        self,
        tasks: Sequence[Task],
        keys: Sequence[str],
        probabilities: Mapping[str, np.ndarray],
        harmful: Mapping[str, bool],
    ) -> None:
        """`harmful` has the decided memes, whose `probabilities` must not draw on their labels."""
        self.decisions = len(harmful)
        self._harmful = harmful
        self._finds_harm = any(task.harmless for task in tasks)
        if self._finds_harm:
            harmless = [1 - task.harm(probabilities[task.name]) for task in tasks if task.harmless]
            urgency = 1 - np.prod(harmless, axis=0)
        else:
            urgency = np.sum([1 - probabilities[task.name].max(axis=1) for task in tasks], axis=0)
        self._urgency: dict[str, float] = dict(zip(keys, urgency.tolist(), strict=True))

    @classmethod
    def empty(cls, tasks: Sequence[Task]) -> Ranking:
        return cls(tasks, [], {task.name: np.empty((0, len(task.labels))) for task in tasks}, {})

    def harm(self, key: str) -> float | None:
        """For order only. It draws on topic and is not calibrated, so it labels nothing."""
        return self._urgency.get(key) if self._finds_harm else None

    def most_urgent(self, candidates: Sequence[str]) -> list[str]:
        """The likeliest harm, with any ties. With no benign label, the most doubtful meme."""
        urgencies = [self._urgency.get(key, -inf) for key in candidates]
        highest = max(urgencies)
        return [key for key, x in zip(candidates, urgencies, strict=True) if x == highest]

    def remaining(self, undecided: Collection[str], unread: int = 0) -> Remaining | None:
        """The harmful memes among `undecided`, and among `unread` more that have no key yet."""
        if not self._finds_harm:
            return None
        # A meme with one harmful label is found already, even if another task is still open.
        open_keys = [key for key in undecided if not self._harmful.get(key)]
        scores = [self._urgency[key] for key in open_keys if key in self._urgency]
        return self._curve.count(np.array(scores), unread + len(open_keys) - len(scores))

    @cached_property
    def _curve(self) -> HarmCurve:
        return HarmCurve(
            np.array(list(self._urgency.values())),
            np.array([self._urgency[key] for key in self._harmful]),
            np.array(list(self._harmful.values()), dtype=bool),
        )


class Offer(NamedTuple):
    key: str
    chance: float | None = None  # of a spot check: 1 in the candidates that it was drawn from

    @property
    def spot_check(self) -> bool:
        return self.chance is not None


class Queue:
    """The most urgent meme, or on one turn in ten a spot check.

    Spot checks walk one random order of all memes, which the seed and the keys fix. So nothing
    need be stored, and a reload or an undo does not draw again.
    """

    def __init__(self, seed: str | int) -> None:
        self._seed = str(seed)

    def next(self, ranking: Ranking, candidates: Sequence[str], turn: int) -> Offer:
        """`turn` is the number of memes decided or skipped so far."""
        block, place = divmod(turn, SPOT_CHECK_EVERY)
        if place == _random(self._seed, "turn", str(block)) % SPOT_CHECK_EVERY:
            return Offer(min(candidates, key=self._place), 1 / len(candidates))
        # Ties have an order of their own, or they would use up the front of the walk.
        tied = ranking.most_urgent(candidates)
        return Offer(min(tied, key=lambda key: _random(self._seed, "tie", key)))

    def fair_sample(self, decided: Collection[str], undecided: Collection[str]) -> set[str]:
        """The decided memes that the walk has passed, which are a random sample of all.

        Spot checks alone are not: they come from what the queue has left, which lacks the
        harmless memes that look harmful.
        """
        reached = min(map(self._place, undecided), default=inf)
        return {key for key in decided if self._place(key) < reached}

    def _place(self, key: str) -> int:
        return _random(self._seed, "walk", key)


@lru_cache(maxsize=2**18)
def _random(*names: str) -> int:
    return int.from_bytes(hashlib.sha256(ascii(names).encode()).digest()[:8])


class _Start:
    """For one task: the model's scores, and topic for labels that have no examples."""

    def __init__(
        self,
        task: Task,
        decisions: Sequence[Decision],
        trained: bool,
        held_out: Mapping[int, np.ndarray],
    ) -> None:
        """`held_out` replaces the probabilities in some rows."""
        self._task, self._trained = task, trained
        shape = len(decisions), len(task.labels)
        given = [[d.probabilities.get(label, 0.0) for label in task.labels] for d in decisions]
        self._given = np.reshape(given, shape)
        # A trained model has had examples of the labels that it judges.
        known = set(task.harmful) if trained else set()
        for decision in decisions:
            known.difference_update(decision.unjudged)
        self.without_examples = set(task.harmful) - known
        if task.harmless and not trained:
            self._given[:, task.mask(task.harmful)] *= _BOLDER
            self._given /= self._given.sum(axis=1, keepdims=True).clip(min=1)
        if task.harmless:
            unjudged = np.array([decision.harm is None for decision in decisions], dtype=bool)
            self._given[unjudged] = _UNJUDGED / len(task.harmful)
        for row, probabilities in held_out.items():
            self._given[row] = probabilities

    def probabilities(self, topic: np.ndarray | None, labels: Collection[str]) -> np.ndarray:
        """`topic` brings forward candidates for `labels`, though never past likely harm."""
        task = self._task
        if not task.harmless:
            return self._given if self._trained else _towards_even(self._given)
        harmful, benign = task.mask(task.harmful), task.mask(task.harmless)
        start = self._given * harmful
        if topic is not None and labels:
            room = (_LIKELY - start.sum(axis=1, keepdims=True)).clip(min=0)
            start[:, task.mask(labels)] += room / 2 * _nearness(task, topic, labels)
        if not self._trained:
            start *= _UNTRAINED_WEIGHT
        shares = self._given[:, benign] + 1e-9
        left = (1 - start.sum(axis=1, keepdims=True)).clip(min=0)
        start[:, benign] = left * shares / shares.sum(axis=1, keepdims=True)
        return start


def _held_out_votes(classifier: Classifier) -> dict[str, dict[str, np.ndarray]]:
    """By task and digest, what the model's training memes got from experts fitted without them.

    A model knows the labels that it learned. Its own scores for decided memes would make it seem
    perfect, and so understate the harm that is left.
    """
    model = classifier.model
    digests = [digest.decode() for digest in model.signatures.digests.tolist()]
    votes: dict[str, dict[str, np.ndarray]] = {task.name: {} for task in classifier.tasks}
    for ensemble in classifier.decider.ensembles if digests else ():
        task, experts = ensemble.task, [x for x in ensemble.experts if x in model.experts]
        if held_out := model.held_out(task, experts):
            outcome = ensemble.decide(held_out.probabilities, len(digests))
            judged = np.flatnonzero(outcome.judged)
            votes[task.name] = {digests[row]: outcome.vote.probabilities[row] for row in judged}
    return votes


def _nearness(task: Task, topic: np.ndarray, labels: Collection[str]) -> np.ndarray:
    """From 0 to 1 by rank, since only a topic's order means anything. No row sums to over 1."""
    from scipy.stats import rankdata

    benign = topic[:, task.mask(task.harmless)].sum(axis=1, keepdims=True)
    odds = np.nan_to_num(topic[:, task.mask(labels)] / (benign + 1e-12))
    nearness = (rankdata(odds, axis=0) / len(odds)) ** 3
    return nearness * nearness.max(axis=1, keepdims=True) / nearness.sum(axis=1, keepdims=True)


def _towards_even(probabilities: np.ndarray) -> np.ndarray:
    given = probabilities + 1e-9
    given /= given.sum(axis=1, keepdims=True)
    return _UNTRAINED_WEIGHT * given + (1 - _UNTRAINED_WEIGHT) / given.shape[1]
