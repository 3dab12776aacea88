"""The expert contract: memes to probabilities."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from memehub.contracts.answer import Answer
from memehub.contracts.component import Component
from memehub.contracts.decision import Evidence, Precedent
from memehub.contracts.memes import Memes
from memehub.contracts.task import MISSING, Targets, Task
from memehub.errors import (
    MissingComponentError,
    ModelError,
    UnreadableError,
    UsageError,
    describe,
)
from memehub.media.meme import Meme
from memehub.progress import progress_bar
from memehub.runtime import arrays

# Faults of the set-up or of a file, which are not the expert's to abstain on.
_PASSED_ON = (MissingComponentError, ModelError, UsageError, UnreadableError)


class Fold(NamedTuple):
    train: np.ndarray
    held_out: np.ndarray


class Expert(Component, ABC):
    """Implement `fit` and `predict_proba`. All the rest is optional.

    Keep what `fit` learns in `self.learned`, and saving and loading need no code.
    """

    def __init__(self, tasks: Sequence[Task], seed: int = 42, /, **settings: Any) -> None:
        super().__init__(**settings)
        self.tasks = tuple(tasks)
        self.seed = seed
        self.learned: dict[str, Any] = {}  # JSON values and NumPy arrays, nested at will
        self.workspace: Path | None = None  # for checkpoints; kept until the model is saved

    def fit(self, memes: Memes, targets: Targets) -> None:
        """Learn every task afresh. A fold may hold no meme of a label, or of a whole task."""
        if self.needs_training:
            raise NotImplementedError("it needs training, but does not implement fit")

    @abstractmethod
    def predict_proba(self, memes: Memes) -> Mapping[str, np.ndarray]:
        """For each task's name, a row per meme and a column per label. Rows sum to 1.

        To abstain on some memes, return an `Answer`.
        """

    # When it is asked.

    needs_training: ClassVar[bool] = True  # if not, it also votes when there is no model
    opt_in: ClassVar[bool] = False  # if so, it is used only when it is named
    costly: ClassVar[bool] = False  # if so, it is opt-in, and asked only about doubted memes
    topic_only: ClassVar[bool] = False  # if so, untrained it cannot tell harm from its topic
    uses_encoder: ClassVar[bool] = True

    def judges(self, task: Task) -> Sequence[str]:
        """The labels that it was built to judge with no examples of them.

        On these it decides when there is no model, and it leads until labels show a better expert.
        """
        return ()

    # What it tells the user.

    def notes(self) -> list[str]:
        """Sentences for the user at the start of a run, such as how it understood the policy."""
        return []

    def explain(self, memes: Memes, task: Task, labels: Sequence[str]) -> list[Evidence | None]:
        """For `--explain`: per meme, what speaks for the label that it was given."""
        return [None] * len(memes)

    def precedents(self, memes: Memes) -> list[list[Precedent]]:
        """For `--explain`: per meme, the labelled memes that it was judged by, if any."""
        return [[] for _ in range(len(memes))]

    def telling_terms(self, task: Task) -> dict[str, list[str]]:
        """For the report: per label, the words that speak for it most, if any do."""
        return {}

    # How it is trained.

    continuous: ClassVar[bool] = False  # if so, a review has it `rescore` after each decision

    def before_training(self) -> None:
        """Called when a training run starts, before the encoder or any expert has run."""

    def counterexamples(self, task: Task) -> list[list[Meme]]:
        """Harmless memes that could be mistaken for harm, in sets that each show one thing.

        Training adds the sets that look like its harmful memes. They never count in scores,
        thresholds or precedents.
        """
        return []

    def cross_fit(
        self, memes: Memes, targets: Targets, folds: Sequence[Fold]
    ) -> Mapping[str, np.ndarray]:
        """Fit the final model and return out-of-fold probabilities.

        Override this to validate on fewer folds, leaving NaN in the other rows,
        or to keep the fold models.
        """
        held_out = Answer(self.tasks, len(memes))
        with progress_bar(f"Training {self.name}", len(folds) + 1) as advance:
            for fold in folds:
                expert = self.untrained()
                expert.fit(memes[fold.train], targets.take(fold.train))
                held_out.put(fold.held_out, ask(expert, memes[fold.held_out]))
                advance(1)
            self.fit(memes, targets)
            advance(1)
        return held_out

    def rescore(
        self, memes: Memes, targets: Targets, start: Mapping[str, np.ndarray]
    ) -> Mapping[str, np.ndarray]:
        """For the order of a review: every meme's probabilities, given the decisions so far.

        Undecided memes are MISSING in `targets`. `start` has the probabilities before any decision.
        A decided meme gets what it would without its own label, or NaN. Override this to keep work
        between calls, which should take a second or two.
        """
        decided = np.any([y != MISSING for y in targets.values()], axis=0)
        self.fit(memes[np.flatnonzero(decided)], targets.take(np.flatnonzero(decided)))
        answer, undecided = Answer(self.tasks, len(memes)), np.flatnonzero(~decided)
        if len(undecided):
            answer.put(undecided, ask(self, memes[undecided]))
        return answer

    def untrained(self, tasks: Sequence[Task] | None = None) -> Self:
        """A copy that has learned nothing: for a fold, or to keep a judge's first answers."""
        return type(self)(tasks or self.tasks, self.seed, **self.settings.model_dump())

    # How it is stored.

    adjustable: ClassVar[frozenset[str]] = frozenset()  # settings that may change after training
    # `load` sets this if the expert no longer answers as it did in training. The model's limits
    # then hold only if core can fit it again.
    outdated = False

    def save(self, folder: Path) -> None:
        """Write JSON, npz or safetensors files into an empty folder."""
        arrays.save(self.learned, folder / "learned")

    def load(self, folder: Path) -> None:
        self.learned = arrays.load(folder / "learned")


def ask(expert: Expert, memes: Memes) -> Answer:
    """Its `predict_proba`, checked. Where that fails on a meme, the expert abstains on that one."""
    try:
        answer = Answer.checked(expert.predict_proba(memes), expert.tasks, len(memes))
    except _PASSED_ON:
        raise
    except Exception as error:
        answer = Answer(expert.tasks, len(memes))
        if len(memes) == 1:
            answer.fail(0, describe(error))
        else:
            for rows in np.array_split(np.arange(len(memes)), 2):
                answer.put(rows, ask(expert, memes[rows]))
    for task in expert.tasks:
        for row in np.flatnonzero(~answer.asked(task.name)).tolist():
            answer.fail(row, "its probabilities are NaN", task)
    return answer
