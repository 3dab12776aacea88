"""Send rows to a file, a pipe or a person, and say how the run went."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from rich import box
from rich.table import Table

from memehub.cli.terminal import console, plain, say
from memehub.contracts.task import Task
from memehub.data import writers
from memehub.data.dataset import Dataset
from memehub.ensemble.rows import Row
from memehub.errors import FailedRowsError, count, examples

_ROWS_SHOWN = 200
_TEXT_SHOWN = 120


def input_files(datasets: Sequence[Dataset]) -> list[str | Path]:
    return [path for dataset in datasets for path in (dataset.path, *dataset.tables)]


class Tally:
    def __init__(self) -> None:
        self._rows = self._review = self._failed = 0
        self._failures: list[str] = []
        self._unread: Counter[str] = Counter()

    def watch(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self._rows += 1
            self._review += any(decision.needs_review for decision in row.tasks.values())
            self._failed += bool(row.error)
            if row.error and len(self._failures) < 5:
                self._failures.append(f"\n  {examples([row.id])}: {row.error}")
            if row.unread:
                self._unread[row.unread] += 1
            yield row

    def finish(self, verb: str, output: Path | None) -> None:
        review = f"; {self._review:,} to review" * bool(self._review)
        written = f" Wrote {output}." * bool(output)
        say(f"{verb} {count(self._rows - self._failed, 'meme')}{review}.{written}")
        for remedy, memes in self._unread.most_common(3):
            say(f"Text was not fully read in {count(memes, 'meme')}: {remedy}", "yellow")
        if self._failed:
            raise FailedRowsError(
                f"{self._failed:,} of {count(self._rows, 'meme')} failed:{''.join(self._failures)}"
            )


def deliver(
    rows: Iterable[Row], tasks: Sequence[Task], output: Path | None, stdout: TextIO
) -> None:
    if output and output.suffix.lower() != ".jsonl":
        writers.write_table(output, _header(tasks), (_cells(row, tasks) for row in rows))
    elif output:
        writers.write_records(output, (row.to_dict() for row in rows))
    elif stdout.isatty():
        console(stdout).print(_table(rows, tasks))
    else:
        for row in rows:
            stdout.write(writers.json_line(row.to_dict()))
            stdout.flush()


def _header(tasks: Sequence[Task]) -> list[str]:
    header = ["id", "source", "status", "error", "text", "unread"]
    for task in tasks:
        details = ["needs_review", "review_reasons", "agreement", *(f"p({x})" for x in task.labels)]
        header += [task.name, *(f"{task.name}.{detail}" for detail in details)]
    return header


def _cells(row: Row, tasks: Sequence[Task]) -> list[Any]:
    cells: list[Any] = [row.id, row.source, row.status, row.error, row.text, row.unread]
    for task in tasks:
        if decision := row.tasks.get(task.name):
            cells += [decision.label, decision.needs_review, "; ".join(decision.review_reasons)]
            cells += [round(x, 4) for x in (decision.agreement, *decision.probabilities.values())]
        else:
            cells += [None] * (4 + len(task.labels))
    return cells


def _urgency(row: Row) -> float:
    harms = [decision.harm for decision in row.tasks.values() if decision.harm is not None]
    return 2 if row.error else harms[0] if harms else 0


def _table(rows: Iterable[Row], tasks: Sequence[Task]) -> Table:
    ranked = any(task.benign for task in tasks)
    table = Table(box=box.SIMPLE_HEAD, title="Most likely harmful first" if ranked else None)
    for header in ("meme", *(task.name for task in tasks), *["review"] * bool(tasks), "text"):
        table.add_column(plain(header), overflow="fold")
    shown = heapq.nlargest(_ROWS_SHOWN + 1, rows, key=_urgency) if tasks else list(rows)
    if tasks and len(shown) > _ROWS_SHOWN:
        shown.pop()
        table.caption = f"The first {_ROWS_SHOWN}. For all of them, give -o FILE."
    for row in shown:
        if row.error:
            gaps = [""] * (len(tasks) + bool(tasks))
            table.add_row(plain(row.id), *gaps, plain(f"error: {row.error}", "red"))
            continue
        text = " ".join(row.text.split())
        cells = [
            plain(f"{d.label} {d.probabilities[d.label]:.0%}", "bold" * (d.label != task.benign))
            for task, d in zip(tasks, row.tasks.values(), strict=True)
        ]
        if tasks:
            reasons = dict.fromkeys(r for d in row.tasks.values() for r in d.review_reasons)
            cells.append(plain(", ".join(reasons), "yellow"))
            text = text[:_TEXT_SHOWN] + "…" * (len(text) > _TEXT_SHOWN)
        table.add_row(
            plain(row.id),
            *cells,
            plain(text) + plain(" [unread text]" * bool(row.unread), "yellow"),
        )
    return table
