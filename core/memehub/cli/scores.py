"""Scores as terminal tables."""

from __future__ import annotations

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table

from memehub.cli.terminal import plain
from memehub.reports.metrics import Evaluation, Scores, TaskScores

_NAMES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "auroc": "AUROC"}


def show(screen: Console, evaluation: Evaluation, title: str, *, detailed: bool) -> None:
    for name, task in evaluation.tasks.items():
        screen.print(plain(f"{name}: {task.ensemble.memes:,} {title}", "bold"))
        screen.print(_summary(task))
        spans = [f"{_NAMES[k]} {a:.3f} to {b:.3f}" for k, (a, b) in task.ensemble.intervals.items()]
        screen.print(f"95% intervals: {', '.join(spans)}")
        screen.print(f"Calibration error: {task.ensemble.calibration_error:.3f}")
        screen.print(f"{task.automatic.describe()}\n")
        if detailed:
            for who, scores in {"ensemble": task.ensemble, **task.experts}.items():
                screen.print(_by_label(who, scores))
    if len(evaluation.tasks) > 1:
        screen.print(f"Mean macro-F1 over tasks: {evaluation.mean_macro_f1:.3f}")


def new_table(first: str, numbers: Iterable[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True)
    table.add_column(plain(first), overflow="fold")
    for header in numbers:
        table.add_column(plain(header), justify="right", overflow="fold")
    return table


def _figures(*values: float | None) -> list[str]:
    return ["n/a" if value is None else f"{value:.3f}" for value in values]


def _summary(task: TaskScores) -> Table:
    table = new_table("", ["accuracy", "precision", "recall", "macro-F1", "AUROC", "weight"])

    def add(name: str, s: Scores, weight: str, style: str = "") -> None:
        figures = _figures(s.accuracy, s.macro_precision, s.macro_recall, s.macro_f1, s.auroc)
        table.add_row(plain(name), *figures, weight, style=style)

    for name, scores in task.experts.items():
        add(name, scores, "dropped" if name in task.dropped else f"{task.weights.get(name, 0):.2f}")
    add("ensemble", task.ensemble, "", "bold")
    if task.unseen:
        add(f"on {task.unseen.memes:,} not in training", task.unseen, "")
    return table


def _by_label(who: str, scores: Scores) -> Table:
    """The confusion matrix is on the right: each true label's memes, by the label chosen."""
    chosen = [f"as {label}" for label in scores.labels]
    table = new_table(who, ["precision", "recall", "F1", "memes", *chosen])
    for (label, own), counts in zip(scores.labels.items(), scores.confusion, strict=True):
        figures = _figures(own.precision, own.recall, own.f1)
        table.add_row(plain(label), *figures, *(f"{n:,}" for n in (own.support, *counts)))
    return table
