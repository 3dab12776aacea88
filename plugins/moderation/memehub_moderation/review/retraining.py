"""The model of a review: which one it starts from, and training the next on the decisions."""

from __future__ import annotations

import shutil
import threading
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from memehub import Classifier, MemehubError, Model, UsageError, fingerprint, install_hint, toolkit
from memehub.toolkit import count, inform, notice
from memehub_moderation.review import notices
from memehub_moderation.review.items import corrected
from memehub_moderation.store import erasing, queries, sql
from memehub_moderation.store.copies import kept_meme
from memehub_moderation.store.schema import cases, erasures
from memehub_moderation.store.store import Store

_OUTPUTS = Path("memehub-model"), Path("memehub-review-model")
_LEAST_PER_LABEL = 2


class WouldForgetError(UsageError):
    """The new model would lack memes that the one before it knew."""


class Retrainer:
    def __init__(
        self,
        store: Store,
        served: bool,
        mapping: Mapping[str, str],
        *,
        policy: str | None = None,
        model: Path | None = None,
        output: Path | None = None,
        **options: Any,
    ) -> None:
        """`served` says that the decisions are a service's, or will be. `mapping` is --map."""
        if policy and model:
            raise UsageError("give --model or --policy, not both")
        self._store = store
        self._options = toolkit.parse_options(options, toolkit.SCORING)
        self.output = output or self._free_output(served)
        toolkit.check_writable(self.output)
        self._idle = threading.Event()
        self._idle.set()
        self._erasure_checked = 0
        # It holds what to say if the training fails or its process is killed.
        self._trace = self.output.absolute().with_name(f".{self.output.absolute().name}.training")
        self.failure = self._trace.read_text("utf-8", "replace") if self._trace.exists() else None
        if self.failure:
            notice(self.failure)
        self._starting = threading.Lock()
        start = Model.load(model) if model else None
        self._given = (model, start) if model and start else None
        stored = [toolkit.with_built_in_rules(task) for task in store.tasks()]
        asked = start.tasks if start else toolkit.read_policy(policy) if policy else stored
        self.tasks = toolkit.with_benign(
            asked or toolkit.read_policy(toolkit.DEFAULT_POLICY), self._options.benign
        )
        store.set_tasks(self.tasks, mapping)
        if not start and self._is_ours(self.output):
            start = self._under_policy(Model.load(self.output))
        self._recognises = bool(toolkit.rules_for_known())
        if not self._recognises:
            notice(f"Reposts will not be recognised. For that, run: {install_hint('cpu')}")
        self.classifier = self._classifier(start or Model.untrained(self.tasks))

    @property
    def training(self) -> bool:
        return not self._idle.is_set()

    @property
    def repost_rule(self) -> toolkit.RepostRule | None:
        rules = (rule for rule in self.classifier.rules.values() if rule.takes_known)
        return cast(toolkit.RepostRule | None, next(rules, None))

    def start(self, forget: bool) -> None:
        """`forget` accepts a model that lacks memes which the one before it learned from."""
        with self._starting:
            if self.training:
                raise UsageError("A training is already running.")
            dataset, files = self._examples()
            for path, model in {} if forget else self._saved_models().items():
                if forgotten := len(_learned(model) - files):
                    raise WouldForgetError(
                        f"The model in {path} learned from {count(model.meta.memes, 'meme')}. The "
                        f"new one would learn from {len(dataset.memes):,}, and lack {forgotten:,} "
                        "of those."
                    )
            self.failure = None
            self._idle.clear()

    def check_erasures(self) -> bool:
        """Have the page's model trained anew if it holds an erased meme. Gives whether it does."""
        with self._starting:
            with self._store.read() as db:
                last = sql.last_number(db, erasures)
            if last == self._erasure_checked:
                return False
            if holds := self._holds_erased():
                self._idle.clear()
            elif not self.training:  # or that model may come to hold it
                self._erasure_checked = last
            return holds

    def other_holders(self) -> list[str]:
        """The folders of the models that learned from an erased meme, and that stay as they are."""
        erased = erasing.erased_pictures(self._store, 0)
        return [
            str(path)
            for path, model in self._saved_models().items()
            if _learned(model) & erased and not (path == self.output and self._is_ours(path))
        ]

    def step(self) -> None:
        """The job that trains."""
        self.check_erasures()
        if not self.training:
            return
        notices.topic.set("training")
        started = f"The training that began on {time.strftime('%d %B at %H:%M')}"
        try:
            self._trace.parent.mkdir(parents=True, exist_ok=True)
            self._trace.write_text(f"{started} did not finish, as memehub stopped. Train again.")
            self.train()
            self._trace.unlink(missing_ok=True)
        except Exception as error:
            self.failure = f"{started} failed: {toolkit.describe(error)}"
            if self._holds_erased():
                self._delete_model()
                self.failure += f" The model in {self.output} held an erased meme, and is deleted."
            notice(self.failure)
            with suppress(OSError):  # a full disk may be the very cause
                self._trace.write_text(self.failure, "utf-8", "replace")
        finally:
            self._idle.set()

    def finish(self) -> None:
        if self.training:
            inform("Finishing the training first. Ctrl-C again abandons it.")
            self._idle.wait()

    def train(self) -> None:
        with self._store.read() as db:
            (dataset, _), erasure = self._examples(), sql.last_number(db, erasures)
        before = self.classifier
        experts = self._options.expert_names or toolkit.for_training(self._only([])).expert_names
        # With the reader and encoder that are loaded, which may be those of --model.
        run = toolkit.for_training(self._only(experts), before.model.meta.options)
        training = toolkit.Training([dataset], self.tasks, run, features=before.features)
        model = training.run(self._store.id)
        model.save(self.output)
        with self._store.database.write() as db:
            sql.set_setting(db, self._marker, str(erasure))
        self._options = self._only(model.experts)
        self.classifier = self._classifier(model, before.features)
        inform(f"Saved a model of {count(len(dataset.memes), 'meme')} to {self.output}.")

    def _examples(self) -> tuple[toolkit.Dataset, set[str]]:
        """A meme for each decided case that is not in dispute, and the digests of their files."""
        agreed = queries.CASES.where(queries.DECIDED, queries.KEPT, cases.c.disputed.is_(None))
        with self._store.read() as db:
            found = db.execute(agreed.order_by(cases.c.first)).all()
            fair = queries.representative(db)
        counts = Counter(pair for case in found for pair in case.labels.items())
        enough = Counter(task for (task, _), memes in counts.items() if memes >= _LEAST_PER_LABEL)
        if max(enough.values(), default=0) < 2:
            raise UsageError(f"To train, decide {_LEAST_PER_LABEL} memes each of two labels first.")
        memes = [corrected(kept_meme(self._store, case), case.correction) for case in found]
        columns = {t.name: [case.labels.get(t.name, "") for case in found] for t in self.tasks}
        drawn = [case.id in fair for case in found]
        files = {digest for case in found for digest in (case.file_digest, case.picture_digest)}
        return toolkit.Dataset(self._store.name, memes, columns, representative=drawn), files

    @property
    def _marker(self) -> str:
        """The store's setting that holds the last erasure before this model was trained."""
        return f"trained {fingerprint(str(self.output.resolve()))}"

    def _holds_erased(self) -> bool:
        erased = erasing.erased_pictures(self._store, int(self._store.setting(self._marker) or 0))
        is_ours = erased and self._is_ours(self.output)
        return bool(is_ours and _learned(Model.load(self.output)) & erased)

    def _delete_model(self) -> None:
        """Whatever the user keeps beside it stays."""
        folder, _ = toolkit.open_model(self.output)
        for name in Model.load(self.output).experts:
            shutil.rmtree(folder / name, ignore_errors=True)
        for path in [*folder.glob("held_out.*"), folder / "meta.json"]:
            path.unlink()
        with suppress(OSError):
            folder.rmdir()
        self.classifier = self._classifier(Model.untrained(self.tasks), self.classifier.features)

    def _saved_models(self) -> dict[Path, Model]:
        """The one that training replaces, and that of --model for as long as it is in use."""
        models = {self.output: Model.load(self.output)} if toolkit.is_model(self.output) else {}
        if self._given and self._given[1] is self.classifier.model:
            models.setdefault(*self._given)
        return models

    def _only(self, experts: Collection[str]) -> Any:
        """The options, without the settings of any other expert."""
        others = {p.name for p in toolkit.providers("expert")}.difference(experts)
        settings = {name: x for name, x in self._options.settings.items() if name not in others}
        if not experts:
            settings = {}
        return self._options.model_copy(update={"settings": settings})

    def _classifier(self, model: Model, features: toolkit.Features | None = None) -> Classifier:
        options = self._options.given()
        known = [self._store.name] if self._recognises else []
        return Classifier(model, features=features, known=known, **options)

    def _under_policy(self, model: Model) -> Model | None:
        """The policy's wording may have changed since training, as long as its labels have not."""
        if (reworded := model.under_policy(self.tasks)) is None:
            notice(f"The model in {self.output} has other labels than this policy. Train again.")
        return reworded

    def _free_output(self, served: bool) -> Path:
        """Retraining must not replace a model that came from elsewhere, unless -o says so."""
        usable = [path for path in _OUTPUTS if self._is_ours(path)]
        # A service would take up a model in the first folder, however little it had learned.
        free = _OUTPUTS[1:] if served else _OUTPUTS
        usable += [path for path in free if not toolkit.model_folder_exists(path)]
        if not usable:
            raise UsageError(f"{free[0]} holds another model. Give -o DIR for retraining.")
        return usable[0]

    def _is_ours(self, path: Path) -> bool:
        try:
            return toolkit.open_model(path)[1].get("review") == self._store.id
        except MemehubError:
            return False


def _learned(model: Model) -> set[str]:
    return {digest.decode() for digest in model.signatures.digests.tolist()}
