"""The commands, as functions. Options are keywords named as on the command line."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, overload

from memehub.contracts.task import Task
from memehub.datasets.dataset import Dataset, memes_of
from memehub.datasets.formats import writers
from memehub.datasets.labelling.benign import describe_benign
from memehub.datasets.labelling.policy import DEFAULT_POLICY, read_policy
from memehub.datasets.options import NONE, DataOptions
from memehub.datasets.tasks import tasks_to_learn
from memehub.errors import UsageError
from memehub.evaluation import audit as auditing
from memehub.evaluation import comparison
from memehub.evaluation import report as reporting
from memehub.evaluation.evaluator import Evaluator
from memehub.evaluation.submissions import SubmissionScores, score_submission
from memehub.inference import jobs
from memehub.inference.classifier import check_limits
from memehub.inference.rows import Row
from memehub.media.remote import require_local
from memehub.model.folder import check_writable
from memehub.model.model import Model
from memehub.model.training import Training
from memehub.progress import inform, recording
from memehub.registry import config
from memehub.registry.components import KINDS
from memehub.registry.downloads import prepare
from memehub.registry.options import READING, SCORING, TRAINING, parse_options
from memehub.registry.sources import Inputs, open_inputs
from memehub.scoring.predictions import write_predictions
from memehub.scoring.scores import Evaluation

Location = str | PathLike[str]

_AS_FOUND = DataOptions()


def train(
    datasets: Inputs,
    *,
    data: DataOptions = _AS_FOUND,
    output: Location | None = None,
    predictions: Location | None = None,
    **options: Any,
) -> Model:
    """Train on one data set or several. With no `output`, the model waits for `Model.save`."""
    if output:
        check_writable(Path(output))
    given = parse_options(options, TRAINING)
    run = config.for_training(given)
    found = open_inputs(datasets, "train", data)
    _check_output(predictions, found)
    tasks = tasks_to_learn(found, data, run.policy, run.benign, run.skip_tasks)
    check_limits(given, tasks)
    for line in describe_benign(tasks):
        inform(line)
    model = Training(found, tasks, run, data.mapping).run()
    if output:
        model.save(output)
    if predictions:
        write_predictions(predictions, model.predictions)
    return model


def load(folder: Location) -> Model:
    return Model.load(folder)


def zero_shot(policy: Location = DEFAULT_POLICY) -> Model:
    """A model with no training, from a policy file or the name of a built-in policy."""
    return replace(Model.untrained(read_policy(policy)), policy=str(policy))


def classify(inputs: Inputs, model: Model | Location | None = None, **options: Any) -> list[Row]:
    """One row per meme, in order. It takes the options of `classification`."""
    return list(classification(inputs, model, **options).rows())


def classification(
    inputs: Inputs,
    model: Model | Location | None = None,
    *,
    data: DataOptions = _AS_FOUND,
    output: Location | None = None,
    submission: Location | None = None,
    engine: str = "local",
    address: str | None = None,
    workers: int | None = None,
    **options: Any,
) -> jobs.Classification:
    """A run whose `rows()` stream. With no model, the default policy is used untrained."""
    where = jobs.Engine(engine, address, workers)
    found = open_inputs(inputs, "submit" if submission else "classify", data)
    options = {"tasks": data.tasks, **options}
    model = _model(model)
    if submission and model.is_trained:
        stored = model.meta.options.given()
        options["metric"] = options.get("metric") or stored.get("metric", "macro-f1")
    return jobs.Classification(found, model, options, where, output, submission, data.mapping)


@overload
def evaluate(
    datasets: Inputs,
    model: Model | Location,
    *,
    data: DataOptions = ...,
    report: Location | None = None,
    predictions: Location | None = None,
    **options: Any,
) -> Evaluation: ...


@overload
def evaluate(
    datasets: Inputs, *, submission: Location, data: DataOptions = ..., **options: Any
) -> SubmissionScores: ...


def evaluate(
    datasets: Inputs,
    model: Model | Location | None = None,
    *,
    data: DataOptions = _AS_FOUND,
    report: Location | None = None,
    predictions: Location | None = None,
    submission: Location | None = None,
    **options: Any,
) -> Evaluation | SubmissionScores:
    """Score a model, or else a `submission` file.

    `report` is an HTML file to write, and `predictions` a table.
    """
    if submission:
        unused = {"model": model, "report": report, "predictions": predictions, "by": data.by}
        return _evaluate_submission(datasets, submission, data, unused | options)
    if model is None:
        raise UsageError("give a model or a submission to score")
    warnings: list[str] = []
    with recording(warnings):
        found = open_inputs(datasets, "evaluate", data)
    _check_output(report, found, (".html", ".htm"))
    _check_output(predictions, found)
    evaluator = Evaluator(_model(model), found, data, options)
    evaluator.warnings += warnings
    scores = evaluator.scores()
    if report:
        reporting.write_report(Path(report), scores, evaluator)
    if predictions:
        write_predictions(predictions, [evaluator.predictions])
    return scores


def compare(
    datasets: Inputs | None,
    first: Model | Location,
    second: Model | Location,
    *,
    data: DataOptions = _AS_FOUND,
    **options: Any,
) -> comparison.Comparison:
    """The second model's scores minus the first's. With no data set, in their cross-validation."""
    if datasets is None:
        if replace(data, tasks=()) != _AS_FOUND:
            raise UsageError("options about finding data, and --map, need a DATASET")
        given = parse_options(options, SCORING)
        return comparison.compare_held_out(_model(first), _model(second), given, data.tasks)
    found = open_inputs(datasets, "evaluate", data)
    return comparison.compare(
        *(Evaluator(_model(x), found, data, options) for x in (first, second))
    )


def audit(
    datasets: Inputs,
    against: Inputs | None = None,
    *,
    data: DataOptions = _AS_FOUND,
    output: Location | None = None,
    **options: Any,
) -> auditing.Audit:
    """`data` describes `datasets`; the memes of `against` are found as `classify` finds them.

    `output` is a table to write, which `train` takes once its labels are corrected.
    """
    given = parse_options(options, SCORING)
    found = open_inputs(datasets, "audit", data)
    theirs = DataOptions(text_column=NONE) if data.text_column == NONE else _AS_FOUND
    compared = [] if against is None else open_inputs(against, "classify", theirs)
    _check_output(output, [*found, *compared])
    others = None if against is None else memes_of(compared)
    return auditing.audit(found, others, data, given, Path(output) if output else None)


def ocr(inputs: Inputs, **options: Any) -> list[Row]:
    """Read each meme's text from its picture, even where a table supplies one."""
    return list(reading(inputs, **options))


def reading(
    inputs: Inputs, *, data: DataOptions = _AS_FOUND, output: Location | None = None, **options: Any
) -> Iterator[Row]:
    run = config.for_reading(parse_options(options, READING))
    return jobs.read_texts(open_inputs(inputs, "classify", data), run, output)


def download(model: Model | Location | None = None, **options: Any) -> list[str]:
    """Fetch the pretrained networks that a model or these options need. Gives the components."""
    given = parse_options(options, TRAINING)
    saved = None if model is None else _model(model).meta
    if saved:
        run = config.for_inference(given, saved.options, saved.tasks, rules=False)
    else:
        run = config.for_training(given)
    any_task = Task("task", ("a", "b"))
    return prepare(
        run, [any_task], reader=True, encoder=True, predownload_kinds=KINDS, check=False
    ).names


def _evaluate_submission(
    gold: Inputs, submission: Location, data: DataOptions, options: dict[str, Any]
) -> SubmissionScores:
    metric = parse_options({"metric": options.pop("metric", None) or "macro-f1"}, SCORING).metric
    if unused := [name for name, value in options.items() if value not in (None, ())]:
        raise UsageError(f"--submission scores a file, so it takes no {', '.join(unused)}")
    places = gold if isinstance(gold, list | tuple) else [gold]
    if len(places) != 1 or not isinstance(places[0], str | PathLike):
        raise UsageError("a submission is scored against one data set, or one file of gold labels")
    return score_submission(submission, places[0], data, metric)


def _check_output(
    path: Location | None, datasets: Sequence[Dataset], formats: Sequence[str] = writers.FORMATS
) -> None:
    require_local(path, "a report or a table of predictions")
    if path:
        inputs = [str(x) for dataset in datasets for x in (dataset.path, *dataset.tables)]
        writers.check_output(Path(path), inputs, formats)


def _model(model: Model | Location | None) -> Model:
    if model is None:
        return zero_shot()
    return model if isinstance(model, Model) else load(model)
