"""The commands, as functions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

from memehub.data import writers
from memehub.data.dataset import Dataset
from memehub.data.discovery import Purpose, discover
from memehub.data.meme import Meme
from memehub.data.options import NONE, DataOptions
from memehub.data.remote import Place, is_url
from memehub.ensemble import audit as auditing
from memehub.ensemble import choices, downloads, training
from memehub.ensemble.classifier import Classifier
from memehub.ensemble.evaluation import Trial
from memehub.ensemble.model import Model
from memehub.ensemble.options import ReadOptions, TrainOptions, UseOptions, checked
from memehub.ensemble.policy import DEFAULT_POLICY, read_policy
from memehub.ensemble.rows import Row
from memehub.errors import UsageError
from memehub.features import BATCH
from memehub.reports import page
from memehub.reports.metrics import Evaluation

Source = str | PathLike[str]
Sources = Source | Sequence[Source]
Inputs = Source | Meme | Sequence[Source | Meme]

_AS_FOUND = DataOptions()


def train(
    datasets: Sources, *, data: DataOptions = _AS_FOUND, **options: Unpack[TrainOptions]
) -> Model:
    """Train on one data set or several. Nothing is written until `Model.save`."""
    given = checked(options, TrainOptions)
    return training.Training(open_inputs(datasets, "train", data), data, given).run()


def load(folder: Source) -> Model:
    return Model.load(folder)


def zero_shot(policy: Source = DEFAULT_POLICY) -> Model:
    """A model with no training, from a policy file or the name of a built-in policy."""
    return training.untrained(read_policy(policy), {})


def classify(
    inputs: Inputs,
    model: Model | Source | None = None,
    *,
    data: DataOptions = _AS_FOUND,
    explain: bool = False,
    **options: Unpack[UseOptions],
) -> list[Row]:
    """One row per meme, in order. With no model, the default policy is used zero-shot."""
    classifier = Classifier(_model(model), tasks=data.tasks, explain=explain, **options)
    return list(classifier.classify(memes_of(open_inputs(inputs, "classify", data))))


def evaluate(
    datasets: Sources,
    model: Model | Source,
    *,
    data: DataOptions = _AS_FOUND,
    report: Source | None = None,
    **options: Unpack[UseOptions],
) -> Evaluation:
    """`report` is an HTML file to write."""
    if report:
        writers.check_output(Path(report), [], (".html", ".htm"))
    classifier = Classifier(_model(model), tasks=data.tasks, **options)
    trial = Trial(classifier, open_inputs(datasets, "evaluate", data), data.mapping)
    scores = trial.scores()
    if report:
        with writers.whole_file(Path(report)) as partial:
            partial.write_text(page.render(scores, trial.details()), "utf-8", "backslashreplace")
    return scores


def audit(
    datasets: Sources,
    against: Inputs | None = None,
    *,
    data: DataOptions = _AS_FOUND,
    **options: Unpack[UseOptions],
) -> auditing.Audit:
    """`data` describes `datasets`; the memes of `against` are found as `classify` finds them."""
    given = checked(options, UseOptions)
    run = training.Training(open_inputs(datasets, "audit", data), data, given)
    theirs = DataOptions(text_column=NONE) if data.text_column == NONE else _AS_FOUND
    others = memes_of(open_inputs(against, "classify", theirs)) if against else None
    return auditing.audit(run, others)


def ocr(
    inputs: Inputs, *, data: DataOptions = _AS_FOUND, **options: Unpack[ReadOptions]
) -> list[Row]:
    """Read each meme's text from its picture, even where a table supplies one."""
    return list(read_texts(memes_of(open_inputs(inputs, "classify", data)), options))


def download(model: Model | Source | None = None, **options: Unpack[TrainOptions]) -> list[str]:
    """Fetch the pretrained networks that a model or these options need. Gives the components."""
    meta = None if model is None else _model(model).meta
    return downloads.download(meta, checked(options, TrainOptions))


def read_texts(memes: Sequence[Meme], options: Mapping[str, object]) -> Iterator[Row]:
    given = checked(options, ReadOptions)
    reader = choices.choose_reader(given)
    choices.check_names(given, [], [reader])
    features = choices.open_features(reader, choices.choose_encoder({}), given)
    batches = (
        [replace(meme, text=None) for meme in memes[start : start + BATCH]]
        for start in range(0, len(memes), BATCH)
    )
    return (row for batch in batches for row in map(Row.of, batch, features.look(batch)))


def open_inputs(inputs: Inputs, purpose: Purpose, data: DataOptions) -> list[Dataset]:
    items = [inputs] if isinstance(inputs, str | PathLike | Meme) else list(inputs)
    if not items and purpose != "classify":
        raise UsageError("no data set was given")
    datasets = []
    for item in items:
        if isinstance(item, Meme):
            datasets.append(Dataset(Path(item.source), [item]))
        else:
            datasets += discover(Place(str(item)) if is_url(item) else Path(item), purpose, data)
    return datasets


def memes_of(datasets: Sequence[Dataset]) -> list[Meme]:
    return [meme for dataset in datasets for meme in dataset.memes]


def _model(model: Model | Source | None) -> Model:
    if model is None:
        return zero_shot()
    return model if isinstance(model, Model) else load(model)
