"""A model: its tasks, its trained experts, and what each predicted for memes it had not seen."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from memehub.contracts.decision import ReviewReason
from memehub.contracts.expert import Expert
from memehub.contracts.memes import Memes
from memehub.contracts.task import MISSING, Targets, Task
from memehub.decision.decider import Batch
from memehub.decision.judges import untrained_name
from memehub.decision.voting import HeldOut
from memehub.errors import ComponentError, ModelError, UnreadableError, component_errors, describe
from memehub.features.duplicates import Signatures, main_script
from memehub.features.extractor import Features, Inspection
from memehub.media.meme import Meme
from memehub.model import folder as folders
from memehub.model import formats
from memehub.model.formats import FORMAT, ID_LENGTH, Meta
from memehub.registry.options import ComponentSpec, Options
from memehub.runtime import arrays
from memehub.runtime.files import fingerprint
from memehub.scoring.predictions import Predictions
from memehub.scoring.scores import Evaluation


class Validation(NamedTuple):
    """One cross-validation: what the experts said of memes that they were fitted without."""

    # By expert, then by task. NaN is no answer. Any counterexamples come after the memes.
    probabilities: dict[str, dict[str, np.ndarray]]
    validated: dict[str, np.ndarray]  # by expert, the memes that it was asked about


@dataclass
class Model:
    meta: Meta
    targets: Targets  # for the tasks of `meta.learned`
    representative: np.ndarray  # the memes that are a fair draw from the traffic
    validations: list[Validation]  # voters and thresholds are fitted on the first
    signatures: Signatures
    texts: list[str] | None = None  # of training; only in converted models, to fit experts again
    policy: str | None = None  # the name or file that an untrained model is from; never saved
    withheld: str = ""  # why it may not decide alone; never saved
    # These three are set by training, and `_folder` by loading.
    predictions: list[Predictions] = field(default_factory=list, repr=False)
    _experts: dict[str, Expert] = field(default_factory=dict, repr=False)
    _checkpoints: Path | None = None
    _folder: Path | None = None

    @classmethod
    def untrained(cls, tasks: Sequence[Task]) -> Model:
        """It has only a policy's words, and takes its experts from those that are installed."""
        meta = Meta(
            id=fingerprint([asdict(task) for task in tasks])[:ID_LENGTH],
            memehub=version("memehub"),
            tasks=list(tasks),
            learned=[],
            options=Options(voter=ComponentSpec(name="average")),
            memes=0,
            validation="none",
        )
        return cls(meta, Targets({}), np.empty(0, bool), [Validation({}, {})], Signatures.none())

    @property
    def id(self) -> str:
        return self.meta.id

    @property
    def folder(self) -> Path | None:
        """The one that it was loaded from."""
        return self._folder

    @property
    def is_trained(self) -> bool:
        return self.meta.memes > 0

    @property
    def tasks(self) -> list[Task]:
        return self.meta.tasks

    @property
    def experts(self) -> list[str]:
        return self.meta.options.expert_names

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
            scratch = TemporaryDirectory(prefix="memehub-", ignore_cleanup_errors=True)
            with scratch, component_errors("expert", expert.name):
                trained.save(Path(scratch.name))
                expert.load(Path(scratch.name))
            return expert
        assert self._folder is not None
        try:
            with _unchanged(self._folder, self.id), component_errors("expert", expert.name):
                expert.load(self._folder / expert.name)
        except ComponentError as error:
            raise ModelError(f"{self._folder} cannot be opened: {error}. Train again.") from error
        return expert

    def under_policy(self, tasks: Sequence[Task]) -> Model | None:
        """With a policy's present wording, or None if its labels are no longer the model's."""
        if [(x.name, x.labels) for x in self.tasks] != [(x.name, x.labels) for x in tasks]:
            return None
        return replace(self, meta=self.meta.model_copy(update={"tasks": list(tasks)}))

    def held_out(self, task: Task, experts: Sequence[str], repeat: int = 0) -> HeldOut | None:
        """None for a task that had no examples to learn from."""
        learned = next((x for x in self.meta.learned if x.name == task.name), None)
        if learned is None:
            return None
        probabilities, validated = self.validations[repeat]
        truth = self.targets[task.name]
        columns = np.array([task.labels.index(label) for label in learned.labels])
        given = {x: task.widened(probabilities[x][task.name], learned.labels) for x in experts}
        drawn = {name: rows[len(truth) :] for name, rows in given.items()}
        for name in probabilities.keys() & map(untrained_name, experts):
            given[name] = probabilities[name][task.name]
        return HeldOut(
            task,
            {name: rows[: len(truth)] for name, rows in given.items()},
            validated,
            np.where(truth == MISSING, MISSING, columns[truth]),
            self.targets.groups,
            self.representative,
            {name: rows for name, rows in drawn.items() if len(rows) and task.hostile},
            self.withheld,
        )

    def batch(
        self, memes: Sequence[Meme], inspections: Sequence[Inspection], features: Features
    ) -> Batch:
        """The memes as the decision step takes them. One that cannot be seen is an error."""
        if error := next((x.error for x in inspections if x.error), None):
            raise UnreadableError(error)
        batch = Batch(memes, inspections, features)
        for row in np.flatnonzero(self._out_of_distribution(batch.memes)):
            batch.doubts[row].append(ReviewReason.OUT_OF_DISTRIBUTION)
        if not self.meta.knows_captions:
            batch.may_be_accused = [not meme.context for meme in memes]
        return batch

    def _out_of_distribution(self, memes: Memes) -> np.ndarray:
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
                with _unchanged(self._folder, self.id):
                    shutil.copytree(self._folder / name, folder / name, symlinks=True)
        record = {
            "truth": dict(self.targets),
            "groups": self.targets.groups,
            "signatures": asdict(self.signatures),
            "representative": self.representative,
            **self.validations[0]._asdict(),
            "repeats": self.validations[1:],
            "texts": self.texts,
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
        with _unchanged(folder, formats.model_id(raw)):
            try:
                record = arrays.load(folder / folders.HELD_OUT)
                model = cls._from_record(*formats.upgrade(folder, raw, record))
            except Exception as error:  # a damaged archive can raise nearly anything
                raise ModelError(
                    f"the model in {path} is damaged ({describe(error)}). "
                    "Restore it or train again."
                ) from error
        model._folder = folder
        return model

    @classmethod
    def _from_record(cls, meta: Meta, record: dict[str, Any]) -> Model:
        targets = Targets({t.name: record["truth"][t.name] for t in meta.learned}, record["groups"])
        validations = [Validation(record["probabilities"], record["validated"])]
        validations += map(Validation._make, record["repeats"])
        for spec in meta.options.experts:
            for task in meta.learned:
                rows, columns = record["probabilities"][spec.name][task.name].shape
                if rows < len(targets.groups) or columns != len(task.labels):
                    raise ValueError(f"the labels of '{task.name}' do not fit what was learned")
        signatures = Signatures(**record["signatures"])
        texts = record.get("texts")
        return cls(meta, targets, record["representative"], validations, signatures, texts)


@contextmanager
def _unchanged(folder: Path, expected_id: str) -> Iterator[None]:
    """Around a read, so that files of two models are never mixed."""
    try:
        yield
    finally:
        if formats.model_id(folders.read_meta(folder) or {}) != expected_id:
            raise ModelError(
                f"the model in {folder} was replaced or removed after it was opened. Load it again."
            )
