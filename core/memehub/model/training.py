"""Train each expert over the same folds, and score them and their ensemble."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from memehub import registry
from memehub.contracts.answer import Answer
from memehub.contracts.expert import Expert, Fold
from memehub.contracts.memes import Memes
from memehub.contracts.task import Targets, Task
from memehub.datasets.dataset import Dataset
from memehub.datasets.labelling.renaming import Renaming
from memehub.errors import ComponentError, UsageError, component_errors, count
from memehub.features.duplicates import main_script
from memehub.features.extractor import Features
from memehub.model import validation
from memehub.model.corpus import Corpus, gather
from memehub.model.folder import ID_LENGTH
from memehub.model.folds import make_folds, make_split
from memehub.model.meta import Meta
from memehub.model.model import Model
from memehub.progress import notice
from memehub.registry.config import RunConfig
from memehub.registry.downloads import prepare
from memehub.registry.specs import ComponentSpec
from memehub.runtime.files import cache_folder, fingerprint
from memehub.scoring import scoring

_LEAST_PER_LABEL = 5


class Training:
    def __init__(
        self,
        datasets: Sequence[Dataset],
        tasks: Sequence[Task],
        config: RunConfig,
        mapping: Mapping[str, str] | None = None,
        features: Features | None = None,
    ) -> None:
        """`features` are for a caller that has already loaded the config's reader and encoder."""
        self.tasks, self.config = list(tasks), config
        self.features = features or Features.for_run(config)
        self._datasets, self._mapping = datasets, dict(mapping or {})
        # Embeddings find more near-duplicates, but experts that read only text need no encoder.
        encoders = [p for p in registry.providers("encoder") if p.name == config.encoder.name]
        self._embeds = not any(provider.unavailable() for provider in encoders)

    @cached_property
    def corpus(self) -> Corpus:
        rename = Renaming(self._mapping)
        return gather(self._datasets, self.tasks, rename, self.features, self._embeds)

    def run(self, review: str | None = None) -> Model:
        """`review` is the id of the decisions that the memes come from."""
        config = self.config
        reads = any(meme.text is None for dataset in self._datasets for meme in dataset.memes)
        experts = prepare(
            config, self.tasks, reader=reads, encoder=self._embeds, thorough=["reader"]
        ).experts
        corpus = self.corpus
        rows = np.arange(len(corpus.memes))
        kept_back = rows[:0]
        if config.holdout:
            rows, kept_back = _enough(make_split(corpus.targets, config.holdout, config.seed))[0]
        memes, targets = corpus.memes[rows], corpus.targets.take(rows)
        if config.validation:
            folds = _enough(make_split(targets, config.validation, config.seed))
        else:
            folds = _enough(make_folds(targets, config.folds, config.seed))
        _report_small_labels(self.tasks, targets, max(len(folds), _LEAST_PER_LABEL))

        checkpoints = self._checkpoints(memes, targets, folds, experts)
        answers = self._cross_fit_all(experts, memes, targets, folds, checkpoints)
        experts = {name: experts[name] for name in answers}
        config = replace(config, experts=tuple(s for s in config.experts if s.name in experts))
        validated = {
            name: np.any([answer.asked(task.name) for task in self.tasks], axis=0)
            for name, answer in answers.items()
        }
        model = Model(
            self._meta(experts, rows, _method(config, folds, validated), review),
            targets,
            {name: dict(answer) for name, answer in answers.items()},
            validated,
            corpus.signatures.take(rows),
            _experts=experts,
            _checkpoints=checkpoints,
        )
        ensembles = [model.ensemble(task, config) for task in self.tasks]
        model.predictions = [validation.out_of_fold(corpus, rows, folds, ensembles)]
        if len(kept_back):
            model.predictions.append(validation.on_holdout(corpus, kept_back, experts, ensembles))
        model_id = _identify(model, memes)
        scores, *holdout = (
            scoring.evaluation(own).model_copy(update={"model": model_id})
            for own in model.predictions
        )
        scores.failed, scores.unlabelled = corpus.failed, corpus.unlabelled
        model.meta = model.meta.model_copy(
            update={"id": model_id, "scores": scores, "holdout": holdout[0] if holdout else None}
        )
        return model

    def _cross_fit_all(
        self,
        experts: Mapping[str, Expert],
        memes: Memes,
        targets: Targets,
        folds: Sequence[Fold],
        checkpoints: Path,
    ) -> dict[str, Answer]:
        answers = {}
        for position, (name, expert) in enumerate(experts.items(), 1):
            expert.workspace = checkpoints / name
            try:
                with self.features.cache.batch():
                    answers[name] = _cross_fit(expert, memes, targets, folds)
            except ComponentError as error:
                if name in self.config.requested or (position == len(experts) and not answers):
                    raise
                notice(f"Going on without {name}, since {error}")
            expert.workspace = None
        return answers

    def _meta(
        self, experts: Mapping[str, Expert], rows: np.ndarray, method: str, review: str | None
    ) -> Meta:
        config, corpus = self.config, self.corpus
        signatures = corpus.signatures.take(rows)
        has_reader = (
            "reader" in self.features.fingerprints or config.reader.name in config.requested
        )
        scripts = Counter(filter(None, map(main_script, corpus.memes[rows].texts())))
        return Meta(
            id="",
            memehub=version("memehub"),
            tasks=self.tasks,
            experts=[ComponentSpec.of("expert", expert) for expert in experts.values()],
            voter=config.voter.without_local("voter"),
            reader=self._record("reader", config.reader) if has_reader else None,
            encoder=self._record("encoder", config.encoder),
            seed=config.seed,
            cascade=config.cascade,
            **config.limits.model_dump(),
            memes=len(rows),
            validation=method,
            scripts=sorted(name for name, times in scripts.items() if 100 * times >= len(rows)),
            nearness=signatures.outlier_threshold(corpus.targets.groups[rows])
            if signatures.embedded
            else None,
            review=review,
            mapping=self._mapping,
        )

    def _record(self, kind: str, spec: ComponentSpec) -> ComponentSpec:
        if used := self.features.fingerprints.get(kind):
            return ComponentSpec.of(kind, getattr(self.features, kind), used)
        return spec.without_local(kind)

    def _checkpoints(
        self, memes: Memes, targets: Targets, folds: Sequence[Fold], experts: Mapping[str, Expert]
    ) -> Path:
        """Named after all that shapes the run, so that only the same run resumes from it."""
        specs = [ComponentSpec.of("expert", expert) for expert in experts.values()]
        key = fingerprint(
            memes.digests(),
            memes.texts(),
            {name: y.tolist() for name, y in targets.items()},
            [fold.held_out.tolist() for fold in folds],
            self.config.seed,
            [spec.model_dump(mode="json") for spec in specs],
            self.features.fingerprints.get("encoder"),
        )
        return cache_folder() / "checkpoints" / key


def _cross_fit(expert: Expert, memes: Memes, targets: Targets, folds: Sequence[Fold]) -> Answer:
    with component_errors("expert", expert.name):
        answer = Answer.checked(expert.cross_fit(memes, targets, folds), expert.tasks, len(memes))
    failures = {
        row: why.reason
        for own in answer.abstentions.values()
        for row, why in own.items()
        if why.failed
    }
    if failures:
        problem = f"failed on {count(len(failures), 'meme')}: {next(iter(failures.values()))}"
        if all(np.isnan(rows).all() for rows in answer.values()):
            raise ComponentError(f"the expert {expert.name} {problem}")
        notice(f"The expert {expert.name} {problem}")
    return answer


def _method(config: RunConfig, folds: Sequence[Fold], validated: Mapping[str, np.ndarray]) -> str:
    if config.validation:
        return f"one split with {config.validation:.0%} held out"
    shared = np.all(list(validated.values()), axis=0)
    used = sum(shared[fold.held_out].any() for fold in folds)
    if used == len(folds):
        return count(len(folds), "fold")
    partial = ", ".join(name for name, rows in validated.items() if not rows.all())
    return f"{used} of {len(folds)} folds (all that {partial} was validated on)"


def _identify(model: Model, memes: Memes) -> str:
    """From what went in and what came out, so that identical trainings get one id."""
    digest = hashlib.sha256(model.meta.model_dump_json().encode())
    digest.update(fingerprint(memes.ids(), memes.digests(), memes.texts()).encode())
    predicted = [rows for by_task in model.held_out.values() for rows in by_task.values()]
    for values in (*model.targets.values(), *predicted):
        digest.update(values.tobytes())
    return digest.hexdigest()[:ID_LENGTH]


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
