"""Send rows to a file, a pipe or a person, and say how the run went."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TextIO

from rich import box
from rich.table import Table
from rich.text import Text

from memehub import registry
from memehub.cli.destination import Destination
from memehub.cli.journal import Work, journaled
from memehub.cli.terminal import console, plain, say
from memehub.contracts.task import Task
from memehub.data import writers
from memehub.data.meme import Meme
from memehub.ensemble.rows import Decision, Row
from memehub.errors import FailedRowsError, count, examples

_ROWS_SHOWN = 200
_TEXT_SHOWN = 120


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

    def finish(self, verb: str, output: str | None) -> None:
        review = f"; {self._review:,} to review" * bool(self._review)
        written = f" Wrote {output}." * bool(output)
        say(f"{verb} {count(self._rows - self._failed, 'meme')}{review}.{written}")
        for remedy, memes in self._unread.most_common(3):
            say(f"Text was not fully read in {count(memes, 'meme')}: {remedy}", "yellow")
        if self._failed:
            raise FailedRowsError(
                f"{self._failed:,} of {count(self._rows, 'meme')} failed:{''.join(self._failures)}"
            )


def produced(
    output: Destination | None, memes: Sequence[Meme], work: Work, run: object
) -> AbstractContextManager[Iterable[Row]]:
    """The rows, by way of a journal if they are bound for a file."""
    if output is None:
        return nullcontext(work(memes))
    plugins = [(p.name, p.version) for kind in registry.KINDS for p in registry.providers(kind)]
    return journaled(output.path, memes, work, [run, plugins])


def deliver(
    rows: Iterable[Row],
    tasks: Sequence[Task],
    output: Destination | None,
    stdout: TextIO,
    explained: bool = False,
) -> None:
    if output:
        if output.path.suffix.lower() == ".jsonl":
            writers.write_records(output.path, (row.to_dict() for row in rows))
        else:
            header, kinds = zip(*_columns(tasks, explained), strict=True)
            cells = (_cells(row, tasks, explained) for row in rows)
            writers.write_table(output.path, header, cells, kinds=kinds)
        output.publish()
    elif not stdout.isatty():
        for row in rows:
            stdout.write(writers.json_line(row.to_dict()))
            stdout.flush()
    elif explained:
        for row in sorted(rows, key=_urgency, reverse=True):
            console(stdout).print(_explained(row))
    else:
        console(stdout).print(_table(rows, tasks))


def _columns(tasks: Sequence[Task], explained: bool) -> list[tuple[str, type]]:
    columns: list[tuple[str, type]] = [
        (name, str) for name in ("id", "source", "status", "error", "text", "unread")
    ]
    for task in tasks:
        details = {"": str, ".needs_review": bool, ".review_reasons": str, ".agreement": float}
        details |= {f".p({label})": float for label in task.labels}
        details |= {".why": str} if explained else {}
        columns += [(task.name + detail, kind) for detail, kind in details.items()]
    return columns


def _cells(row: Row, tasks: Sequence[Task], explained: bool) -> list[Any]:
    cells: list[Any] = [row.id, row.source, row.status, row.error, row.text, row.unread]
    for task in tasks:
        if decision := row.tasks.get(task.name):
            cells += [decision.label, decision.needs_review, "; ".join(decision.review_reasons)]
            cells += [round(x, 4) for x in (decision.agreement, *decision.probabilities.values())]
            cells += ["\n".join(_why(task.name, decision))] * explained
        else:
            cells += [None] * (4 + len(task.labels) + explained)
    return cells


def _why(task: str, decision: Decision) -> list[str]:
    votes = [(name, max(own, key=own.__getitem__), own) for name, own in decision.experts.items()]
    lines = ["votes: " + ", ".join(f"{name} {x} {own[x]:.0%}" for name, x, own in votes)]
    if why := decision.explanation:
        if why.image_share is not None:
            lines.append(f"share: picture {why.image_share:.0%}, text {why.text_share:.0%}")
        if why.words:
            lines.append("words: " + ", ".join(f"{w} {x:+.1%}" for w, x in why.words.items()))
        lines += [
            f"like {p.id} ({p.labels.get(task, 'unlabelled')}, {p.similarity:.2f}): "
            + _brief(p.text)
            for p in why.precedents
        ]
    return lines


def _brief(text: str) -> str:
    text = " ".join(text.split())
    return text[:_TEXT_SHOWN] + "…" * (len(text) > _TEXT_SHOWN)


def _explained(row: Row) -> Text:
    said = plain(f"error: {row.error}", "red") if row.error else plain(_brief(row.text))
    lines = [plain(f"{row.id}  ", "bold") + said]
    for task, decision in row.tasks.items():
        verdict = f"  {task}: {decision.label} {decision.probabilities[decision.label]:.0%}  "
        lines.append(plain(verdict, "bold") + plain(", ".join(decision.review_reasons), "yellow"))
        lines += [plain(f"    {line}") for line in _why(task, decision)]
    return Text("\n").join([*lines, Text()])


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
            text = _brief(text)
        table.add_row(
            plain(row.id),
            *cells,
            plain(text) + plain(" [unread text]" * bool(row.unread), "yellow"),
        )
    return table
