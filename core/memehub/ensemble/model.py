"""A model: its tasks, its trained experts, and what each predicted for memes it had not seen."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydantic

from memehub import registry
from memehub.contracts.expert import Expert
from memehub.contracts.memes import Memes
from memehub.contracts.task import Targets, Task
from memehub.data import arrays
from memehub.ensemble import folder as folders
from memehub.ensemble.choices import Choice
from memehub.ensemble.likeness import Signatures, main_script
from memehub.ensemble.panel import Panel
from memehub.errors import ComponentError, ModelError, blaming, describe
from memehub.reports.metrics import Evaluation

FORMAT = 1
MAX_ERROR = 0.1


class Meta(pydantic.BaseModel):
    """The content of meta.json."""

    format: int = FORMAT
    kind: Literal["memehub model"] = "memehub model"
    memehub: str  # the version that wrote it
    tasks: list[Task] = pydantic.Field(min_length=1)
    experts: list[Choice] = pydantic.Field(min_length=1)
    voter: Choice
    reader: Choice | None  # None when all text was supplied and no reader was asked for
    encoder: Choice
    seed: int
    memes: int  # 0 for a policy with no training
    validation: str
    max_error: float = MAX_ERROR
    scripts: list[str] = []  # in which the training memes were written
    nearness: float | None = None  # a picture less like any in training than this is strange
    review: str | None = None  # the id of the decisions that it was retrained on
    mapping: dict[str, str] = {}
    scores: Evaluation = Evaluation(tasks={})
    holdout: Evaluation | None = None


@dataclass
class Model:
    meta: Meta
    targets: Targets
    held_out: dict[str, dict[str, np.ndarray]]  # by expert, then by task
    signatures: Signatures
    _experts: dict[str, Expert] = field(default_factory=dict, repr=False)
    _folder: Path | None = None

    @property
    def tasks(self) -> list[Task]:
        return self.meta.tasks

    @property
    def experts(self) -> list[str]:
        return [choice.name for choice in self.meta.experts]

    @property
    def scores(self) -> Evaluation:
        """Measured during training, on held-out memes."""
        return self.meta.scores

    def expert(self, name: str, **changed: Any) -> Expert:
        """A trained expert. It is loaded on first use, so the others need not be installed."""
        if name in self._experts and (not changed or self._folder is None):
            return self._experts[name]
        assert self._folder is not None
        settings = self.meta.experts[self.experts.index(name)].settings | changed
        expert = registry.find("expert", name).cls(self.tasks, self.meta.seed, **settings)
        try:
            with blaming("expert", name):
                expert.load(self._folder / name)
        except ComponentError as error:
            raise ModelError(f"{self._folder} cannot be opened: {error}. Train again.") from error
        if not changed:
            self._experts[name] = expert
        return expert

    def panel(
        self,
        task: Task,
        experts: Sequence[str] = (),
        voter: Choice | None = None,
        max_error: float | None = None,
    ) -> Panel:
        meta = self.meta
        held_out = {name: self.held_out[name][task.name] for name in experts or self.experts}
        accepted = meta.max_error if max_error is None else max_error
        return Panel(task, voter or meta.voter, held_out, self.targets, meta.seed, accepted)

    def strangers(self, memes: Memes) -> np.ndarray:
        """Which memes are unlike anything in training, so that its scores say nothing of them."""
        if not self.meta.memes:
            return np.zeros(len(memes), dtype=bool)
        strange = np.array(
            [main_script(t) not in (None, *self.meta.scripts) for t in memes.texts()]
        )
        if self.meta.nearness is not None:
            strange |= self.signatures.nearest(memes.image_embeddings()) < self.meta.nearness
        return strange

    def save(self, path: str | PathLike[str]) -> None:
        with folders.replacing(Path(path)) as staging:
            for name in self.experts:
                if name in self._experts:
                    (staging / name).mkdir()
                    with blaming("expert", name):
                        self._experts[name].save(staging / name)
                else:
                    assert self._folder is not None
                    shutil.copytree(self._folder / name, staging / name, symlinks=True)
            record = {
                "truth": dict(self.targets),
                "groups": self.targets.groups,
                "signatures": asdict(self.signatures),
                "probabilities": self.held_out,
            }
            arrays.save(record, staging / folders.HELD_OUT)
            (staging / folders.META).write_text(self.meta.model_dump_json(indent=2), "utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Model:
        folder, raw = folders.open_model(Path(path))
        if raw.get("format") != FORMAT:
            raise ModelError(
                f"{path} has format {raw.get('format')}, and this memehub reads format {FORMAT}. "
                "Upgrade memehub."
            )
        try:
            meta = Meta.model_validate(raw)
            record = arrays.load(folder / folders.HELD_OUT)
            targets = Targets(
                {t.name: record["truth"][t.name] for t in meta.tasks}, record["groups"]
            )
            for choice in meta.experts:
                for task in meta.tasks:
                    shape = record["probabilities"][choice.name][task.name].shape
                    if shape != (len(targets.groups), len(task.labels)):
                        raise ValueError(f"the labels of '{task.name}' do not fit what was learned")
            signatures = Signatures(**record["signatures"])
        except Exception as error:  # a damaged archive can raise nearly anything
            raise ModelError(
                f"the model in {path} is damaged ({describe(error)}). Restore it or train again."
            ) from error
        return cls(meta, targets, record["probabilities"], signatures, _folder=folder)
