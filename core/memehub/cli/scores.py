"""Scores as terminal tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.table import Table

from memehub.cli.terminal import plain
from memehub.errors import FailedRowsError, count, examples
from memehub.evaluation.comparison import Comparison, TaskComparison
from memehub.evaluation.submissions import SubmissionScores
from memehub.scoring.scores import Evaluation, Failure, Scores, Slice, TaskScores

T = TypeVar("T")

_NAMES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "weighted_f1": "weighted F1",
    "auroc": "AUROC",
}
_NO_INTERVALS = "withheld, since there are too few unrelated memes"


def show(screen: Console, evaluation: Evaluation, title: str, *, experts: bool) -> None:
    """The ensemble's summary for each task. `experts` adds a line for each expert.

    `title` has {} for the number of memes.
    """
    if evaluation.also_in_training:
        screen.print(plain(f"{evaluation.describe_overlap()}\n", "yellow"))
    for name, task in evaluation.tasks.items():
        heading = f"{name}: {title.format(count(task.ensemble.memes, 'meme'))}"
        screen.print(plain(f"{heading}; {task.describe_method()}", "bold"))
        screen.print(_summary(task, experts))
        screen.print(_intervals(task.ensemble, task.metric))
        for line in [*_repeats(task), *task.describe_unjudged()]:
            screen.print(plain(line))
        if task.metric == "weighted-f1":
            screen.print(f"Weighted F1: {task.ensemble.weighted_f1:.3f}")
        screen.print(f"Calibration error: {task.ensemble.calibration_error:.3f}")
        if task.ensemble.average_precision is not None:
            screen.print(f"Average precision of harm: {task.ensemble.average_precision:.3f}")
        if task.asked is not None:
            screen.print(f"The costly experts are asked about {task.asked:.0%} of the memes.")
        # Only a task about harm is moderated.
        for line in task.automatic.describe() if task.automatic.outcomes else ():
            screen.print(plain(line))
        screen.print()
        for column, slices in task.slices.items():
            screen.print(_slices(column, slices))
    if len(evaluation.tasks) > 1:
        screen.print(f"Mean macro-F1 over tasks: {evaluation.mean_macro_f1:.3f}")
    if len(evaluation.tasks) > 1 and any(x.automatic.outcomes for x in evaluation.tasks.values()):
        screen.print(f"Memes that need a person for at least one task: {evaluation.needs_review}")


def show_labels(screen: Console, evaluation: Evaluation, *, experts: bool) -> None:
    for name, task in evaluation.tasks.items():
        screen.print(_by_label(name, task.ensemble))
        for expert, scores in task.experts.items() if experts else ():
            screen.print(_by_label(f"{name}, by {expert}", scores))


def show_submission(screen: Console, result: SubmissionScores) -> None:
    for name, task in result.tasks.items():
        scores = task.ensemble
        screen.print(plain(f"{name}: {count(scores.memes, 'meme')} in {result.submission}", "bold"))
        table = new_table("", ["accuracy", "precision", "recall", "macro-F1", "weighted F1"])
        macro = scores.macro_precision, scores.macro_recall, scores.macro_f1
        table.add_row("submission", *_figures(scores.accuracy, *macro, scores.weighted_f1))
        screen.print(table)
        screen.print(_intervals(scores, result.metric))
        screen.print(_by_label(name, scores))
    mean = ", the mean over tasks" if len(result.tasks) > 1 else ""
    screen.print(f"Score: {result.score:.4f} (--metric {result.metric}{mean})")


def show_comparison(screen: Console, comparison: Comparison, folders: Sequence[object]) -> None:
    for letter, folder, model in zip("AB", folders, comparison.models, strict=True):
        screen.print(plain(f"{letter}: {folder} ({model})"))
    for name, task in comparison.tasks.items():
        screen.print(plain(f"\n{name}: {_describe_comparison(task)}", "bold"))
        if task.in_training and not task.held_out:
            screen.print(f"Left out: {task.in_training:,} that occur in either model's training.")
        if task.labelled_differently:
            screen.print(f"Left out: {task.labelled_differently:,} whose labels differ in A and B.")
        repeated = ["B ahead in"] if task.repeats > 1 else []
        table = new_table("", ["A", "B", "B minus A", "95% interval", "p", *repeated])
        for figure, x in _shown(task.figures, *task.metric).items():
            interval = "{:+.3f} to {:+.3f}".format(*x.interval) if x.interval else "withheld"
            cells = [*_figures(x.first, x.second), f"{x.difference:+.3f}", interval]
            cells.append("<0.001" if x.p_value and x.p_value < 0.001 else _figures(x.p_value)[0])
            if repeated:
                cells.append(f"{sum(gain > 0 for gain in x.by_repeat)} of {task.repeats}")
            table.add_row(figure, *cells)
        screen.print(table)
        if not any(difference.interval for difference in task.figures.values()):
            screen.print(f"Intervals are {_NO_INTERVALS}.")


def raise_for(failed: Sequence[Failure]) -> None:
    if failed:
        raise FailedRowsError(
            f"the scores leave out {count(len(failed), 'meme')} that could not be seen: "
            + examples(f"{failure.id} ({failure.error})" for failure in failed)
        )


def new_table(first: str, numbers: Iterable[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True)
    table.add_column(plain(first), overflow="fold")
    for header in numbers:
        table.add_column(plain(header), justify="right", overflow="fold")
    return table


def _shown(figures: Mapping[str, T], *metrics: str) -> dict[str, T]:
    """By their printed names. Weighted F1 is there only for those who asked for it."""
    hidden = None if "weighted-f1" in metrics else "weighted_f1"
    return {_NAMES[name]: value for name, value in figures.items() if name != hidden}


def _intervals(scores: Scores, metric: str) -> str:
    shown = _shown(scores.intervals, metric)
    spans = [f"{name} {low:.3f} to {high:.3f}" for name, (low, high) in shown.items()]
    return f"95% intervals: {', '.join(spans) or _NO_INTERVALS}"


def _describe_comparison(task: TaskComparison) -> str:
    memes = count(task.memes, "meme")
    if task.held_out:
        memes += " held out" + (f", mean of {task.repeats} repeats" if task.repeats > 1 else "")

    def each(first: object, second: object) -> str:
        return str(first) if first == second else f"{first} (A) and {second} (B)"

    return f"{memes}; --metric {each(*task.metric)}; {each(*task.unjudged)} not judged"


def _repeats(task: TaskScores) -> list[str]:
    shown = _shown(task.repeats, task.metric)
    parts = [f"{name} {x.mean:.3f} ± {x.deviation:.3f}" for name, x in shown.items()]
    if not parts:
        return []
    times = len(task.repeats["accuracy"].values)
    return [
        f"Mean ± standard deviation of {times} repeats (the first is above): {', '.join(parts)}"
    ]


def _figures(*values: float | None) -> list[str]:
    return ["n/a" if value is None else f"{value:.3f}" for value in values]


def _summary(task: TaskScores, experts: bool) -> Table:
    headers = ["accuracy", "precision", "recall", "macro-F1", "AUROC"]
    table = new_table("", [*headers, "weight"] if experts else headers)

    def add(name: str, s: Scores, *weight: str, style: str = "") -> None:
        figures = _figures(s.accuracy, s.macro_precision, s.macro_recall, s.macro_f1, s.auroc)
        table.add_row(plain(name), *figures, *weight, style=style)

    add("ensemble", task.ensemble, style="bold")
    if task.all_memes:
        add(f"all {task.all_memes.memes:,}, with those in training", task.all_memes)
    for name, scores in task.experts.items() if experts else ():
        answered = "" if scores.memes == task.ensemble.memes else f", on {scores.memes:,}"
        weight = "dropped" if name in task.dropped else f"{task.weights.get(name, 0):.2f}"
        add(name + answered, scores, weight)
    return table


def _slices(column: str, slices: dict[str, Slice]) -> Table:
    headers = ["memes", "not judged", "accuracy", "macro-F1", "AUROC", "automatic"]
    table = new_table(f"by {column}", headers)
    for value, part in slices.items():
        sizes = f"{part.scores.memes:,}", f"{part.unjudged:,}"
        figures = _figures(part.scores.accuracy, part.scores.macro_f1, part.scores.auroc)
        table.add_row(plain(value), *sizes, *figures, f"{part.automatic.share:.0%}")
    return table


def _by_label(who: str, scores: Scores) -> Table:
    """The confusion matrix is on the right: each true label's memes, by the label chosen."""
    chosen = [f"as {label}" for label in scores.labels]
    table = new_table(who, ["precision", "recall", "F1", "memes", *chosen])
    for (label, x), counts in zip(scores.labels.items(), scores.confusion, strict=True):
        figures = _figures(x.precision, x.recall, x.f1)
        table.add_row(plain(label), *figures, *(f"{n:,}" for n in (x.support, *counts)))
    return table
