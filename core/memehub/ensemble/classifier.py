"""The one object through which every front end gets its decisions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Unpack

import numpy as np

from memehub import registry
from memehub.contracts.expert import Expert
from memehub.contracts.memes import Memes
from memehub.data.cache import Cache
from memehub.data.meme import Meme
from memehub.ensemble import choices, labels
from memehub.ensemble.explain import explanation
from memehub.ensemble.model import Model
from memehub.ensemble.options import UseOptions, checked
from memehub.ensemble.panel import Panel
from memehub.ensemble.rows import Decision, Row
from memehub.errors import MissingComponentError, UnreadableError, UsageError, blaming
from memehub.features import BATCH, Sight


class Classifier:
    """A model made ready for use, with any subset of its experts and tasks."""

    def __init__(
        self,
        model: Model,
        *,
        tasks: Sequence[str] = (),
        cache: bool = True,
        explain: bool = False,
        **options: Unpack[UseOptions],
    ) -> None:
        given = checked(options, UseOptions)
        meta = model.meta
        by_name = {task.name: task for task in model.tasks}
        self.model = model
        self._explaining = explain
        self.tasks = [by_name[name] for name in labels.select(list(by_name), tasks)]
        self.experts = {name: _load(model, name, given) for name in _names(model, given)}
        reader = choices.choose_reader(given, meta.reader)
        encoder = choices.choose_encoder(given, meta.encoder)
        voter = choices.choose_voter(given, meta.voter)
        choices.check_names(given, list(self.experts), [reader, encoder, voter])
        self.features = choices.open_features(reader, encoder, given, Cache(persistent=cache))
        self.panels = [
            model.panel(task, list(self.experts), voter, given.get("max_error"))
            for task in self.tasks
        ]

    def classify(self, memes: Iterable[Meme]) -> Iterator[Row]:
        """One row per meme, in order. A meme that cannot be seen gets an error row."""
        stream = iter(memes)
        while batch := list(islice(stream, BATCH)):
            yield from self._rows(batch)

    def ask(
        self, memes: Memes, experts: Iterable[str] | None = None
    ) -> dict[str, dict[str, np.ndarray]]:
        """Each expert's probabilities for each task."""
        answers = {}
        for name in self.experts if experts is None else experts:
            with blaming("expert", name):
                answers[name] = self.experts[name].checked_proba(memes)
        return answers

    def _rows(self, batch: list[Meme]) -> list[Row]:
        sights = self.features.look(batch)
        seen = [(meme, sight) for meme, sight in zip(batch, sights, strict=True) if not sight.error]
        try:
            decisions = iter(self._decide(seen) if seen else ())
        except UnreadableError as error:  # a file vanished or changed after it was first read
            if len(batch) == 1:
                return [Row.of(batch[0], Sight(error=str(error)))]
            return [row for meme in batch for row in self._rows([meme])]
        return [
            Row.of(meme, sight, None if sight.error else next(decisions))
            for meme, sight in zip(batch, sights, strict=True)
        ]

    def _decide(self, seen: list[tuple[Meme, Sight]]) -> list[dict[str, Decision]]:
        # An animation is judged as a whole and frame by frame: one frame can carry the harm.
        views: list[Meme] = []
        texts, spans = [], []
        for meme, sight in seen:
            frames = range(sight.frames) if sight.frames > 1 else ()
            own = [meme, *(replace(meme, frame=frame) for frame in frames)]
            spans.append(range(len(views), len(views) + len(own)))
            views += own
            texts += [sight.reading.text] * len(own)
        memes = Memes(views, texts, self.features)
        answers, strange = self.ask(memes), self.model.strangers(memes)
        decided: list[dict[str, Decision]] = [{} for _ in seen]
        for panel in self.panels:
            opinions = {name: answer[panel.task.name] for name, answer in answers.items()}
            found = self._decisions(panel, opinions)
            for tasks, span, (_, sight) in zip(decided, spans, seen, strict=True):
                worst = max((found[view] for view in span), key=lambda d: d.harm or 0)
                reasons = ["text unread"] * bool(sight.reading.unread)
                reasons += ["animation not fully checked"] * (not sight.covered)
                reasons += ["unlike anything in training"] * bool(strange[span[0]])
                tasks[panel.task.name] = replace(
                    worst, review_reasons=(*worst.review_reasons, *reasons)
                )
        if self._explaining:
            for tasks, (meme, sight) in zip(decided, seen, strict=True):
                for name, why in explanation(self, meme, sight.reading.text, tasks).items():
                    tasks[name] = replace(tasks[name], explanation=why)
        return decided

    def _decisions(self, panel: Panel, opinions: dict[str, np.ndarray]) -> list[Decision]:
        task = panel.task
        vote = panel.vote(opinions)
        agreement, doubts = panel.agreement(opinions), panel.doubts(opinions, vote)

        def by_label(row: np.ndarray) -> dict[str, float]:
            return dict(zip(task.labels, row.tolist(), strict=True))

        return [
            Decision(
                label=task.labels[choice],
                probabilities=(chances := by_label(vote.probabilities[row])),
                agreement=min(float(agreement[row]), 1.0),
                review_reasons=tuple(
                    doubts[row] if self.model.meta.memes else ["no trained model"]
                ),
                experts={name: by_label(rows[row]) for name, rows in opinions.items()},
                harm=None if task.benign is None else 1 - chances[task.benign],
            )
            for row, choice in enumerate(vote.decided())
        ]


def _names(model: Model, options: UseOptions) -> list[str]:
    if named := list(dict.fromkeys(options.get("experts", ()))):
        for name in named:
            registry.find("expert", name)
            if name not in model.experts:
                wanted = ",".join(dict.fromkeys([*model.experts * bool(model.meta.memes), *named]))
                raise MissingComponentError(
                    f"the expert '{name}' is not trained. "
                    f"Run: memehub train DATASET --experts {wanted}\n"
                    f"Ready: {', '.join(model.experts)}"
                )
        return named
    problems = {}
    for name in model.experts:
        try:
            registry.find("expert", name)
        except MissingComponentError as error:
            problems[name] = str(error).splitlines()[0]
    usable = [name for name in model.experts if name not in problems]
    if problems:
        way_out = f"\nOr decide without it: --experts {','.join(usable)}" * bool(usable)
        raise MissingComponentError("\n".join(problems.values()) + way_out)
    return usable


def _load(model: Model, name: str, options: UseOptions) -> Expert:
    changed = choices.anchored(dict(options.get("settings", {}).get(name, {})))
    if not model.meta.memes:
        expert = model.expert(name)
        return type(expert)(model.tasks, expert.seed, **expert.settings.model_dump() | changed)
    if fixed := sorted(set(changed) - registry.find("expert", name).cls.adjustable):
        raise UsageError(f"{name}.{fixed[0]} is fixed by training. Give it to `memehub train`.")
    return model.expert(name, **changed)
