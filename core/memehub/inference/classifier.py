"""The one object through which every front end gets its decisions."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from memehub.contracts.memes import Memes
from memehub.contracts.task import Task
from memehub.datasets.labelling import labels
from memehub.datasets.labelling.benign import with_benign
from memehub.decision.rules import apply_rules
from memehub.errors import UnreadableError, UsageError, component_errors
from memehub.features.cache import Cache
from memehub.features.extractor import Features, Inspection
from memehub.inference.explain import Explainer
from memehub.inference.rows import Row
from memehub.media.meme import Meme
from memehub.model.assembly import assemble
from memehub.model.corpus import report_failures
from memehub.model.fitting import refitted
from memehub.model.formats import ID_LENGTH
from memehub.model.model import Model
from memehub.registry import config
from memehub.registry.downloads import prepare
from memehub.registry.options import CLASSIFYING, Options, parse_options
from memehub.runtime.files import fingerprint


class Classifier:
    """A model made ready for use, with any subset of its experts and tasks."""

    def __init__(
        self,
        model: Model,
        *,
        tasks: Sequence[str] = (),
        cache: bool = True,
        explain: bool = False,
        rules: bool = True,
        reads: bool = False,
        features: Features | None = None,
        **options: Any,
    ) -> None:
        """`reads` checks the reader now. `features` are another classifier's, already loaded."""
        given = parse_options(options, CLASSIFYING)
        self.model, self.explains = model, explain
        by_name = {task.name: task for task in with_benign(model.tasks, given.benign)}
        self.tasks = [by_name[name] for name in labels.select(list(by_name), tasks)]
        saved, mapping = model.meta.options, model.meta.mapping
        self.config = config.for_inference(given, saved, self.tasks, rules=rules, mapping=mapping)
        check_limits(given, self.tasks)
        prepared = prepare(
            self.config,
            model.meta.learned if model.is_trained else self.tasks,
            reader=reads,
            encoder=self._uses_encoder(),
            rule_tasks=self.tasks,
        )
        self.features = features or Features.for_run(self.config, Cache(persistent=cache))
        self.experts = {name: model.restore(expert) for name, expert in prepared.experts.items()}
        if any(expert.outdated for expert in self.experts.values()):
            self.model = model = refitted(model, self.experts, self.features.with_cache(Cache()))
            self.experts = {name: model.restore(expert) for name, expert in self.experts.items()}
        self.decider = assemble(model, self.tasks, self.config, self.experts)
        self.explainer = Explainer(model, self.decider, self.features)
        self.rules, self._ruling = prepared.rules, threading.RLock()
        for name, rule in self.rules.items():
            with component_errors("rule", name):
                rule.start(self._read_for_rule)

    @cached_property
    def model_id(self) -> str:
        """The saved model's id, unless an option changes its answers."""
        model, options = self.model, self.config.vote_fingerprint()
        benign = [(task.name, task.harmless) for task in self.tasks if task not in model.tasks]
        if not model.is_trained:
            encoder = self.config.encoder.without_local("encoder").model_dump()
            how = self.config.experts_named, self._uses_encoder() and repr(encoder)
            return fingerprint(model.id, options, benign, how)[:ID_LENGTH]
        as_saved = config.for_inference(Options(), model.meta.options, self.tasks, rules=False)
        if options == as_saved.vote_fingerprint() and not benign:
            return model.id
        return fingerprint(model.id, options, benign)[:ID_LENGTH]

    @property
    def decides_alone(self) -> bool:
        """Whether any meme could be settled with no person's decision behind it."""
        return any(ensemble.decides_alone() for ensemble in self.decider.ensembles)

    def classify(
        self,
        memes: Iterable[Meme],
        *,
        explain: bool | None = None,
        rules: bool = True,
        costly: bool = True,
    ) -> Iterator[Row]:
        """One row per meme, in order. A meme that cannot be seen gets an error row.

        Without `costly`, only the quick experts are asked. A row that then `awaits_costly` is not
        final, and is to be classified again.
        """
        explain = self.explains if explain is None else explain
        for batch, inspections in self.features.inspected_batches(memes):
            rows = self._rows(batch, inspections, explain, costly)
            yield from self.with_rules(batch, rows) if rules else rows

    def with_rules(self, memes: Sequence[Meme], rows: Sequence[Row]) -> list[Row]:
        """For rows that were classified without them."""
        seen = [place for place, row in enumerate(rows) if not row.error]
        batch = Memes([memes[p] for p in seen], [rows[p].lettering for p in seen], self.features)
        with self._ruling:
            ruled = apply_rules(self.rules, self.tasks, batch, [rows[p].tasks for p in seen])
        result = list(rows)
        for place, (decisions, match) in zip(seen, ruled, strict=True):
            result[place] = replace(rows[place], tasks=decisions, match=match)
        return result

    def _uses_encoder(self) -> bool:
        if self.model.is_trained:
            return self.config.encoder.fingerprint is not None
        return config.needs_encoder(self.config)

    def _rows(
        self, batch: list[Meme], inspections: list[Inspection], explain: bool, costly: bool
    ) -> list[Row]:
        rows = [Row.of(*pair, self.model_id) for pair in zip(batch, inspections, strict=True)]
        seen = [place for place, row in enumerate(rows) if not row.error]
        if not seen:
            return rows
        items = [batch[place] for place in seen]
        try:
            shown = self.model.batch(items, [inspections[place] for place in seen], self.features)
            verdicts = self.decider.decide(shown, self.decider.consult(shown.views), costly=costly)
            decided = []
            for place, (decisions, awaits_costly) in zip(seen, verdicts, strict=True):
                row = replace(rows[place], tasks=decisions, awaits_costly=awaits_costly)
                if explain and not awaits_costly:
                    row = self.explainer.explained(batch[place], row)
                decided.append(row)
        except UnreadableError as error:  # a file vanished or changed after it was first read
            if len(batch) == 1:
                return [Row.of(batch[0], Inspection(error=str(error)), self.model_id)]
            alone = zip(batch, inspections, strict=True)
            return [self._rows([meme], [found], explain, costly)[0] for meme, found in alone]
        for place, row in zip(seen, decided, strict=True):
            rows[place] = row
        return rows

    def _read_for_rule(self, memes: Sequence[Meme]) -> Memes:
        """Through the lasting cache even in a service: these are its set-up, not its traffic."""
        features = self.features.with_cache(Cache())
        inspections = features.inspect(memes)
        report_failures(memes, inspections)
        seen = [(meme, x) for meme, x in zip(memes, inspections, strict=True) if not x.error]
        return Memes([meme for meme, _ in seen], [x.reading.text for _, x in seen], features)


def check_limits(given: Options, tasks: Sequence[Task]) -> None:
    """A limit on missed harm or on accusations means nothing where no label is harmless."""
    for name, flag in (("max_missed", "--max-missed"), ("max_accused", "--max-accused")):
        if name in given.model_fields_set:
            require_benign(tasks, flag)


def require_benign(tasks: Sequence[Task], needed_by: str) -> None:
    if not any(task.harmless for task in tasks):
        have = "; ".join(f"{task.name}: {', '.join(task.labels)}" for task in tasks)
        raise UsageError(
            f"{needed_by} needs to know which label is harmless. Give --benign LABEL.\n"
            f"Labels: {have}"
        )
