"""A model: its tasks, its trained experts, and what each predicted for memes it had not seen."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from memehub.contracts.expert import Expert
from memehub.contracts.memes import Memes
from memehub.contracts.task import Targets, Task
from memehub.errors import ComponentError, ModelError, component_errors, describe
from memehub.features.duplicates import Signatures, main_script
from memehub.model import folder as folders
from memehub.model.ensemble import TaskEnsemble
from memehub.model.meta import FORMAT, Meta, upgrade
from memehub.model.untrained import UntrainedEnsemble
from memehub.registry import config as defaults
from memehub.registry.config import RunConfig
from memehub.registry.specs import ComponentSpec
from memehub.runtime import arrays
from memehub.runtime.files import fingerprint
from memehub.scoring.predictions import Predictions
from memehub.scoring.scores import Evaluation


@dataclass
class Model:
    meta: Meta
    targets: Targets
    held_out: dict[str, dict[str, np.ndarray]]  # by expert, then by task; NaN is no answer
    validated: dict[str, np.ndarray]  # by expert, the memes that it was asked about
    signatures: Signatures
    # These three are set by training, and `_folder` by loading.
    predictions: list[Predictions] = field(default_factory=list, repr=False)
    _experts: dict[str, Expert] = field(default_factory=dict, repr=False)
    _checkpoints: Path | None = None
    _folder: Path | None = None

    @classmethod
    def untrained(cls, tasks: Sequence[Task]) -> Model:
        """It has only a policy's words, and takes its experts from those that are installed."""
        meta = Meta(
            id=fingerprint([asdict(task) for task in tasks])[: folders.ID_LENGTH],
            memehub=version("memehub"),
            tasks=list(tasks),
            experts=[],
            voter=ComponentSpec(name=defaults.UNTRAINED_VOTER),
            reader=None,
            encoder=ComponentSpec(name=defaults.DEFAULT_ENCODER),
            seed=defaults.DEFAULT_SEED,
            memes=0,
            validation="none",
        )
        targets = Targets({task.name: np.empty(0) for task in tasks})
        return cls(meta, targets, {}, {}, Signatures.none())

    @property
    def id(self) -> str:
        return self.meta.id

    @property
    def is_trained(self) -> bool:
        return self.meta.memes > 0

    @property
    def tasks(self) -> list[Task]:
        corrected = self.meta.corrected_benign
        return [
            task.with_harmless(corrected[task.name]) if task.name in corrected else task
            for task in self.meta.tasks
        ]

    @property
    def experts(self) -> list[str]:
        return [spec.name for spec in self.meta.experts]

    @property
    def scores(self) -> Evaluation:
        """Measured during training, on held-out memes."""
        return self.meta.scores

    def restore(self, expert: Expert) -> Expert:
        """The trained expert, given a new one with the settings that it is to run with."""
        if not self.is_trained:
            return expert
        if trained := self._experts.get(expert.name):
            if trained.settings == expert.settings:
                return trained
            with folders.scratch() as scratch, component_errors("expert", expert.name):
                trained.save(scratch)
                expert.load(scratch)
            return expert
        assert self._folder is not None
        try:
            with folders.unchanged(self._folder, self.id), component_errors("expert", expert.name):
                expert.load(self._folder / expert.name)
        except ComponentError as error:
            raise ModelError(f"{self._folder} cannot be opened: {error}. Train again.") from error
        return expert

    def ensemble(self, task: Task, config: RunConfig) -> TaskEnsemble:
        if not self.is_trained:
            return UntrainedEnsemble(task, config)
        held_out = {name: self.held_out[name][task.name] for name in config.expert_names}
        return TaskEnsemble(task, config, held_out, self.validated, self.targets)

    def out_of_distribution(self, memes: Memes) -> np.ndarray:
        """Which memes are unlike anything in training, so that its scores say nothing of them."""
        if not self.is_trained:
            return np.zeros(len(memes), dtype=bool)
        known = (None, *self.meta.scripts)
        unlike = np.array([main_script(text) not in known for text in memes.texts()])
        if self.meta.nearness is not None:
            unlike |= self.signatures.nearest(memes.image_embeddings()) < self.meta.nearness
        return unlike

    def save(self, path: str | PathLike[str]) -> None:
        with folders.replacing(Path(path)) as staging:
            self.write(staging)
        if self._checkpoints:  # only now, so that a full disk loses no tuning
            shutil.rmtree(self._checkpoints, ignore_errors=True)

    def write(self, folder: Path) -> None:
        """Into an empty folder."""
        for name in self.experts:
            if name in self._experts:
                (folder / name).mkdir()
                with component_errors("expert", name):
                    self._experts[name].save(folder / name)
            else:
                assert self._folder is not None
                with folders.unchanged(self._folder, self.id):
                    shutil.copytree(self._folder / name, folder / name, symlinks=True)
        record = {
            "truth": dict(self.targets),
            "groups": self.targets.groups,
            "signatures": asdict(self.signatures),
            "probabilities": self.held_out,
            "validated": self.validated,
        }
        arrays.save(record, folder / folders.HELD_OUT)
        (folder / folders.META).write_text(self.meta.model_dump_json(indent=2), "utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Model:
        folder, raw = folders.open_model(Path(path))
        if raw.get("format") not in range(1, FORMAT + 1):
            raise ModelError(
                f"{path} has format {raw.get('format')}, and this memehub reads formats up to "
                f"{FORMAT}. Upgrade memehub."
            )
        with folders.unchanged(folder, folders.model_id(raw)):
            try:
                record = arrays.load(folder / folders.HELD_OUT)
                model = cls._from_record(*upgrade(raw, record))
            except Exception as error:  # a damaged archive can raise nearly anything
                raise ModelError(
                    f"the model in {path} is damaged ({describe(error)}). "
                    "Restore it or train again."
                ) from error
        model._folder = folder
        return model

    @classmethod
    def _from_record(cls, meta: Meta, record: dict[str, Any]) -> Model:
        targets = Targets({t.name: record["truth"][t.name] for t in meta.tasks}, record["groups"])
        for spec in meta.experts:
            for task in meta.tasks:
                shape = record["probabilities"][spec.name][task.name].shape
                if shape != (len(targets.groups), len(task.labels)):
                    raise ValueError(f"the labels of '{task.name}' do not fit what was learned")
        signatures = Signatures(**record["signatures"])
        return cls(meta, targets, record["probabilities"], record["validated"], signatures)
