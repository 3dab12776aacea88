"""Train each expert over the same folds, and score them and their ensemble."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from memehub.contracts.answer import Answer
from memehub.contracts.expert import Expert, Fold
from memehub.contracts.memes import Memes
from memehub.contracts.task import Targets, Task
from memehub.datasets.dataset import Dataset
from memehub.datasets.labelling.labels import Renaming
from memehub.errors import ComponentError, UsageError, component_errors, count
from memehub.features.duplicates import main_script
from memehub.features.extractor import Features
from memehub.model.assembly import assemble
from memehub.model.corpus import Corpus, gather, learnable, report_small_labels
from memehub.model.fitting import Fitting
from memehub.model.formats import ID_LENGTH, Meta
from memehub.model.model import Model, Validation
from memehub.model.predictions import classified, cross_validated
from memehub.progress import inform, notice, tracked
from memehub.registry import components
from memehub.registry.downloads import prepare
from memehub.registry.options import ComponentSpec, Options
from memehub.runtime.files import cache_folder, fingerprint
from memehub.scoring import scoring
from memehub.scoring.folds import make_folds, make_split


class Training:
    def __init__(
        self,
        datasets: Sequence[Dataset],
        tasks: Sequence[Task],
        config: Options,
        mapping: Mapping[str, str] | None = None,
        features: Features | None = None,
    ) -> None:
        """`features` are for a caller that has already loaded the config's reader and encoder."""
        self.tasks, self.config = list(tasks), config
        self.features = features or Features.for_run(config)
        self._datasets, self._mapping = datasets, dict(mapping or {})
        # Embeddings find more near-duplicates, but experts that read only text need no encoder.
        encoders = [p for p in components.providers("encoder") if p.name == config.encoder.name]
        self._embeds = any(not provider.unavailable() for provider in encoders)

    @cached_property
    def corpus(self) -> Corpus:
        rename = Renaming(self._mapping)
        return gather(self._datasets, self.tasks, rename, self.features, self._embeds)

    def run(self, review: str | None = None) -> Model:
        """`review` is the id of the decisions that the memes come from."""
        config = self.config
        reads = any(meme.text is None for dataset in self._datasets for meme in dataset.memes)
        # Before the memes are read, so that whatever is missing is reported first.
        ready = prepare(
            config, self.tasks, reader=reads, encoder=self._embeds, predownload_kinds=["reader"]
        )
        for name, expert in ready.experts.items():
            with component_errors("expert", name):
                expert.before_training()
        corpus = self.corpus
        rows = np.arange(len(corpus.memes))
        kept_back = rows[:0]
        if config.holdout:
            rows, kept_back = _enough(make_split(corpus.targets, config.holdout, config.seed))[0]
        memes = corpus.memes[rows]
        learned, targets = learnable(self.tasks, corpus.targets.take(rows))
        folds = self._folds(targets, config.seed)
        report_small_labels(learned, targets, len(folds))

        experts = {x.name: x.create("expert", learned, config.seed) for x in config.experts}
        inform(f"Experts: {', '.join(experts)}.")
        for name, expert in experts.items():
            with component_errors("expert", name):
                for note in expert.notes():
                    inform(note)
        items, pictured = [corpus.items[row] for row in rows], corpus.signatures.embedded
        fitting = Fitting(
            items, memes, learned, targets, experts, self.features if pictured else None
        )
        checkpoints = self._checkpoints(fitting.memes, targets, folds, experts)
        answers = self._cross_fit_all(experts, fitting, folds, checkpoints)
        experts = {name: experts[name] for name in answers}
        config = config.changed(experts=tuple(s for s in config.experts if s.name in experts))
        validations = [fitting.validation(answers)]
        for repeat in tracked(range(1, config.repeats), "Repeating", config.repeats - 1):
            validations.append(self._repeat(experts, fitting, targets, repeat, checkpoints))
        untrained = fitting.untrained_answers(experts, self.tasks)
        for repeated in validations:
            repeated.probabilities.update(untrained)
        method = _method(config, folds, validations[0].validated)
        model = Model(
            self._meta(experts, learned, rows, method, review),
            targets,
            corpus.representative[rows],
            validations,
            corpus.signatures.take(rows),
            _experts=experts,
            _checkpoints=checkpoints,
        )
        model.meta = model.meta.model_copy(update={"id": _identify(model, memes)})
        self._score(model, config, experts, rows, folds, kept_back)
        return model

    def _folds(self, targets: Targets, seed: int) -> list[Fold]:
        if self.config.validation:
            return _enough(make_split(targets, self.config.validation, seed))
        return _enough(make_folds(targets, self.config.folds, seed))

    def _repeat(
        self,
        experts: Mapping[str, Expert],
        fitting: Fitting,
        targets: Targets,
        repeat: int,
        checkpoints: Path,
    ) -> Validation:
        """Validate again, as a training with a later seed would."""
        seed = (self.config.seed + repeat) % 2**32
        folds, answers = self._folds(targets, seed), {}
        for name, trained in experts.items():
            expert = trained.untrained()
            expert.seed, expert.workspace = seed, checkpoints / f"{name}-{repeat}"
            with self.features.cache.batch():
                answers[name] = fitting.cross_fit(expert, folds)
        return fitting.validation(answers)

    def _score(
        self,
        model: Model,
        config: Options,
        experts: Mapping[str, Expert],
        rows: np.ndarray,
        folds: Sequence[Fold],
        kept_back: np.ndarray,
    ) -> None:
        corpus, by_repeat = self.corpus, defaultdict(list)
        # The policy goes with the model, so its rule counts towards the memes to review.
        rule = ComponentSpec(name="review_words").create("rule", self.tasks)
        for repeat in tracked(range(config.repeats), "Scoring", config.repeats):
            ensembles = assemble(model, self.tasks, config, experts, repeat).trained()
            if not repeat:
                model.predictions = [cross_validated(corpus, rows, folds, ensembles, rule)]
            for x in ensembles:
                by_repeat[x.task.name].append((x.votes.truth, x.held_out_outcome.vote))
        if len(kept_back):
            decider = assemble(model, self.tasks, config, experts)
            rules = {rule.name: rule}
            tried = classified(
                corpus, kept_back, model, decider, config.limits, rules, self.features
            )
            model.predictions.append(replace(tried, folds=["holdout"] * len(kept_back)))
        scores, *holdout = (
            scoring.evaluation(predictions).model_copy(update={"model": model.id})
            for predictions in model.predictions
        )
        scores.failed, scores.unlabelled = corpus.failed, corpus.unlabelled
        for name, task in scores.tasks.items() if config.repeats > 1 else ():
            task.repeats = scoring.spread(by_repeat[name])
        model.meta = model.meta.model_copy(
            update={"scores": scores, "holdout": holdout[0] if holdout else None}
        )

    def _cross_fit_all(
        self,
        experts: Mapping[str, Expert],
        fitting: Fitting,
        folds: Sequence[Fold],
        checkpoints: Path,
    ) -> dict[str, Answer]:
        answers = {}
        for position, (name, expert) in enumerate(experts.items(), 1):
            expert.workspace = checkpoints / name
            try:
                with self.features.cache.batch():
                    answers[name] = fitting.cross_fit(expert, folds)
            except ComponentError as error:
                if name in self.config.requested or (position == len(experts) and not answers):
                    raise
                notice(f"Going on without {name}, since {error}")
            expert.workspace = None
        return answers

    def _meta(
        self,
        experts: Mapping[str, Expert],
        learned: list[Task],
        rows: np.ndarray,
        method: str,
        review: str | None,
    ) -> Meta:
        corpus = self.corpus
        signatures = corpus.signatures.take(rows)
        scripts = Counter(filter(None, map(main_script, corpus.memes[rows].texts())))
        return Meta(
            id="",
            memehub=version("memehub"),
            tasks=self.tasks,
            learned=learned,
            options=self._stored_options(experts),
            memes=len(rows),
            validation=method,
            scripts=sorted(name for name, times in scripts.items() if 100 * times >= len(rows)),
            nearness=signatures.outlier_threshold(corpus.targets.groups[rows])
            if signatures.embedded
            else None,
            review=review,
            mapping=self._mapping,
        )

    def _stored_options(self, experts: Mapping[str, Expert]) -> Options:
        config = self.config
        # With the limits and the rest spelled out, so that later defaults cannot change a model.
        chosen = config.stored().given() | config.limits.model_dump()
        chosen |= {
            "experts": [ComponentSpec.of("expert", expert) for expert in experts.values()],
            "voter": config.voter.without_local("voter"),
            "reader": self._record("reader", config.reader),
            "encoder": self._record("encoder", config.encoder),
            "seed": config.seed,
            "cascade": config.cascade,
        }
        if (
            "reader" not in self.features.fingerprints
            and config.reader.name not in config.requested
        ):
            del chosen["reader"]  # all text was supplied
        return Options(**chosen)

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


def _method(config: Options, folds: Sequence[Fold], validated: Mapping[str, np.ndarray]) -> str:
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
    by_expert = model.validations[0].probabilities
    predicted = [rows for by_task in by_expert.values() for rows in by_task.values()]
    for values in (*model.targets.values(), model.representative, *predicted):
        digest.update(values.tobytes())
    return digest.hexdigest()[:ID_LENGTH]


def _enough(folds: list[Fold]) -> list[Fold]:
    if not folds:
        raise UsageError(
            "there are too few different memes to hold any out. Add memes, or, if one group "
            "holds them all, give --group-column none."
        )
    return folds
