"""Whole runs over inputs. Each yields its rows, and writes its files after the last one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from memehub.contracts.task import Task
from memehub.datasets.dataset import Dataset, memes_of
from memehub.errors import UsageError
from memehub.features.extractor import Features
from memehub.inference import journal, outputs, ray_engine
from memehub.inference.classifier import Classifier
from memehub.inference.destination import Destination
from memehub.inference.rows import Row
from memehub.inference.submission import FORMATS, Submission
from memehub.media.meme import Meme
from memehub.model.model import Model
from memehub.progress import tracked
from memehub.registry.downloads import prepare
from memehub.registry.options import Options
from memehub.runtime.files import fingerprint

Output = str | PathLike[str] | None


@dataclass(frozen=True)
class Engine:
    name: str = "local"
    address: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.name not in ("local", "ray"):
            raise UsageError(f"--engine is local or ray, not '{self.name}'")
        if self.name == "ray":
            ray_engine.check_installed()
        elif self.address or self.workers:
            raise UsageError("--address and --workers go with --engine ray")


class Classification:
    """It is checked as it is set up, so that a slip is refused before any work."""

    def __init__(
        self,
        datasets: Sequence[Dataset],
        model: Model,
        options: Mapping[str, Any],
        engine: Engine,
        output: Output = None,
        submission: Output = None,
        mapping: Mapping[str, str] | None = None,
    ) -> None:
        """`options` are those of `Classifier`."""
        self._memes, self._options, self._engine = memes_of(datasets), options, engine
        self._output = Destination(output, datasets) if output else None
        self._entry = Destination(submission, datasets, FORMATS) if submission else None
        if (
            self._output
            and self._entry
            and self._output.path.resolve() == self._entry.path.resolve()
        ):
            raise UsageError("give -o and --submission different files")
        reads = any(meme.text is None for meme in self._memes)
        self.classifier = Classifier(model, reads=reads, **options)
        self._form = Submission(datasets, self.classifier, mapping or {}) if submission else None

    def rows(self) -> Iterator[Row]:
        classifier = self.classifier
        if not (destination := self._output or self._entry):
            yield from self._work(self._memes)
            return

        def finish(read: journal.Reading) -> None:
            if self._output:
                _write(self._output, read(), classifier.tasks, classifier.explains)
            if self._form and self._entry:
                self._form.write(self._entry.path, list(read()))
                self._entry.publish()

        tasks = [task.name for task in classifier.tasks]
        rules = [rule.fingerprint() for rule in classifier.rules.values()]
        run = fingerprint(
            classifier.model_id, classifier.config.fingerprint(), rules, tasks, classifier.explains
        )
        yield from journal.resumable(destination.path, self._memes, self._work, run, finish)

    def _work(self, memes: Sequence[Meme]) -> Iterable[Row]:
        if self._engine.name == "ray":
            model, engine = self.classifier.model, self._engine
            rows = ray_engine.classify(memes, model, self._options, engine.address, engine.workers)
        else:
            rows = self.classifier.classify(memes)
        return tracked(rows, "Classifying", len(memes))


def read_texts(datasets: Sequence[Dataset], config: Options, output: Output) -> Iterator[Row]:
    """Each meme's lettering, even where a table supplies text."""
    destination = Destination(output, datasets) if output else None
    prepare(config, (), reader=True, encoder=False)
    features = Features.for_run(config)

    def read(memes: Sequence[Meme]) -> Iterator[Row]:
        bare = [replace(meme, text=None, context="") for meme in memes]
        for batch, inspections in features.inspected_batches(bare):
            yield from map(Row.of, batch, inspections)

    def work(memes: Sequence[Meme]) -> Iterator[Row]:
        return tracked(read(memes), "Reading", len(memes))

    if destination is None:
        return work(memes_of(datasets))
    return journal.resumable(
        destination.path,
        memes_of(datasets),
        work,
        config.fingerprint(),
        lambda rows: _write(destination, rows(), (), False),
    )


def _write(to: Destination, rows: Iterable[Row], tasks: Sequence[Task], explained: bool) -> None:
    outputs.write_rows(to.path, rows, tasks, explained)
    to.publish()
