"""Fit experts over folds: in training, or again on what an older model stores."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from memehub.contracts.answer import Answer
from memehub.contracts.expert import Expert, Fold, ask
from memehub.contracts.memes import Memes
from memehub.contracts.task import MISSING, Targets, Task
from memehub.decision.judges import judged_by, untrained_name
from memehub.errors import ComponentError, UnreadableError, component_errors, count
from memehub.features.extractor import Features
from memehub.media.meme import Meme
from memehub.model.model import Model, Validation
from memehub.progress import notice
from memehub.scoring.folds import make_folds

# Of pictures, as seen from the average training meme. Unrelated ones stay well below this cosine.
_ALIKE = 0.5
_MEMES_PER_SET = 3  # one set of counterexamples outweighs this many hostile memes


class Fitting:
    """The memes to learn from, and after them the counterexamples that they call for."""

    def __init__(
        self,
        items: Sequence[Meme],
        memes: Memes,
        tasks: Sequence[Task],
        targets: Targets,
        experts: Mapping[str, Expert],
        features: Features | None,
    ) -> None:
        """`tasks` are as they are learned. With no `features`, there are no counterexamples."""
        self._real, self._real_targets = memes, targets
        self.memes, self._targets = memes, targets
        sets = _counterexamples(memes, tasks, targets, experts, features) if features else []
        self._sets = np.repeat(np.arange(len(sets)), list(map(len, sets)))
        if features and (drawn := [meme for own in sets for meme in own]):
            texts = [*memes.letterings(), *(meme.text or "" for meme in drawn)]
            images = np.vstack([memes.image_embeddings(), features.image_embeddings(drawn)])
            self.memes = Memes([*items, *drawn], texts, features, images)
            columns = {}
            for task in tasks:
                label = task.labels.index(task.default_label) if task.hostile else MISSING
                columns[task.name] = np.r_[targets[task.name], [label] * len(drawn)]
            groups = np.r_[targets.groups, targets.groups.max() + 1 + self._sets]
            self._targets = Targets(columns, groups)
        self.drawn = np.arange(len(memes), len(self.memes))

    def cross_fit(self, expert: Expert, folds: Sequence[Fold]) -> Answer:
        """Fit it, and give its held-out answers. Each set of counterexamples is held out whole."""
        if not _cites(expert):
            held = [self._sets % max(len(folds), 2) == number for number in range(len(folds))]
            extended = [
                Fold(np.r_[fold.train, self.drawn[~out]], np.r_[fold.held_out, self.drawn[out]])
                for fold, out in zip(folds, held, strict=True)
            ]
            return _cross_fit(expert, self.memes, self._targets, extended)
        return self.completed(expert, _cross_fit(expert, self._real, self._real_targets, folds))

    def completed(self, expert: Expert, held_out: Answer) -> Answer:
        """With its answers about the counterexamples, for an expert that never learns from them."""
        answer = Answer(expert.tasks, len(self.memes))
        answer.put(range(len(self._real)), held_out)
        if len(self.drawn):
            answer.put(self.drawn, ask(expert, self.memes[self.drawn]))
        return answer

    def untrained_answers(
        self, experts: Mapping[str, Expert], tasks: Sequence[Task]
    ) -> dict[str, dict[str, np.ndarray]]:
        """Of the judges that training changes. A costly one is not asked twice."""
        answers = {}
        for name, expert in experts.items():
            learns = type(expert).fit is not Expert.fit
            if learns and not expert.costly and any(judged_by(expert, task) for task in tasks):
                with component_errors("expert", name):
                    answers[untrained_name(name)] = dict(ask(expert.untrained(tasks), self.memes))
        return answers

    def validation(self, answers: Mapping[str, Answer]) -> Validation:
        asked = {name: np.any(list(map(x.asked, x)), axis=0) for name, x in answers.items()}
        return Validation(
            {name: dict(answer) for name, answer in answers.items()},
            {name: rows[: len(self._real)] for name, rows in asked.items()},
        )


def refitted(model: Model, experts: Mapping[str, Expert], features: Features) -> Model:
    """The model with its outdated experts fitted again. `experts` have been restored from it.

    Its limits then hold for their new answers. Its folder is left as it is.
    """
    outdated = ", ".join(name for name, expert in experts.items() if expert.outdated)
    withheld = replace(
        model,
        withheld=f"{outdated} has changed since this model was trained, and the model holds too "
        "little to fit it again. Train again",
    )
    if (texts := model.texts) is None:
        return withheld
    notice(
        f"{outdated} has changed since this model was trained, so it is fitted again on the "
        f"model's {count(len(texts), 'text')}. Those do not show which words were a caption, so a "
        "captioned meme is never called hostile with no review. Train again to end both."
    )
    signatures, tasks = model.signatures, model.meta.learned
    digests = [digest.decode() for digest in signatures.digests.tolist()]
    items = [Meme(x, None, text, _digest=x) for x, text in zip(digests, texts, strict=True)]
    memes = Memes(items, texts, features, signatures.embeddings.astype(np.float32))
    pictured = features if signatures.embedded else None
    fitting = Fitting(items, memes, tasks, model.targets, experts, pictured)
    folds = make_folds(model.targets, seed=model.meta.options.seed)
    stored, answers, fitted = model.validations[0], {}, {}
    before = {
        name: {task: rows[: len(memes)] for task, rows in by_task.items()}
        for name, by_task in stored.probabilities.items()
    }
    for name, expert in experts.items():
        if _cites(expert) and not expert.outdated:
            held_out = Answer.checked(before[name], tasks, len(memes))
            answers[name] = fitting.completed(expert, held_out)
        elif expert.outdated or (len(fitting.drawn) and not expert.costly):
            fresh = expert.untrained()
            # An expert that needs the pictures themselves stays as it was.
            with suppress(UnreadableError), features.cache.batch():
                answers[name] = fitting.cross_fit(fresh, folds)
                fitted[name] = fresh
    if any(expert.outdated and name not in fitted for name, expert in experts.items()):
        return withheld
    validation = fitting.validation(answers)
    untrained = fitting.untrained_answers(fitted, model.tasks)
    return replace(
        model,
        meta=model.meta.model_copy(update={"knows_captions": False}),
        validations=[
            Validation(
                before | validation.probabilities | untrained,
                validation.validated | stored.validated,
            )
        ],
        _experts=fitted,
    )


def _cites(expert: Expert) -> bool:
    """Whether it shows users the memes that it learned from."""
    return type(expert).precedents is not Expert.precedents


def _counterexamples(
    memes: Memes,
    tasks: Sequence[Task],
    targets: Targets,
    experts: Mapping[str, Expert],
    features: Features,
) -> list[list[Meme]]:
    """Of the sets on offer, enough to outweigh the hostile memes that look like them."""
    offered: dict[str, list[Meme]] = {}
    hostile = np.zeros(len(memes), dtype=bool)
    for task in (task for task in tasks if task.hostile):
        hostile |= np.isin(targets[task.name], np.flatnonzero(task.mask(task.hostile)))
        for name, expert in experts.items():
            with component_errors("expert", name):
                offered |= {own[0].digest(): own for own in expert.counterexamples(task)}
    if not offered:
        return []
    pictures = memes.image_embeddings()
    centre = pictures.mean(axis=0)
    ours, theirs = (
        offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(min=1e-6)
        for offsets in (
            pictures[hostile] - centre,
            features.image_embeddings([own[0] for own in offered.values()]) - centre,
        )
    )
    likeness, sets = theirs @ ours.T, list(offered.values())
    wanted = math.ceil((likeness >= _ALIKE).any(axis=0).sum() / _MEMES_PER_SET)
    return [sets[place] for place in np.argsort(-likeness.max(axis=1))[:wanted]]


def _cross_fit(expert: Expert, memes: Memes, targets: Targets, folds: Sequence[Fold]) -> Answer:
    with component_errors("expert", expert.name):
        answer = Answer.checked(expert.cross_fit(memes, targets, folds), expert.tasks, len(memes))
    failures = {
        row: why.reason
        for by_row in answer.abstentions.values()
        for row, why in by_row.items()
        if why.failed
    }
    if failures:
        problem = f"failed on {count(len(failures), 'meme')}: {next(iter(failures.values()))}"
        if all(np.isnan(rows).all() for rows in answer.values()):
            raise ComponentError(f"the expert {expert.name} {problem}")
        notice(f"The expert {expert.name} {problem}")
    return answer
