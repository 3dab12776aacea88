"""Train each expert over the same folds, and score them and their ensemble."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from memehub import registry
from memehub.contracts.component import fingerprint
from memehub.contracts.expert import Expert, Fold, probabilities
from memehub.contracts.memes import Memes
from memehub.contracts.task import Targets, Task
from memehub.data.cache import cache_folder
from memehub.data.dataset import Dataset
from memehub.data.options import DataOptions
from memehub.ensemble import choices, labels, options, policy
from memehub.ensemble.choices import Choice
from memehub.ensemble.corpus import Corpus, gather
from memehub.ensemble.folds import make_folds, make_split
from memehub.ensemble.likeness import Signatures, main_script
from memehub.ensemble.model import MAX_ERROR, Meta, Model
from memehub.ensemble.options import TrainOptions, UseOptions
from memehub.errors import ComponentError, MissingComponentError, UsageError, blaming, count
from memehub.features import Features
from memehub.hardware import best_device
from memehub.progress import notice
from memehub.remedies import install_hint
from memehub.reports.metrics import Evaluation

_SEED = 42
_FOLDS = 5
_ZERO_SHOT = "clip_zeroshot"


class Training:
    """A run, checked as it is set up, so that a slip is refused before any work."""

    def __init__(
        self,
        datasets: Sequence[Dataset],
        data: DataOptions,
        given: TrainOptions,
        tasks: Sequence[Task] = (),
    ) -> None:
        self._datasets, self._mapping, self._given = datasets, data.mapping, given
        self._recipe = options.recipe(given["recipe"]) if "recipe" in given else TrainOptions()
        self._plan = plan = options.override(self._recipe, given)
        self._seed = plan.get("seed", _SEED)
        self.tasks = list(tasks) or policy.described(
            labels.find_tasks(datasets, data.tasks, labels.Renaming(data.mapping)),
            plan.get("policy"),
        )
        self._reader, self._encoder = choices.choose_reader(plan), choices.choose_encoder(plan)
        self._voter = choices.choose_voter(plan)
        self._voter.create("voter", self.tasks[0])
        self.features = choices.open_features(self._reader, self._encoder, given)

    @cached_property
    def corpus(self) -> Corpus:
        # Embeddings find more near-duplicates, but experts that read only text need no encoder.
        embed = not any(
            p.unavailable() for p in registry.providers("encoder") if p.name == self._encoder.name
        )
        rename = labels.Renaming(self._mapping)
        return gather(self._datasets, self.tasks, rename, self.features, embed)

    def run(self, *, quick: bool = False) -> Model:
        """`quick` leaves costly experts out even with a GPU, unless they are named."""
        plan, seed = self._plan, self._seed
        names = self._given.get("experts") or usable_experts(self._recipe.get("experts"), quick)
        experts = {name: _create(name, self.tasks, seed, plan) for name in names}
        choices.check_names(self._given, list(experts), [self._reader, self._encoder, self._voter])

        corpus = self.corpus
        rows = np.arange(len(corpus.memes))
        kept_back = rows[:0]
        if "holdout" in plan:
            rows, kept_back = _enough(make_split(corpus.targets, plan["holdout"], seed))[0]
        memes, targets = corpus.memes[rows], corpus.targets.take(rows)
        if "validation" in plan:
            folds = _enough(make_split(targets, plan["validation"], seed))
            method = f"one split with {plan['validation']:.0%} held out"
        else:
            folds = _enough(make_folds(targets, plan.get("folds", _FOLDS), seed))
            method = count(len(folds), "fold")
        _report_small_labels(self.tasks, targets, max(len(folds), _FOLDS))

        held_out = {}
        parts = [*map(_record, experts.values()), self._encoder]
        workspace = _workspace(memes, targets, folds, seed, parts)
        for name, expert in list(experts.items()):
            expert.workspace = workspace / name
            try:
                held_out[name] = _cross_fit(expert, memes, targets, folds)
            except ComponentError as error:
                if plan.get("experts") or len(experts) == 1:
                    raise
                notice(f"Going on without {name}, since {error}")
                del experts[name]
            expert.workspace = None
        signatures = corpus.signatures.take(rows)
        meta = self._meta(experts.values(), memes, method)
        meta.nearness = signatures.usual_nearness(targets.groups) if signatures.embedded else None
        model = Model(meta, targets, held_out, signatures, experts)
        _score(model, corpus.memes[kept_back], corpus.targets.take(kept_back))
        meta.scores.failed = corpus.failed
        shutil.rmtree(workspace, ignore_errors=True)
        return model

    def _meta(self, experts: Iterable[Expert], memes: Memes, method: str) -> Meta:
        features, reader = self.features, self._reader
        has_reader = "reader" in features.fingerprints or reader.settings or "reader" in self._plan
        scripts = Counter(filter(None, map(main_script, memes.texts())))
        return Meta(
            memehub=version("memehub"),
            tasks=self.tasks,
            experts=list(map(_record, experts)),
            voter=self._voter,
            reader=_used(reader, "reader", features) if has_reader else None,
            encoder=_used(self._encoder, "encoder", features),
            seed=self._seed,
            memes=len(memes),
            validation=method,
            max_error=self._plan.get("max_error", MAX_ERROR),
            scripts=sorted(name for name, times in scripts.items() if 100 * times >= len(memes)),
            mapping=dict(self._mapping),
        )


def untrained(tasks: Sequence[Task], given: UseOptions) -> Model:
    """A model that has only a policy's words to go by."""
    expert = _create(_ZERO_SHOT, tasks, _SEED, given)
    meta = Meta(
        memehub=version("memehub"),
        tasks=list(tasks),
        experts=[_record(expert)],
        voter=Choice(name="average"),
        reader=None,
        encoder=choices.choose_encoder(given),
        seed=_SEED,
        memes=0,
        validation="none",
    )
    targets = Targets({task.name: np.empty(0) for task in tasks})
    return Model(
        meta, targets, {_ZERO_SHOT: expert.unpredicted(0)}, Signatures.none(), {_ZERO_SHOT: expert}
    )


def usable_experts(from_recipe: Sequence[str] | None, quick: bool = False) -> list[str]:
    """The experts to train when the user names none."""
    usable = []
    for name in from_recipe or registry.names("expert"):
        if sum(provider.name == name for provider in registry.providers("expert")) > 1:
            registry.find("expert", name)  # raises: picking either would be a guess
        try:
            provider = registry.find("expert", name)
        except MissingComponentError as error:
            notice(f"Going on without {name}: {str(error).splitlines()[0]}")
            continue
        if provider.cls.costly and quick:
            continue
        if provider.cls.costly and not from_recipe and not _has_gpu():
            notice(
                f"Left out {name}, which is slow without a GPU. To train it, name it in --experts."
            )
        else:
            usable.append(name)
    if not usable:
        raise MissingComponentError(f"no usable expert is installed. Run: {install_hint('cpu')}")
    return usable


def _has_gpu() -> bool:
    return find_spec("torch") is not None and best_device() != "cpu"


def _create(name: str, tasks: Sequence[Task], seed: int, plan: UseOptions) -> Expert:
    settings = choices.anchored(dict(plan.get("settings", {}).get(name, {})))
    with blaming("expert", name):
        return registry.find("expert", name).cls(tasks, seed, **settings)


def _workspace(
    memes: Memes, targets: Targets, folds: Sequence[Fold], seed: int, parts: Sequence[Choice]
) -> Path:
    """Named after all that shapes the run, so that only the same run resumes from it."""
    answers = {name: y.tolist() for name, y in targets.items()}
    held_out = [fold.held_out.tolist() for fold in folds]
    settings = [repr(part) for part in parts]
    key = fingerprint(memes.digests(), memes.texts(), answers, held_out, seed, settings)
    return cache_folder() / "checkpoints" / key


def _cross_fit(
    expert: Expert, memes: Memes, targets: Targets, folds: Sequence[Fold]
) -> dict[str, np.ndarray]:
    with blaming("expert", expert.name):
        held_out = expert.cross_fit(memes, targets, folds)
        for task in expert.tasks:
            rows = held_out[task.name]
            known = ~np.isnan(rows).all(axis=1)
            rows[known] = probabilities(rows[known], int(known.sum()), task)
    return held_out


def _enough(folds: list[Fold]) -> list[Fold]:
    if not folds:
        raise UsageError(
            "there are too few different memes to hold any out. Add memes, or, if one group "
            "holds them all, give --group-column none."
        )
    return folds


def _report_small_labels(tasks: Sequence[Task], targets: Targets, least: int) -> None:
    for task in tasks:
        sizes = np.bincount(targets.labelled(task)[1], minlength=len(task.labels))
        if np.count_nonzero(sizes) < 2:
            raise UsageError(
                f"the memes that could be seen have fewer than two labels for '{task.name}'. "
                "Add memes, or leave that task out with --tasks."
            )
        if small := [f"{x} ({n})" for x, n in zip(task.labels, sizes, strict=True) if n < least]:
            notice(
                f"In '{task.name}', these labels have too few memes to validate, so their scores "
                f"mean little: {', '.join(small)}"
            )


def _record(expert: Expert) -> Choice:
    provider = registry.find("expert", expert.name)
    settings = expert.settings.model_dump(mode="json")
    return Choice(
        name=expert.name, settings=settings, package=provider.package, version=provider.version
    )


def _used(choice: Choice, role: str, features: Features) -> Choice:
    if role not in features.fingerprints:
        return choice
    # In full, so that a later release's defaults cannot change this model.
    settings = getattr(features, role).settings.model_dump(mode="json")
    return Choice(name=choice.name, settings=settings, fingerprint=features.fingerprints[role])


def _score(model: Model, kept_back: Memes, targets: Targets) -> None:
    panels = [model.panel(task) for task in model.tasks]
    model.meta.scores = Evaluation(
        tasks={panel.task.name: panel.held_out_scores() for panel in panels if len(panel.truth)}
    )
    if not len(kept_back):
        return
    answers = {}
    for name in model.experts:
        with blaming("expert", name):
            answers[name] = model.expert(name).checked_proba(kept_back)
    model.meta.holdout = Evaluation(tasks={})
    for panel in panels:
        rows, truth = targets.labelled(panel.task)
        if len(rows):
            opinions = {name: answer[panel.task.name][rows] for name, answer in answers.items()}
            vote = panel.vote(opinions)
            model.meta.holdout.tasks[panel.task.name] = panel.scores(
                truth, opinions, vote, vote.confidence() >= panel.threshold, targets.groups[rows]
            )
